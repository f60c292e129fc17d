/* deploy/cli/answer.h: what one node says of itself and of its cluster, from MAYFLY STATUS and INFO. */
#pragma once

#include "cluster/topology.h"
#include "deploy/cli/remote.h"

enum duty {
    DUTY_PRIMARY,
    DUTY_REPLICA,
    DUTY_VOTE_ONLY,
};

extern const char *const duty_names[];

/* A member, as the answering node sees it. */
struct listing {
    uint64_t node;
    struct address address;
    enum duty duty;
    uint16_t shard;
    bool voter, heard, in_sync;
    bool has_lag; /* Only a primary knows it, and only for a connected replica. */
    int64_t lag_bytes, lag_ms;
};

/* From INFO. The counts run from the node's start. */
struct activity {
    uint64_t commands, expired, evicted;
    uint64_t memory, maxmemory;
};

struct answer {
    uint64_t node, cluster;
    int64_t version; /* Of its topology. 0 until it belongs to a cluster. */
    uint16_t shard;
    int64_t epoch; /* Of that shard. */
    int64_t failure_timeout;
    bool serving, primary_serves, removed;
    int64_t copy_epoch, copy_offset, keys, moving_keys;
    struct activity activity;
    size_t shard_count; /* Those that are live. */
    struct shard_listing {
        int64_t epoch; /* 0 unless it is live. */
        struct move move;
    } shards[SHARDS_MAX];
    uint8_t owners[SLOT_COUNT];
    size_t member_count;
    struct listing members[MEMBERS_MAX];
};

/* On failure, the remote's `problem` says why. */
MUST_USE bool answer_fetch(struct remote *remote, struct answer *answer);

size_t answer_slot_count(const struct answer *answer, uint16_t shard);
const struct listing *answer_listing(const struct answer *answer, uint64_t node); /* Or NULL. */
