/* tests/bench/load/scanner.h: counts RESP2 and RESP3 replies without keeping them. Input may be cut
 * anywhere. A push is passed over. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/slice.h"

#include <stdint.h>

struct scanner {
    size_t awaited;  /* Values yet to end. The caller adds its requests; an aggregate adds its elements. */
    uint64_t misses; /* Nulls seen. */
    size_t to_skip;  /* What is left of a bulk string and its line end. */
    uint8_t form;    /* Of the line being read, or 0 between lines. */
    bool negative;
    size_t number;
};

/* Returns false at an error reply, or at bytes that are no awaited reply, and leaves `input` there. */
MUST_USE bool scanner_feed(struct scanner *scanner, struct slice *input);
