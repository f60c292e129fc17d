#include "deploy/cli/drill/lanes.h"

#include "deploy/cli/system.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TAGS_TRIED_PER_LANE = 50
};

struct key_name lane_key(const struct lanes *lanes, const struct lane *lane, size_t key) {
    struct key_name name;
    snprintf(name.text, sizeof name.text, "%s{%u}%zu", lanes->prefix, lane->tag, key);
    return name;
}

bool lane_follow(const struct lanes *lanes, struct lane *lane, const struct remote *remote) {
    if (!remote->context || strncmp(remote->problem.text, "MOVED ", 6) != 0) return false;
    const char *owner = strrchr(remote->problem.text, ' ') + 1;
    for (const struct listing *member = lanes->members; member < lanes->members + lanes->member_count;
         member++) {
        if (strcmp(owner, line_of("%s:%u", member->address.host, member->address.port).text) != 0) continue;
        lane->shard = member->shard;
        return true;
    }
    return false;
}

/* Tries tag after tag on one primary, and keeps those whose shards still lack a lane. */
static bool find_tags(struct lanes *lanes, struct remote *primary, uint16_t its_shard, size_t shard_count) {
    size_t laid[SHARDS_MAX] = {0}, wanted = shard_count == 1 ? 1 : LANES_PER_SHARD * shard_count;
    for (unsigned tag = 0; lanes->count < wanted && tag < TAGS_TRIED_PER_LANE * wanted; tag++) {
        struct lane *lane = &lanes->all[lanes->count];
        lane->tag = tag;
        lane->shard = its_shard;
        if (!remote_call(primary, "EXISTS %s", lane_key(lanes, lane, 0).text) &&
            !lane_follow(lanes, lane, primary))
            return false;
        if (laid[lane->shard]++ >= LANES_PER_SHARD) continue;
        journal_init(&lane->journal, random_seed());
        lanes->count++;
    }
    return true;
}

bool lanes_lay(struct lanes *lanes, const struct survey *survey, struct line *problem) {
    snprintf(lanes->prefix, sizeof lanes->prefix, "mayfly-drill:%016" PRIx64 ":", random_seed());
    lanes->count = 0;
    lanes->member_count = survey->member_count;
    size_t shard_count = 0, asked = 0;
    for (size_t i = 0; i < survey->member_count; i++) {
        lanes->members[i] = survey->members[i].listing;
        if (lanes->members[i].duty != DUTY_PRIMARY) continue;
        shard_count++;
        asked = i;
    }
    struct remote primary = survey_remote(survey, &survey->members[asked], 0);
    bool are_laid = find_tags(lanes, &primary, lanes->members[asked].shard, shard_count);
    remote_close(&primary);
    return are_laid ||
           fail_with(problem, "%s: %s", name_of(&survey->members[asked]).text, primary.problem.text);
}

void lanes_destroy(struct lanes *lanes) {
    for (size_t i = 0; i < lanes->count; i++) journal_destroy(&lanes->all[i].journal);
}
