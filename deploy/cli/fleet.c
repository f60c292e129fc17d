#include "deploy/cli/fleet.h"

#include "deploy/cli/password.h"
#include "keyspace/base/memory.h"
#include "keyspace/base/number.h"

#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

const char *fleet_setting(const struct options *options, const char *name) {
    const char *value = NULL;
    for (size_t i = 0; i < options->setting_count; i++)
        if (slice_is(options->settings[i].name, name)) value = options->settings[i].value;
    return value;
}

int64_t fleet_number(const struct options *options, const char *name, int64_t otherwise, int64_t maximum) {
    const char *text = fleet_setting(options, name);
    int64_t number = otherwise;
    if (text && (!number_parse(slice_of(text), &number) || number < 1 || number > maximum))
        errx(EXIT_USAGE, "--%s takes a number from 1 to %" PRId64, name, maximum);
    return number;
}

static void refuse_own_settings(const struct options *options) {
    static const char *const own[] = {"dir",          "peers",        "join",
                                      "replicaof",    "cluster-port", "sentinel-port",
                                      "primary-port", "http-port",    "daemonize"};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (fleet_setting(options, own[i])) errx(EXIT_USAGE, "--%s is chosen here, for each node", own[i]);
}

static bool find_server_in(struct slice directory, char program[PATH_MAX]) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/mayfly-server", (int)directory.length, directory.data);
    return access(path, X_OK) == 0 && realpath(path, program);
}

static void find_server(char program[PATH_MAX]) {
    char self[PATH_MAX];
    if (realpath("/proc/self/exe", self) && find_server_in(slice_of(dirname(self)), program)) return;
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        struct slice directory = {rest, strcspn(rest, ":")};
        if (find_server_in(directory, program)) return;
        rest += directory.length;
    }
    errx(EXIT_NO_CLUSTER, "mayfly-server is neither beside this program nor on PATH");
}

void fleet_create(struct fleet *fleet, const struct options *options, size_t shard_size) {
    size_t shards = (size_t)fleet_number(options, "shards", 1, FOUNDERS_MAX / (int64_t)shard_size);
    *fleet = (struct fleet){options, NODE_IP, .shard_count = shards,
                            .node_count = shards == 1 ? 3 : shards * shard_size};
    refuse_own_settings(options);
    find_server(fleet->program);
    scratch_create(&fleet->scratch);
}

void fleet_destroy(struct fleet *fleet) {
    for (size_t i = 0; i < fleet->node_count; i++) fleet_kill(fleet, i);
    scratch_destroy(&fleet->scratch);
}

int listen_on(const char *ip, uint16_t port) {
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0) return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    struct sockaddr_in address = {AF_INET, htons(port), {inet_addr(ip)}};
    if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    close(listener);
    return -1;
}

uint16_t fleet_port_in_use(uint16_t port) {
    static const int offsets[] = {0, 2000, CLUSTER_PORT_OFFSET, FLEET_PORT_REACH};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        int listener = listen_on(NODE_IP, (uint16_t)(port + offsets[i]));
        if (listener < 0) return (uint16_t)(port + offsets[i]);
        close(listener);
    }
    return 0;
}

struct command_line {
    char *words[SETTINGS_MAX + FOUNDERS_MAX + 8];
    size_t count;
};

PRINTF_LIKE(2) static void add_word(struct command_line *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&command->words[command->count++], format, arguments) < 0) memory_or_abort(NULL);
    va_end(arguments);
}

void fleet_start(struct fleet *fleet, size_t node, int output) {
    const struct options *options = fleet->options;
    uint16_t port = fleet->addresses[node].port;
    char directory[2 * PATH_MAX];
    snprintf(directory, sizeof directory, "%s/%u", fleet->scratch.path, port);
    mkdir(directory, 0700);

    struct command_line command = {0};
    add_word(&command, "%s", fleet->program);
    if (fleet->own_default) add_word(&command, "%s", fleet->own_default);
    if (fleet_setting(options, "shards")) add_word(&command, "--cluster-enabled=yes");
    for (size_t i = 0; i < options->setting_count; i++) {
        struct setting setting = options->settings[i];
        char joint = slice_is(setting.name, "user") ? ' ' : '='; /* After a space, a value is many words. */
        add_word(&command, "--%.*s%c%s", (int)setting.name.length, setting.name.data, joint, setting.value);
    }
    add_word(&command, "--port=%u", port);
    add_word(&command, "--dir=%u", port);
    add_word(&command, "--peers");
    for (size_t i = 0; i < fleet->node_count; i++)
        add_word(&command, "%s:%u", fleet->peer_ip, fleet->addresses[i].port);
    fleet->pids[node] = scratch_spawn(&fleet->scratch, command.words, output);
    close(output);
    while (command.count > 0) free(command.words[--command.count]);
}

void fleet_signal(const struct fleet *fleet, size_t node, int signal) {
    if (fleet->pids[node]) kill(fleet->pids[node], signal);
}

void fleet_kill(struct fleet *fleet, size_t node) {
    fleet_signal(fleet, node, SIGKILL);
    if (fleet->pids[node]) waitpid(fleet->pids[node], NULL, 0);
    fleet->pids[node] = 0;
}

bool fleet_is_intact(const struct fleet *fleet, struct line *problem) {
    for (size_t i = 0; i < fleet->node_count; i++) {
        siginfo_t end = {0};
        if (fleet->pids[i]) waitid(P_PID, (id_t)fleet->pids[i], &end, WEXITED | WNOHANG | WNOWAIT);
        if (end.si_pid)
            return fail_with(problem, "the node at %s ended by itself, with %s %d",
                             address_format(&fleet->addresses[i]).text,
                             end.si_code == CLD_EXITED ? "status" : "signal", end.si_status);
    }
    return true;
}

struct survey *fleet_survey(const struct fleet *fleet) {
    struct access access = fleet->options->access;
    const char *password = fleet_setting(fleet->options, "requirepass"),
               *file = fleet_setting(fleet->options, "requirepass-file");
    if (file && *file && *file != '/') errx(EXIT_USAGE, "--requirepass-file needs an absolute path");
    if (file && *file) password = password_from_file(file);
    if (password) access.password = *password ? password : NULL;
    return survey_create(fleet->addresses, fleet->node_count, access);
}
