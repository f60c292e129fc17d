/* replication/intake.h: the target's side of a slot move.
 *
 * Its primary follows the source's as a replica would through a full sync, but of those slots alone. It
 * passes the records on to its own replicas, and acknowledges only what all of them hold. Once the source has
 * stopped serving the slots it seals the copy, and the acknowledgement of that lets the move be committed. */
#pragma once

#include "replication/primary.h"

enum intake_state {
    INTAKE_CONNECTING,
    INTAKE_LOADING,
    INTAKE_SEALED, /* The move may be committed at any moment, whatever becomes of the link. */
    INTAKE_FAILED,
};

struct intake {
    struct primary *primary;
    uint64_t move, source_epoch;
    struct identity source;
    struct slot_range slots;
    struct address address; /* The owner keeps this, and `may_write`, current. */
    bool may_write;

    enum intake_state state;
    struct link link;
    struct redial redial;
    int64_t least_ahead_us; /* A lower bound on our shard clock, less the source's, as of `read_at`. */
    struct mono_time read_at;
    int64_t clock_offset_ms; /* What is added to the source's times. */
    struct intake_mark {
        uint64_t received; /* Bytes of the copy. */
        uint64_t offset;   /* Where they end in our stream. */
        bool sealed;
    } latest, awaited, held;
    uint64_t sealed_offset; /* In the source's stream. */
    struct mono_time acked_at, stepped_at;
    struct buffer converted;
};

/* Starts from the fields up to `address`. */
struct intake *intake_create(struct intake plan);
void intake_destroy(struct intake *intake);

/* Does nothing once it is sealed. `problem` must outlive it. */
void intake_abandon(struct intake *intake, const char *problem);

/* Call it once a loop turn, after primary_step. Returns when it wants to be called again. */
struct mono_time intake_step(struct intake *intake, struct mono_time now);
