/* keyspace/digest.h: fingerprints of stored data, dead keys and deadlines included. They are the same on
 * every node that holds the same data, however it is laid out there. */
#pragma once

#include "keyspace/keyspace.h"

uint64_t digest_of_value(const struct entry *entry);
uint64_t digest_of_keyspace(const struct keyspace *keyspace); /* 0 if it is empty. */
