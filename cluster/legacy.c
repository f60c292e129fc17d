#include "cluster/legacy.h"

#include "replication/copy.h"

uint64_t legacy_claim(const struct legacy *legacy, uint64_t node, const struct shard *shard) {
    /* It may have been stopped before it obeyed, with data that this epoch has disowned. */
    if (shard->starts_empty && legacy->history != shard->epoch && legacy->history != HISTORY_BLANK) return 0;
    for (size_t i = 0; i < LEGACY_INCARNATIONS && legacy->incarnations[i]; i++)
        if (shard_counts_on(shard, (struct identity){node, legacy->incarnations[i]}))
            return legacy->incarnations[i];
    return 0;
}

void legacy_pass_on(struct legacy *legacy, struct identity self, const struct shard *shard) {
    size_t dropped = LEGACY_INCARNATIONS - 1;
    if (shard_counts_on(shard, (struct identity){self.node, legacy->incarnations[dropped]})) dropped--;
    memmove(legacy->incarnations + 1, legacy->incarnations, dropped * sizeof legacy->incarnations[0]);
    legacy->incarnations[0] = self.incarnation;
}
