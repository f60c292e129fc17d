/* SCAN and KEYS: the commands that list keys. */
#include "node/commands/cursor.h"
#include "node/commands/families.h"

struct listing {
    struct cursor cursor;
    struct buffer found; /* Pointers to entries, since a reply must start with their number. */
};

static void consider(void *context, struct entry *entry) {
    struct listing *listing = context;
    if (!cursor_visit(&listing->cursor, entry_key(entry))) return;
    if (listing->cursor.type && !slice_is(*listing->cursor.type, value_class_of(entry)->name)) return;
    buffer_append(&listing->found, (struct slice){(const char *)&entry, sizeof(void *)});
}

static void gather(const struct call *call, struct listing *listing) {
    struct cursor *cursor = &listing->cursor;
    for (size_t step; (step = cursor_next_step(cursor));)
        cursor->hash = keyspace_scan(call->keyspace, call->database, cursor->hash, step, consider, listing);
}

static void reply_and_release(struct reply *reply, struct buffer *found) {
    const struct entry *const *entries = (const void *)found->data;
    size_t count = found->length / sizeof(void *);
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) reply_bulk(reply, entry_key(entries[i]));
    buffer_release(found);
}

static enum status keys(struct call *call) {
    struct listing listing = {.cursor.count = SIZE_MAX, .found.memory = call->scratch};
    cursor_set_pattern(&listing.cursor, &call->args[1]);
    gather(call, &listing);
    reply_and_release(call->reply, &listing.found);
    return STATUS_OK;
}

static enum status scan(struct call *call) {
    struct listing listing = {.found.memory = call->scratch};
    TRY(cursor_parse(call, 1, &listing.cursor));
    TRY(cursor_parse_options(call, 2, CURSOR_TYPE, &listing.cursor));
    gather(call, &listing);
    cursor_reply(call->reply, &listing.cursor);
    reply_and_release(call->reply, &listing.found);
    return STATUS_OK;
}

const struct command scan_commands[] = {
    {"scan", scan, .arity = -2, .flags = READS | ALL_KEYS},
    {"keys", keys, .arity = 2, .flags = READS | ALL_KEYS, .categories = CATEGORY_DANGEROUS},
    {0},
};
