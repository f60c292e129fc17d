/* node/commands/info.h: what INFO and HELLO both say. INFO's figures are in node/metrics/metrics.h. */
#pragma once

/* The Redis release whose protocol clients should assume. */
#define REDIS_VERSION "7.4.0" /* redis-py allows client-side caching only from this one on. */
#define REDIS_VERSION_NUMBER 0x070400
