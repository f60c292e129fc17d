/* node/acl/permission.h: whether a user may make a request. */
#pragma once

#include "node/acl/user.h"

/* When every selector refuses a request, the one that got furthest in this order gives the reason. */
enum denial_reason {
    DENIED_NOTHING,
    DENIED_COMMAND,
    DENIED_KEY,
    DENIED_CHANNEL,
    DENIED_LOGIN,
    DENIAL_REASONS,
};

const char *denial_reason_name(enum denial_reason reason); /* As ACL LOG has it. */

struct denial {
    enum denial_reason reason;
    struct slice object; /* The name of the command, key or channel. */
    size_t position;     /* Of that among the arguments. */
};

/* The arguments must fit the arity of `entry`, which is one of the catalog's. */
struct denial permission_check(const struct user *user, const struct catalog *catalog,
                               const struct catalog_entry *entry, const struct slice *args, size_t count);

bool permission_to_listen(const struct user *user, struct slice channel, bool is_pattern);
