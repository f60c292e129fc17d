#include "node/messages/transcript.h"

#include "keyspace/base/pack.h"
#include "keyspace/types/dictionary.h"
#include "keyspace/types/list.h"
#include "keyspace/types/score.h"
#include "keyspace/types/stream_id.h"
#include "node/resp/real.h"

/* Each kind's command. A word in capitals stands for itself, and the others for:
 *   key, database, value   those parts of the record
 *   number, deadline       its number, plain or as a time
 *   removed                how many elements a splice of a list takes out
 *   count                  how many words its pack has; pairs, half of that
 *   word, id, integer, skip the pack's next word, read as such
 *   scored                 its next two, a name and a score
 * What follows a `*` repeats until the pack ends. */
static const char *const templates[CHANGE_KINDS] = {
    [CHANGE_SET] = "SET key value",
    [CHANGE_SETRANGE] = "SETRANGE key number value",
    [CHANGE_PEXPIREAT] = "PERSIST key",
    [CHANGE_DEL] = "DEL key",
    [CHANGE_RENAME] = "RENAME key value",
    [CHANGE_FLUSHDB] = "FLUSHDB",
    [CHANGE_FLUSHALL] = "FLUSHALL",
    [CHANGE_SWAPDB] = "SWAPDB database number",
    [CHANGE_TOUCH] = "",
    [CHANGE_PUBLISH] = "PUBLISH key value",
    [CHANGE_SPUBLISH] = "SPUBLISH key value",
    [CHANGE_CONFIG] = "",
    [CHANGE_LSPLICE] = "LSPLICE key number removed * word",
    [CHANGE_SADD] = "SADD key * word",
    [CHANGE_SREM] = "SREM key * word",
    [CHANGE_ZADD] = "ZADD key * scored",
    [CHANGE_ZREM] = "ZREM key * word",
    [CHANGE_HSET] = "HSET key * word",
    [CHANGE_HDEL] = "HDEL key * word",
    [CHANGE_HPEXPIREAT] = "HPERSIST key FIELDS count * word",
    [CHANGE_XADD] = "XADD key id * word",
    [CHANGE_XDEL] = "XDEL key * id",
    [CHANGE_XTRIM] = "XTRIM key OLDEST number",
    [CHANGE_XSETID] = "XSETID key id MAXDELETEDID id ENTRIESADDED integer",
    [CHANGE_XGROUP_SETID] = "XGROUP SETID key word id ENTRIESREAD integer",
    [CHANGE_XGROUP_DESTROY] = "XGROUP DESTROY key word",
    [CHANGE_XGROUP_CREATECONSUMER] = "XGROUP CREATECONSUMER key word word",
    [CHANGE_XGROUP_DELCONSUMER] = "XGROUP DELCONSUMER key word word",
    [CHANGE_XCLAIM] = "XCLAIM key word word skip skip skip skip * id skip skip",
    [CHANGE_XACK] = "XACK key word * id",
    [CHANGE_PREPARE_COPY] = "",
    [CHANGE_COPY] = "COPY value key",
};

static const char *const templates_with_deadline[CHANGE_KINDS] = {
    [CHANGE_SET] = "SET key value PXAT deadline",
    [CHANGE_PEXPIREAT] = "PEXPIREAT key deadline",
    [CHANGE_HSET] = "HSETEX key PXAT deadline FIELDS pairs * word",
    [CHANGE_HPEXPIREAT] = "HPEXPIREAT key deadline FIELDS count * word",
};

static int64_t count_words(struct slice pack) {
    int64_t count = 0;
    for (; pack.length > 0; count++) pack_take(&pack);
    return count;
}

static const char *template_of_splice(const struct change *change) {
    switch (change->cause) {
    case CAUSE_LPOP: return "LPOP key removed";
    case CAUSE_RPOP: return "RPOP key removed";
    case CAUSE_LSET: return "LSET key number word";
    case CAUSE_RPUSH: return "RPUSH key * word";
    case CAUSE_LPUSH: /* Several would read in the wrong order. */
        return list_splice_of(change).inserted == 1 ? "LPUSH key word" : templates[CHANGE_LSPLICE];
    default: return templates[CHANGE_LSPLICE];
    }
}

