#include "tests/sim/memo.h"

static struct memo_slot *slot_for(const struct memo *memo, uint64_t hash) {
    size_t mask = memo->capacity - 1, index = hash >> 1 & mask;
    while (memo->slots[index].hash && memo->slots[index].hash != hash) index = (index + 1) & mask;
    return &memo->slots[index];
}

static void grow(struct memo *memo) {
    struct memo old = *memo;
    memo->capacity = old.capacity ? 4 * old.capacity : 64;
    memo->slots = memory_allocate(memo->memory, memo->capacity * sizeof *memo->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].hash) *slot_for(memo, old.slots[i].hash) = old.slots[i];
    memo_release(&old);
}

uint64_t memo_first(struct memo *memo, uint64_t hash, uint64_t value) {
    if (2 * memo->count >= memo->capacity) grow(memo);
    hash |= 1; /* Zero marks a free slot. */
    struct memo_slot *slot = slot_for(memo, hash);
    if (!slot->hash) {
        *slot = (struct memo_slot){hash, value};
        memo->count++;
    }
    return slot->value;
}

bool memo_has(const struct memo *memo, uint64_t hash) {
    return memo->count > 0 && slot_for(memo, hash | 1)->hash;
}

uint64_t memo_get(const struct memo *memo, uint64_t hash) {
    return memo->count > 0 ? slot_for(memo, hash | 1)->value : 0;
}

void memo_release(struct memo *memo) {
    memory_free(memo->memory, memo->slots, memo->capacity * sizeof *memo->slots);
    *memo = (struct memo){memo->memory};
}
