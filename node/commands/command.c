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

static bool mentions(const struct slice *args, size_t count, size_t first, const char *const *options) {
    for (; *options; options++)
        for (size_t i = first; i < count; i++)
            if (slice_is(args[i], *options)) return true;
    return false;
}

const char *command_access(const struct command *command, const struct slice *args, size_t count) {
    static const char *const set_readers[] = {"get", "ifeq", "ifne", "ifdeq", "ifdne", NULL};
    static const char *const bitfield_writers[] = {"set", "incrby", NULL};
    const char *letters = command->keys.access;
    if (letters && *letters == 's') return count == 0 || mentions(args, count, 3, set_readers) ? "b" : "w";
    if (strcmp(command->name, "bitfield") == 0)
        return count == 0 || mentions(args, count, 2, bitfield_writers) ? "b" : "r";
    return letters ? letters : command->flags & (WRITES | MAY_WRITE) ? "b" : "r";
}
