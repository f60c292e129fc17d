/* cluster/legacy.h: what a node that was stopped cleanly leaves to its next incarnation.
 *
 * The heir has a new incarnation, so nothing that was said to or by the old one binds it. But it has the old
 * one's copy, and may take over on the strength of that for as long as the topology lists the old one as in
 * sync. No write is acknowledged while it does, since that one acknowledges nothing more. So a stop file is
 * of no use twice, even if it is restored from a backup. */
#pragma once

#include "cluster/shard.h"

enum {
    LEGACY_INCARNATIONS = 8
};

struct legacy {
    uint64_t history, offset; /* Where the copy stood. */
    /* Those whose copy it is, latest first, and then zeros. An heir may be stopped before it knows itself
     * listed. */
    uint64_t incarnations[LEGACY_INCARNATIONS];
};

/* The predecessor of `node` that the shard still counts on, as its primary or in sync. Otherwise 0. */
uint64_t legacy_claim(const struct legacy *legacy, uint64_t node, const struct shard *shard);

/* Adds `self`, and if there is no room forgets a predecessor that is not listed. */
void legacy_pass_on(struct legacy *legacy, struct identity self, const struct shard *shard);
