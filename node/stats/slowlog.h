/* node/stats/slowlog.h: the latest commands that took long, cut short and without their secrets. */
#pragma once

#include "keyspace/base/list.h"
#include "node/commands/call.h"

struct slow_call {
    struct list link;
    int64_t id, unix_time, microseconds;
    size_t argument_count;
    struct buffer words; /* A pack: the arguments, then the client's address and name. */
};

struct slowlog {
    struct list calls; /* Oldest first. */
    size_t count;
    int64_t next_id;
    bool has_part_of_transaction; /* Of the one that is running. */
    struct memory *memory;
};

void slowlog_init(struct slowlog *slowlog, struct memory *memory);
/* Keeps the call if the settings count that as slow. */
void slowlog_consider(struct slowlog *slowlog, const struct call *call, int64_t microseconds);
void slowlog_trim(struct slowlog *slowlog, size_t kept); /* With 0, it then holds no memory. */
