#include "node/io/stop_file.h"

#include "node/data/stop_file.h"
#include "node/io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct names {
    char file[32], draft[40], aside[40];
};

struct open_file {
    struct stop_medium medium;
    FILE *stream;
};

/* A member locks its directory. Single servers may share one, and must not load each other's data. */
static struct names names_for(const struct node *node) {
    struct names names = {"stop.data"};
    if (!node->role.clustered)
        snprintf(names.file, sizeof names.file, "stop-%u.data", (uint16_t)config_known_port(&node->config));
    snprintf(names.draft, sizeof names.draft, "%s.new", names.file);
    snprintf(names.aside, sizeof names.aside, "%s.aside", names.file);
    return names;
}

static bool write_bytes(struct stop_medium *medium, struct slice bytes) {
    return fwrite(bytes.data, 1, bytes.length, CONTAINER_OF(medium, struct open_file, medium)->stream) ==
           bytes.length;
}

static bool read_bytes(struct stop_medium *medium, char *bytes, size_t length) {
    return fread(bytes, 1, length, CONTAINER_OF(medium, struct open_file, medium)->stream) == length;
}

static struct open_file open_in(int directory, const char *name, int flags, const char *mode) {
    int descriptor = openat(directory, name, flags | O_CLOEXEC, 0600);
    return (struct open_file){{write_bytes, read_bytes},
                              descriptor < 0 ? NULL : memory_or_abort(fdopen(descriptor, mode))};
}

static const char *load(struct node *node, const struct state *state, int directory, const char *name) {
    if (!node->config.stop_file) return "stop-file is off";
    struct open_file file = open_in(directory, name, O_RDONLY, "r");
    if (!file.stream) return uv_strerror(-errno);
    struct stat facts;
    file.medium.size = fstat(fileno(file.stream), &facts) == 0 ? (uint64_t)facts.st_size : 0;
    const char *fault = stop_file_read(node, state, &file.medium);
    fclose(file.stream);
    return fault;
}

/* The file loses its name before it is read, so a node that dies of loading it does not try for ever. */
static bool consume(struct node *node, const struct state *state, int directory) {
    struct names names = names_for(node);
    struct host *host = node->host;
    struct mono_time start = host->now(host);
    if (faccessat(directory, names.file, F_OK, 0) != 0) return true;
    if (renameat(directory, names.file, directory, names.aside) != 0 || fsync(directory) != 0) return false;
    const char *fault = load(node, state, directory, names.aside);
    if (fault) {
        host_log(host, LOG_WARNING, "Set the stop file aside as %s/%s, and started without its data: %s",
                 node->config.dir, names.aside, fault);
    } else {
        unlinkat(directory, names.aside, 0);
        host_log(host, LOG_NOTICE, "Loaded %zu keys from the stop file in %" PRId64 " ms",
                 keyspace_count(&node->copy.keyspace), mono_since(host->now(host), start) / MILLISECOND);
    }
    return true;
}

bool stop_file_load(struct node *node, const struct state *state, struct buffer *problem) {
    int directory = open(node->config.dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (node->config.stop_file && access(node->config.dir, W_OK) != 0)
        host_log(node->host, LOG_WARNING,
                 "A clean stop will lose the data, since it cannot be written to %s: %s", node->config.dir,
                 uv_strerror(-errno));
    if (directory < 0) return true;
    bool is_gone = consume(node, state, directory);
    if (!is_gone)
        buffer_printf(problem,
                      "cannot remove %s/%s: %s. If it stayed, a later start would bring back old data",
                      node->config.dir, names_for(node).file, uv_strerror(-errno));
    close(directory);
    return is_gone;
}

/* Returns 0, or an errno value. */
static int save(struct node *node, int directory) {
    struct names names = names_for(node);
    unlinkat(directory, names.draft, 0);
    struct open_file file = open_in(directory, names.draft, O_WRONLY | O_CREAT | O_EXCL, "w");
    if (!file.stream) return errno;
    bool saved = stop_file_write(node, &file.medium) && fflush(file.stream) == 0 &&
                 fdatasync(fileno(file.stream)) == 0 &&
                 renameat(directory, names.draft, directory, names.file) == 0 && fsync(directory) == 0;
    int error = saved ? 0 : errno;
    fclose(file.stream);
    unlinkat(directory, names.draft, 0);
    return error;
}

bool stop_file_save(struct node *node, struct buffer *problem) {
    if (!stop_file_is_wanted(node)) return true;
    struct host *host = node->host;
    struct mono_time start = host->now(host);
    size_t keys = keyspace_count(&node->copy.keyspace);
    int directory = open(node->config.dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = directory < 0 ? errno : save(node, directory);
    if (directory >= 0) close(directory);
    if (error) {
        buffer_printf(problem, "cannot write the stop file in %s: %s. This node's %zu keys are not kept",
                      node->config.dir, uv_strerror(-error), keys);
        host_log(host, LOG_WARNING, "Stopping with an error: %.*s", (int)problem->length, problem->data);
    } else {
        host_log(host, LOG_NOTICE, "Wrote %zu keys to the stop file in %" PRId64 " ms", keys,
                 mono_since(host->now(host), start) / MILLISECOND);
    }
    return !error;
}
