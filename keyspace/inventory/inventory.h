/* keyspace/inventory/inventory.h: what some keys amount to, in bounded space. Start one zeroed.
 *
 * A node takes one of each step of a walk, and the operator's tool adds those up. */
#pragma once

#include "keyspace/inventory/prefixes.h"

enum {
    LEADERS_MAX = 10,
    LEADER_NAME_MAX = 128,

    /* Deadlines count by the second for four minutes, and then in spans of under 1% of their distance. */
    SPANS_PER_DOUBLING = 128,
    SPANS = 20 * SPANS_PER_DOUBLING, /* Two years. The last has all that lies beyond. */
};

struct leader {
    uint64_t score;
    uint64_t bytes, name_length;
    uint16_t database, source; /* The tool numbers the nodes that it asks. */
    uint8_t type;              /* enum value_type */
    bool has_deadline;
    char name[LEADER_NAME_MAX]; /* Its start. */
};

/* The keys with the highest scores above 0, highest first. */
struct leaders {
    size_t count;
    struct leader keys[LEADERS_MAX];
};

struct inventory {
    struct prefixes prefixes;
    struct leaders biggest, hottest;
    uint64_t deadlines[SPANS];
};

static inline struct slice leader_name(const struct leader *leader) {
    return (struct slice){leader->name,
                          leader->name_length < LEADER_NAME_MAX ? leader->name_length : LEADER_NAME_MAX};
}

static inline bool leaders_admit(const struct leaders *leaders, uint64_t score) {
    return score > (leaders->count < LEADERS_MAX ? 0 : leaders->keys[LEADERS_MAX - 1].score);
}

void leaders_offer(struct leaders *leaders, const struct leader *candidate);

size_t span_at(uint64_t seconds);
uint64_t span_start(size_t span); /* In seconds. SPANS gives the end of the last but for what lies beyond. */
