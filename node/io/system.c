#include "node/io/system.h"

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

void system_describe_process(struct process_facts *facts) {
    uv_rusage_t usage = {0};
    uv_utsname_t name = {0};
    size_t resident = 0;
    uv_getrusage(&usage);
    uv_os_uname(&name);
    uv_resident_set_memory(&resident);
    *facts = (struct process_facts){.id = getpid(),
                                    .resident_bytes = (int64_t)resident,
                                    .user_cpu_us = usage.ru_utime.tv_sec * SECOND + usage.ru_utime.tv_usec,
                                    .system_cpu_us = usage.ru_stime.tv_sec * SECOND + usage.ru_stime.tv_usec};
    snprintf(facts->system, sizeof facts->system, "%.64s %.64s %.64s", name.sysname, name.release,
             name.machine);
}

int64_t system_raise_file_limit(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (int64_t)MIN(limit.rlim_cur, INT32_MAX);
}

static void *take_chunk(void) {
    /* mmap aligns only to a page, so map twice the size and trim both ends. */
    char *mapped =
        mmap(NULL, 2 * HEAP_CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory_or_abort(mapped == MAP_FAILED ? NULL : mapped);
    size_t before = HEAP_CHUNK_SIZE - (uintptr_t)mapped % HEAP_CHUNK_SIZE;
    char *chunk = mapped + before;
    munmap(mapped, before);
    if (before < HEAP_CHUNK_SIZE) munmap(chunk + HEAP_CHUNK_SIZE, HEAP_CHUNK_SIZE - before);
    madvise(chunk, HEAP_CHUNK_SIZE, MADV_HUGEPAGE);
    return chunk;
}

static void return_chunk(void *chunk) {
    munmap(chunk, HEAP_CHUNK_SIZE);
}

static uv_loop_t *heap_loop;

static void free_on_pool(uv_work_t *work) {
    free(work->data);
}

static void after_freeing(uv_work_t *work, int status) {
    (void)status;
    free(work);
}

static void free_large(void *block, size_t size) {
    if (size < 4 * MIB) { /* Unmapping this much takes about as long as a slice of other work. */
        free(block);
        return;
    }
    uv_work_t *work = memory_or_abort(malloc(sizeof *work));
    work->data = block;
    uv_queue_work(heap_loop, work, free_on_pool, after_freeing);
}

const struct heap_source *system_heap_source(uv_loop_t *loop) {
    static const struct heap_source source = {take_chunk, return_chunk, free_large};
    heap_loop = loop;
    return &source;
}
