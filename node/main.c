/* mayfly-server [CONFIG-FILE] [--setting value ...] */
#include "node/config/budgets.h"
#include "node/config/secrets.h"
#include "node/config/setup.h"
#include "node/io/disk.h"
#include "node/io/server.h"
#include "node/io/system.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: mayfly-server [CONFIG-FILE] [--setting value ...]\n"
    "       mayfly-server --help | --version\n"
    "\n"
    "A replicated cache for Redis clients. Flags override the file.\n"
    "\n"
    "A single server:\n"
    "  mayfly-server --port 6379 --maxmemory 1gb --maxmemory-policy allkeys-adaptive\n"
    "One of three that replicate and fail over:\n"
    "  mayfly-server --port 7001 --dir node1 --peers 127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003\n"
    "\n";

static bool is_flag(const char *argument, const char *short_name, const char *long_name) {
    return strcmp(argument, short_name) == 0 || strcmp(argument, long_name) == 0;
}

static bool run(size_t count, char **arguments, struct buffer *problem) {
    struct setup *setup = setup_create(&blocking_disk, problem);
    budgets_fit_defaults(&setup->config, system_memory());
    bool is_loaded = setup_load(setup, count, arguments);
    secrets_blank_flags(count, arguments);
    bool served = is_loaded && server_run(setup, problem);
    setup_destroy(setup);
    return served;
}

int main(int argc, char **argv) {
    struct buffer text = {.memory = &(struct memory){0}};
    int status = EXIT_SUCCESS;
    if (argc > 1 && is_flag(argv[1], "-v", "--version")) {
        puts("mayfly-server " MAYFLY_VERSION);
    } else if (argc > 1 && is_flag(argv[1], "-h", "--help")) {
        config_format_help(&text);
        printf("%s%.*s", usage, (int)text.length, text.data);
    } else if (!run((size_t)argc - 1, argv + 1, &text)) {
        fprintf(stderr, "mayfly-server: %.*s\n", (int)text.length, text.data);
        status = EXIT_FAILURE;
    }
    buffer_release(&text);
    return status;
}
