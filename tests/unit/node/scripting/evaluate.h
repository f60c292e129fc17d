/* tests/unit/node/scripting/evaluate.h: runs Lua in a sandbox of its own, for tests and fuzzers. */
#pragma once

#include "node/scripting/sandbox.h"

#include <assert.h>

/* The source finds `input` in `...`. Returns Lua's status, and writes any message at `problem`. */
static inline int evaluate(const char *source, struct slice input, struct buffer *problem) {
    struct memory memory = {0};
    struct sandbox sandbox;
    sandbox_open(&sandbox, &memory);
    lua_State *lua = sandbox.lua;
    int status = sandbox_load(lua, SLICE("local f, input = ... return function() f(input) end"), "=start");
    if (status == 0) status = sandbox_load(lua, slice_of(source), "=test");
    if (status == 0) {
        push_slice(lua, input);
        lua_call(lua, 2, 1);
        status = sandbox_call(&sandbox, 16 * MIB, 0);
    }
    if (status != 0) buffer_append(problem, to_slice(lua, -1));
    sandbox_close(&sandbox);
    assert(memory.used == 0);
    return status;
}

/* Lua to put before a source. `same` compares deeply, and takes NaN for equal to itself. */
#define LUA_HELPERS                                                                                     \
    "local function same(a, b)"                                                                         \
    "  if type(a) ~= 'table' or type(b) ~= 'table' then return a == b or a ~= a and b ~= b end"         \
    "  for k, v in pairs(a) do if not same(v, b[k]) then return false end end"                          \
    "  for k in pairs(b) do if a[k] == nil then return false end end"                                   \
    "  return true "                                                                                    \
    "end "                                                                                              \
    "local function hex(s) return (s:gsub('.', function(c) return ('%02x'):format(c:byte()) end)) end " \
    "local function is(bytes, expected) assert(hex(bytes) == expected, hex(bytes):sub(1, 99)) end "     \
    "local function fails(words, ...)"                                                                  \
    "  local ok, problem = pcall(...)"                                                                  \
    "  assert(not ok and problem:find(words, 1, true), words) "                                         \
    "end "
