/* deploy/cli/doctor/treatment.h: adds one ttl-rule to each shard, and applies it to the stored keys. */
#pragma once

#include "deploy/cli/doctor/patients.h"

/* Returns how many keys got a new deadline. */
uint64_t treat(struct patients *patients, const char *rule);
