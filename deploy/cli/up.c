/* mayfly up */
#include "deploy/cli/fleet.h"
#include "deploy/cli/health.h"
#include "deploy/cli/subcommands.h"
#include "deploy/cli/system.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEFAULT_PORT = 7001,
    SHARD_SIZE = 3,
    POLL_MS = 50,
};

#define START_PATIENCE (60 * SECOND)

/* Cuts what comes down a pipe into lines. One that is too long counts as several. */
struct inlet {
    int descriptor; /* -1 when closed. */
    size_t length;
    char bytes[4 * KIB];
};

struct up {
    struct fleet fleet;
    char requests_path[2 * PATH_MAX];
    /* Each node's log, and then the requests to start one again. That way it stays our child. */
    struct inlet inlets[FOUNDERS_MAX + 1];
};

static void choose_ports(struct fleet *fleet) {
    size_t count = fleet->node_count;
    size_t first = (size_t)fleet_number(fleet->options, "port", DEFAULT_PORT,
                                        UINT16_MAX + 1 - FLEET_PORT_REACH - (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        fleet->addresses[i] = (struct address){NODE_IP, (uint16_t)(first + i)};
        uint16_t taken = fleet_port_in_use(fleet->addresses[i].port);
        if (taken)
            errx(EXIT_NO_CLUSTER, "port %u is in use. Choose other ports: --port %zu", taken,
                 first + (count / 10 + 1) * 10);
    }
}

static void start(struct up *up, size_t node) {
    int ends[2];
    if (pipe(ends) != 0) err(EXIT_NO_CLUSTER, "cannot make a pipe");
    up->inlets[node] = (struct inlet){ends[0]};
    fleet_start(&up->fleet, node, ends[1]);
}

static void obey_request(struct up *up, struct slice request) {
    const struct fleet *fleet = &up->fleet;
    for (size_t i = 0; i < fleet->node_count; i++) {
        uint16_t port = fleet->addresses[i].port;
        if (!slice_is(request, line_of("%u", port).text)) continue;
        if (fleet->pids[i]) {
            printf("The node on port %u is still running (pid %d).\n", port, fleet->pids[i]);
        } else {
            start(up, i);
            printf("Started the node on port %u again (pid %d).\n", port, fleet->pids[i]);
        }
        return;
    }
    puts(line_of("There is no node on port '%.*s'.", (int)request.length, request.data).text);
}

static void take_line(struct up *up, size_t index, struct slice line) {
    if (index == up->fleet.node_count) {
        obey_request(up, line);
    } else {
        printf("[%u] %.*s\n", up->fleet.addresses[index].port, (int)line.length, line.data);
    }
}

static void read_inlet(struct up *up, size_t index) {
    struct inlet *inlet = &up->inlets[index];
    ssize_t length =
        read(inlet->descriptor, inlet->bytes + inlet->length, sizeof inlet->bytes - inlet->length);
    struct slice rest = {inlet->bytes, inlet->length + (size_t)MAX(length, 0)};
    for (const char *end; (end = memchr(rest.data, '\n', rest.length));) {
        take_line(up, index, (struct slice){rest.data, (size_t)(end - rest.data)});
        rest = slice_skip(rest, (size_t)(end - rest.data) + 1);
    }
    if (rest.length == sizeof inlet->bytes || (length <= 0 && rest.length > 0)) {
        take_line(up, index, rest);
        rest.length = 0;
    }
    memmove(inlet->bytes, rest.data, inlet->length = rest.length);
    if (length > 0) return;
    take_line(up, index, SLICE("Exited")); /* The requests never end, since we hold that pipe open too. */
    close(inlet->descriptor);
    inlet->descriptor = -1;
    fleet_kill(&up->fleet, index);
}

/* Deals with what arrives in the next moment, and returns how many nodes run. */
static size_t attend(struct up *up) {
    size_t count = up->fleet.node_count, running = 0;
    struct pollfd polls[COUNT_OF(up->inlets)];
    for (size_t i = 0; i <= count; i++) polls[i] = (struct pollfd){up->inlets[i].descriptor, POLLIN};
    if (poll(polls, count + 1, POLL_MS) > 0)
        for (size_t i = 0; i <= count; i++)
            if (polls[i].revents) read_inlet(up, i);
    for (size_t i = 0; i < count; i++) running += up->fleet.pids[i] != 0;
    return running;
}

static bool is_wanted(void) {
    return !interruption() && !ferror(stdout);
}

static bool await_service(struct up *up, struct survey *survey) {
    struct mono_time until = mono_add(now(), START_PATIENCE);
    struct line problem = {""};
    while (attend(up) == up->fleet.node_count && is_wanted()) {
        survey_repeat(survey);
        if (health_is_perfect(survey, &problem)) return true;
        if (mono_before(now(), until)) continue;
        warnx("the cluster was not up after a minute: %s", problem.text);
        return false;
    }
    if (is_wanted()) warnx("a node did not start; its log says why");
    return false;
}

static void print_for_shell(const char *word) {
    bool is_plain = !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-")];
    if (!is_plain) putchar('\'');
    for (; *word; word++) *word == '\'' ? fputs("'\\''", stdout) : putchar(*word);
    if (!is_plain) putchar('\'');
}

static void print_members(const struct fleet *fleet, const struct survey *survey) {
    bool has_slots = fleet_setting(fleet->options, "shards");
    for (size_t shard = 0; shard < fleet->shard_count; shard++) {
        for (size_t i = 0; i < fleet->node_count; i++) {
            const struct listing *member = &survey_find(survey, &fleet->addresses[i])->listing;
            if (member->shard != shard) continue;
            if (has_slots) printf("  shard %zu", shard);
            printf("  %s   redis-cli %s-p %u   (pid %d)\n", duty_names[member->duty], has_slots ? "-c " : "",
                   fleet->addresses[i].port, fleet->pids[i]);
        }
    }
}

static void print_summary(const struct up *up, const struct survey *survey) {
    const struct fleet *fleet = &up->fleet;
    size_t primary = 0;
    while (survey_find(survey, &fleet->addresses[primary])->listing.duty != DUTY_PRIMARY) primary++;
    puts("\nMayfly is up. Ctrl-C stops it.\n");
    print_members(fleet, survey);
    printf("\nTo see a failover, in another terminal:\n\n"
           "  kill the primary:   kill -9 %d\n"
           "  start it again:     echo %u > ",
           fleet->pids[primary], fleet->addresses[primary].port);
    print_for_shell(up->requests_path);
    fputs("\n  see the members:    ", stdout);
    print_for_shell(program_invocation_name);
    fputs(" status", stdout);
    for (size_t i = 0; i < SHARD_SIZE && fleet->addresses[0].port != DEFAULT_PORT; i++)
        printf("%c%s", i ? ',' : ' ', address_format(&fleet->addresses[i]).text);
    fputs("\n\nTo put a throwaway cluster through every fault, and check that nothing is lost:\n\n"
          "  run the drill:      ",
          stdout);
    print_for_shell(program_invocation_name);
    printf(" drill%s\n\n", fleet->shard_count > 1 ? line_of(" --shards %zu", fleet->shard_count).text : "");
}

static void open_requests(struct up *up) {
    snprintf(up->requests_path, sizeof up->requests_path, "%s/start", up->fleet.scratch.path);
    int descriptor = mkfifo(up->requests_path, 0600) == 0 ? open(up->requests_path, O_RDWR) : -1;
    if (descriptor < 0) err(EXIT_NO_CLUSTER, "cannot make %s", up->requests_path);
    up->inlets[up->fleet.node_count].descriptor = descriptor;
}

static void stop(struct up *up) {
    close(up->inlets[up->fleet.node_count].descriptor);
    up->inlets[up->fleet.node_count].descriptor = -1;
    for (size_t i = 0; i < up->fleet.node_count; i++) {
        fleet_signal(&up->fleet, i, SIGCONT); /* A frozen node has to wake up to stop. */
        fleet_signal(&up->fleet, i, SIGTERM);
    }
    while (attend(up) > 0) continue;
}

int run_up(const struct options *options, struct survey *survey) {
    defer_interruptions();
    struct up *up = memory_or_abort(calloc(1, sizeof *up));
    fleet_create(&up->fleet, options, SHARD_SIZE);
    choose_ports(&up->fleet);
    open_requests(up);
    for (size_t i = 0; i < up->fleet.node_count; i++) start(up, i);

    survey = fleet_survey(&up->fleet);
    bool is_up = await_service(up, survey);
    if (is_up) print_summary(up, survey);
    survey_destroy(survey);
    while (is_up && is_wanted()) attend(up);
    stop(up);
    fleet_destroy(&up->fleet);
    free(up);
    if (interruption()) exit(EXIT_SUCCESS); /* That is how it is meant to end, so we do not die of it. */
    return is_up ? EXIT_SUCCESS : EXIT_NO_CLUSTER;
}
