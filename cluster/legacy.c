#include "cluster/legacy.h"

#include "replication/copy.h"

static bool is_listed(const struct shard *shard, struct identity identity) {
    return identity_equal(shard->primary, identity) || shard_has_replica(shard, identity);
}

uint64_t legacy_claim(const struct legacy *legacy, uint64_t node, const struct shard *shard) {
    /* It may have been stopped before it obeyed, with data that this epoch has disowned. */
    if (shard->starts_empty && legacy->history != shard->epoch && legacy->history != HISTORY_BLANK) return 0;
    for (size_t i = 0; i < LEGACY_INCARNATIONS && legacy->incarnations[i]; i++)
        if (is_listed(shard, (struct identity){node, legacy->incarnations[i]}))
            return legacy->incarnations[i];
    return 0;
}

void legacy_pass_on(struct legacy *legacy, struct identity self, const struct shard *shard) {
    size_t dropped = LEGACY_INCARNATIONS - 1;
    if (is_listed(shard, (struct identity){self.node, legacy->incarnations[dropped]})) dropped--;
    memmove(legacy->incarnations + 1, legacy->incarnations, dropped * sizeof legacy->incarnations[0]);
    legacy->incarnations[0] = self.incarnation;
}
