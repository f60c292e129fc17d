/* node/scripting/conversion.h: replies as Lua values, and Lua values as replies, by Redis's rules. */
#pragma once

#include "node/resp/reply.h"

#include <lua.h>

/* Takes one reply, which must be well formed, off the front of `bytes` and pushes it. */
void conversion_push(lua_State *lua, struct slice *bytes);

/* Writes the value on top of the stack, and pops it. `has_booleans`: the script has chosen RESP3. If it
 * raises an error, part of the value may have been written. */
void conversion_write(lua_State *lua, struct reply *reply, bool has_booleans);
