/* node/scripting/api.h: the globals through which a script sees the node: `redis`, its alias `server`, and an
 * `os` that holds only a clock. */
#pragma once

#include <lua.h>

void api_install(lua_State *lua);
