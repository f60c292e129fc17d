/* node/commands/members.h: the steps that the commands on sets, sorted sets and hashes share. */
#pragma once

#include "keyspace/types/sorted_set.h"
#include "node/commands/call.h"

/* A whole command: edits the key at position 1 with the names that follow, and counts those that mattered. */
MUST_USE enum status members_edit(struct call *call, enum change_kind kind, enum change_cause cause);

/* A whole command: counts the elements of the key at position 1. */
MUST_USE enum status members_count(struct call *call, enum value_type type);

void members_reply_name(void *reply, const struct element *element); /* An element_visitor. */

static inline void members_pack_scored(struct buffer *pack, struct slice name, double score) {
    pack_append(pack, name);
    pack_append_number(pack, score_to_order(score));
}

enum member_form {
    FORM_NAME,
    FORM_FLAT,   /* The name, and then the score. */
    FORM_NESTED, /* An array of those two. */
};

static inline enum member_form members_form(const struct call *call, bool with_scores) {
    return !with_scores ? FORM_NAME : call->reply->resp3 ? FORM_NESTED : FORM_FLAT;
}

void members_reply_header(struct reply *reply, enum member_form form, size_t count);
void members_reply_one(struct reply *reply, enum member_form form, struct slice name, double score);
/* Without the header. */
void members_reply_span(struct reply *reply, enum member_form form, const struct sorted_set *set,
                        struct span span, bool is_reversed);

/* Records it as a ZREM by name. `set` is the item's view, and is of no use afterwards. */
void members_remove_span(const struct call *call, struct item *item, struct sorted_set *set, struct span span,
                         enum change_cause cause);
