/* node/commands/deadline.h: between the times that clients speak of and deadlines on the shard clock. */
#pragma once

#include "node/commands/options.h"

/* `unit` is one of ANY_TIME. The deadline may have passed, but is never NO_DEADLINE. */
MUST_USE enum status deadline_from_time(const struct call *call, int64_t time, enum option unit,
                                        struct shard_time *deadline);
/* The inverse, for a deadline that has not passed. Seconds are rounded to the nearest. */
int64_t deadline_to_time(const struct call *call, struct shard_time deadline, enum option unit);

/* The deadline that ANY_TIME asks for, or else NO_DEADLINE. Unlike EXPIRE's, its time must be positive. */
MUST_USE enum status deadline_from_options(const struct call *call, const struct options *options,
                                           struct shard_time *deadline);

/* Such a deadline is not stored: its key is deleted. */
static inline bool deadline_has_passed(const struct call *call, struct shard_time deadline) {
    return deadline.ms != NO_DEADLINE.ms && deadline.ms <= call->keyspace->now.ms;
}

/* NO_DEADLINE for a missing key too. */
static inline struct shard_time deadline_of(const struct item *item) {
    return item->entry ? entry_deadline(item->entry) : NO_DEADLINE;
}

/* Under NX, XX, GT or LT. To have no deadline counts as having one later than any other. */
bool deadline_may_change(unsigned conditions, struct shard_time old, struct shard_time wanted);

/* Sets or clears an existing key's deadline, or deletes the key if that has passed. */
void deadline_apply(const struct call *call, struct item *item, struct shard_time deadline);
