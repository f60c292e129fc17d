#include "keyspace/types/stream_groups.h"

enum {
    BY_NAME = 0, /* The number of every entry in a tree of names. */
    STEP_BLOCKS = 1000,
    EFFORT_PER_MEMBER = 8,
};

static struct entry *find(const struct tree *tree, uint64_t order, struct slice key) {
    struct entry *entry = tree_seek(tree, order, key).entry;
    return entry && slice_equal(entry_key(entry), key) ? entry : NULL;
}

struct stream_group *stream_group_named(const struct stream_groups *groups, struct slice name) {
    return stream_struct_in(find(&groups->by_name, BY_NAME, name));
}

struct stream_consumer *stream_consumer_named(const struct stream_group *group, struct slice name) {
    return stream_struct_in(find(&group->consumers, BY_NAME, name));
}

struct stream_pending *stream_pending_of(const struct stream_group *group, struct stream_id id) {
    return stream_struct_in(find(&group->member.pending, stream_id_order(id), STREAM_ID_WORD(id)));
}

struct entry *stream_member_from(const struct stream_groups *groups, uint64_t serial) {
    return tree_seek(&groups->members, serial, SLICE("")).entry;
}

static void *member_numbered(const struct stream_groups *groups, uint64_t serial) {
    return stream_struct_in(stream_member_from(groups, serial));
}

static void *add_member(struct stream_groups *groups, struct heap *heap, struct tree *by_name,
                        struct slice name, size_t size) {
    struct entry *entry = find(by_name, BY_NAME, name);
    if (entry) return stream_struct_in(entry);
    entry = entry_splice(heap, NULL, name, size + sizeof(uint64_t) - 1, SLICE("")); /* With room to align. */
    struct stream_member *member = stream_struct_in(entry);
    member->serial = ++groups->last_serial;
    tree_insert(by_name, heap, BY_NAME, entry);
    tree_insert(&groups->members, heap, member->serial, entry);
    return member;
}

struct stream_group *stream_groups_add(struct stream_groups *groups, struct heap *heap, struct slice name) {
    return add_member(groups, heap, &groups->by_name, name, sizeof(struct stream_group));
}

struct stream_consumer *stream_groups_add_consumer(struct stream_groups *groups, struct heap *heap,
                                                   struct stream_group *group, struct slice name) {
    struct stream_consumer *consumer = add_member(groups, heap, &group->consumers, name, sizeof *consumer);
    consumer->member.group = group->member.serial;
    return consumer;
}

static struct entry *take_from_consumer(struct stream_groups *groups, struct heap *heap,
                                        const struct stream_pending *pending, struct stream_id id) {
    struct stream_member *consumer = member_numbered(groups, pending->consumer);
    return tree_remove(&consumer->pending, heap, stream_id_order(id), STREAM_ID_WORD(id));
}

void stream_groups_deliver(struct stream_groups *groups, struct heap *heap, struct stream_consumer *consumer,
                           struct stream_group *group, struct stream_id id, struct stream_delivery delivery) {
    struct stream_pending fresh = {consumer->member.serial, delivery}, *old = stream_pending_of(group, id);
    uint64_t order = stream_id_order(id);
    if (!old) {
        struct slice value = {(const char *)&fresh, sizeof fresh}; /* Aligned, after a key of two numbers. */
        struct entry *entry = entry_set_string(heap, NULL, STREAM_ID_WORD(id), value, NO_DEADLINE);
        tree_insert(&group->member.pending, heap, order, entry);
        tree_insert(&consumer->member.pending, heap, order, entry);
        return;
    }
    if (old->consumer != fresh.consumer)
        tree_insert(&consumer->member.pending, heap, order, take_from_consumer(groups, heap, old, id));
    *old = fresh;
}

bool stream_groups_acknowledge(struct stream_groups *groups, struct heap *heap, struct stream_group *group,
                               struct stream_id id) {
    struct entry *entry = tree_remove(&group->member.pending, heap, stream_id_order(id), STREAM_ID_WORD(id));
    if (entry) entry_free(heap, take_from_consumer(groups, heap, stream_struct_in(entry), id));
    return entry;
}

/* Frees some of a member's trees, and after those the member, which must be in no tree of names. Returns true
 * once it is gone. */
static bool free_some_of_member(struct stream_groups *groups, struct heap *heap, struct entry *entry) {
    struct stream_member *member = stream_struct_in(entry);
    bool is_group = member->group == 0;
    if (!tree_free_some(&member->pending, heap, is_group)) return false;
    if (is_group && !tree_free_some(&((struct stream_group *)member)->consumers, heap, false)) return false;
    entry_free(heap, tree_remove(&groups->members, heap, member->serial, entry_key(entry)));
    return true;
}

