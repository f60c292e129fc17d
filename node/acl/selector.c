#include "node/acl/selector.h"

#include "keyspace/base/glob.h"
#include "node/acl/categories.h"

#include <ctype.h>

#define UNKNOWN_NAME_ERROR "Unknown command or category name in ACL"

struct selector selector_make(const struct rule_context *context) {
    struct buffer empty = {.memory = context->memory};
    return (struct selector){.has_all_channels = context->grants_all_channels,
                             .command_rules = empty,
                             .first_arguments = empty,
                             .keys = empty,
                             .channels = empty};
}

static struct buffer copy_of(const struct buffer *original) {
    struct buffer copy = {.memory = original->memory};
    if (original->length > 0) buffer_append(&copy, buffer_slice(original));
    return copy;
}

struct selector selector_copy(const struct selector *selector) {
    struct selector copy = *selector;
    copy.command_rules = copy_of(&selector->command_rules);
    copy.first_arguments = copy_of(&selector->first_arguments);
    copy.keys = copy_of(&selector->keys);
    copy.channels = copy_of(&selector->channels);
    return copy;
}

void selector_release(struct selector *selector) {
    buffer_release(&selector->command_rules);
    buffer_release(&selector->first_arguments);
    buffer_release(&selector->keys);
    buffer_release(&selector->channels);
}

bool rule_is_one_word(struct slice rule) {
    for (size_t i = 0; i < rule.length; i++)
        if (rule.data[i] == '\0' || isspace((unsigned char)rule.data[i])) return false;
    return true;
}

/* Whether `name` is `scope` itself, or "scope|something". */
static bool lies_within(struct slice name, struct slice scope) {
    return slice_has_prefix(name, scope) && (name.length == scope.length || name.data[scope.length] == '|');
}

/* Drops the words that, after their first `skip` bytes, lie within `scope`. Returns how many are left. */
static size_t drop_within(struct buffer *pack, size_t skip, struct slice scope) {
    size_t count = 0;
    struct slice rest = buffer_slice(pack);
    pack->length = 0;
    while (rest.length > 0) {
        const char *start = rest.data;
        if (lies_within(slice_skip(pack_take(&rest), skip), scope)) continue;
        memmove(pack->data + pack->length, start, (size_t)(rest.data - start));
        pack->length += (size_t)(rest.data - start);
        count++;
    }
    return count;
}

static void set_command(struct selector *selector, const struct catalog *catalog, size_t index, bool allows) {
    uint64_t bit = UINT64_C(1) << index % 64, *word = &selector->commands[index / 64];
    *word = allows ? *word | bit : *word & ~bit;
    drop_within(&selector->first_arguments, 0, slice_of(catalog->entries[index].command->name));
}

static const char *set_all_commands(struct selector *selector, bool allows) {
    memset(selector->commands, allows ? 0xff : 0, sizeof selector->commands);
    selector->starts_from_all_commands = allows;
    selector->command_rules.length = selector->first_arguments.length = 0;
    return NULL;
}

static const char *set_category(struct selector *selector, const struct catalog *catalog, struct slice name,
                                bool allows) {
    unsigned bit = acl_category_find(name);
    for (size_t i = 0; i < catalog->count; i++)
        if (acl_categories_of(&catalog->entries[i]) & bit) set_command(selector, catalog, i, allows);
    return bit ? NULL : UNKNOWN_NAME_ERROR;
}

