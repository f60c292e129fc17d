/* node/io/reload.h: SIGHUP makes a node that uses TLS read its certificates again. */
#pragma once

#include "node/io/loop.h"
#include "node/node.h"

/* loop_finish closes `signal`. */
void reload_on_hangup(uv_signal_t *signal, struct loop *loop, struct node *node);
