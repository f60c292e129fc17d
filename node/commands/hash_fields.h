/* node/commands/hash_fields.h: the fields that a hash command names, and the steps that come before it edits
 * them. */
#pragma once

#include "node/commands/options.h"

/* Positions of names. With a step of 2, each has its value behind it. */
struct fields {
    size_t first, end, step;
};

MUST_USE static inline enum status hash_find(const struct call *call, enum access access, struct item *item) {
    return call_find_typed(call, 1, VALUE_HASH, access, item);
}

static inline bool hash_find_field(const struct call *call, const struct item *item, size_t position,
                                   struct element *field) {
    return dictionary_find(item->entry, call->args[position], call->keyspace->now, field);
}

void hash_expire_fields(const struct call *call, struct item *item, struct fields fields);

/* The look-up of a command that writes. It removes those of the fields that are dead, since an edit cannot
 * tell them from the living. */
MUST_USE static inline enum status hash_find_for_edit(const struct call *call, struct fields fields,
                                                      struct item *item) {
    TRY(hash_find(call, ACCESS_WRITE, item));
    if (item->entry && dictionary_has_dead(item->entry, call->keyspace->now))
        hash_expire_fields(call, item, fields);
    return STATUS_OK;
}

/* For a request that ends, right after its key, with FIELDS, their number and their names. */
MUST_USE enum status fields_parse(struct call *call, struct fields *fields);

/* The others have FIELDS and their options in any order. */
struct field_request {
    struct fields fields;
    unsigned given;             /* FNX counts as NX, and FXX as XX. */
    struct shard_time deadline; /* It may have passed. */
};

MUST_USE enum status fields_parse_hexpire(struct call *call, enum option unit, struct field_request *request);
MUST_USE enum status fields_parse_hgetex(struct call *call, struct field_request *request);
MUST_USE enum status fields_parse_hsetex(struct call *call, struct field_request *request);
