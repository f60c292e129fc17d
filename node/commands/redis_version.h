/* node/commands/redis_version.h: the Redis release whose protocol clients should assume. */
#pragma once

#define REDIS_VERSION "7.4.0" /* redis-py allows client-side caching only from this one on. */
#define REDIS_VERSION_NUMBER 0x070400
