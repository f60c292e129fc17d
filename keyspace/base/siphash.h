/* keyspace/base/siphash.h: SipHash-1-3. With a secret key, clients cannot choose keys that collide. */
#pragma once

#include "keyspace/base/slice.h"

#include <stdint.h>

struct siphash_key {
    uint64_t low, high;
};

uint64_t siphash(struct siphash_key key, struct slice bytes);
