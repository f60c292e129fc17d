/* COMMAND: the command table, from which clients learn how to route. */
#include "keyspace/base/glob.h"
#include "node/acl/categories.h"
#include "node/commands/description.h"
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/node.h"

static const struct catalog *catalog_of(const struct call *call) {
    return &call->node->dispatcher.catalogs[call->client->pool->service];
}

/* Without subcommands. */
static size_t count_commands(const struct catalog *catalog) {
    size_t count = 0;
    for (size_t i = 0; i < catalog->count; i += 1 + catalog->entries[i].subcommand_count) count++;
    return count;
}

static enum status describe_all(struct call *call) {
    const struct catalog *catalog = catalog_of(call);
    reply_array(call->reply, count_commands(catalog));
    for (size_t i = 0; i < catalog->count; i += 1 + catalog->entries[i].subcommand_count)
        description_reply(call->reply, &catalog->entries[i]);
    return STATUS_OK;
}

static enum status describe(struct call *call) {
    if (call->count == 2) return describe_all(call);
    reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count && !call->reply->overflowed; i++) {
        const struct catalog_entry *entry = catalog_find_by_full_name(catalog_of(call), call->args[i]);
        if (entry) {
            description_reply(call->reply, entry);
        } else {
            reply_null(call->reply);
        }
    }
    return STATUS_OK;
}

static enum status count(struct call *call) {
    reply_integer(call->reply, (int64_t)count_commands(catalog_of(call)));
    return STATUS_OK;
}

static bool passes(const struct catalog_entry *entry, struct slice filter, struct slice wanted) {
    if (slice_is(filter, "aclcat")) return acl_categories_of(entry) & acl_category_find(wanted);
    return slice_is(filter, "pattern") && glob_match(wanted, slice_of(entry->command->name), true);
}

static enum status list(struct call *call) {
    const struct slice *args = call->args;
    bool is_filtered =
        call->count == 5 && slice_is(args[2], "filterby") &&
        (slice_is(args[3], "aclcat") || slice_is(args[3], "pattern") || slice_is(args[3], "module"));
    if (call->count > 2 && !is_filtered) return STATUS_SYNTAX;
    const struct catalog *catalog = catalog_of(call);
    size_t start = call->reply->bytes.length, listed = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        if (is_filtered && !passes(&catalog->entries[i], args[3], args[4])) continue;
        reply_text(call->reply, catalog->entries[i].command->name);
        listed++;
    }
    reply_insert_header(call->reply, start, reply_array, listed);
    return STATUS_OK;
}

/* Whether the keys that move could be found. A script need have none, and SORT need store nothing. */
static bool has_found_keys(const struct command *command, const struct slice *args, size_t arg_count) {
    if (!command->keys.more || command->flags & RUNS_SCRIPT) return true;
    bool is_counted = command->keys.more == keys_counted_at_1 || command->keys.more == keys_counted_at_2;
    struct key_range found = command->keys.more(args, arg_count);
    return found.first < found.end || (command->keys.first > 0 && !is_counted);
}

static enum status reply_keys(struct call *call, bool with_flags) {
    const struct slice *args = call->args + 2;
    size_t arg_count = call->count - 2;
    const struct catalog_entry *entry = catalog_resolve(catalog_of(call), args, arg_count);
    if (!entry || (entry->command->subcommands && arg_count > 1))
        return call_fail(call, "ERR Invalid command specified");
    const struct command *command = entry->command;
    if ((command->keys.first == 0 && !command->keys.more) || command->flags & NAMES_CHANNELS)
        return call_fail(call, "ERR The command has no key arguments");
    if (!command_fits_arity(command, arg_count))
        return call_fail(call, "ERR Invalid number of arguments specified for command");
    if (!has_found_keys(command, args, arg_count))
        return call_fail(call, "ERR Invalid arguments specified for command");

    size_t start = call->reply->bytes.length, keys = 0;
    const char *letter = command_access(command, args, arg_count);
    for (struct key_walk key = command_keys(command, args, arg_count); key_walk_next(&key); keys++) {
        if (with_flags) reply_array(call->reply, 2);
        reply_bulk(call->reply, args[key.at]);
        if (with_flags) description_reply_key_flags(call->reply, command, *letter);
        letter += letter[1] != '\0';
    }
    reply_insert_header(call->reply, start, reply_array, keys);
    return STATUS_OK;
}

static enum status get_keys(struct call *call) {
    return reply_keys(call, false);
}

static enum status get_keys_and_flags(struct call *call) {
    return reply_keys(call, true);
}

/* On an error redis-cli uses the help that it has built in. An empty reply would leave it with none. */
static enum status refuse_docs(struct call *call) {
    return call_fail(call,
                     "ERR COMMAND DOCS is not supported: Redis's manual describes Mayfly's commands too");
}

static const struct command subcommands[] = {
    {"command|count", count, 2, ON_SENTINEL, HELP("", "How many commands there are.")},
    {"command|docs", refuse_docs, -2, ON_SENTINEL},
    {"command|getkeys", get_keys, -3, ON_SENTINEL,
     HELP("<command> [<arg> ...]", "Which of these arguments are keys.")},
    {"command|getkeysandflags", get_keys_and_flags, -3, ON_SENTINEL,
     HELP("<command> [<arg> ...]", "The same, and what is done with each.")},
    {"command|info", describe, -2, ON_SENTINEL,
     HELP("[<command> ...]", "Describe these commands, or all. A subcommand is written config|get.")},
    {"command|list", list, -2, ON_SENTINEL,
     HELP("[FILTERBY ACLCAT <category> | PATTERN <pattern> | MODULE <name>]",
          "The names of the commands and subcommands.")},
    {"command|help", help_reply, 2, ON_SENTINEL},
    {0},
};

const struct command introspection_commands[] = {
    {"command", describe_all, -1, ON_SENTINEL, .subcommands = subcommands,
     HELP("", "Each command's arity, flags, keys and ACL categories.")},
    {0},
};
