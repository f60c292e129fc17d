/* node/io/http.h: `http-port`, served by libmicrohttpd on a loop and a thread of its own.
 *
 * The keyspace loop never touches these sockets. It gets the requests that need the node as one round, which
 * is lent to it and handed back, and then it is left alone for many times as long as that round took. */
#pragma once

#include "node/io/loop.h"
#include "node/node.h"

enum {
    HTTP_VISITS_MAX = 64
};

struct http;

/* On failure returns NULL, and appends a message for the operator to `problem`. */
struct http *http_start(struct loop *keyspace_loop, const struct config *config, struct buffer *problem);
void http_stop(struct http *http);

void http_serve(struct http *http, struct node *node); /* The keyspace loop calls this once a turn. */
