#include "deploy/cli/drill/sandbox.h"

#include "deploy/cli/system.h"
#include "keyspace/base/memory.h"

#include <err.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Every port that a node derives from these lies below the ephemeral range, so no outgoing connection takes
 * one while its node is down. */
enum {
    FIRST_PORT = 11100,
    PORT_CHOICES = 1600,
    LOG_TAIL_BYTES = 3000,
};

static void refuse_own_settings(const struct options *options) {
    static const char *const own[] = {"port", "cluster-port", "bind", "dir", "peers", "join", "replicaof"};
    for (size_t i = 0; i < options->setting_count; i++)
        for (size_t j = 0; j < COUNT_OF(own); j++)
            if (slice_is(options->settings[i].name, own[j]))
                errx(EXIT_USAGE,
                     "--%s is chosen by the drill. To drill a running cluster, give its HOST:PORT", own[j]);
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

static bool are_node_ports_free(uint16_t port) {
    static const int offsets[] = {0, 2000, CLUSTER_PORT_OFFSET, 20000};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        int listener = listen_on(NODE_IP, (uint16_t)(port + offsets[i]));
        if (listener < 0) return false;
        close(listener);
    }
    return true;
}

/* The proxy's port is taken first and held throughout, which keeps other drills off the rest. */
static uint16_t claim_port(struct sandbox *sandbox, size_t node, uint64_t from) {
    for (uint64_t i = 0; i < PORT_CHOICES; i++) {
        uint16_t port = (uint16_t)(FIRST_PORT + (from + i) % PORT_CHOICES);
        int listener = listen_on(PROXY_IP, port + CLUSTER_PORT_OFFSET);
        if (listener < 0) continue;
        if (are_node_ports_free(port)) {
            proxy_start(&sandbox->proxies[node], &sandbox->weather, listener, port + CLUSTER_PORT_OFFSET);
            return port;
        }
        close(listener);
    }
    errx(EXIT_NO_CLUSTER, "found no free ports on " NODE_IP " and " PROXY_IP);
}

void sandbox_create(struct sandbox *sandbox, const struct options *options) {
    *sandbox = (struct sandbox){options};
    refuse_own_settings(options);
    find_server(sandbox->program);
    scratch_create(&sandbox->scratch);
    uint64_t from = random_seed() % PORT_CHOICES;
    for (size_t i = 0; i < SANDBOX_NODES; i++)
        sandbox->addresses[i] = (struct address){NODE_IP, claim_port(sandbox, i, from)};
    for (size_t i = 0; i < SANDBOX_NODES; i++) sandbox_start(sandbox, i);
}

void sandbox_destroy(struct sandbox *sandbox) {
    sandbox->weather.isolated = sandbox->weather.slowed = 0;
    for (size_t i = 0; i < SANDBOX_NODES; i++) sandbox_kill(sandbox, i);
    for (size_t i = 0; i < SANDBOX_NODES; i++) proxy_stop(&sandbox->proxies[i]);
    scratch_destroy(&sandbox->scratch);
}

const char *sandbox_password(const struct sandbox *sandbox) {
    const char *password = "";
    for (size_t i = 0; i < sandbox->options->setting_count; i++)
        if (slice_is(sandbox->options->settings[i].name, "requirepass"))
            password = sandbox->options->settings[i].value;
    return *password ? password : NULL;
}

struct command_line {
    char *words[SETTINGS_MAX + 8];
    size_t count;
};

PRINTF_LIKE(2) static void add_word(struct command_line *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&command->words[command->count++], format, arguments) < 0) memory_or_abort(NULL);
    va_end(arguments);
}

static void path_of(const struct sandbox *sandbox, size_t node, const char *suffix, char path[2 * PATH_MAX]) {
    snprintf(path, 2 * PATH_MAX, "%s/%u%s", sandbox->scratch.path, sandbox->addresses[node].port, suffix);
}

void sandbox_start(struct sandbox *sandbox, size_t node) {
    char directory[2 * PATH_MAX];
    path_of(sandbox, node, "", directory);
    mkdir(directory, 0700);
    struct line peers = {""};
    for (size_t i = 0; i < SANDBOX_NODES; i++)
        line_add(&peers, "%s" PROXY_IP ":%u", i ? "," : "", sandbox->addresses[i].port);
    const struct address *own = &sandbox->addresses[node];
    struct command_line command = {0};
    add_word(&command, "%s", sandbox->program);
    add_word(&command, "--bind=%s", own->host);
    add_word(&command, "--port=%u", own->port);
    add_word(&command, "--dir=%u", own->port);
    add_word(&command, "--peers=%s", peers.text);
    add_word(&command, "--failure-timeout=300");
    for (size_t i = 0; i < sandbox->options->setting_count; i++) {
        const struct setting *setting = &sandbox->options->settings[i];
        add_word(&command, "--%.*s=%s", (int)setting->name.length, setting->name.data, setting->value);
    }
    sandbox->pids[node] = scratch_spawn(&sandbox->scratch, command.words, line_of("%u.log", own->port).text);
    while (command.count > 0) free(command.words[--command.count]);
}

void sandbox_signal(const struct sandbox *sandbox, size_t node, int signal) {
    if (sandbox->pids[node]) kill(sandbox->pids[node], signal);
}

void sandbox_kill(struct sandbox *sandbox, size_t node) {
    sandbox_signal(sandbox, node, SIGKILL);
    if (sandbox->pids[node]) waitpid(sandbox->pids[node], NULL, 0);
    sandbox->pids[node] = 0;
}

bool sandbox_is_intact(const struct sandbox *sandbox, struct line *problem) {
    for (size_t i = 0; i < SANDBOX_NODES; i++) {
        siginfo_t end = {0};
        if (sandbox->pids[i]) waitid(P_PID, (id_t)sandbox->pids[i], &end, WEXITED | WNOHANG | WNOWAIT);
        if (end.si_pid)
            return fail_with(problem, "the node at %s ended by itself, with %s %d",
                             address_format(&sandbox->addresses[i]).text,
                             end.si_code == CLD_EXITED ? "status" : "signal", end.si_status);
    }
    return true;
}

void sandbox_print_logs(const struct sandbox *sandbox) {
    for (size_t i = 0; i < SANDBOX_NODES; i++) {
        char path[2 * PATH_MAX], line[1024];
        path_of(sandbox, i, ".log", path);
        FILE *log = fopen(path, "r");
        if (!log) continue;
        bool is_cut = fseek(log, -LOG_TAIL_BYTES, SEEK_END) == 0;
        for (; fgets(line, sizeof line, log); is_cut = false)
            if (!is_cut) fprintf(stderr, "[%u] %s", sandbox->addresses[i].port, line);
        fclose(log);
    }
}
