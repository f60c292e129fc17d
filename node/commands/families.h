/* node/commands/families.h: each family's rows, ended by an empty one. A new family is listed here and in
 * node/commands/catalog.c. */
#pragma once

#include "node/commands/call.h"

extern const struct command string_commands[];
extern const struct command store_commands[];
extern const struct command counter_commands[];
extern const struct command increx_commands[];
extern const struct command lcs_commands[];
extern const struct command bitmap_commands[];
extern const struct command bitfield_commands[];
extern const struct command hyperloglog_commands[];
extern const struct command list_commands[];
extern const struct command list_pop_commands[];
extern const struct command hash_commands[];
extern const struct command hash_ttl_commands[];
extern const struct command hash_browse_commands[];
extern const struct command set_commands[];
extern const struct command set_algebra_commands[];
extern const struct command set_browse_commands[];
extern const struct command zset_commands[];
extern const struct command zset_range_commands[];
extern const struct command zset_pop_commands[];
extern const struct command zset_algebra_commands[];
extern const struct command zset_browse_commands[];
extern const struct command stream_commands[];
extern const struct command stream_read_commands[];
extern const struct command stream_group_commands[];
extern const struct command stream_claim_commands[];
extern const struct command stream_info_commands[];
extern const struct command ttl_commands[];
extern const struct command key_commands[];
extern const struct command scan_commands[];
extern const struct command object_commands[];
extern const struct command sort_commands[];
extern const struct command transaction_commands[];
extern const struct command subscription_commands[];
extern const struct command script_commands[];
extern const struct command connection_commands[];
extern const struct command client_commands[];
extern const struct command server_commands[];
extern const struct command config_commands[];
extern const struct command acl_commands[];
extern const struct command info_commands[];
extern const struct command introspection_commands[];
extern const struct command memory_commands[];
extern const struct command slowlog_commands[];
extern const struct command latency_commands[];
extern const struct command debug_commands[];
extern const struct command replication_commands[];
extern const struct command reconfigure_commands[];
extern const struct command cluster_commands[];

extern const struct command sentinel_commands[]; /* Only on the Sentinel port. */
