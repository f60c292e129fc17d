/* node/scripting/scripting.h: a node's Lua interpreter and its cached scripts. */
#pragma once

#include "node/commands/call.h"

enum {
    SCRIPT_NAME_LENGTH = 40 /* The SHA-1 of its text, in hex. */
};

struct scripting; /* Made at the first use, so `node->scripting` may be NULL. */
struct script;

void scripting_destroy(struct node *node); /* And with it every script. */

struct scripting_facts {
    size_t scripts, bytes;
};

struct scripting_facts scripting_describe(const struct node *node);

/* Compiles the text, unless it is cached. A script that is not `kept` may be dropped at a later call. */
MUST_USE enum status scripting_compile(struct call *call, struct slice text, bool kept,
                                       struct script **script);
struct script *scripting_find(struct node *node, struct slice name); /* In any letter case, or NULL. */
struct slice script_name(const struct script *script);

/* Whether the script that a call in the shape of EVAL's or EVALSHA's names has the flag no-writes. */
bool scripting_declares_no_writes(const struct call *call);

/* Runs it for a call in the shape of EVAL's, and writes the reply. It may write if the call's row may. */
MUST_USE enum status scripting_run(struct call *call, struct script *script, size_t key_count);

/* SCRIPT KILL. Without `force`, a script that has written is spared. */
MUST_USE enum status scripting_kill(struct call *call, bool force);

/* Whether a script has overrun, so that other clients are being served from inside it. */
bool scripting_is_busy(const struct node *node);
/* Takes the place of dispatch_batch meanwhile. */
bool scripting_dispatch_busy(struct client *client, struct slice *input);
