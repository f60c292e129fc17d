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
    bool voter, heard, in_sync;
    bool has_lag; /* Only a primary knows it, and only for a connected replica. */
    int64_t lag_bytes, lag_ms;
};

struct answer {
    uint64_t node, cluster;
    int64_t version; /* Of its topology. 0 until it belongs to a cluster. */
    int64_t epoch, failure_timeout;
    bool serving, primary_serves, removed;
    int64_t copy_epoch, copy_offset, keys;
    size_t member_count;
    struct listing members[MEMBERS_MAX];
};

/* On failure, the remote's `problem` says why. */
MUST_USE bool answer_fetch(struct remote *remote, struct answer *answer);

const struct listing *answer_listing(const struct answer *answer, uint64_t node); /* Or NULL. */
