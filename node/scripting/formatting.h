/* node/scripting/formatting.h: string.format, without sprintf for the plain %s and %d that most scripts use.
 */
#pragma once

#include <lua.h>

int formatting_format(lua_State *lua); /* A guard: anything else goes to the stock function. */
