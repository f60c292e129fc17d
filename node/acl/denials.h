/* node/acl/denials.h: ACL LOG, the latest requests and logins that were refused. */
#pragma once

#include "keyspace/base/list.h"
#include "node/acl/permission.h"

struct denials {
    struct list entries; /* Oldest first. */
    size_t count;
    int64_t next_id;
    uint64_t totals[DENIAL_REASONS]; /* For INFO. */
};

void denials_note(const struct call *call, struct denial denial, struct slice user_name);
void denials_trim(struct node *node, size_t most);
void denials_reply(struct call *call, size_t most);
