/* node/scripting/libraries.h: the libraries that Redis adds to Lua. Each pushes its table, and works only in
 * a sandbox. */
#pragma once

#include <lua.h>

int json_open(lua_State *lua);    /* cjson */
int msgpack_open(lua_State *lua); /* cmsgpack */
int struct_open(lua_State *lua);  /* struct */
