#include "node/io/state_file.h"

#include "node/io/disk.h"
#include "node/io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define STATE_NAME "cluster.state"
#define DRAFT_NAME "cluster.state.new"

static int write_draft(int directory, struct slice bytes) {
    int descriptor = openat(directory, DRAFT_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0) return errno;
    int error = !system_write_all(descriptor, bytes) || fdatasync(descriptor) != 0 ? errno : 0;
    close(descriptor);
    return error;
}

static void save_on_pool(uv_work_t *work) {
    struct state_file *file = CONTAINER_OF(work, struct state_file, work);
    file->error = write_draft(file->directory, file->saving);
    if (file->error) return;
    if (renameat(file->directory, DRAFT_NAME, file->directory, STATE_NAME) != 0 ||
        fsync(file->directory) != 0)
        file->error = errno;
}

static void after_saving(uv_work_t *work, int status) {
    (void)status;
    struct state_file *file = CONTAINER_OF(work, struct state_file, work);
    if (file->error && file->error != file->last_error)
        host_log(&file->loop->host, LOG_WARNING,
                 "Cannot write " STATE_NAME ": %s. This node cannot vote until it can",
                 uv_strerror(-file->error));
    if (!file->error && file->last_error)
        host_log(&file->loop->host, LOG_NOTICE, STATE_NAME " can be written again");
    file->last_error = file->error;
    file->saving = (struct slice){0};
    cluster_saved(file->cluster, file->error == 0);
}

static void save(struct storage *storage, struct slice bytes) {
    struct state_file *file = CONTAINER_OF(storage, struct state_file, storage);
    file->saving = bytes;
    uv_queue_work(&file->loop->uv, &file->work, save_on_pool, after_saving);
}

static bool load(struct state_file *file, const char *directory, struct buffer *problem) {
    struct buffer bytes = {.memory = problem->memory};
    int error = file_read(file->directory, STATE_NAME, &bytes);
    file->exists = error != ENOENT;
    const char *fault = error ? uv_strerror(-error) : state_decode(buffer_slice(&bytes), &file->state);
    buffer_release(&bytes);
    if (!file->exists || !fault) return true;
    buffer_printf(problem,
                  "cannot use %s/" STATE_NAME ": %s. Without that file, this node would rejoin as a new one",
                  directory, fault);
    return false;
}

bool state_file_open(struct state_file *file, struct loop *loop, const char *directory,
                     struct buffer *problem) {
    *file =
        (struct state_file){{save}, loop, .directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (file->directory >= 0 && access(directory, W_OK) == 0 &&
        flock(file->directory, LOCK_EX | LOCK_NB) == 0)
        return load(file, directory, problem);
    buffer_printf(problem, "cannot use the directory %s: %s", directory,
                  errno == EWOULDBLOCK ? "another node is using it; give each its own dir"
                                       : uv_strerror(-errno));
    return false;
}
