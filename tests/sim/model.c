#include "tests/sim/model.h"

#include "keyspace/base/number.h"
#include "keyspace/base/time.h"
#include "tests/sim/template.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* The shard clock counts whole milliseconds, and a key lives through the last. */
#define ROUNDING (2 * MILLISECOND)

/* The placeholders: k and o are the key and the other, and f and g the same as fields of h. Then come the
 * value, an element, and the TTL: bare, in seconds, and as an option if there is one. */
static const char *const templates[FORMS][VERBS] = {
    [FORM_STRINGS] = {[VERB_GET] = "GET $k",
                      [VERB_MGET] = "MGET $k $o",
                      [VERB_SET] = "SET $k $v$x",
                      [VERB_SET_NX] = "SET $k $v NX$x",
                      [VERB_SET_KEEPTTL] = "SET $k $v KEEPTTL",
                      [VERB_MSET] = "MSET $k $v $o $v",
                      [VERB_DEL] = "DEL $k",
                      [VERB_INCR] = "INCR $k",
                      [VERB_APPEND] = "APPEND $k x",
                      [VERB_RENAME] = "RENAME $k $o",
                      [VERB_PEXPIRE] = "PEXPIRE $k $t",
                      [VERB_PERSIST] = "PERSIST $k",
                      [VERB_TRANSACTION] = "MULTI;GET $k;SET $o $v;EXEC",
                      [VERB_SCRIPT] =
                          "EVAL return{redis.call('get',KEYS[1]),redis.call('set',KEYS[2],'$v')} 2 $k $o",
                      [VERB_FLUSHALL] = "FLUSHALL"},
    [FORM_FIELDS] = {[VERB_GET] = "HGET $h $f",
                     [VERB_MGET] = "HMGET $h $f $g",
                     [VERB_SET] = "HSETEX $h$x FIELDS 1 $f $v",
                     [VERB_SET_NX] = "HSETEX $h FNX$x FIELDS 1 $f $v",
                     [VERB_SET_KEEPTTL] = "HSETEX $h KEEPTTL FIELDS 1 $f $v",
                     [VERB_MSET] = "HMSET $h $f $v $g $v",
                     [VERB_DEL] = "HDEL $h $f",
                     [VERB_INCR] = "HINCRBY $h $f 1",
                     [VERB_PEXPIRE] = "HPEXPIRE $h $t FIELDS 1 $f",
                     [VERB_PERSIST] = "HPERSIST $h FIELDS 1 $f",
                     [VERB_TRANSACTION] = "MULTI;HGET $h $f;HMSET $h $g $v;EXEC",
                     [VERB_FLUSHALL] = "FLUSHALL"},
    [FORM_LISTS] = {[VERB_GET] = "LRANGE $k 0 -1",
                    [VERB_MGET] = "MULTI;LRANGE $k 0 -1;LRANGE $o 0 -1;EXEC",
                    [VERB_DEL] = "DEL $k",
                    [VERB_RENAME] = "RENAME $k $o",
                    [VERB_PEXPIRE] = "PEXPIRE $k $t",
                    [VERB_PUSH] = "RPUSH $k $e",
                    [VERB_POP] = "LPOP $k",
                    [VERB_BLOCKING_POP] = "BLPOP $k $s",
                    [VERB_MOVE] = "LMOVE $k $o LEFT RIGHT",
                    [VERB_FLUSHALL] = "FLUSHALL"},
};

bool form_has_verb(enum form form, enum verb verb) {
    return templates[form][verb];
}

static char element_of(const struct operation *operation) {
    return (char)('A' + operation->value / 1000 % 26);
}

