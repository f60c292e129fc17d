/* keyspace/types/stream_groups.h: a stream's consumer groups, their consumers, and what these have pending.
 *
 * Each is a struct in the value of an entry, whose key is its name or its message's ID. Groups and consumers
 * are the "members". They have serial numbers, which differ from node to node: by these they refer to each
 * other, so that any may move, and a walk keeps its place, whatever is added or removed meanwhile. */
#pragma once

#include "keyspace/types/stream_id.h"

#define STREAM_UNKNOWN UINT64_MAX
#define STREAM_NEVER ((struct shard_time){0})

struct stream_groups {
    struct tree by_name;
    struct tree members; /* Owns them. By serial number, so a group precedes its consumers. */
    uint64_t last_serial;
};

struct stream_member {
    uint64_t serial;     /* From 1. */
    uint64_t group;      /* A consumer's, or 0. */
    struct tree pending; /* By ID. A group's owns the entries. */
};

struct stream_progress {
    struct stream_id last_delivered;
    uint64_t entries_read; /* Or STREAM_UNKNOWN. */
};

struct stream_group {
    struct stream_member member;
    struct tree consumers; /* By name. */
    struct stream_progress progress;
};

struct stream_activity {
    struct shard_time seen_at;
    struct shard_time active_at; /* When it was last given a message, or STREAM_NEVER. */
};

struct stream_consumer {
    struct stream_member member;
    struct stream_activity activity;
};

struct stream_delivery {
    struct shard_time at;
    uint64_t count;
};

struct stream_pending {
    uint64_t consumer;
    struct stream_delivery delivery;
};

/* The struct that an entry of these trees holds, or NULL for none. It stays where it is through edits. */
static inline void *stream_struct_in(const struct entry *entry) {
    if (!entry) return NULL;
    uintptr_t value = (uintptr_t)entry_payload(entry);
    return (void *)(value + -value % sizeof(uint64_t));
}

/* Each returns NULL if there is none. */
struct stream_group *stream_group_named(const struct stream_groups *groups, struct slice name);
struct stream_consumer *stream_consumer_named(const struct stream_group *group, struct slice name);
struct stream_pending *stream_pending_of(const struct stream_group *group, struct stream_id id);
/* The first whose serial number is at least this. */
struct entry *stream_member_from(const struct stream_groups *groups, uint64_t serial);

/* Each finds it, or adds it zeroed. */
struct stream_group *stream_groups_add(struct stream_groups *groups, struct heap *heap, struct slice name);
struct stream_consumer *stream_groups_add_consumer(struct stream_groups *groups, struct heap *heap,
                                                   struct stream_group *group, struct slice name);
/* Makes the message pending for this consumer, whoever had it before. */
void stream_groups_deliver(struct stream_groups *groups, struct heap *heap, struct stream_consumer *consumer,
                           struct stream_group *group, struct stream_id id, struct stream_delivery delivery);

/* Each returns false if there is none. */
bool stream_groups_acknowledge(struct stream_groups *groups, struct heap *heap, struct stream_group *group,
                               struct stream_id id);
bool stream_groups_remove_consumer(struct stream_groups *groups, struct heap *heap,
                                   struct stream_group *group, struct slice name);
bool stream_groups_remove(struct stream_groups *groups, struct heap *heap, struct slice name);

/* As tree_free_some and tree_compact_some. `position` starts zeroed. */
bool stream_groups_free_some(struct stream_groups *groups, struct heap *heap);
bool stream_groups_compact_some(struct stream_groups *groups, struct heap *heap, uint64_t position[3]);
