#include "node/data/estimates.h"

enum {
    SLOTS = 4096
};

/* A key is known by its hash, which is too long and too secret to collide. */
struct estimate {
    uint64_t hash;
    int64_t count;
    uint16_t database;
    bool is_known;
};

struct estimates {
    struct estimate slots[SLOTS];
};

void estimates_keep(struct estimates **estimates, struct memory *memory, struct key key, int64_t count) {
    if (!*estimates) *estimates = memory_allocate(memory, sizeof **estimates);
    (*estimates)->slots[key.hash % SLOTS] = (struct estimate){key.hash, count, key.database, true};
}

bool estimates_find(const struct estimates *estimates, struct key key, int64_t *count) {
    if (!estimates) return false;
    const struct estimate *slot = &estimates->slots[key.hash % SLOTS];
    *count = slot->count;
    return slot->is_known && slot->hash == key.hash && slot->database == key.database;
}

void estimates_release(struct estimates **estimates, struct memory *memory) {
    if (*estimates) memory_free(memory, *estimates, sizeof **estimates);
    *estimates = NULL;
}

static void forget(struct estimates *estimates, struct key key) {
    struct estimate *slot = &estimates->slots[key.hash % SLOTS];
    if (slot->hash == key.hash) slot->is_known = false;
}

void estimates_observe(struct estimates *estimates, const struct keyspace *keyspace,
                       const struct change *change) {
    if (change_is_of_databases(change->kind)) memset(estimates, 0, sizeof *estimates);
    if (change_has_key(change->kind)) forget(estimates, change->key);
    if (change->kind == CHANGE_RENAME) forget(estimates, keyspace_rename_target(keyspace, change));
}
