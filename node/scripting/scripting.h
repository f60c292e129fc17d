/* node/scripting/scripting.h: a node's Lua interpreter and its cached scripts. */
#pragma once

#include "node/commands/call.h"

struct scripting; /* Made at the first use, so `node->scripting` may be NULL. */

void scripting_destroy(struct node *node);

struct scripting_facts {
    size_t scripts, bytes;
};

struct scripting_facts scripting_describe(const struct node *node);
