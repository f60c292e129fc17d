/* node/scripting/interpreter.h: the state that the parts of this folder share. */
#pragma once

#include "node/scripting/cache.h"
#include "node/scripting/sandbox.h"

/* One execution of a script. */
struct run {
    const struct call *call; /* The EVAL. */
    const struct script *script;
    size_t key_count;
    size_t reply_start;
    struct call nested; /* For the commands that it calls. */

    bool may_write, has_written;
    bool is_refused_growth; /* Memory was full at the start, so its first write may not grow. */
    size_t memory_ceiling;  /* On the keyspace, whatever it has written. */
    uint64_t recorded_before;

    struct mono_time began_at, next_round;
    uint64_t last_client_id; /* When it began. */
    bool is_killed;
    struct arguments *busy_arguments; /* Set once it has overrun, since the dispatcher's own are in use. */
};

struct scripting {
    struct sandbox sandbox;
    struct node *node;
    struct cache cache;
    struct run *run;         /* NULL between scripts. */
    struct reply reply;      /* Of the command that a script last called. */
    struct buffer arguments; /* Of that command. */
    struct random seeds;
    bool is_stopping; /* The node was told to stop while a script ran. */
};

static inline struct scripting *scripting_of(lua_State *lua) {
    return CONTAINER_OF(sandbox_of(lua), struct scripting, sandbox);
}
