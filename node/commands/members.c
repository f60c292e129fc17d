#include "node/commands/members.h"

#include "node/resp/real.h"

/* A long span is removed in several records, so that none outgrows what a record may hold. */
enum {
    REMOVAL_NAMES = 1024,
    REMOVAL_BYTES = MIB,
};

enum status members_edit(struct call *call, enum change_kind kind, enum change_cause cause) {
    struct item item;
    TRY(call_find_typed(call, 1, value_type_edited_by(kind), ACCESS_WRITE, &item));
    struct tally tally = keyspace_edit(
        call->keyspace, &item, (struct change){kind, cause, .value = call_pack(call, 2, call->count)});
    reply_integer(call->reply, (int64_t)(tally.added + tally.removed));
    return STATUS_OK;
}

enum status members_count(struct call *call, enum value_type type) {
    struct item item;
    TRY(call_find_typed(call, 1, type, ACCESS_READ, &item));
    reply_integer(call->reply, (int64_t)dictionary_count(item.entry, call->keyspace->now));
    return STATUS_OK;
}

void members_reply_name(void *reply, const struct element *element) {
    reply_bulk(reply, element->name);
}

void members_reply_header(struct reply *reply, enum member_form form, size_t count) {
    reply_array(reply, form == FORM_FLAT ? 2 * count : count);
}

void members_reply_one(struct reply *reply, enum member_form form, struct slice name, double score) {
    if (form == FORM_NESTED) reply_array(reply, 2);
    reply_bulk(reply, name);
    if (form != FORM_NAME) reply_real(reply, score);
}

struct listing {
    struct reply *reply;
    enum member_form form;
};

static void list_member(void *context, const struct element *element) {
    const struct listing *listing = context;
    members_reply_one(listing->reply, listing->form, element->name, element_score(element));
}

void members_reply_span(struct reply *reply, enum member_form form, const struct sorted_set *set,
                        struct span span, bool is_reversed) {
    sorted_set_each(set, span, is_reversed, list_member, &(struct listing){reply, form});
}

static void pack_name_if_room(void *context, const struct element *element) {
    struct buffer *names = context;
    if (names->length < REMOVAL_BYTES) pack_append(names, element->name);
}

void members_remove_span(const struct call *call, struct item *item, struct sorted_set *set, struct span span,
                         enum change_cause cause) {
    for (; span_length(span) > 0; cause = CAUSE_NONE) {
        if (cause == CAUSE_NONE) sorted_set_open(set, item->entry);
        call->words->length = 0;
        sorted_set_each(set, (struct span){span.first, MIN(span.end, span.first + REMOVAL_NAMES)}, false,
                        pack_name_if_room, call->words);
        struct change edit = {CHANGE_ZREM, cause, .value = buffer_slice(call->words)};
        span.end -= keyspace_edit(call->keyspace, item, edit).removed;
    }
}
