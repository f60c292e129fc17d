/* tests/sim/sim.h: a whole cluster in one process, in virtual time. Everything follows from the seed. */
#pragma once

#include "tests/sim/census.h"
#include "tests/sim/machine.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is one that the macro declares. */
#define EACH_MEMBER(name, sim)              \
    struct machine *name = (sim)->machines; \
    name < (sim)->machines + (sim)->size;   \
    name++
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
    SPARE_MACHINES = 3, /* That may be added. */
    TAGS = 3,           /* Keys have numbers for hash tags, and a client uses this many at a time. */
};

struct sim_options {
    uint64_t seed;
    size_t size;
    size_t strangers;     /* Further machines, which found a cluster of their own. No checker watches them. */
    const char *settings; /* As in a settings file. */
    bool verbose;
};

struct violation {
    const char *checker; /* NULL while all is well. */
    char detail[256];
};

struct sim {
    struct events events;
    struct random random;
    struct memory memory;
    struct config config;
    int64_t failure_timeout;
    bool verbose;
    uint64_t trace_digest;
    struct violation violation; /* The first. It stops time. */
    struct timer *meddler;      /* If set, it fires whenever a sync is left half walked. */
    struct timer *ambush;       /* If set, it fires at the next delicate moment. */

    struct network network;
    struct loop clients;
    size_t size, machine_count, capacity;
    bool is_reshaped; /* Members have come or gone, so the list of founders is no longer of use. */
    struct machine *machines;
    struct slot_map *slots; /* For its CRC, with `cluster-enabled`. */
    struct invariants invariants;
};

typedef bool sim_condition(struct sim *sim);

struct sim *sim_create(const struct sim_options *options); /* Its machines are yet to be started. */
void sim_destroy(struct sim *sim);

struct machine *sim_add_machine(struct sim *sim); /* It joins once it is started. */

void sim_run_for(struct sim *sim, int64_t duration);
/* Returns whether the condition came true within `patience`. */
bool sim_run_until(struct sim *sim, sim_condition *condition, int64_t patience);

/* A vote is being saved, or slots were just frozen. */
void sim_spring_ambush(struct sim *sim, int64_t within);

PRINTF_LIKE(2) void sim_trace(struct sim *sim, const char *format, ...);
PRINTF_LIKE(3) void sim_violate(struct sim *sim, const char *checker, const char *format, ...);

static inline int64_t sim_now(const struct sim *sim) {
    return sim->events.now;
}

static inline int64_t sim_between(struct sim *sim, int64_t low, int64_t high) {
    return low + (int64_t)random_below(&sim->random, (uint64_t)(high - low + 1));
}

static inline bool sim_one_in(struct sim *sim, uint64_t odds) {
    return random_below(&sim->random, odds) == 0;
}

static inline struct machine *sim_any_member(struct sim *sim) {
    return &sim->machines[random_below(&sim->random, sim->size)];
}

/* The running primary of the latest epoch that has one, or NULL. It may lack a lease. */
struct machine *sim_primary(struct sim *sim);
struct machine *sim_primary_of(struct sim *sim, uint16_t shard);
struct machine *sim_primary_for_tag(struct sim *sim, unsigned tag);

uint16_t sim_any_shard(struct sim *sim); /* A live one, once there is any. */
uint16_t sim_slot_of_tag(const struct sim *sim, unsigned tag);
struct machine *sim_machine_of(struct sim *sim, struct identity identity); /* NULL unless it is running. */
/* By the latest topology. SHARDS_MAX if its node is no member. */
uint16_t sim_shard_of(const struct sim *sim, const struct machine *machine);

/* Whether the shard names it as primary or in sync, or names one whose copy came down to it by stop files. */
bool sim_is_in_sync(const struct sim *sim, const struct shard *shard, struct identity identity);
/* Whether the latest topology does so for this machine's present incarnation, which has kept that copy. */
bool sim_counts_on(const struct sim *sim, const struct machine *machine);

/* Whether the latest topology lists this machine's node, at its present address. */
bool sim_lists(const struct sim *sim, const struct machine *machine);
/* Whether its node has been a member, and the latest topology is without it. */
bool sim_has_removed(const struct sim *sim, const struct machine *machine);
bool sim_has_member_left(struct sim *sim); /* One that still has its directory, whether it runs or not. */
/* Whether it should hold a copy: it is a member that does not only vote. */
bool sim_wants_copy_on(const struct sim *sim, const struct machine *machine);

/* Every machine that was not removed is a running member, if there is room. Those that should hold a copy are
 * in sync, at the primary's offset, and serving. No slots are moving. */
sim_condition sim_is_settled;
