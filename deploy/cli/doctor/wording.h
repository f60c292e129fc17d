/* deploy/cli/doctor/wording.h: users' names, sizes and times, as the doctor writes them. */
#pragma once

#include "deploy/cli/text.h"
#include "keyspace/inventory/inventory.h"

/* A backslash, and each byte beyond printable ASCII, becomes \xNN. */
struct line escaped(struct slice name);
/* Each as one word for redis-cli or a config file. Nothing in it runs if it is pasted into a shell, bare or
 * in single quotes. */
struct line quoted_pattern(const struct pattern *pattern);
struct line quoted_key(const struct leader *key); /* With dots after a name that is cut short. */

struct line in_digits(uint64_t count);           /* 1,234,567 */
struct line in_bytes(uint64_t bytes);            /* 1.2 GB, in powers of 1024 as maxmemory takes them. */
struct line in_time(uint64_t seconds);           /* 1 h 5 min */
unsigned percent(uint64_t part, uint64_t whole); /* 0 if the whole is. Never 100 for less than all. */
