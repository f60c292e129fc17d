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
    static const struct {
        const char *name;
        bool takes_many, takes_patterns;
    } commands[] = {
        {"publish"}, {"spublish"}, {"subscribe", true}, {"ssubscribe", true}, {"psubscribe", true, true}};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(request->entry->command->name, commands[i].name) != 0) continue;
        for (size_t at = 1; at < (commands[i].takes_many ? request->count : 2); at++)
            if (!selector_allows_channel(selector, request->args[at], commands[i].takes_patterns))
                return (struct denial){DENIED_CHANNEL, request->args[at], at};
    }
    return (struct denial){0};
}

static struct denial check(const struct selector *selector, const struct catalog *catalog,
                           const struct request *request) {
    const struct command *command = request->entry->command;
    if (!selector_allows_command(selector, catalog, request->entry) && !(command->flags & BEFORE_AUTH) &&
        !(request->count > 1 && selector_allows_first_argument(selector, command, request->args[1])))
        return (struct denial){DENIED_COMMAND, slice_of(command->name)};
    if (request->entry->family->categories & CATEGORY_PUBSUB) return check_channels(selector, request);
    return selector->has_all_keys ? (struct denial){0} : check_keys(selector, request);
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
