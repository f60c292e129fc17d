/* node/commands/families.h: each family's rows, ended by an empty one. A new family is listed here and in
 * node/commands/catalog.c. */
#pragma once

#include "node/commands/call.h"

extern const struct command string_commands[];
extern const struct command store_commands[];
extern const struct command counter_commands[];
extern const struct command increx_commands[];
extern const struct command lcs_commands[];
extern const struct command ttl_commands[];
extern const struct command key_commands[];
extern const struct command scan_commands[];
extern const struct command connection_commands[];
extern const struct command subscription_commands[];
extern const struct command server_commands[];
extern const struct command config_commands[];
extern const struct command info_commands[];
extern const struct command replication_commands[];
extern const struct command cluster_commands[];

extern const struct command sentinel_commands[]; /* Only on the Sentinel port. */
