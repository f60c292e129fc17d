/* node/scripting/bridge.h: the Lua functions through which a script reaches commands. */
#pragma once

#include <lua.h>

int bridge_call(lua_State *lua);         /* redis.call: raises a command's error. */
int bridge_pcall(lua_State *lua);        /* redis.pcall: returns it. */
int bridge_check_access(lua_State *lua); /* redis.acl_check_cmd */
