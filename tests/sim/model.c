#include "tests/sim/model.h"

#include "keyspace/base/number.h"
#include "keyspace/base/time.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* The shard clock counts whole milliseconds, and a key lives through the last. */
#define ROUNDING (2 * MILLISECOND)

void operation_format(const struct operation *operation, char command[MODEL_TEXT_MAX]) {
    char key[16], other[16], ttl[32] = "";
    snprintf(key, sizeof key, "%c%u", 'a' + operation->key, operation->pair);
    snprintf(other, sizeof other, "%c%u", 'b' - operation->key, operation->pair);
    if (operation->ttl_ms) snprintf(ttl, sizeof ttl, " PX %" PRId64, operation->ttl_ms);
    int64_t value = operation->value;
#define SAY(...) snprintf(command, MODEL_TEXT_MAX, __VA_ARGS__)
    switch (operation->verb) {
    case VERB_GET: SAY("GET %s", key); break;
    case VERB_MGET: SAY("MGET %s %s", key, other); break;
    case VERB_SET: SAY("SET %s %" PRId64 "%s", key, value, ttl); break;
    case VERB_SET_NX: SAY("SET %s %" PRId64 " NX%s", key, value, ttl); break;
    case VERB_SET_KEEPTTL: SAY("SET %s %" PRId64 " KEEPTTL", key, value); break;
    case VERB_MSET: SAY("MSET %s %" PRId64 " %s %" PRId64, key, value, other, value); break;
    case VERB_DEL: SAY("DEL %s", key); break;
    case VERB_INCR: SAY("INCR %s", key); break;
    case VERB_APPEND: SAY("APPEND %s x", key); break;
    case VERB_RENAME: SAY("RENAME %s %s", key, other); break;
    case VERB_PEXPIRE: SAY("PEXPIRE %s %" PRId64, key, operation->ttl_ms); break;
    case VERB_PERSIST: SAY("PERSIST %s", key); break;
    case VERB_FLUSHALL: SAY("FLUSHALL"); break;
    }
#undef SAY
}

static bool exists(const struct model_key *key) {
    return key->value[0] != '\0';
}

static const char *shown(const struct model_key *key) {
    return exists(key) ? key->value : "nil";
}

static const char *store_number(char text[MODEL_VALUE_MAX], int64_t number) {
    memset(text, 0, MODEL_VALUE_MAX);
    number_format(text, number);
    return text;
}

static void set_ttl(struct model_key *key, const struct operation *operation, int64_t ttl_ms) {
    key->may_die_at = ttl_ms ? operation->sent.fastest + ttl_ms * MILLISECOND - ROUNDING : 0;
    key->must_die_at = ttl_ms ? operation->returned.slowest + ttl_ms * MILLISECOND + ROUNDING : 0;
}

static const char *set(struct model_key *key, const struct operation *operation, int64_t ttl_ms) {
    store_number(key->value, operation->value);
    set_ttl(key, operation, ttl_ms);
    return "OK";
}

static const char *increment(struct model_key *key) {
    int64_t number = 0;
    if (exists(key) && !number_parse(slice_of(key->value), &number))
        return "-ERR value is not an integer or out of range";
    return store_number(key->value, number + 1);
}

static const char *append(struct model_key *key, char *text) {
    size_t length = strlen(key->value);
    assert(length + 1 < MODEL_VALUE_MAX);
    key->value[length] = 'x';
    return store_number(text, (int64_t)length + 1);
}

/* Returns the reply, which may be built in `text`. */
static const char *execute(struct pair *pair, const struct operation *operation, char text[MODEL_TEXT_MAX]) {
    struct model_key *key = &pair->keys[operation->key], *other = &pair->keys[1 - operation->key], old = *key;
    switch (operation->verb) {
    case VERB_GET: return shown(key);
    case VERB_MGET: snprintf(text, MODEL_TEXT_MAX, "%s %s", shown(key), shown(other)); return text;
    case VERB_SET: return set(key, operation, operation->ttl_ms);
    case VERB_SET_NX: return exists(key) ? "nil" : set(key, operation, operation->ttl_ms);
    case VERB_SET_KEEPTTL: store_number(key->value, operation->value); return "OK";
    case VERB_MSET: set(other, operation, 0); return set(key, operation, 0);
    case VERB_DEL: *key = (struct model_key){0}; return exists(&old) ? "1" : "0";
    case VERB_INCR: return increment(key);
    case VERB_APPEND: return append(key, text);
    case VERB_RENAME:
        if (!exists(key)) return "-ERR no such key";
        *other = old;
        *key = (struct model_key){0};
        return "OK";
    case VERB_PEXPIRE:
        if (exists(key)) set_ttl(key, operation, operation->ttl_ms);
        return exists(key) ? "1" : "0";
    case VERB_PERSIST: set_ttl(key, operation, 0); return old.must_die_at ? "1" : "0";
    case VERB_FLUSHALL: *pair = (struct pair){0}; break;
    }
    return "OK";
}

/* Kills the keys whose bits are in `dying`. Returns false unless the time allows just those to be dead. */
static bool expire(struct pair *pair, const struct operation *operation, unsigned dying) {
    for (unsigned i = 0; i < 2; i++) {
        struct model_key *key = &pair->keys[i];
        bool is_judged = key->must_die_at && (i == operation->key || operation->verb == VERB_MGET);
        if (dying >> i & 1) {
            if (!is_judged || operation->returned.fastest < key->may_die_at) return false;
            *key = (struct model_key){0};
        } else if (is_judged && operation->sent.slowest > key->must_die_at) {
            return false;
        }
    }
    return true;
}

size_t model_apply(const struct pair *before, const struct operation *operation, struct pair after[4]) {
    size_t count = 0;
    for (unsigned dying = 0; dying < 4; dying++) {
        char text[MODEL_TEXT_MAX];
        after[count] = *before;
        if (!expire(&after[count], operation, dying)) continue;
        const char *reply = execute(&after[count], operation, text);
        count += operation->outcome == OUTCOME_UNKNOWN || strcmp(reply, operation->reply) == 0;
    }
    return count;
}
