/* node/shard/gate.h: whether a command may run now, must wait, or is refused. */
#pragma once

#include "keyspace/base/time.h"

enum verdict {
    VERDICT_RUN,
    VERDICT_AWAIT_LEASE,
    VERDICT_AWAIT_MOVE,     /* Slots are changing hands. */
    VERDICT_AWAIT_REPLICAS, /* One is catching up, or this one has many messages to forward. */
    VERDICT_AWAIT_UNPAUSE,
    VERDICT_AWAIT_ROOM, /* Memory is being freed, in slices. */
    VERDICT_READ_ONLY,
    VERDICT_LOADING,
    VERDICT_NO_DATA,
    VERDICT_TOO_FEW_REPLICAS,
    VERDICT_OUT_OF_MEMORY,
};

enum pause_kind {
    PAUSED_NOTHING,
    PAUSED_WRITES,
    PAUSED_ALL,
};

/* What the role and the lease allow, as of the last clock reading. */
struct gate {
    enum verdict reads, writes;
    enum pause_kind paused;
    bool is_switching;
};

/* CLIENT PAUSE. No key expires or is evicted meanwhile, though dead ones are hidden. */
struct pause {
    struct mono_time all_until, writes_until;
};

struct node;

void gate_update(struct node *node);

/* For a command with these flags. */
enum verdict gate_check(const struct node *node, unsigned flags);
/* The same, but first frees memory if the command needs some. */
enum verdict gate_admit(struct node *node, unsigned flags);

static inline bool verdict_is_wait(enum verdict verdict) {
    return verdict >= VERDICT_AWAIT_LEASE && verdict <= VERDICT_AWAIT_ROOM;
}

/* The waits that nothing on this node can end. */
static inline bool verdict_is_outage(enum verdict verdict) {
    return verdict == VERDICT_AWAIT_LEASE || verdict == VERDICT_AWAIT_MOVE;
}

const char *verdict_error(enum verdict verdict); /* For a refusal. */
