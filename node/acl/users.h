/* node/acl/users.h: a set of users in order of name, and the text of an ACL file. Start one as `{context}`.
 */
#pragma once

#include "node/acl/user.h"

#define DEFAULT_USER_NAME SLICE("default")

struct users {
    struct rule_context context;
    size_t count;
    struct user **sorted; /* Each stays at its address until it is removed. */
};

void users_release(struct users *users);

struct user *users_find(const struct users *users, struct slice name); /* NULL if there is none. */
/* Takes `user` over. It replaces one of the same name, at that one's address. */
struct user *users_put(struct users *users, struct user user);
void users_remove(struct users *users, struct user *user);

/* The default user as it is when no rule mentions it. */
struct user users_make_default(const struct rule_context *context, const char *requirepass);

/* These add users that must be new. On failure they append the reason, which quotes no password. */
/* `words` is a pack of the name and the rules. */
MUST_USE bool users_declare(struct users *users, struct slice words, struct buffer *problem);
/* `origin` names the text in messages. */
MUST_USE bool users_load(struct users *users, struct slice text, const char *origin, struct buffer *problem);

void users_format(const struct users *users, struct buffer *text); /* As users_load reads it. */
