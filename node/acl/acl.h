/* node/acl/acl.h: the users of a node, and what each may do. */
#pragma once

#include "node/commands/call.h"

struct acl {
    int unused;
};

/* One connection's. */
struct login {
    bool is_restricted; /* Its user may not do everything, so acl_permits must be asked. */
};

void acl_init(struct node *node);
void acl_destroy(struct node *node);

/* As for a new connection, or RESET: the default user, and `client->authenticated` if that needs no password.
 */
void acl_log_out(struct client *client);
/* AUTH. On failure writes the error. */
MUST_USE enum status acl_log_in(struct call *call, struct slice user, struct slice password);
bool acl_default_needs_password(const struct client *client);
struct slice acl_user_name(const struct client *client);

/* If not, writes the error and logs it. */
bool acl_permits(struct call *call);
/* For SORT's BY and GET, which reach keys that the request does not name. */
bool acl_may_read_any_key(const struct client *client);
