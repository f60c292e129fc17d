/* tests/sim/session.h: one client's RESP connection.
 *
 * Commands are words with a space between them. A reply is flattened the same way: `OK`, `7`, `nil`,
 * `-ERR ...`, or an array's elements. */
#pragma once

#include "tests/sim/machine.h"

struct session {
    struct machine *machine;
    /* Called once for each command, in order: with NULL if the connection closed first. May be NULL. */
    void (*replied)(struct session *session, const char *reply);
    struct socket *socket; /* NULL while it is closed. */
    size_t awaited;
    struct buffer input, text;
};

void session_init(struct session *session, struct machine *machine,
                  void (*replied)(struct session *session, const char *reply));
void session_destroy(struct session *session);

void session_send(struct session *session, const char *command); /* Connects first, if need be. */
