/* node/io/aside.h: input and output for a loop that is stuck inside one of its own callbacks.
 *
 * libuv cannot be run from there, so this asks the kernel itself. What it takes, libuv later finds gone. */
#pragma once

#include "node/io/listener.h"

/* Neither waits. */
void aside_accept(struct listener *listener);
void aside_receive(struct socket *const *sockets, size_t count);
