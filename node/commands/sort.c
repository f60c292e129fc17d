/* SORT and SORT_RO. */
#include "keyspace/types/list.h"
#include "keyspace/types/sorted_set.h"
#include "node/acl/acl.h"
#include "node/commands/families.h"
#include "node/commands/ranking.h"
#include "node/data/headroom.h"
#include "node/resp/real.h"

#define MISSING ((struct slice){NULL, 0})

/* Leads from an element to a value: "#", or a key's name with a "*" in it, and perhaps "->field" after that.
 */
struct pattern {
    enum {
        PATTERN_ELEMENT,
        PATTERN_NOTHING,
        PATTERN_KEY,
    } kind;
    struct slice before, after, field;
};

struct job {
    struct call *call;
    bool is_alpha, is_descending, is_unsorted;
    int64_t offset, limit;
    size_t target; /* The position of STORE's key, or 0. */
    struct pattern by;
    struct buffer gets;       /* Of struct pattern. */
    struct buffer elements;   /* Of struct slice. They point into the entry. */
    struct buffer contenders; /* Of struct contender. */
    struct buffer text;       /* Room for a key's name. */
};

static struct pattern pattern_of(struct slice text) {
    const char *star = memchr(text.data, '*', text.length);
    if (!star) return (struct pattern){slice_is(text, "#") ? PATTERN_ELEMENT : PATTERN_NOTHING};
    struct pattern pattern = {PATTERN_KEY, .before = {text.data, (size_t)(star - text.data)}};
    struct slice after = pattern.after = slice_skip(text, pattern.before.length + 1);
    const char *arrow = memmem(after.data, after.length, "->", 2);
    if (arrow && arrow + 2 < after.data + after.length) {
        pattern.after.length = (size_t)(arrow - after.data);
        pattern.field = slice_skip(after, pattern.after.length + 2);
    }
    return pattern;
}

/* The value lasts until its key changes. It is MISSING if there is none, or the key is of another type. */
static struct slice follow(struct job *job, const struct pattern *pattern, struct slice element) {
    if (pattern->kind != PATTERN_KEY) return pattern->kind == PATTERN_ELEMENT ? element : MISSING;
    job->text.length = 0;
    buffer_append(&job->text, pattern->before);
    buffer_append(&job->text, element);
    buffer_append(&job->text, pattern->after);
    struct keyspace *keyspace = job->call->keyspace;
    struct key key = keyspace_key(keyspace, job->call->database, buffer_slice(&job->text));
    const struct entry *entry = keyspace_find(keyspace, key, ACCESS_READ, &(struct item){0});
    if (!entry || entry->type != (pattern->field.length > 0 ? VALUE_HASH : VALUE_STRING)) return MISSING;
    if (entry->type == VALUE_STRING) return entry_value(entry);
    struct element field;
    return dictionary_find(entry, pattern->field, keyspace->now, &field) ? field.value : MISSING;
}

/* How many words the option at `word` takes up, itself included. */
static size_t option_length(struct slice word) {
    if (slice_is(word, "limit")) return 3;
    return slice_is(word, "by") || slice_is(word, "get") || slice_is(word, "store") ? 2 : 1;
}

static struct key_range stored_key(const struct slice *args, size_t count) {
    struct key_range range = {0};
    for (size_t i = 2; i + 1 < count; i += option_length(args[i]))
        if (slice_is(args[i], "store")) range = (struct key_range){i + 1, i + 2, 1};
    return range;
}

/* Only a hash tag before the star settles the slot. */
static bool stays_in_slot(const struct slot_map *slots, const struct pattern *pattern, struct slice key) {
    if (pattern->kind != PATTERN_KEY) return true;
    struct slice start = pattern->before;
    const char *open = memchr(start.data, '{', start.length);
    const char *close = open ? memchr(open, '}', start.length - (size_t)(open - start.data)) : NULL;
    return close && close > open + 1 && slot_of_name(slots, start) == slot_of_key(slots, key);
}

