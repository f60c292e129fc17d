/* node/commands/errand.h: a command that needs the disk. Its client waits, and no other does. */
#pragma once

#include "node/commands/call.h"
#include "node/config/config.h"
#include "node/config/disk.h"

/* It shares nothing with the node, since `work` runs on another thread. */
struct errand {
    struct config config; /* As it was at the call. */
    struct buffer text;   /* At first the node's users, as in an ACL file. */
    struct buffer problem;
};

struct errand_steps {
    bool (*work)(struct errand *errand, const struct disk *disk);
    /* If set, it follows `work` on the keyspace loop. `asker` is NULL if that client has gone. */
    bool (*conclude)(struct errand *errand, struct node *node, struct client *asker);
};

/* The reply is OK, or the `problem` of the step that failed. The row needs ERRAND_FLAGS. */
enum status errand_start(struct call *call, const struct errand_steps *steps);

#define ERRAND_FLAGS (ADMIN | NOT_IN_SCRIPT | NOT_IN_TRANSACTION)
