#include "node/acl/permission.h"

struct request {
    const struct catalog_entry *entry;
    const struct slice *args;
    size_t count;
};

static struct denial check_keys(const struct selector *selector, const struct request *request) {
    const char *letter = command_access(request->entry->command, request->args, request->count);
    for (struct key_walk key = command_keys(request->entry->command, request->args, request->count);
         key_walk_next(&key); letter += letter[1] != '\0') {
        unsigned access = *letter == 'r'   ? KEY_READ
                          : *letter == 'w' ? KEY_WRITE
                          : *letter == 'b' ? KEY_READ_WRITE
                                           : 0;
        if (!selector_allows_key(selector, request->args[key.at], access))
            return (struct denial){DENIED_KEY, request->args[key.at], key.at};
    }
    return (struct denial){0};
}

static struct denial check_channels(const struct selector *selector, const struct request *request) {
    enum channel_use use = request->entry->command->channels;
    for (size_t at = 1; at < (use == CHANNELS_FIRST ? 2 : request->count); at++)
        if (!selector_allows_channel(selector, request->args[at], use == CHANNELS_ALL_AS_PATTERNS))
            return (struct denial){DENIED_CHANNEL, request->args[at], at};
    return (struct denial){0};
}

static struct denial check(const struct selector *selector, const struct catalog *catalog,
                           const struct request *request) {
    const struct command *command = request->entry->command;
    if (!selector_allows_command(selector, catalog, request->entry) && !(command->flags & BEFORE_AUTH) &&
        !(request->count > 1 && selector_allows_first_argument(selector, command, request->args[1])))
        return (struct denial){DENIED_COMMAND, slice_of(command->name)};
    if (command->channels != CHANNELS_NONE) return check_channels(selector, request);
    bool needs_no_check = selector->has_all_keys || command->flags & NAMES_CHANNELS;
    return needs_no_check ? (struct denial){0} : check_keys(selector, request);
}

struct denial permission_check(const struct user *user, const struct catalog *catalog,
                               const struct catalog_entry *entry, const struct slice *args, size_t count) {
    struct denial furthest = {0};
    for (size_t i = 0; i < user->selector_count; i++) {
        struct denial denial = check(&user->selectors[i], catalog, &(struct request){entry, args, count});
        if (denial.reason == DENIED_NOTHING) return denial;
        if (denial.reason > furthest.reason ||
            (denial.reason == furthest.reason && denial.position > furthest.position))
            furthest = denial;
    }
    return furthest;
}

bool permission_to_listen(const struct user *user, struct slice channel, bool is_pattern) {
    for (size_t i = 0; i < user->selector_count; i++)
        if (selector_allows_channel(&user->selectors[i], channel, is_pattern)) return true;
    return false;
}

const char *denial_reason_name(enum denial_reason reason) {
    static const char *const names[] = {[DENIED_COMMAND] = "command",
                                        [DENIED_KEY] = "key",
                                        [DENIED_CHANNEL] = "channel",
                                        [DENIED_LOGIN] = "auth"};
    return names[reason];
}
