#include "node/io/disk.h"

#include "node/io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_MAX (4 * MIB)

int file_read(int directory, const char *path, struct buffer *bytes) {
    int descriptor = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return errno;
    ssize_t length;
    while ((length = read(descriptor, buffer_reserve(bytes, 64 * KIB), 64 * KIB)) > 0 &&
           bytes->length <= FILE_MAX)
        bytes->length += (size_t)length;
    int error = length < 0 ? errno : length > 0 ? EFBIG : 0;
    close(descriptor);
    return error;
}

static int read_file(const char *path, struct buffer *bytes) {
    return file_read(AT_FDCWD, path, bytes);
}

/* Only root may give a file away. But the group must stay, or the mode would let other people in. */
static bool copy_ownership(int descriptor, const struct stat *old) {
    return (fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
            fchown(descriptor, (uid_t)-1, old->st_gid) == 0) &&
           fchmod(descriptor, old->st_mode & ACCESSPERMS) == 0;
}

static int sync_directory_of(char *path) {
    int descriptor = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0) close(descriptor);
    return error;
}

static int replace_file(const char *path, struct slice bytes) {
    char target[PATH_MAX], draft[PATH_MAX + 16];
    struct stat old;
    bool exists = realpath(path, target) && stat(target, &old) == 0;
    if (!exists && errno != ENOENT) return errno;
    if (exists && !S_ISREG(old.st_mode)) return EINVAL;
    if (!exists) snprintf(target, sizeof target, "%s", path);

    snprintf(draft, sizeof draft, "%s.XXXXXX", target);
    int descriptor = mkostemp(draft, O_CLOEXEC); /* For its owner alone. */
    if (descriptor < 0) return errno;
    bool is_replaced = (!exists || copy_ownership(descriptor, &old)) && system_write_all(descriptor, bytes) &&
                       fsync(descriptor) == 0 && rename(draft, target) == 0;
    int error = errno;
    close(descriptor);
    if (is_replaced) return sync_directory_of(target);
    unlink(draft);
    return error;
}

static bool is_public(const char *path) {
    struct stat status;
    return stat(path, &status) != 0 || status.st_mode & S_IROTH;
}

static void expand(const char *pattern, struct buffer *paths) {
    glob_t found = {0};
    if (glob(pattern, GLOB_NOMAGIC, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            buffer_append(paths, (struct slice){found.gl_pathv[i], strlen(found.gl_pathv[i]) + 1});
    globfree(&found);
}

const struct disk blocking_disk = {NULL, read_file, replace_file, is_public, expand};

static void run_job(uv_work_t *work) {
    struct disk_job *job = CONTAINER_OF(work, struct disk_queue, work)->running;
    job->work(job, &blocking_disk);
}

static void start_next(struct disk_queue *queue);

static void after_job(uv_work_t *work, int status) {
    (void)status;
    struct disk_queue *queue = CONTAINER_OF(work, struct disk_queue, work);
    queue->running->finish(queue->running, queue->is_abandoned);
    queue->running = NULL;
    start_next(queue);
}

static void start_next(struct disk_queue *queue) {
    if (queue->running || list_is_empty(&queue->waiting)) return;
    queue->running = CONTAINER_OF(queue->waiting.next, struct disk_job, link);
    list_remove(&queue->running->link);
    uv_queue_work(queue->loop, &queue->work, run_job, after_job);
}

static void submit(struct disk *disk, struct disk_job *job) {
    struct disk_queue *queue = CONTAINER_OF(disk, struct disk_queue, disk);
    list_append(&queue->waiting, &job->link);
    start_next(queue);
}

void disk_queue_init(struct disk_queue *queue, uv_loop_t *loop) {
    *queue = (struct disk_queue){blocking_disk, loop};
    queue->disk.submit = submit;
    list_init(&queue->waiting);
}
