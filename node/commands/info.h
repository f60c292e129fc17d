/* node/commands/info.h: the fields of INFO. A figure is one line in its section's function. */
#pragma once

#include "node/commands/call.h"

/* The Redis release whose protocol clients should assume. */
#define REDIS_VERSION "7.4.0" /* redis-py allows client-side caching only from this one on. */

void info_number(struct buffer *text, const char *name, int64_t value);
PRINTF_LIKE(3) void info_field(struct buffer *text, const char *name, const char *format, ...);

void info_sentinel(struct node *node, struct buffer *text);
