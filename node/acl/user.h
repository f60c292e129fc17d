/* node/acl/user.h: one user: passwords and selectors, as ACL SETUSER's rules build them. */
#pragma once

#include "node/acl/selector.h"

enum {
    PASSWORD_HASH_BYTES = 32,
    SELECTORS_MAX = 256,
};

struct user {
    struct buffer name;
    bool is_on, takes_any_password;
    bool skips_sanitizing;   /* Only shown: it concerns RESTORE. */
    bool may_do_everything;  /* Follows from the selectors. */
    struct buffer passwords; /* SHA-256 hashes, one after another. */
    size_t selector_count;
    struct selector *selectors; /* The first holds the rules that stand outside parentheses. */
};

struct user user_make(const struct rule_context *context, struct slice name); /* Off, and allowed nothing. */
struct user user_copy(const struct user *user);
void user_release(struct user *user);

/* Returns NULL, or what is wrong with the name. */
const char *user_check_name(struct slice name);

struct rule_error {
    const char *reason; /* NULL if all is well. */
    bool is_unclosed;   /* A selector's parenthesis. */
    size_t first, end;  /* The rules at fault. */
};

/* A selector may be one rule or several. After an error, the user is fit only to be released. */
MUST_USE struct rule_error user_apply(struct user *user, const struct rule_context *context,
                                      const struct slice *rules, size_t count);
void user_set_password(struct user *user, struct slice password); /* In place of all. Empty: any will do. */

/* The time that it takes tells nothing about the guess. */
bool user_has_password(const struct user *user, struct slice guess);

static inline bool user_is_open(const struct user *user) {
    return user->is_on && user->takes_any_password;
}

void user_format(const struct user *user, struct buffer *text); /* "user NAME RULE ...", as ACL LIST does. */
void user_format_password(const struct user *user, size_t index, struct buffer *text);
