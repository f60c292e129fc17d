/* node/scripting/patterns.h: the functions of Lua's string library that take a pattern, on our matcher. */
#pragma once

#include <lua.h>

int patterns_find(lua_State *lua);
int patterns_match(lua_State *lua);
int patterns_gmatch(lua_State *lua);
int patterns_gsub(lua_State *lua);
