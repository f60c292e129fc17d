/* node/scripting/matcher.h: matches Lua 5.1's patterns.
 *
 * The stock matcher may backtrack for years without a call to anything, so nothing could end its script. This
 * one gives the same results and errors, and attends the sandbox as it goes. */
#pragma once

#include "node/scripting/sandbox.h"

enum {
    CAPTURES_MAX = 32
};

struct capture {
    enum {
        CAPTURE_OPEN,
        CAPTURE_TEXT,
        CAPTURE_POSITION
    } kind;
    struct slice text;
};

struct matcher {
    lua_State *lua;
    const char *start, *end; /* Of the subject. */
    size_t work;             /* Since the sandbox was last attended. */
    int depth, capture_count;
    struct capture captures[CAPTURES_MAX];
};

/* The subject must stay on Lua's stack. */
void matcher_init(struct matcher *matcher, lua_State *lua, struct slice subject);

/* Returns where a match that begins at `at` ends, or NULL. The pattern ends at its first zero byte. */
const char *matcher_try(struct matcher *matcher, const char *at, const char *pattern);

/* Pushes a capture of the last match. If it has none, the first is the `whole`. */
void matcher_push_capture(const struct matcher *matcher, int index, struct slice whole);
