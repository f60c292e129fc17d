/* tests/sim/memo.h: remembers the first value given for each hash. Start one as `{account}`. */
#pragma once

#include "keyspace/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct memo_slot {
    uint64_t hash, value;
};

struct memo {
    struct memory *memory;
    size_t count, capacity;
    struct memo_slot *slots;
};

/* Returns the value that `hash` was first given, which is `value` if the hash is new. */
uint64_t memo_first(struct memo *memo, uint64_t hash, uint64_t value);
bool memo_has(const struct memo *memo, uint64_t hash);
uint64_t memo_get(const struct memo *memo, uint64_t hash); /* Zero if it has none. */
void memo_release(struct memo *memo);
