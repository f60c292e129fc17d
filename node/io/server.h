/* node/io/server.h: runs a node on real sockets, until a signal or SHUTDOWN stops it. */
#pragma once

#include "node/config/setup.h"

/* If it cannot start, appends a message for the operator to `problem` and returns false. */
MUST_USE bool server_run(const struct setup *setup, struct buffer *problem);
