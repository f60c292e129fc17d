/* node/commands/doctor.h: the subcommands of MAYFLY that `mayfly doctor` uses. Their rows are with MAYFLY's.
 *
 * The two that walk the keys take one short step a call, and keep nothing in between. Start with database 0
 * and cursor 0. Each reply begins with the next two, and the last has database -1. */
#pragma once

#include "node/commands/call.h"

/* INVENTORY database cursor origin [first-span last-span]: database, cursor, origin, prefixes, biggest keys,
 * hottest keys, and pairs of a span and its number of deadlines. Spans count from `origin`, where 0 means
 * now. Given spans, it takes in only the keys that die in them. */
enum status doctor_inventory(struct call *call);

/* ENFORCE database cursor rules: takes the keys that match the patterns of these rules, and applies the
 * shard's rules to them as if they had just been written. Replies with database, cursor, and how many keys
 * got a new deadline. */
enum status doctor_enforce(struct call *call);

/* LOST-TTLS: prefixes, whose keys are the writes that lost a TTL. */
enum status doctor_lost_ttls(struct call *call);