static enum status check_reach(struct call *call, const char *option, const struct pattern *pattern) {
    if (call->keyspace->slots && !stays_in_slot(call->keyspace->slots, pattern, call->args[1]))
        return call_fail(call,
                         "ERR %s option of SORT denied in Cluster mode when keys formed by the pattern may "
                         "be in different slots.",
                         option);
    if (acl_may_read_any_key(call->client)) return STATUS_OK;
    return call_fail(call, "ERR %s option of SORT denied due to insufficient ACL permissions.", option);
}

static enum status parse_option(struct job *job, size_t position) {
    struct call *call = job->call;
    struct slice word = call->args[position];
    if (position + option_length(word) > call->count) return STATUS_SYNTAX;
    if (slice_is(word, "asc") || slice_is(word, "desc")) {
        job->is_descending = slice_is(word, "desc");
    } else if (slice_is(word, "alpha")) {
        job->is_alpha = true;
    } else if (slice_is(word, "limit")) {
        TRY(call_integer(call, position + 1, &job->offset));
        TRY(call_integer(call, position + 2, &job->limit));
    } else if (slice_is(word, "store") && call->command->flags & WRITES) {
        job->target = position + 1;
    } else if (slice_is(word, "by")) {
        job->by = pattern_of(call->args[position + 1]);
        if (job->by.kind == PATTERN_KEY) return check_reach(call, "BY", &job->by);
        job->is_unsorted = true;
    } else if (slice_is(word, "get")) {
        struct pattern pattern = pattern_of(call->args[position + 1]);
        BUFFER_PUSH(&job->gets, pattern);
        return check_reach(call, "GET", &pattern);
    } else {
        return STATUS_SYNTAX;
    }
    return STATUS_OK;
}

static struct span wanted_ranks(const struct job *job, size_t count) {
    size_t first = MIN((size_t)MAX(job->offset, 0), count);
    return (struct span){first, job->limit < 0 ? count : MIN(first + (size_t)job->limit, count)};
}

static void keep_name(void *elements, const struct element *element) {
    BUFFER_PUSH(elements, element->name);
}

/* Gathers the elements that are wanted if there is no sorting, and otherwise all. Returns the wanted ranks
 * among those. */
static struct span gather(struct job *job, const struct entry *entry) {
    if (!entry || entry->type == VALUE_SET) {
        dictionary_each(entry, job->call->keyspace->now, keep_name, &job->elements);
        return wanted_ranks(job, job->elements.length / sizeof(struct slice));
    }
    size_t count =
        entry->type == VALUE_LIST ? list_length(entry) : dictionary_count(entry, DICTIONARY_STORED);
    struct span wanted = wanted_ranks(job, count), read = job->is_unsorted ? wanted : (struct span){0, count};
    if (span_length(read) == 0) return (struct span){0};
    bool is_reversed = job->is_unsorted && job->is_descending;
    if (is_reversed) read = span_mirrored(read, count);
    buffer_reserve(&job->elements, span_length(read) * sizeof(struct slice));
    if (entry->type == VALUE_LIST) {
        struct list_reader reader;
        list_open(&reader, entry);
        list_seek(&reader, is_reversed ? read.end - 1 : read.first, is_reversed ? SIDE_FRONT : SIDE_BACK);
        for (size_t i = read.first; i < read.end; i++)
            keep_name(&job->elements, &(struct element){list_next(&reader)});
    } else {
        struct sorted_set set;
        sorted_set_open(&set, entry);
        sorted_set_each(&set, read, is_reversed, keep_name, &job->elements);
    }
    return job->is_unsorted ? (struct span){0, span_length(read)} : wanted;
}

static enum status rank(struct job *job, struct span wanted) {
    const struct slice *elements = (const void *)job->elements.data;
    size_t count = job->elements.length / sizeof *elements;
    struct contender *contenders = (void *)buffer_reserve(&job->contenders, count * sizeof *contenders);
    for (size_t i = 0; i < count; i++) {
        struct slice weight = follow(job, &job->by, elements[i]);
        double number = 0;
        if (job->is_alpha) { /* What is missing comes before even the empty string. */
            contenders[i] = weight.data ? (struct contender){MAX(ranking_order_of_text(weight), 1), weight, i}
                                        : (struct contender){0, SLICE(""), i};
        } else if (!weight.data || real_parse(weight, &number)) {
            contenders[i] = (struct contender){score_to_order(number), elements[i], i};
        } else {
            return call_fail(job->call, "ERR One or more scores can't be converted into double");
        }
    }
    ranking_settle(&(struct ranking){contenders, count, job->is_descending, wanted.first, wanted.end},
                   &job->call->keyspace->random);
    return STATUS_OK;
}

