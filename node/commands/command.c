#include "node/commands/command.h"

#include "keyspace/base/number.h"

static struct key_range keys_counted_at(const struct slice *args, size_t count, size_t position) {
    int64_t keys;
    bool is_sound = number_parse(args[position], &keys) && keys >= 0 && (size_t)keys < count - position;
    return (struct key_range){position + 1, is_sound ? position + 1 + (size_t)keys : 0, 1};
}

struct key_range keys_counted_at_1(const struct slice *args, size_t count) {
    return keys_counted_at(args, count, 1);
}

struct key_range keys_counted_at_2(const struct slice *args, size_t count) {
    return keys_counted_at(args, count, 2);
}
