/* node/config/ttl_rules.h: the value of `ttl-rule`: a list of
 *
 *   PATTERN [default SECONDS] [max SECONDS] [jitter PERCENT]
 *
 * CONFIG SET gives the whole list, and each line of a file lengthens it. An empty value empties it. After the
 * word `add`, a rule amends the list instead: it goes before the first rule that would hide it, and takes
 * from that one the options that it lacks. */
#pragma once

#include "keyspace/base/buffer.h"

#include <stdint.h>

enum {
    TTL_RULES_MAX = 64,
    TTL_PATTERN_MAX = 128,
    TTL_UNSET = -1,
};

enum ttl_option {
    TTL_DEFAULT,
    TTL_MAX,
    TTL_JITTER,
    TTL_OPTIONS,
};

struct ttl_rule {
    int32_t options[TTL_OPTIONS]; /* Not all are TTL_UNSET. */
    uint32_t pattern_length;
    char pattern[TTL_PATTERN_MAX];
};

struct ttl_rules {
    size_t count;
    struct ttl_rule rules[TTL_RULES_MAX];
};

extern const struct setting_type setting_ttl_rules;

/* As setting_parse. */
MUST_USE bool ttl_rules_parse(struct ttl_rules *rules, struct slice text, struct buffer *problem);
const struct ttl_rule *ttl_rules_match(const struct ttl_rules *rules, struct slice name); /* The first. */
