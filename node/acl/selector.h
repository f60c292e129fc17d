/* node/acl/selector.h: one set of rules on commands, keys and channels. A user has one or more, and may make
 * a request if any one of them allows the whole of it. */
#pragma once

#include "node/commands/catalog.h"

enum {
    RULES_MAX = 4096 /* Of each kind, since adding one reads the others. */
};

enum key_access {
    KEY_READ = 1 << 0,
    KEY_WRITE = 1 << 1,
    KEY_READ_WRITE = KEY_READ | KEY_WRITE,
};

/* What rules are read against. */
struct rule_context {
    const struct catalog *catalog;
    struct memory *memory;
    bool grants_all_channels; /* To each new selector. */
};

struct selector {
    uint64_t commands[CATALOG_MAX / 64]; /* A bit for each entry of the catalog. */
    bool starts_from_all_commands, has_all_keys, has_all_channels;

    /* Packs. */
    struct buffer command_rules;   /* As they are shown. */
    struct buffer first_arguments; /* Each "command|argument" that still holds. */
    struct buffer keys;            /* Each is a byte of `enum key_access`, and then a pattern. */
    struct buffer channels;
};

struct selector selector_make(const struct rule_context *context);
struct selector selector_copy(const struct selector *selector);
void selector_release(struct selector *selector);

/* Returns NULL, or in Redis's words what is wrong with the rule. */
MUST_USE const char *selector_apply(struct selector *selector, const struct rule_context *context,
                                    struct slice rule);

/* Each appends rules that selector_apply reads back, parted by spaces. */
void selector_format(const struct selector *selector, struct buffer *text);
void selector_format_commands(const struct selector *selector, struct buffer *text);
void selector_format_keys(const struct selector *selector, struct buffer *text);
void selector_format_channels(const struct selector *selector, struct buffer *text);

bool selector_allows_command(const struct selector *selector, const struct catalog *catalog,
                             const struct catalog_entry *entry);
bool selector_allows_first_argument(const struct selector *selector, const struct command *command,
                                    struct slice argument);
/* One pattern must grant all of `access`, which may be 0. */
bool selector_allows_key(const struct selector *selector, struct slice key, unsigned access);
bool selector_may_read_any_key(const struct selector *selector);
/* A pattern must be one of the selector's own, letter for letter. */
bool selector_allows_channel(const struct selector *selector, struct slice channel, bool is_pattern);
bool selector_allows_everything(const struct selector *selector, const struct catalog *catalog);

#define RULE_SYNTAX_ERROR "Syntax error"
#define RULE_LIMIT_ERROR "Too many rules of this kind for one user"

bool rule_is_one_word(struct slice rule); /* It holds no white space and no NUL. */
