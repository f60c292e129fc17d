#include "node/io/cgroup.h"

#include "keyspace/base/macros.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t read_limit(const char *mount, const char *group, const char *name) {
    char path[PATH_MAX], text[32] = "";
    snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
    FILE *file = fopen(path, "re");
    if (!file) return SIZE_MAX;
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0; /* "max" reads as 0. */
    fclose(file);
    return limit > 0 ? limit : SIZE_MAX;
}

/* Goes up to the root, which is all that a container may see of its group. */
static size_t lowest_limit(const char *mount, char *group, const char *name) {
    size_t limit = read_limit(mount, group, name);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        size_t above = read_limit(mount, group, name);
        limit = MIN(limit, above);
    }
    return limit;
}

size_t cgroup_memory_limit(void) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return SIZE_MAX;
    size_t lowest = SIZE_MAX;
    /* Each line is NUMBER:CONTROLLERS:GROUP, and v2 has no controllers there. */
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group || (controllers[0] && !strstr(controllers, "memory"))) continue;
        size_t limit = controllers[0] ? lowest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes")
                                      : lowest_limit("/sys/fs/cgroup", group, "memory.max");
        lowest = MIN(lowest, limit);
    }
    fclose(groups);
    return lowest;
}