static enum status deliver(struct job *job, struct span wanted) {
    struct call *call = job->call;
    const struct slice *elements = (const void *)job->elements.data;
    const struct contender *contenders = (const void *)job->contenders.data;
    const struct pattern *gets = (const void *)job->gets.data;
    size_t get_count = job->gets.length / sizeof *gets, total = span_length(wanted) * get_count;
    if (!job->target) reply_array(call->reply, total);
    for (size_t i = 0; i < total && !call->reply->overflowed && call->words->length <= CHANGE_VALUE_MAX;
         i++) {
        size_t place = wanted.first + i / get_count;
        struct slice element = elements[job->is_unsorted ? place : contenders[place].position];
        struct slice value = follow(job, &gets[i % get_count], element);
        if (job->target) {
            TRY(headroom_check_scratch(call, call->words->length + value.length));
            pack_append(call->words, value);
        } else if (value.data) {
            reply_bulk(call->reply, value);
        } else {
            reply_null(call->reply);
        }
    }
    if (!job->target || call->reply->overflowed) return STATUS_OK;
    TRY(call_store(call, job->target,
                   total > 0 ? list_splice(call->words, 0, 0, CAUSE_SORTSTORE) : (struct change){0}));
    reply_integer(call->reply, (int64_t)total);
    return STATUS_OK;
}

static enum status run(struct job *job) {
    struct call *call = job->call;
    const struct pattern itself = {PATTERN_ELEMENT};
    for (size_t i = 2; i < call->count; i += option_length(call->args[i])) TRY(parse_option(job, i));
    if (job->gets.length == 0) BUFFER_PUSH(&job->gets, itself);
    const struct entry *entry = call_find(call, 1, ACCESS_READ, &(struct item){0});
    if (entry && entry->type != VALUE_LIST && entry->type != VALUE_SET && entry->type != VALUE_SORTED_SET)
        return STATUS_WRONG_TYPE;
    /* A set's own order is down to chance, which Redis keeps out of stored lists and of scripts. */
    if (job->is_unsorted && entry && entry->type == VALUE_SET &&
        (job->target || call->origin == CALL_IN_SCRIPT)) {
        job->is_unsorted = false;
        job->is_alpha = true;
        job->by = itself;
    }
    size_t count = entry && entry_object(entry) ? entry_object(entry)->count : 0;
    if (!job->is_unsorted)
        TRY(headroom_check_scratch(call, count * (sizeof(struct slice) + sizeof(struct contender))));
    struct span wanted = gather(job, entry);
    if (!job->is_unsorted) TRY(rank(job, wanted));
    return deliver(job, wanted);
}

static enum status sort(struct call *call) {
    struct job job = {call, .limit = -1, .by = {PATTERN_ELEMENT}};
    job.gets = job.elements = job.contenders = job.text = (struct buffer){.memory = call->scratch};
    enum status status = run(&job);
    buffer_release(&job.gets);
    buffer_release(&job.elements);
    buffer_release(&job.contenders);
    buffer_release(&job.text);
    return status;
}

enum {
    SORT_CATEGORIES = CATEGORY_LIST | CATEGORY_SET | CATEGORY_SORTED_SET | CATEGORY_DANGEROUS
};

const struct command sort_commands[] = {
    {"sort", sort, .arity = -2, .flags = WRITES | GROWS | ALL_KEYS, .keys = {1, 1, 1, stored_key, "rw"},
     SORT_CATEGORIES},
    {"sort_ro", sort, .arity = -2, .flags = READS | ALL_KEYS, ONE_KEY, SORT_CATEGORIES},
    {0},
};
