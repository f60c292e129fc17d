/* node/scripting/guards.h: stands before each stock function that could crash or stall the node, change a
 * read-only table, or touch the process's own state. */
#pragma once

#include <lua.h>

/* Guards the library on top of the stack. The base library's name is "_G". */
void guards_install(lua_State *lua, const char *library);

/* Replaces the C function `name`, in the table on top of the stack, with `guard`. */
void guard_function(lua_State *lua, const char *name, lua_CFunction guard);
#define GUARDED_LIBRARY lua_upvalueindex(3) /* For a guard: that table. */

/* For a guard: runs that function in the guard's own frame, so its errors read as they would have. */
static inline int guard_proceed(lua_State *lua) {
    return lua_tocfunction(lua, lua_upvalueindex(2))(lua);
}
