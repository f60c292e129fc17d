#include "keyspace/types/value.h"

#include "keyspace/base/number.h"

enum {
    REDIS_EMBEDDED_MAX = 44
};

static const char *string_encoding(const struct entry *entry) {
    struct slice value = entry_value(entry);
    return number_parse(value, &(int64_t){0}) ? "int" : value.length <= REDIS_EMBEDDED_MAX ? "embstr" : "raw";
}

static uint64_t string_digest(const struct entry *entry) {
    return value_digest_word(0, entry_value(entry));
}

static bool copy_string(const struct entry *entry, struct key key, struct value_cursor *cursor,
                        struct buffer *records) {
    (void)cursor;
    change_encode(
        records, &(struct change){CHANGE_SET, CAUSE_SYNC, key, entry_value(entry), entry_deadline(entry).ms});
    return true;
}

const struct value_class string_class = {"string", string_encoding, string_digest, copy_string};

const struct value_class *const value_classes[VALUE_TYPES] = {
    [VALUE_STRING] = &string_class,         [VALUE_LIST] = &list_class, [VALUE_SET] = &set_class,
    [VALUE_SORTED_SET] = &sorted_set_class, [VALUE_HASH] = &hash_class, [VALUE_STREAM] = &stream_class,
};
