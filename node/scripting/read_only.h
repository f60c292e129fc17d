/* node/scripting/read_only.h: tables that scripts cannot change. Stock Lua has none, so each is an empty view
 * whose hidden metatable leads to the real table. The raw functions, which pass metatables by, are guarded.
 */
#pragma once

#include <lua.h>
#include <stdbool.h>

/* Replaces the table on top of the stack with a view of it. */
void read_only_wrap(lua_State *lua);

/* Pops an index and a value. For that value, getmetatable then gives only a view of {__index = index}. */
void read_only_hide_metatable(lua_State *lua);

/* If the value at this positive index is a view, pushes the real table, which no script may get hold of. */
bool read_only_push_real(lua_State *lua, int index);

/* Raises an error if the value at this positive index is a view. */
void read_only_refuse(lua_State *lua, int index);
