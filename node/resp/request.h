/* node/resp/request.h: reads clients' requests: RESP arrays of bulk strings, and inline commands.
 *
 * Arguments are slices of the input, so nothing is copied. A request that arrives in pieces is checked once
 * as it comes, and split when it is whole. */
#pragma once

#include "keyspace/base/buffer.h"

enum {
    REQUEST_LINE_MAX = 64 * 1024,
    REQUEST_ARGUMENTS_MAX = 8 * 1024 * 1024,
};

/* How far an unfinished request has been checked. Each connection has one, which starts zeroed. */
struct request_progress {
    size_t checked;
    size_t arguments_left;
};

/* The arguments of a batch of requests, one request after another. Start it as `{.memory = account}`. */
struct arguments {
    struct slice *items;
    size_t count, capacity;
    struct memory *memory;
    size_t unquoted_length;
    char unquoted[2 * REQUEST_LINE_MAX]; /* The words of inline commands. */
    char problem[64];                    /* After REQUEST_INVALID: Redis's words for it. */
};

enum request_result {
    REQUEST_WHOLE, /* It may have no arguments, and is then to be ignored. */
    REQUEST_PARTIAL,
    REQUEST_INVALID,
};

/* Takes one request off the front of `input`, and appends its arguments. Otherwise changes neither; after
 * REQUEST_PARTIAL, call again with the same bytes and more. Before AUTH, `trusted` is false and only small
 * requests pass. `arguments` must have room. */
enum request_result request_parse(struct request_progress *progress, struct slice *input, bool trusted,
                                  struct arguments *arguments);

static inline bool arguments_have_room(const struct arguments *arguments) {
    return arguments->unquoted_length <= REQUEST_LINE_MAX;
}

static inline void arguments_clear(struct arguments *arguments) {
    arguments->count = arguments->unquoted_length = 0;
}

void arguments_release(struct arguments *arguments);
