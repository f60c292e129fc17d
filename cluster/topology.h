/* cluster/topology.h: the one value that a cluster agrees on, and its legal changes. */
#pragma once

#include "cluster/shard.h"

enum {
    SHARDS_MAX = 128,
    MEMBERS_MAX = 3 * SHARDS_MAX,
    VOTERS_MAX = 5,
    FOUNDERS_MAX = 64,
    SLOT_RUNS_MAX = 2048,
};

/* What a node says of itself, from its settings. */
struct traits {
    bool vote_only;         /* It holds no data. */
    uint16_t sentinel_port; /* 0: none. */
    bool has_slots;         /* It speaks the Redis Cluster protocol, and so may serve a part of the keys. */
    uint16_t http_port;     /* 0: none. */
};

struct member {
    uint64_t id;
    struct address address;
    bool voter;
    struct traits traits;
    uint16_t shard; /* A live one, even for a member that holds no data. */
};

/* The slots from `first` up to the next run belong to one shard. */
struct slot_run {
    uint16_t first, shard;
};

/* It has room for the largest cluster, and what lies past the counts is unset: use topology_copy, not `=`. */
struct topology {
    uint64_t cluster;
    uint64_t version;     /* 0 before the founding. */
    uint64_t predecessor; /* The cluster that this one was recovered from, or 0. */
    size_t member_count, shard_count, run_count;
    struct shard shards[SHARDS_MAX];
    struct member members[MEMBERS_MAX];
    struct slot_run runs[SLOT_RUNS_MAX]; /* In order, from slot 0. Neighbours differ. */
};

/* As before the founding: one shard, not yet live, with every slot. */
void topology_clear(struct topology *topology);
void topology_copy(struct topology *to, const struct topology *from);

static inline bool topology_has_shard(const struct topology *topology, size_t shard) {
    return shard < topology->shard_count && shard_is_live(&topology->shards[shard]);
}

/* Then not every member talks to every other. */
static inline bool topology_is_large(const struct topology *topology) {
    return topology->member_count > SHARD_MEMBERS_MAX;
}

/* Both return NULL if there is none. */
const struct member *topology_member(const struct topology *topology, uint64_t id);
const struct member *topology_member_at(const struct topology *topology, const char *host, uint16_t port);

bool topology_has_voter(const struct topology *topology, uint64_t id);
size_t topology_voter_count(const struct topology *topology);
size_t topology_shard_size(const struct topology *topology, uint16_t shard); /* Members that hold data. */
size_t topology_live_shards(const struct topology *topology);
uint64_t topology_next_epoch(const struct topology *topology);
struct address_text topology_name(const struct topology *topology, uint64_t id); /* For the log. */

/* Makes `id` the member at `address`: it moves there, or succeeds the member that was there, or is added to
 * `shard`. Returns false if there is no room. */
MUST_USE bool topology_admit(struct topology *topology, uint64_t id, const struct address *address,
                             struct traits traits, uint16_t shard);
/* It must be a member. Its vote passes to a member that has none. */
void topology_remove(struct topology *topology, uint64_t id);
/* Fills the vacant votes, preferring the hosts that have the fewest. */
void topology_appoint_voters(struct topology *topology);
