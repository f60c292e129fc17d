/* node/config/rewrite.h: CONFIG REWRITE. It edits only the lines whose meaning differs from the running
 * node's, and adds at the end what the file lacks. */
#pragma once

#include "node/config/config.h"
#include "node/config/disk.h"

/* Makes `running->file` say what is running. `users` is as in an ACL file, and is saved unless there is one.
 * On failure the file is unchanged, and the reason is appended to `problem`. */
MUST_USE bool config_rewrite(const struct config *running, struct slice users, const struct disk *disk,
                             struct buffer *problem);
