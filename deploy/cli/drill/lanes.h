/* deploy/cli/drill/lanes.h: the drill's keys, in lanes. A lane's keys share a hash tag, so they are on one
 * shard and go in one request. Which shard that is, we learn as a cluster client does: from MOVED. */
#pragma once

#include "deploy/cli/drill/journal.h"
#include "deploy/cli/survey.h"

#include <stdatomic.h>

enum {
    LANES_PER_SHARD = 2, /* So that a shard that gives one away still has traffic. */
    LANES_MAX = LANES_PER_SHARD * SHARDS_MAX,
};

struct lane {
    unsigned tag;
    _Atomic uint16_t shard;
    struct journal journal;
};

struct lanes {
    char prefix[sizeof "mayfly-drill:0123456789abcdef:"];
    size_t member_count, count;
    struct listing members[MEMBERS_MAX]; /* A copy of the survey's, for any thread. */
    struct lane all[LANES_MAX];
};

struct key_name {
    char text[80];
};

/* Every member must have answered the survey. A shard with next to no slots may get no lane. On failure,
 * `problem` says why. Destroy them either way. */
MUST_USE bool lanes_lay(struct lanes *lanes, const struct survey *survey, struct line *problem);
void lanes_destroy(struct lanes *lanes);

struct key_name lane_key(const struct lanes *lanes, const struct lane *lane, size_t key);
/* After a failed request for that lane's keys. Returns whether it was redirected to a member. */
bool lane_follow(const struct lanes *lanes, struct lane *lane, const struct remote *remote);
