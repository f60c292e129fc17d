#include "node/commands/description.h"

#include "node/acl/categories.h"
#include "node/commands/reply_field.h"

#include <stdio.h>

struct flag {
    const char *name;
    bool is_set;
};

static void reply_flags(struct reply *reply, const struct flag *flags, size_t count) {
    size_t set = 0;
    for (size_t i = 0; i < count; i++) set += flags[i].is_set;
    reply_set(reply, set);
    for (size_t i = 0; i < count; i++)
        if (flags[i].is_set) reply_status(reply, slice_of(flags[i].name));
}

static void reply_command_flags(struct reply *reply, const struct catalog_entry *entry) {
    const struct command *command = entry->command;
    unsigned flags = command->flags, categories = acl_categories_of(entry);
    bool is_reading_script = flags & RUNS_SCRIPT && *command_access(command, NULL, 0) == 'r';
    bool needs_no_data = command->handler && !(flags & (READS | WRITES | MAY_WRITE));
    const struct flag named[] = {
        {"write", flags & WRITES},
        {"readonly", categories & acl_category_find(SLICE("read")) || is_reading_script},
        {"denyoom", flags & GROWS},
        {"admin", flags & ADMIN},
        {"pubsub", categories & CATEGORY_PUBSUB},
        {"noscript", flags & NOT_IN_SCRIPT},
        {"blocking", flags & BLOCKS},
        {"loading", needs_no_data},
        {"stale", needs_no_data},
        {"fast", flags & FAST},
        {"no_auth", flags & BEFORE_AUTH},
        {"no_mandatory_keys", flags & RUNS_SCRIPT},
        {"no_multi", flags & NOT_IN_TRANSACTION},
        {"movablekeys", command->keys.more},
        {"allow_busy", flags & WHILE_BUSY},
    };
    reply_flags(reply, named, COUNT_OF(named));
}

static void reply_categories(struct reply *reply, unsigned bits) {
    reply_set(reply, (size_t)__builtin_popcount(bits));
    for (const struct acl_category *category = acl_categories; category->name; category++) {
        if (!(bits & category->bit)) continue;
        char name[32];
        snprintf(name, sizeof name, "@%s", category->name);
        reply_status(reply, slice_of(name));
    }
}

/* The rows do not tell an update from an insertion or a deletion, and Redis's ACLs treat them alike. */
void description_reply_key_flags(struct reply *reply, const struct command *command, char access) {
    bool changes = access == 'w' || access == 'b' || (access == '-' && command->flags & WRITES);
    bool is_key = !(command->flags & NAMES_CHANNELS);
    const struct flag named[] = {
        {"RO", !changes && is_key},
        {"RW", changes},
        {"not_key", !is_key},
        {"access", access == 'r' || access == 'b'},
        {"update", access == 'w' || access == 'b'},
    };
    reply_flags(reply, named, COUNT_OF(named));
}

/* One of the two steps of a key spec: where to begin, and how to find the keys from there. */
struct search {
    const char *type;
    size_t count;
    struct {
        const char *name;
        int value;
    } terms[3];
};

static void reply_search(struct reply *reply, const char *step, struct search search) {
    reply_text(reply, step);
    reply_map(reply, 2);
    reply_field_text(reply, "type", search.type);
    reply_text(reply, "spec");
    reply_map(reply, search.count);
    for (size_t i = 0; i < search.count; i++) {
        reply_field_integer(reply, search.terms[i].name, search.terms[i].value);
    }
}

/* An `index` of 0 is unknown. */
static void reply_key_spec(struct reply *reply, const struct command *command, char access, int index,
                           struct search find) {
    reply_map(reply, 3);
    reply_text(reply, "flags");
    description_reply_key_flags(reply, command, access);
    reply_search(reply, "begin_search",
                 index ? (struct search){"index", 1, {{"index", index}}} : (struct search){"unknown"});
    reply_search(reply, "find_keys", find);
}

static struct search range(int last, int step) {
    return (struct search){"range", 3, {{"lastkey", last}, {"keystep", step}, {"limit", 0}}};
}

/* A key with a letter of its own has a spec of its own. */
static void reply_key_specs(struct reply *reply, const struct command *command) {
    const struct key_positions *keys = &command->keys;
    const char *letter = command_access(command, NULL, 0);
    size_t start = reply->bytes.length, count = 0;
    for (int first = keys->first; first > 0 && (keys->last < 0 || first <= keys->last); first += keys->step) {
        bool is_rest = letter[1] == '\0';
        int last = !is_rest ? 0 : keys->last < 0 ? keys->last : keys->last - first;
        reply_key_spec(reply, command, *letter, first, range(last, keys->step));
        count++;
        if (is_rest) break;
        letter++;
    }
    if (keys->more) {
        int index = keys->more == keys_counted_at_1 ? 1 : keys->more == keys_counted_at_2 ? 2 : 0;
        struct search counted = {"keynum", 3, {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", 1}}};
        reply_key_spec(reply, command, *letter, index, index ? counted : (struct search){"unknown"});
        count++;
    }
    reply_insert_header(reply, start, reply_set, count);
}

/* It ends with the header of the list of its subcommands. */
static void reply_own_part(struct reply *reply, const struct catalog_entry *entry) {
    const struct command *command = entry->command;
    reply_array(reply, 10);
    reply_text(reply, command->name);
    reply_integer(reply, command->arity);
    reply_command_flags(reply, entry);
    reply_integer(reply, command->keys.first);
    reply_integer(reply, command->keys.last);
    reply_integer(reply, command->keys.step);
    reply_categories(reply, acl_categories_of(entry));
    reply_set(reply, 0); /* Tips, which say how to spread a command over shards. */
    reply_key_specs(reply, command);
    (entry->subcommand_count > 0 ? reply_array : reply_set)(reply, entry->subcommand_count);
}

void description_reply(struct reply *reply, const struct catalog_entry *entry) {
    for (size_t i = 0; i <= entry->subcommand_count; i++) reply_own_part(reply, entry + i);
}
