#include "node/data/ttl_rules.h"

#include "node/node.h"

/* The TTL that the rule starts from, in milliseconds, or 0 if it leaves the key as it is. */
static int64_t lifetime_by(const struct ttl_rule *rule, const struct entry *entry, bool is_new_deadline,
                           struct shard_time now) {
    int64_t fallback = (int64_t)rule->options[TTL_DEFAULT] * MS_PER_SECOND;
    int64_t most = (int64_t)rule->options[TTL_MAX] * MS_PER_SECOND;
    if (!entry->has_deadline) return fallback > 0 ? fallback : MAX(most, 0);
    int64_t left = entry_deadline(entry).ms - now.ms;
    if (most > 0 && left > most) return most;
    return is_new_deadline && rule->options[TTL_JITTER] > 0 ? left : 0;
}

static bool is_expiry_stream(const struct node *node, struct key key) {
    const struct expiry_stream_setting *stream = &node->config.expiry_stream;
    return stream->max_length > 0 && key.database == 0 && slice_equal(key.name, slice_of(stream->key));
}

struct ruling {
    const struct ttl_rule *rule;
    struct item item;
    int64_t lifetime;
};

/* Returns whether the key's deadline is to change. `given` is the one that a client gave it in this unit. */
static bool judge(const struct node *node, struct key key, struct shard_time given, struct ruling *ruling) {
    const struct keyspace *keyspace = &node->copy.keyspace;
    ruling->rule = ttl_rules_match(&node->config.ttl_rules, key.name);
    if (!ruling->rule || is_expiry_stream(node, key)) return false;
    const struct entry *entry = keyspace_find_stored(keyspace, key, &ruling->item);
    if (!entry || keyspace_is_dead(keyspace, entry)) return false;
    ruling->lifetime = lifetime_by(ruling->rule, entry, entry_deadline(entry).ms == given.ms, keyspace->now);
    return ruling->lifetime > 0;
}

static bool note(struct node *node, struct key key, struct shard_time given) {
    struct ttl_enforcer *enforcer = &node->ttl_enforcer;
    bool repeats = enforcer->noted.length > 0 && given.ms == NO_DEADLINE.ms &&
                   key.hash == enforcer->last.hash && key.database == enforcer->last.database;
    struct ruling ruling;
    if (repeats || !judge(node, key, given, &ruling)) return false;
    change_encode(&enforcer->noted, &(struct change){CHANGE_PEXPIREAT, .key = key, .number = given.ms});
    enforcer->last = (struct key){.hash = key.hash, .database = key.database};
    node->has_follow_ups = true;
    return true;
}

static void follow_swap(struct ttl_enforcer *enforcer, uint16_t first, uint16_t second) {
    struct buffer before = enforcer->noted;
    *enforcer = (struct ttl_enforcer){.noted.memory = before.memory};
    struct change change;
    for (struct slice rest = buffer_slice(&before); change_decode(&rest, &change);) {
        uint16_t database = change.key.database;
        change.key.database = database == first ? second : database == second ? first : database;
        change_encode(&enforcer->noted, &change);
    }
    buffer_release(&before);
}

/* INCR, KEEPTTL and COPY carry a deadline too, but one that the value already had. */
static struct shard_time deadline_given_by(const struct change *change) {
    bool gives = change->cause == CAUSE_SET_WITH_TTL ||
                 (change->kind == CHANGE_PEXPIREAT && change->cause == CAUSE_COMMAND);
    return gives ? (struct shard_time){change->number} : NO_DEADLINE;
}

void ttl_rules_observe(struct node *node, const struct change *change) {
    if (node->ttl_enforcer.is_enforcing || !role_is_primary(&node->role)) return;
    if (change->cause == CAUSE_SYNC || change->cause == CAUSE_HEXPIRED) return;
    if (change->kind == CHANGE_SWAPDB) {
        follow_swap(&node->ttl_enforcer, change->key.database, (uint16_t)change->number);
    } else if (change->kind == CHANGE_RENAME) {
        note(node, keyspace_rename_target(&node->copy.keyspace, change), NO_DEADLINE);
    } else if (change_has_key(change->kind) && change->kind != CHANGE_DEL) {
        note(node, change->key, deadline_given_by(change));
    }
}

bool ttl_rules_review(struct node *node, uint16_t database, const struct entry *entry) {
    return note(node, keyspace_key(&node->copy.keyspace, database, entry_key(entry)), entry_deadline(entry));
}

/* At least a millisecond is left. */
static int64_t jitter(struct random *random, int64_t lifetime, int32_t percent) {
    if (percent <= 0) return lifetime;
    int64_t spread = lifetime / 100 * percent + lifetime % 100 * percent / 100;
    return lifetime - (int64_t)random_below(random, (uint64_t)MIN(spread, lifetime - 1) + 1);
}

void ttl_rules_enforce(struct node *node) {
    struct ttl_enforcer *enforcer = &node->ttl_enforcer;
    struct keyspace *keyspace = &node->copy.keyspace;
    enforcer->is_enforcing = true;
    struct change change;
    for (struct slice rest = buffer_slice(&enforcer->noted); change_decode(&rest, &change);) {
        struct key key = keyspace_key(keyspace, change.key.database, change.key.name);
        struct ruling ruling;
        if (!judge(node, key, (struct shard_time){change.number}, &ruling)) continue;
        int64_t lifetime = jitter(&keyspace->random, ruling.lifetime, ruling.rule->options[TTL_JITTER]);
        keyspace_set_deadline(keyspace, &ruling.item, (struct shard_time){keyspace->now.ms + lifetime},
                              CAUSE_COMMAND);
    }
    enforcer->is_enforcing = false;
    client_recycle(&enforcer->noted);
}
