/* node/commands/pool.h: the members that one command gathers, in order of arrival, and found by name.
 * Names are borrowed. They are hashed only once one is looked for. */
#pragma once

#include "node/commands/call.h"

struct pooled {
    struct slice name;
    double score;
    bool is_marked; /* For the caller. */
};

struct pool {
    struct pooled *members; /* They move as the pool grows. */
    size_t count, capacity;
    struct pool_slot *slots; /* Twice the capacity; or NULL. */
    size_t indexed;          /* How many members the slots cover. */
    struct memory *memory;
    struct siphash_key secret;
};

static inline struct pool pool_create(const struct call *call) {
    return (struct pool){.memory = call->scratch, .secret = call->keyspace->options.secret};
}

void pool_release(struct pool *pool); /* Leaves it empty and usable. */
void pool_reserve(struct pool *pool, size_t count);

void pool_append(struct pool *pool, struct slice name, double score); /* The name must be new. */
struct pooled *pool_find(struct pool *pool, struct slice name);       /* Or NULL. */
struct pooled *pool_find_or_append(struct pool *pool, struct slice name);
/* Drops the members that are marked, or those that are not, and clears the marks. */
void pool_keep(struct pool *pool, bool marked);
void pool_clear(struct pool *pool); /* It keeps its room. */
