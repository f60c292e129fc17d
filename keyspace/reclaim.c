#include "keyspace/reclaim.h"

#include "keyspace/expiry.h"

enum {
    GARBAGE_EFFORT = 500,
    STRAY_SCAN_EFFORT = 600,
    DEAD_FIELDS_AT_ONCE = 64,
    EFFORT_PER_FIELD = 4,
};

struct shard_time reclaim_earliest_deadline(const struct keyspace *keyspace) {
    return expiry_earliest(&keyspace->databases[keyspace_earliest_database(keyspace)].table);
}

static void expire_due(struct keyspace *keyspace, struct item item, size_t *effort) {
    enum slot_state state = slot_state_of_key(keyspace->slots, item.key.name);
    if (UNLIKELY(state != SLOT_OWNED)) {
        keyspace->slots->has_overdue |= state == SLOT_IN_TRANSIT;
        if (state == SLOT_FOREIGN) keyspace_delete(keyspace, &item, CAUSE_SYNC);
        return;
    }
    if (keyspace_is_dead(keyspace, item.entry)) {
        keyspace_expire(keyspace, &item);
        return;
    }
    struct buffer names = {.memory = &(struct memory){0}};
    dictionary_list_dead(item.entry, keyspace->now, DEAD_FIELDS_AT_ONCE, &names);
    /* The entry may move, and the key's name lies inside it. */
    size_t length = names.length;
    buffer_append(&names, item.key.name);
    item.key.name = slice_skip(buffer_slice(&names), length);
    struct change edit = {CHANGE_HDEL, CAUSE_HEXPIRED, .value = {names.data, length}};
    *effort += EFFORT_PER_FIELD * keyspace_edit(keyspace, &item, edit).removed;
    buffer_release(&names);
}

/* Returns false if nothing can be dead. */
static bool sweep_one_group(struct keyspace *keyspace, size_t *effort) {
    uint16_t database = keyspace_earliest_database(keyspace);
    struct table *table = &keyspace->databases[database].table;
    if (expiry_earliest(table).ms >= keyspace->now.ms) return false;

    struct entry *dead[GROUP_SLOTS];
    size_t count = expiry_take_dead(table, keyspace->now, dead, effort);
    for (size_t i = 0; i < count; i++)
        expire_due(keyspace, keyspace_item_of(keyspace, database, dead[i]), effort);
    return true;
}

bool reclaim_dead(struct keyspace *keyspace, size_t budget) {
    assert(keyspace->may_delete);
    for (size_t effort = 0; effort < budget;)
        if (!sweep_one_group(keyspace, &effort)) return true;
    return false;
}

struct review {
    const struct keyspace *keyspace;
    size_t count;
    const struct entry *entries[SEGMENT_BUCKETS * BUCKET_SLOTS];
};

static void review_entry(void *context, struct entry *entry) {
    struct review *review = context;
    if (slot_state_of_key(review->keyspace->slots, entry_key(entry)) == SLOT_FOREIGN ||
        (int64_t)expiry_bound(entry) < review->keyspace->now.ms)
        review->entries[review->count++] = entry;
}

bool reclaim_strays(struct keyspace *keyspace, size_t budget) {
    assert(keyspace->may_delete);
    struct slot_map *map = keyspace->slots;
    for (size_t effort = 0; map && (map->stray_keys > 0 || map->needs_review); effort += STRAY_SCAN_EFFORT) {
        if (effort >= budget) return false;
        struct review review;
        review.keyspace = keyspace;
        review.count = 0;
        map->review_cursor = table_scan(&keyspace->databases[0].table, map->review_cursor, SEGMENT_BUCKETS,
                                        review_entry, &review);
        if (map->review_cursor == 0) map->needs_review = false;
        for (size_t i = 0; i < review.count; i++)
            expire_due(keyspace, keyspace_item_of(keyspace, 0, review.entries[i]), &effort);
        effort += EFFORT_PER_FIELD * review.count;
    }
    return true;
}

enum room reclaim_room(struct keyspace *keyspace, struct memory_limit limit, size_t budget) {
    assert(keyspace->may_delete);
    for (size_t effort = 0; reclaim_is_needed(keyspace, limit);) {
        if (effort >= budget) return ROOM_SOON;
        if (heap_collect(&keyspace->heap)) {
            effort += GARBAGE_EFFORT;
        } else if (!reclaim_strays(keyspace, STRAY_SCAN_EFFORT)) {
            effort += STRAY_SCAN_EFFORT;
        } else if (!sweep_one_group(keyspace, &effort) && !eviction_step(keyspace, limit, &effort)) {
            return ROOM_NONE;
        }
    }
    return ROOM_ENOUGH;
}

void reclaim_clone(struct keyspace *keyspace, struct key source) {
    keyspace_announce(keyspace, &(struct change){CHANGE_PREPARE_COPY, CAUSE_NONE, source, .number = 1});
    clones_drop(&keyspace->clones, source);
}
