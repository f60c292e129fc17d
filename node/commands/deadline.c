#include "node/commands/deadline.h"

enum {
    IN_SECONDS = OPTION_EX | OPTION_EXAT,
    FROM_NOW = OPTION_EX | OPTION_PX,
};

/* The shard time at which a client's count in this unit starts. */
static int64_t origin(const struct call *call, enum option unit) {
    return unit & FROM_NOW ? call->keyspace->now.ms : -*call->wall_offset_ms;
}

static int64_t add_saturating(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum)) return b > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

enum status deadline_from_time(const struct call *call, int64_t time, enum option unit,
                               struct shard_time *deadline) {
    /* Redis refuses what does not fit in Unix milliseconds, so that is the test, whatever the shard clock. */
    int64_t ms, unix_ms;
    if (__builtin_mul_overflow(time, unit & IN_SECONDS ? MS_PER_SECOND : 1, &ms) ||
        __builtin_add_overflow(ms, origin(call, unit) + *call->wall_offset_ms, &unix_ms))
        return STATUS_BAD_EXPIRE_TIME;
    deadline->ms = add_saturating(ms, origin(call, unit));
    if (deadline->ms == NO_DEADLINE.ms) deadline->ms--;
    return STATUS_OK;
}

int64_t deadline_to_time(const struct call *call, struct shard_time deadline, enum option unit) {
    int64_t ms = add_saturating(deadline.ms, -origin(call, unit));
    return unit & IN_SECONDS ? ms / MS_PER_SECOND + (ms % MS_PER_SECOND >= MS_PER_SECOND / 2) : ms;
}

enum status deadline_from_options(const struct call *call, const struct options *options,
                                  struct shard_time *deadline) {
    *deadline = NO_DEADLINE;
    enum option unit = options->given & ANY_TIME;
    if (!unit) return STATUS_OK;
    int64_t time;
    if (!number_parse(options->time, &time)) return STATUS_NOT_INTEGER;
    return time > 0 ? deadline_from_time(call, time, unit, deadline) : STATUS_BAD_EXPIRE_TIME;
}

bool deadline_may_change(unsigned conditions, struct shard_time old, struct shard_time wanted) {
    if (old.ms == NO_DEADLINE.ms) return !(conditions & (OPTION_XX | OPTION_GT));
    if (conditions & OPTION_GT) return wanted.ms > old.ms;
    if (conditions & OPTION_LT) return wanted.ms < old.ms;
    return !(conditions & OPTION_NX);
}

void deadline_apply(const struct call *call, struct item *item, struct shard_time deadline) {
    if (deadline_has_passed(call, deadline)) {
        keyspace_delete(call->keyspace, item, CAUSE_COMMAND);
    } else if (deadline.ms != NO_DEADLINE.ms || item->entry->has_deadline) {
        keyspace_set_deadline(call->keyspace, item, deadline, CAUSE_COMMAND);
    }
}
