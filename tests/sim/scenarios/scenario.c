#include "tests/sim/scenarios/scenario.h"

#include "tests/sim/session.h"

static struct stage {
    struct sim *sim;
    struct session *sessions;
    char (*replies)[8192];
    const struct machine *awaited;
} stage;

int scenario_end(void **state) {
    (void)state;
    struct sim *sim = stage.sim;
    if (!sim) return 0;
    struct violation violation = sim->violation;
    sessions_destroy(stage.sessions);
    free(stage.replies);
    sim_destroy(sim);
    stage.sim = NULL;
    if (violation.checker) print_error("It violates %s: %s\n", violation.checker, violation.detail);
    return violation.checker ? -1 : 0;
}

static void keep_reply(struct session *session, const char *reply) {
    snprintf(stage.replies[session->machine->index], sizeof stage.replies[0], "%s",
             reply ? reply : "(closed)");
}

struct sim *scenario_prepare(struct sim_options options) {
    assert_int_equal(scenario_end(NULL), 0);
    const char *seed = getenv("MAYFLY_SEED");
    options.seed += seed ? strtoull(seed, NULL, 10) : 1;
    options.verbose = getenv("MAYFLY_TRACE");
    struct sim *sim = stage.sim = sim_create(&options);
    stage.sessions = sessions_create(sim, keep_reply);
    stage.replies = memory_or_abort(calloc(sim->capacity, sizeof *stage.replies));
    return sim;
}

struct sim *scenario_found(size_t size, const char *text) {
    return scenario_found_with_voters(size, 0, text);
}

struct sim *scenario_found_with_voters(size_t copies, size_t voters, const char *text) {
    struct sim *sim = scenario_prepare((struct sim_options){.size = copies + voters, .settings = text});
    for (size_t i = copies; i < sim->size; i++) sim->machines[i].vote_only = true;
    for (EACH_MEMBER(machine, sim)) machine_start(machine);
    run_until(sim, sim_is_settled);
    return sim;
}

void tell(struct machine *machine, const char *command) {
    session_send(&stage.sessions[machine->index], command);
}

bool has_replied(const struct machine *machine) {
    return stage.sessions[machine->index].awaited == 0;
}

static bool the_reply_is_in(struct sim *sim) {
    (void)sim;
    return has_replied(stage.awaited);
}

const char *await_reply(struct machine *machine) {
    stage.awaited = machine;
    run_until(machine->sim, the_reply_is_in);
    return stage.replies[machine->index];
}

const char *ask(struct machine *machine, const char *format, ...) {
    char command[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    tell(machine, command);
    const char *reply = await_reply(machine);
    sim_trace(machine->sim, "  m%zu: %s -> %s", machine->index, command, reply);
    return reply;
}

static int64_t leading_number(const char *text) {
    char *end;
    int64_t number = strtoll(text, &end, 10);
    if (end == text) fail_msg("\"%s\" is not a number", text);
    return number;
}

int64_t ask_number(struct machine *machine, const char *command) {
    return leading_number(ask(machine, "%s", command));
}

int64_t ask_info(struct machine *machine, const char *label) {
    const char *found = strstr(ask(machine, "INFO"), label);
    return leading_number(found ? found + strlen(label) : label);
}

void fill(struct machine *machine, int keys, const char *options) {
    for (int i = 0; i < keys; i++) {
        char command[1100];
        snprintf(command, sizeof command, "SET key%d %01000d%s%s", i, i, *options ? " " : "", options);
        tell(machine, command);
    }
    assert_string_equal(await_reply(machine), "OK");
}

void run_to(struct sim *sim, int64_t time) {
    assert_true(time >= sim_now(sim));
    sim_run_for(sim, time - sim_now(sim));
}

bool a_successor_serves(struct sim *sim) {
    struct machine *primary = sim_primary(sim);
    return primary && machine_reign(primary) > 1 && machine_would_serve(primary);
}

bool a_replica_is_loading(struct sim *sim) {
    for (EACH_MEMBER(machine, sim))
        if (machine->node && machine->node->copy.history == HISTORY_PARTIAL) return true;
    return false;
}