/* Rules that were written for Redis may name these, though Mayfly has none or only a part of each. */
static bool is_only_in_redis(struct slice name) {
    /* clang-format off */
    static const char *const names[] = {
        "bgrewriteaof", "bgsave", "cluster", "debug", "dump", "fcall", "fcall_ro", "function", "geoadd",
        "geodist", "geohash", "geopos", "georadius", "georadius_ro", "georadiusbymember",
        "georadiusbymember_ro", "geosearch", "geosearchstore", "lolwut", "migrate", "module", "pfdebug",
        "pfselftest", "psync", "replconf", "restore", "restore-asking", "save", "script|debug", "sync",
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (lies_within(name, slice_of(names[i]))) return true;
    return false;
}

/* `name` is "command", "command|subcommand" or "command|first-argument", in lower case. */
static const char *set_named(struct selector *selector, const struct catalog *catalog, struct slice name,
                             bool allows) {
    const char *bar = memchr(name.data, '|', name.length);
    struct slice first = {name.data, bar ? (size_t)(bar - name.data) : name.length};
    struct slice second = slice_skip(name, first.length + (bar != NULL));
    struct catalog_entry *entry = catalog_find(catalog, first);
    if (entry && bar && second.length == 0) return RULE_SYNTAX_ERROR;
    if (memchr(second.data, '|', second.length))
        return entry && entry->command->subcommands ? "Allowing first-arg of a subcommand is not supported"
                                                    : UNKNOWN_NAME_ERROR;
    if (entry && bar && !entry->command->subcommands) {
        if (!allows) return UNKNOWN_NAME_ERROR;
        drop_within(&selector->first_arguments, 0, name);
        pack_append(&selector->first_arguments, name);
        return NULL;
    }
    if (entry && bar) entry = catalog_find_subcommand(entry, second);
    if (!entry) return is_only_in_redis(name) ? NULL : UNKNOWN_NAME_ERROR;
    for (size_t i = 0; i <= entry->subcommand_count; i++)
        set_command(selector, catalog, (size_t)(entry - catalog->entries) + i, allows);
    return NULL;
}

static const char *apply_command_rule(struct selector *selector, const struct rule_context *context,
                                      struct slice rule) {
    bool allows = rule.data[0] == '+';
    if (slice_is(slice_skip(rule, 1), "@all")) return set_all_commands(selector, allows);
    if (rule.length == 1) return UNKNOWN_NAME_ERROR;

    struct buffer lower = {.memory = context->memory};
    buffer_append(&lower, rule);
    for (size_t i = 0; i < lower.length; i++) lower.data[i] = (char)tolower((unsigned char)lower.data[i]);
    struct slice name = slice_skip(buffer_slice(&lower), 1);
    const char *error = name.data[0] == '@'
                            ? set_category(selector, context->catalog, slice_skip(name, 1), allows)
                            : set_named(selector, context->catalog, name, allows);
    if (!error && drop_within(&selector->command_rules, 1, name) >= RULES_MAX) error = RULE_LIMIT_ERROR;
    if (!error) pack_append(&selector->command_rules, buffer_slice(&lower));
    buffer_release(&lower);
    return error;
}

static const char *set_all_keys(struct selector *selector, bool allows) {
    selector->has_all_keys = allows;
    selector->keys.length = 0;
    return NULL;
}

static const char *add_key_pattern(struct selector *selector, struct slice pattern, unsigned access) {
    if (access == KEY_READ_WRITE && slice_is(pattern, "*")) return set_all_keys(selector, true);
    if (selector->has_all_keys)
        return "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have "
               "any effect. Try 'resetkeys' to start with an empty list of patterns";
    size_t count = 0;
    for (struct slice rest = buffer_slice(&selector->keys); rest.length > 0; count++) {
        struct slice known = pack_take(&rest);
        if (!slice_equal(slice_skip(known, 1), pattern)) continue;
        access |= (unsigned)known.data[0];
        selector->keys.data[known.data - selector->keys.data] = (char)access;
        /* It would be saved as ~*, which no pattern may follow. */
        return access == KEY_READ_WRITE && slice_is(pattern, "*") ? set_all_keys(selector, true) : NULL;
    }
    if (count == RULES_MAX) return RULE_LIMIT_ERROR;
    /* A rule has at least one byte before its pattern, which makes room for the access. */
    pack_append(&selector->keys, (struct slice){pattern.data - 1, pattern.length + 1});
    selector->keys.data[selector->keys.length - pattern.length - 1] = (char)access;
    return NULL;
}

/* `rest` follows the % of a rule such as %RW~pattern. */
static const char *apply_access_rule(struct selector *selector, struct slice rest) {
    unsigned access = 0;
    for (; rest.length > 0 && rest.data[0] != '~'; rest = slice_skip(rest, 1)) {
        int letter = toupper((unsigned char)rest.data[0]);
        unsigned bit = letter == 'R' ? KEY_READ : letter == 'W' ? KEY_WRITE : 0;
        if (!bit || access & bit) return RULE_SYNTAX_ERROR;
        access |= bit;
    }
    return access ? add_key_pattern(selector, slice_skip(rest, rest.length > 0), access) : RULE_SYNTAX_ERROR;
}

static const char *set_all_channels(struct selector *selector, bool allows) {
    selector->has_all_channels = allows;
    selector->channels.length = 0;
    return NULL;
}

static const char *add_channel_pattern(struct selector *selector, struct slice pattern) {
    if (slice_is(pattern, "*")) return set_all_channels(selector, true);
    if (selector->has_all_channels)
        return "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not "
               "have any effect. Try 'resetchannels' to start with an empty list of channels";
    size_t count = 0;
    for (struct slice rest = buffer_slice(&selector->channels); rest.length > 0; count++)
        if (slice_equal(pack_take(&rest), pattern)) return NULL;
    if (count == RULES_MAX) return RULE_LIMIT_ERROR;
    pack_append(&selector->channels, pattern);
    return NULL;
}

const char *selector_apply(struct selector *selector, const struct rule_context *context, struct slice rule) {
    static const struct {
        const char *name;
        const char *(*set)(struct selector *selector, bool allows);
        bool allows;
    } keywords[] = {{"allkeys", set_all_keys, true},         {"resetkeys", set_all_keys, false},
                    {"allchannels", set_all_channels, true}, {"resetchannels", set_all_channels, false},
                    {"allcommands", set_all_commands, true}, {"nocommands", set_all_commands, false}};
    if (rule.length == 0 || !rule_is_one_word(rule)) return RULE_SYNTAX_ERROR;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (slice_is(rule, keywords[i].name)) return keywords[i].set(selector, keywords[i].allows);
    switch (rule.data[0]) {
    case '~': return add_key_pattern(selector, slice_skip(rule, 1), KEY_READ_WRITE);
    case '%': return apply_access_rule(selector, slice_skip(rule, 1));
    case '&': return add_channel_pattern(selector, slice_skip(rule, 1));
    case '+':
    case '-': return apply_command_rule(selector, context, rule);
    default: return RULE_SYNTAX_ERROR;
    }
}

void selector_format_commands(const struct selector *selector, struct buffer *text) {
    buffer_append(text, selector->starts_from_all_commands ? SLICE("+@all") : SLICE("-@all"));
    for (struct slice rest = buffer_slice(&selector->command_rules); rest.length > 0;) {
        buffer_append(text, SLICE(" "));
        buffer_append(text, pack_take(&rest));
    }
}

void selector_format_keys(const struct selector *selector, struct buffer *text) {
    static const char *const prefixes[] = {[KEY_READ] = "%R~", [KEY_WRITE] = "%W~", [KEY_READ_WRITE] = "~"};
    if (selector->has_all_keys) buffer_append(text, SLICE("~*"));
    for (struct slice rest = buffer_slice(&selector->keys); rest.length > 0;) {
        struct slice word = pack_take(&rest);
        buffer_append(text, slice_of(prefixes[(unsigned)word.data[0]]));
        buffer_append(text, slice_skip(word, 1));
        if (rest.length > 0) buffer_append(text, SLICE(" "));
    }
}

void selector_format_channels(const struct selector *selector, struct buffer *text) {
    if (selector->has_all_channels) buffer_append(text, SLICE("&*"));
    for (struct slice rest = buffer_slice(&selector->channels); rest.length > 0;) {
        buffer_append(text, SLICE("&"));
        buffer_append(text, pack_take(&rest));
        if (rest.length > 0) buffer_append(text, SLICE(" "));
    }
}

void selector_format(const struct selector *selector, struct buffer *text) {
    selector_format_keys(selector, text);
    if (selector->has_all_keys || selector->keys.length > 0) buffer_append(text, SLICE(" "));
    if (!selector->has_all_channels) buffer_append(text, SLICE("resetchannels "));
    selector_format_channels(selector, text);
    if (selector->has_all_channels || selector->channels.length > 0) buffer_append(text, SLICE(" "));
    selector_format_commands(selector, text);
}

bool selector_allows_command(const struct selector *selector, const struct catalog *catalog,
                             const struct catalog_entry *entry) {
    size_t index = (size_t)(entry - catalog->entries);
    return selector->commands[index / 64] >> index % 64 & 1;
}

bool selector_allows_first_argument(const struct selector *selector, const struct command *command,
                                    struct slice argument) {
    struct slice name = slice_of(command->name);
    for (struct slice rest = buffer_slice(&selector->first_arguments); rest.length > 0;) {
        struct slice rule = pack_take(&rest);
        if (rule.length == name.length + 1 + argument.length && lies_within(rule, name) &&
            strncasecmp(rule.data + name.length + 1, argument.data, argument.length) == 0)
            return true;
    }
    return false;
}

bool selector_allows_key(const struct selector *selector, struct slice key, unsigned access) {
    for (struct slice rest = buffer_slice(&selector->keys); rest.length > 0;) {
        struct slice word = pack_take(&rest);
        if (((unsigned)word.data[0] & access) == access && glob_match(slice_skip(word, 1), key, false))
            return true;
    }
    return selector->has_all_keys;
}

bool selector_may_read_any_key(const struct selector *selector) {
    for (struct slice rest = buffer_slice(&selector->keys); rest.length > 0;) {
        struct slice word = pack_take(&rest);
        if (word.data[0] & KEY_READ && slice_is(slice_skip(word, 1), "*")) return true;
    }
    return selector->has_all_keys;
}

bool selector_allows_channel(const struct selector *selector, struct slice channel, bool is_pattern) {
    for (struct slice rest = buffer_slice(&selector->channels); rest.length > 0;) {
        struct slice pattern = pack_take(&rest);
        if (is_pattern ? slice_equal(pattern, channel) : glob_match(pattern, channel, false)) return true;
    }
    return selector->has_all_channels;
}

bool selector_allows_everything(const struct selector *selector, const struct catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++)
        if (!selector_allows_command(selector, catalog, &catalog->entries[i])) return false;
    return selector->has_all_keys && selector->has_all_channels;
}
