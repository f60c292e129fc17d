/* node/acl/acl.h: the users of a node, who is logged in as which, and what each may do. */
#pragma once

#include "node/acl/denials.h"
#include "node/acl/users.h"

struct acl {
    struct users users;
    struct user *default_user;
    struct denials denials;
};

/* One connection's. */
struct login {
    bool is_restricted; /* Its user may not do everything, so acl_permits must be asked. */
    const struct user *user;
};

void acl_init(struct node *node);
void acl_destroy(struct node *node);
/* Call it after the settings change. `has_new_password`: requirepass was set, if only to what it was. */
void acl_obey_settings(struct node *node, bool has_new_password);

/* As for a new connection, or RESET: the default user, and `client->authenticated` if that needs no password.
 */
void acl_log_out(struct client *client);
/* AUTH. On failure writes the error. */
MUST_USE enum status acl_log_in(struct call *call, struct slice name, struct slice password);
/* The user whom these log in, or NULL. */
const struct user *acl_authenticate(const struct acl *acl, struct slice name, struct slice password);
bool acl_user_may_run(const struct node *node, const struct user *user, const char *command);
bool acl_default_needs_password(const struct client *client);
struct slice acl_user_name(const struct client *client);

/* If not, writes the error and logs it. */
bool acl_permits(struct call *call);
/* For SORT's BY and GET, which reach keys that the request does not name. */
bool acl_may_read_any_key(const struct client *client);

/* Changes of the users. Each closes the connections whose user is gone, or has lost a channel on which they
 * listen. `asker`, which may be NULL, gets its reply first. */
void acl_put_user(struct node *node, struct user user, struct client *asker); /* Takes `user` over. */
void acl_remove_user(struct node *node, struct user *user, struct client *asker);
/* Replaces them all with those of an ACL file. The default user stays as it is, unless the file has it.
 * On failure nothing changes, and the reason is appended to `problem`. */
MUST_USE bool acl_load(struct node *node, struct slice text, const char *origin, struct client *asker,
                       struct buffer *problem);
