/* node/scripting/sandbox.h: a Lua 5.1 interpreter that a script can neither leave, alter for the next
 * script, fill past its memory limit, nor keep from being ended.
 *
 * Lua reports errors by longjmp. So a function that takes a lua_State may not return, and owns nothing that
 * would have to be freed. */
#pragma once

#include "keyspace/base/buffer.h"
#include "keyspace/base/random.h"
#include "node/scripting/allowance.h"

#include <lauxlib.h>
#include <lua.h>

enum {
    NESTING_MAX = 1000 /* Of the tables that C code walks or builds by recursion. */
};

struct sandbox {
    lua_State *lua;
    struct allowance allowance;
    size_t collect_at;     /* Lua 5.1 does not collect when an allocation fails, so we do it before. */
    size_t settled_bytes;  /* In use after the last collection between scripts. */
    bool is_collector_set; /* A script has changed how the collector runs. */
    int globals;           /* In the registry: the table behind the read-only one that scripts see. */
    struct buffer scratch; /* For library functions that run no Lua code meanwhile. */
    struct random random;

    /* If set, it is asked often while a script runs. Returns NULL, or an error with which to end that. */
    const char *(*supervise)(struct sandbox *sandbox);
    const char *ending; /* That error, which the script cannot catch. */
};

void sandbox_open(struct sandbox *sandbox, struct memory *memory);
void sandbox_close(struct sandbox *sandbox);

/* Pops a table, and makes it a read-only global. Only outside sandbox_call. */
void sandbox_add_library(lua_State *lua, const char *name);

/* lua_pcall with no arguments or results, in at most `limit` bytes. Outside it, no allocation fails. */
int sandbox_call(struct sandbox *sandbox, size_t limit, int handler);

/* luaL_loadbuffer, but for source text only. */
int sandbox_load(lua_State *lua, struct slice source, const char *name);

/* Asks the supervisor now. For C code that may be slow, since Lua counts only its own instructions. */
void sandbox_attend(lua_State *lua);

/* Raises a memory error unless this many more bytes fit. */
void sandbox_require_room(lua_State *lua, size_t bytes);

/* Pushes {field = text}, which is how scripts see an error ("err") or a status ("ok"). */
void sandbox_push_tagged(lua_State *lua, const char *field, struct slice text);
/* Raises {err = text}. The text starts with its code, such as "ERR ". */
int sandbox_fail(lua_State *lua, const char *text);

static inline struct sandbox *sandbox_of(lua_State *lua) {
    void *sandbox;
    lua_getallocf(lua, &sandbox);
    return sandbox;
}

static inline void push_slice(lua_State *lua, struct slice bytes) {
    lua_pushlstring(lua, bytes.data, bytes.length);
}

/* A number is turned into a string, in place. Any other value gives an empty slice with NULL data. */
static inline struct slice to_slice(lua_State *lua, int index) {
    struct slice bytes;
    bytes.data = lua_tolstring(lua, index, &bytes.length);
    return bytes;
}

static inline struct slice check_slice(lua_State *lua, int argument) {
    struct slice bytes;
    bytes.data = luaL_checklstring(lua, argument, &bytes.length);
    return bytes;
}

/* Drops the fraction. What does not fit becomes INT64_MIN, as in Redis on x86. */
static inline int64_t truncated(double number) {
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}