static void free_member(struct stream_groups *groups, struct heap *heap, struct entry *entry) {
    while (!free_some_of_member(groups, heap, entry)) continue;
}

bool stream_groups_remove_consumer(struct stream_groups *groups, struct heap *heap,
                                   struct stream_group *group, struct slice name) {
    struct entry *entry = tree_remove(&group->consumers, heap, BY_NAME, name);
    if (!entry) return false;
    const struct stream_member *consumer = stream_struct_in(entry);
    for (struct tree_cursor at = tree_at(&consumer->pending, 0); at.entry; tree_next(&at))
        entry_free(heap, tree_remove(&group->member.pending, heap, at.order, entry_key(at.entry)));
    free_member(groups, heap, entry);
    return true;
}

bool stream_groups_remove(struct stream_groups *groups, struct heap *heap, struct slice name) {
    struct entry *entry = tree_remove(&groups->by_name, heap, BY_NAME, name);
    if (!entry) return false;
    const struct stream_group *group = stream_struct_in(entry);
    for (struct tree_cursor at = tree_at(&group->consumers, 0); at.entry; tree_next(&at))
        free_member(groups, heap, at.entry);
    free_member(groups, heap, entry);
    return true;
}

static size_t effort_for(const struct entry *entry) {
    const struct stream_member *member = stream_struct_in(entry);
    return EFFORT_PER_MEMBER + member->pending.count;
}

bool stream_groups_free_some(struct stream_groups *groups, struct heap *heap) {
    if (!tree_free_some(&groups->by_name, heap, false)) return false;
    for (size_t effort = 0; groups->members.count > 0;) {
        if (effort >= STEP_BLOCKS) return false;
        struct entry *entry = stream_member_from(groups, 0);
        effort += effort_for(entry);
        if (!free_some_of_member(groups, heap, entry)) return false;
    }
    return true;
}

static bool compact_some_pending(struct stream_groups *groups, struct heap *heap,
                                 struct stream_member *consumer, uint64_t *rank) {
    struct stream_member *group = member_numbered(groups, consumer->group);
    for (uint64_t end = *rank + STEP_BLOCKS; *rank < consumer->pending.count; ++*rank) {
        if (*rank == end) return false;
        struct tree_cursor at = tree_at(&consumer->pending, *rank);
        struct entry *moved = entry_relocate(heap, at.entry);
        if (moved == at.entry) continue;
        tree_repoint(&consumer->pending, at.order, at.entry, moved);
        tree_repoint(&group->pending, at.order, at.entry, moved);
    }
    return true;
}

static void relocate_member(struct stream_groups *groups, struct heap *heap, struct entry *entry) {
    struct entry *moved = entry_relocate(heap, entry);
    if (moved == entry) return;
    const struct stream_member *member = stream_struct_in(moved);
    tree_repoint(&groups->members, member->serial, entry, moved);
    struct stream_group *group = member->group ? member_numbered(groups, member->group) : NULL;
    tree_repoint(group ? &group->consumers : &groups->by_name, BY_NAME, entry, moved);
}

/* Each member has two parts to compact, and so have the groups as a whole, for which `entry` is NULL. */
static bool compact_some_of_part(struct stream_groups *groups, struct heap *heap, struct entry *entry,
                                 bool is_second, uint64_t *rank) {
    if (!entry) return tree_compact_some(is_second ? &groups->members : &groups->by_name, heap, false, rank);
    struct stream_member *member = stream_struct_in(entry);
    if (!is_second) return tree_compact_some(&member->pending, heap, false, rank);
    if (member->group) return compact_some_pending(groups, heap, member, rank);
    return tree_compact_some(&((struct stream_group *)member)->consumers, heap, false, rank);
}

bool stream_groups_compact_some(struct stream_groups *groups, struct heap *heap, uint64_t position[3]) {
    uint64_t *serial = &position[0], *is_second = &position[1], *rank = &position[2];
    for (size_t effort = 0; effort < STEP_BLOCKS;) {
        struct entry *entry = NULL;
        if (*serial > 0) {
            entry = stream_member_from(groups, *serial);
            if (!entry) return true;
            *serial = ((const struct stream_member *)stream_struct_in(entry))->serial;
            effort += effort_for(entry);
        }
        if (!compact_some_of_part(groups, heap, entry, *is_second, rank)) return false;
        if (*is_second && entry) relocate_member(groups, heap, entry);
        *serial += *is_second;
        *is_second = !*is_second;
        *rank = 0;
    }
    return false;
}