static const char *template_of(const struct change *change) {
    if (change->kind == CHANGE_LSPLICE) return template_of_splice(change);
    if (change->kind == CHANGE_RENAME && change->number != change->key.database) return "MOVE key number";
    if (change->kind == CHANGE_COPY && change->number != change->key.database)
        return "COPY value key FROMDB number";
    if (change->cause == CAUSE_XGROUP_CREATE && change->kind == CHANGE_XGROUP_SETID)
        return "XGROUP CREATE key word id ENTRIESREAD integer";
    if (change->kind == CHANGE_HSET && change->number == DICTIONARY_KEEP_DEADLINE)
        return "HSETEX key KEEPTTL FIELDS pairs * word";
    const char *with_deadline = change->number ? templates_with_deadline[change->kind] : NULL;
    return with_deadline ? with_deadline : templates[change->kind];
}

struct transcription {
    const struct change *change;
    int64_t wall_offset_ms;
    size_t most;
    struct slice rest; /* Of the record's pack. */
    struct buffer *words;
    uint64_t removed;
};

static void put(struct transcription *self, struct slice word) {
    pack_append(self->words, (struct slice){word.data, MIN(word.length, self->most)});
}

static void put_integer(struct transcription *self, int64_t value) {
    char digits[NUMBER_TEXT_MAX];
    put(self, (struct slice){digits, number_format(digits, value)});
}

static void put_from_pack(struct transcription *self, struct slice part) {
    /* A record's shape was checked against its kind, but not its cause, which may choose the template. */
    struct slice word = self->rest.length > 0 ? pack_take(&self->rest) : SLICE("");
    if (slice_equal(part, SLICE("scored")))
        put(self,
            real_format((char[REAL_TEXT_MAX]){0}, score_from_order(pack_number(pack_take(&self->rest)))));
    if (slice_equal(part, SLICE("integer"))) {
        put_integer(self, (int64_t)pack_number(word));
    } else if (slice_equal(part, SLICE("id"))) {
        put(self, stream_id_format((char[STREAM_ID_TEXT_MAX]){0}, stream_id_of(word)));
    } else if (!slice_equal(part, SLICE("skip"))) {
        put(self, word);
    }
}

static void put_part(struct transcription *self, struct slice part) {
    const struct change *change = self->change;
    if (part.data[0] < 'a') {
        put(self, part);
    } else if (slice_equal(part, SLICE("key"))) {
        put(self, change->key.name);
    } else if (slice_equal(part, SLICE("value"))) {
        put(self, change->value);
    } else if (slice_equal(part, SLICE("database"))) {
        put_integer(self, change->key.database);
    } else if (slice_equal(part, SLICE("number"))) {
        put_integer(self, change->number);
    } else if (slice_equal(part, SLICE("deadline"))) {
        int64_t time;
        put_integer(self,
                    __builtin_add_overflow(change->number, self->wall_offset_ms, &time) ? INT64_MAX : time);
    } else if (slice_equal(part, SLICE("removed"))) {
        put_integer(self, (int64_t)self->removed);
    } else if (slice_equal(part, SLICE("count"))) {
        put_integer(self, count_words(change->value));
    } else if (slice_equal(part, SLICE("pairs"))) {
        put_integer(self, count_words(change->value) / 2);
    } else {
        put_from_pack(self, part);
    }
}

/* Returns what follows the template's `*`, or NULL. */
static const char *fill_in(struct transcription *self, const char *template) {
    while (*template && *template != '*') {
        struct slice part = {template, strcspn(template, " ")};
        put_part(self, part);
        template += part.length + (template[part.length] == ' ');
    }
    return *template ? template + strlen("* ") : NULL;
}

void transcribe(const struct change *change, int64_t wall_offset_ms, size_t most, struct buffer *words) {
    struct transcription self = {change, wall_offset_ms, most, change->value, words};
    if (change->kind == CHANGE_LSPLICE) {
        struct splice splice = list_splice_of(change);
        self.rest = splice.elements;
        self.removed = splice.removed;
    }
    const char *repeated = fill_in(&self, template_of(change));
    while (repeated && self.rest.length > 0 && words->length < most) fill_in(&self, repeated);
}
