/* tests/sim/session.h: one client's RESP connection.
 *
 * Commands are words with a space between them. A reply is flattened the same way: `OK`, `7`, `nil`,
 * `-ERR ...`, or an array's elements. Commands joined by `;` count as one, with the reply of the last. */
#pragma once

#include "tests/sim/machine.h"

struct session;

/* Called once for each command, in order: with NULL if the connection closed first. */
typedef void session_listener(struct session *session, const char *reply);

struct session {
    struct machine *machine;
    session_listener *replied;
    void *context;         /* The owner's. */
    struct socket *socket; /* NULL while it is closed. */
    size_t awaited;
    struct buffer unheeded; /* For each that is awaited, a byte: how many replies come before its own. */
    struct buffer input, text;
};

void session_init(struct session *session, struct machine *machine, session_listener *replied);
void session_destroy(struct session *session);

void session_send(struct session *session, const char *command); /* Connects first, if need be. */

/* One for each machine that there may ever be, by its index. */
struct session *sessions_create(struct sim *sim, session_listener *replied);
void sessions_destroy(struct session *sessions);
bool sessions_await(const struct session *sessions, int64_t patience); /* Whether all are answered by then. */
