#include "deploy/cli/drill/judge.h"

/* Deadlines are whole milliseconds, and a remote node's clock runs at a slightly different rate. */
#define DEADLINE_MARGIN (5 * MILLISECOND)

static bool was_acked(const struct story *story, size_t write, const struct sighting *sighting) {
    return mono_before(story->acked_at[write], sighting->asked_at);
}

/* A replica may hide a key early by a round trip, which a fault can make long. So a key that is missing
 * counts only while its deadline is far away. */
static bool may_be_absent(const struct story *story, const struct sighting *sighting, int64_t age) {
    return sighting->may_evict || story->plot == PLOT_EXPIRING || age > LONG_TTL / 2 ||
           (story->plot == PLOT_DELETED && story->sent == 2);
}

enum finding judge(const struct story *story, const struct sighting *sighting) {
    if (!was_acked(story, 0, sighting)) return FINDING_NONE;
    int64_t age = mono_since(sighting->asked_at, story->acked_at[0]);
    enum finding outdated = sighting->is_audit ? FINDING_LOST_WRITE : FINDING_STALE_READ;
    if (sighting->value == VALUE_ABSENT) return may_be_absent(story, sighting, age) ? FINDING_NONE : outdated;

    /* No lag excuses this one: every node knows the deadline. */
    if (story->plot == PLOT_EXPIRING && age > SHORT_TTL + DEADLINE_MARGIN) return FINDING_RESURRECTED_KEY;
    bool has_moved_on = was_acked(story, 1, sighting);
    if (story->plot == PLOT_DELETED && has_moved_on)
        return sighting->is_audit ? FINDING_RESURRECTED_KEY : FINDING_STALE_READ;
    int oldest = has_moved_on ? 2 : 1, newest = story->plot == PLOT_OVERWRITTEN ? story->sent : 1;
    return sighting->value >= oldest && sighting->value <= newest ? FINDING_NONE : outdated;
}
