/* cluster/topology.h: the one value that a cluster agrees on, and its legal changes. */
#pragma once

#include "replication/ledger.h"

enum {
    MEMBERS_MAX = REPLICAS_MAX + 1,
    VOTERS_MAX = 5
};

/* What a node says of itself, from its settings. */
struct traits {
    bool vote_only;         /* It holds no data. */
    uint16_t sentinel_port; /* 0: none. */
};

struct member {
    uint64_t id;
    struct address address;
    bool voter;
    struct traits traits;
};

struct shard {
    uint64_t epoch;    /* Rises with each new primary. */
    bool starts_empty; /* This epoch inherits no data. */
    struct identity primary;
    size_t replica_count; /* The in-sync set: each holds every acknowledged write, and may take over. */
    struct identity replicas[REPLICAS_MAX];
};

struct topology {
    uint64_t cluster;
    uint64_t version; /* 0 before the founding. */
    size_t member_count;
    struct member members[MEMBERS_MAX];
    struct shard shard;
    uint64_t predecessor; /* The cluster that this one was recovered from, or 0. */
};

const struct member *topology_member(const struct topology *topology, uint64_t id); /* Or NULL. */
const struct member *topology_member_at(const struct topology *topology, const char *host,
                                        uint16_t port); /* Or NULL. */
size_t topology_voter_count(const struct topology *topology);
struct address_text topology_name(const struct topology *topology, uint64_t id); /* For the log. */

/* Makes `id` the member at `address`: it moves there, or succeeds the member that was there, or is added.
 * Returns false if there is no room. */
MUST_USE bool topology_admit(struct topology *topology, uint64_t id, const struct address *address,
                             struct traits traits);
/* It must be a member, and not the primary. Its vote passes to a member that has none. */
void topology_remove(struct topology *topology, uint64_t id);

bool shard_has_replica(const struct shard *shard, struct identity replica);
void shard_add_replica(struct shard *shard, struct identity replica);
void shard_remove_replica(struct shard *shard, struct identity replica);
void shard_promote(struct shard *shard, struct identity replica); /* The old primary leaves the set. */
/* Begins an epoch whose only copy is that of `primary`, however stale, or with `empty` none. */
void shard_restart(struct shard *shard, struct identity primary, bool empty);
