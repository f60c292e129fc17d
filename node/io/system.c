#include "node/io/system.h"

#include "node/io/cgroup.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int64_t system_microseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

bool system_write_all(int descriptor, struct slice bytes) {
    for (ssize_t length; bytes.length > 0 && (length = write(descriptor, bytes.data, bytes.length)) > 0;)
        bytes = slice_skip(bytes, (size_t)length);
    return bytes.length == 0;
}

void system_open_standard_streams(void) {
    int descriptor;
    while ((descriptor = open("/dev/null", O_RDWR)) >= 0 && descriptor <= STDERR_FILENO) continue;
    close(descriptor);
}

void system_require(int result, const char *doing) {
    if (result >= 0) return;
    fprintf(stderr, "mayfly-server: %s failed: %s\n", doing, uv_strerror(result));
    abort();
}

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* uv_resident_set_memory opens a longer file each time, which took a third of INFO's time. */
static int64_t resident_bytes(void) {
    static int statm = -1;
    if (statm < 0) statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    char text[128] = "";
    const char *second = pread(statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * (int64_t)page_bytes() : 0;
}

void system_describe_process(struct process_facts *facts) {
    static struct process_facts constant;
    if (!constant.id) {
        uv_utsname_t name = {0};
        uv_os_uname(&name);
        snprintf(constant.system, sizeof constant.system, "%.64s %.64s %.64s", name.sysname, name.release,
                 name.machine);
        constant.id = getpid();
    }
    uv_rusage_t usage = {0};
    uv_getrusage(&usage);
    *facts = constant;
    facts->resident_bytes = resident_bytes();
    facts->user_cpu_us = usage.ru_utime.tv_sec * SECOND + usage.ru_utime.tv_usec;
    facts->system_cpu_us = usage.ru_stime.tv_sec * SECOND + usage.ru_stime.tv_usec;
}

int64_t system_raise_file_limit(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (int64_t)MIN(limit.rlim_cur, INT32_MAX);
}

struct machine_memory system_memory(void) {
    size_t physical = uv_get_total_memory(), container = cgroup_memory_limit();
    return (struct machine_memory){physical, container < physical ? container : 0};
}

static void *take(size_t size, size_t alignment, bool dense) {
    /* mmap aligns only to a page, so map more and trim both ends. */
    size = roundup(size, page_bytes());
    char *mapped = mmap(NULL, size + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory_or_abort(mapped == MAP_FAILED ? NULL : mapped);
    size_t before = alignment - (uintptr_t)mapped % alignment;
    char *memory = mapped + before;
    munmap(mapped, before);
    if (before < alignment) munmap(memory + size, alignment - before);
    madvise(memory, size, dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return memory;
}

static void forget(void *part, size_t size) {
    size_t page = page_bytes(), skipped = -(uintptr_t)part % page;
    if (size > skipped) madvise((char *)part + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}

static uv_loop_t *heap_loop;

struct disposal {
    uv_work_t work;
    void *memory;
    size_t size;
};

static void unmap_on_pool(uv_work_t *work) {
    const struct disposal *disposal = work->data;
    munmap(disposal->memory, disposal->size);
}

/* malloc may keep even a large block for itself, resident. */
static void free_on_pool(uv_work_t *work) {
    const struct disposal *disposal = work->data;
    forget(disposal->memory, disposal->size);
    free(disposal->memory);
}

static void after_disposal(uv_work_t *work, int status) {
    (void)status;
    free(work->data);
}

static void dispose_aside(void *memory, size_t size, uv_work_cb dispose) {
    struct disposal *disposal = memory_or_abort(malloc(sizeof *disposal));
    *disposal = (struct disposal){{.data = disposal}, memory, size};
    uv_queue_work(heap_loop, &disposal->work, dispose, after_disposal);
}

static void give_back(void *memory, size_t size) {
    if (size < MEMORY_LARGE) {
        munmap(memory, size);
    } else {
        dispose_aside(memory, size, unmap_on_pool);
    }
}

void system_free_large(void *block, size_t size) {
    dispose_aside(block, size, free_on_pool);
}

const struct heap_source *system_heap_source(uv_loop_t *loop) {
    static const struct heap_source source = {take, give_back, forget};
    heap_loop = loop;
    return &source;
}
