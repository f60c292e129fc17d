/* node/config/setup.h: all that a node's files and flags say: its settings, and its users. */
#pragma once

#include "node/acl/users.h"
#include "node/config/load.h"
#include "replication/host.h"

struct setup {
    struct config config;
    struct users users; /* Only those that were declared, so perhaps not the default one. */
    struct loader loader;
    struct buffer user_lines;
    struct catalog catalog;
};

/* Starts from the defaults. The calls that fail append a message for the operator to `problem`. */
struct setup *setup_create(const struct disk *disk, struct buffer *problem);
void setup_destroy(struct setup *setup);

/* [FILE] [--setting value ...], and the ACL file that they name. Refuses what is unsafe or cannot work. */
MUST_USE bool setup_load(struct setup *setup, size_t count, char *const *arguments);
/* One file and what it includes, taken by itself. */
MUST_USE bool setup_load_text(struct setup *setup, struct slice text, const char *origin);

/* Logs where the settings will not do what someone who knows Redis expects. */
void setup_log_caveats(const struct setup *setup, struct host *host);
