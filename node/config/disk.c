#include "node/config/disk.h"

#include "node/config/lines.h"

#include <errno.h>

static bool check(int error, const char *verb, const char *path, struct buffer *problem) {
    if (!error) return true;
    char room[128];
    buffer_printf(problem, "cannot %s ", verb);
    append_printable(problem, path);
    buffer_printf(problem, ": %s", strerror_r(error, room, sizeof room));
    return false;
}

bool disk_read(const struct disk *disk, const char *path, struct buffer *bytes, struct buffer *problem) {
    return check(disk->read(path, bytes), "read", path, problem);
}

bool disk_replace(const struct disk *disk, const char *path, struct slice bytes, struct buffer *problem) {
    return check(bytes.length > DISK_FILE_MAX ? EFBIG : disk->replace(path, bytes), "replace", path, problem);
}
