/* tests/sim/scenarios/scenario.h: the words that scenarios are written in. The invariants watch every one.
 * MAYFLY_TRACE=1 prints what happens in them, and MAYFLY_SEED varies the timing. */
#pragma once

#include "tests/sim/sim.h"
#include "tests/unit/support.h"

#define SCENARIO(name) cmocka_unit_test_teardown(name, scenario_end)
#define TIMEOUT SECOND /* The default failure-timeout. */

/* Each ends the cluster before it. The machines of the first are still to be started. */
struct sim *scenario_prepare(struct sim_options options);
struct sim *scenario_found(size_t size, const char *text); /* Settled, with machine 0 as its primary. */
/* Likewise, with `voters` further machines that only vote. */
struct sim *scenario_found_with_voters(size_t copies, size_t voters, const char *text);
int scenario_end(void **state);

/* Sends a command without waiting. Commands to one machine share a connection. */
void tell(struct machine *machine, const char *command);
/* Waits for all its replies, and returns the last, or "(closed)". See tests/sim/session.h for their form. */
const char *await_reply(struct machine *machine);
PRINTF_LIKE(2) const char *ask(struct machine *machine, const char *format, ...);
bool has_replied(const struct machine *machine);

int64_t ask_number(struct machine *machine, const char *command);
int64_t ask_info(struct machine *machine, const char *label); /* The number that follows `label` in INFO. */

/* Sets the keys from `key0` on to values of a kilobyte, with these options. */
void fill(struct machine *machine, int keys, const char *options);

void run_to(struct sim *sim, int64_t time);

#define expect(machine, command, reply) assert_string_equal(ask(machine, "%s", command), reply)
#define run_until(sim, condition) assert_true(sim_run_until(sim, condition, 120 * SECOND))

sim_condition a_successor_serves; /* The primary of an epoch after the first does. */
sim_condition a_replica_is_loading;
