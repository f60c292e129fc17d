/* node/commands/execute.h: runs one command, from its checks to the hold on its reply. */
#pragma once

#include "node/commands/call.h"

enum {
    LAP_BYTES = 4 * 1024 /* A call whose request or reply is longer has a clock reading of its own. */
};

enum execution {
    EXECUTION_RAN,
    EXECUTION_SKIPPED, /* It was refused or queued, and has its reply. */
    EXECUTION_POSTPONED,
};

/* The parts of a call that all of a client's calls share. */
struct call execute_prepare(struct client *client);

/* A client's own request, as a unit. */
enum execution execute_request(struct call *call);

/* Whether the call may share a clock reading with its neighbours, if it turns out to be small. */
bool execute_is_brief(const struct call *call);

/* Keeps a request for later, at the end of `requests`. */
void execute_pack(struct buffer *requests, const struct slice *args, size_t count);
/* Runs such requests as part of EXEC's unit. */
void execute_queue(const struct call *exec, struct slice requests);
/* Runs a blocked client's request again. Returns false if it has to go on waiting. */
bool execute_retry(struct client *client);

/* Runs a command for a script, as part of its unit. It is checked as any other is, except at the gate: the
 * caller does that. `call` comes from execute_prepare, with `origin`, `reply`, `args`, `count` and `listed`
 * set. Returns false if the reply is an error. */
bool execute_nested(struct call *call);

/* Drops the reply just written if CLIENT REPLY says so. Whoever answers a blocked request calls it. */
void execute_apply_reply_mode(struct client *client, size_t reply_start);
