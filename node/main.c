/* mayfly-server [CONFIG-FILE] [--setting value ...] */
#include "node/config/load.h"
#include "node/io/files.h"
#include "node/io/server.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: mayfly-server [CONFIG-FILE] [--setting value ...]\n"
    "       mayfly-server --help | --version\n"
    "\n"
    "A replicated cache for Redis clients. Flags override the file.\n"
    "\n"
    "A single server:\n"
    "  mayfly-server --port 6379 --maxmemory 1gb --maxmemory-policy allkeys-lru\n"
    "One of three that replicate and fail over:\n"
    "  mayfly-server --port 7001 --dir node1 --peers 127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003\n"
    "\n";

static bool is_flag(const char *argument, const char *short_name, const char *long_name) {
    return strcmp(argument, short_name) == 0 || strcmp(argument, long_name) == 0;
}

static bool load_file(struct config *config, const char *path, struct buffer *problem) {
    struct buffer text = {.memory = problem->memory};
    int error = file_read(AT_FDCWD, path, &text);
    if (error) buffer_printf(problem, "cannot read %s: %s", path, uv_strerror(-error));
    bool loaded = !error && config_load_text(config, buffer_slice(&text), path, problem);
    buffer_release(&text);
    return loaded;
}

static bool configure(struct config *config, size_t count, char **arguments, struct buffer *problem) {
    config_set_defaults(config);
    size_t files = count > 0 && arguments[0][0] != '-';
    if (files > 0 && !load_file(config, arguments[0], problem)) return false;
    return config_load_flags(config, count - files, arguments + files, problem) &&
           config_finish(config, problem);
}

int main(int argc, char **argv) {
    struct buffer text = {.memory = &(struct memory){0}};
    struct config config;
    int status = EXIT_SUCCESS;
    if (argc > 1 && is_flag(argv[1], "-v", "--version")) {
        puts("mayfly-server " MAYFLY_VERSION);
    } else if (argc > 1 && is_flag(argv[1], "-h", "--help")) {
        config_format_help(&text);
        printf("%s%.*s", usage, (int)text.length, text.data);
    } else if (!configure(&config, (size_t)argc - 1, argv + 1, &text) || !server_run(&config, &text)) {
        fprintf(stderr, "mayfly-server: %.*s\n", (int)text.length, text.data);
        status = EXIT_FAILURE;
    }
    buffer_release(&text);
    return status;
}
