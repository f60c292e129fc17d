/* tests/unit/node/scripting/check_lua.h: a test whose assertions are in Lua. */
#pragma once

#include "tests/unit/node/scripting/evaluate.h"
#include "tests/unit/support.h"

/* The source may use LUA_HELPERS, and math.random is seeded. */
#define check_lua(source) check_source(LUA_HELPERS "math.randomseed(...) " source)

static inline void check_source(const char *source) {
    char seed[32];
    snprintf(seed, sizeof seed, "%" PRIu64, seeded_random().state);
    struct buffer problem = {.memory = &(struct memory){0}};
    int status = evaluate(source, slice_of(seed), &problem);
    assert_slice_equal(buffer_slice(&problem), SLICE(""));
    assert_int_equal(status, 0);
    buffer_release(&problem);
}