static void fill_in(void *context, char placeholder, struct buffer *command) {
    const struct operation *operation = context;
    int64_t ttl = operation->ttl_ms;
    switch (placeholder) {
    case 'k': buffer_printf(command, "%c{%u}", 'a' + operation->key, operation->pair); break;
    case 'o': buffer_printf(command, "%c{%u}", 'b' - operation->key, operation->pair); break;
    case 'h': buffer_printf(command, "h{%u}", operation->pair); break;
    case 'f': buffer_printf(command, "%c", 'a' + operation->key); break;
    case 'g': buffer_printf(command, "%c", 'b' - operation->key); break;
    case 'v': buffer_printf(command, "%" PRId64, operation->value); break;
    case 'e': buffer_printf(command, "%c", element_of(operation)); break;
    case 't': buffer_printf(command, "%" PRId64, ttl); break;
    case 's': buffer_printf(command, "%" PRId64 ".%03" PRId64, ttl / 1000, ttl % 1000); break;
    default:
        if (ttl) buffer_printf(command, " PX %" PRId64, ttl);
    }
}

const char *operation_format(const struct operation *operation, struct buffer *command) {
    struct operation copy = *operation;
    return template_fill(command, templates[operation->form][operation->verb], fill_in, &copy);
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

static const char *join(char text[MODEL_TEXT_MAX], const char *first, const char *second) {
    snprintf(text, MODEL_TEXT_MAX, "%s%s%s", first, *first && *second ? " " : "", second);
    return text;
}

/* Returns the length of the list. */
static int64_t push(struct model_key *list, char element) {
    size_t length = strlen(list->value);
    assert(length + 2 < MODEL_VALUE_MAX);
    if (length > 0) list->value[length++] = ' ';
    list->value[length] = element;
    return (int64_t)length / 2 + 1;
}

static const char *pop(struct model_key *list, char text[MODEL_TEXT_MAX]) {
    if (!exists(list)) return "nil";
    snprintf(text, MODEL_TEXT_MAX, "%c", list->value[0]);
    memmove(list->value, list->value + 2, MODEL_VALUE_MAX - 2);
    if (!exists(list)) *list = (struct model_key){0};
    return text;
}

/* Returns the reply as a string's or a list's command gives it, which may be built in `text`. */
static const char *execute(struct pair *pair, const struct operation *operation, char text[MODEL_TEXT_MAX]) {
    struct model_key *key = &pair->keys[operation->key], *other = &pair->keys[1 - operation->key], old = *key;
    bool is_list = operation->form == FORM_LISTS;
    switch (operation->verb) {
    case VERB_GET: return is_list ? key->value : shown(key);
    case VERB_MGET:
        return is_list ? join(text, key->value, other->value) : join(text, shown(key), shown(other));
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
    case VERB_TRANSACTION:
    case VERB_SCRIPT: return join(text, shown(key), set(other, operation, 0));
    case VERB_PUSH: return store_number(text, push(key, element_of(operation)));
    case VERB_POP: return pop(key, text);
    case VERB_BLOCKING_POP:
        if (pop(key, text) != text) return "nil";
        snprintf(text, MODEL_TEXT_MAX, "%c{%u} %c", 'a' + operation->key, operation->pair, old.value[0]);
        return text;
    case VERB_MOVE:
        if (exists(key)) push(other, key->value[0]);
        return pop(key, text);
    default: *pair = (struct pair){0}; return "OK";
    }
}

/* The commands on fields have other words for the same outcomes. */
static const char *reply_for_field(const struct operation *operation, const struct model_key *field,
                                   const char *reply) {
    switch (operation->verb) {
    case VERB_SET:
    case VERB_SET_NX:
    case VERB_SET_KEEPTTL: return strcmp(reply, "OK") == 0 ? "1" : "0";
    case VERB_PEXPIRE:
    case VERB_PERSIST: return strcmp(reply, "1") == 0 ? "1" : exists(field) ? "-1" : "-2";
    default: return reply;
    }
}

/* Kills the keys whose bits are in `dying`. Returns false unless the time allows just those to be dead. */
static bool expire(struct pair *pair, const struct operation *operation, unsigned dying) {
    for (unsigned i = 0; i < 2; i++) {
        struct model_key *key = &pair->keys[i];
        bool is_judged = key->must_die_at && (i == operation->key || operation->verb == VERB_MGET ||
                                              operation->verb == VERB_MOVE);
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
        if (operation->form == FORM_FIELDS)
            reply = reply_for_field(operation, &after[count].keys[operation->key], reply);
        count += operation->outcome == OUTCOME_UNKNOWN || strcmp(reply, operation->reply) == 0;
    }
    return count;
}
