#include "node/scripting/read_only.h"

#include <lauxlib.h>

#define REFUSAL "Attempt to modify a readonly table"

static int refuse_assignment(lua_State *lua) {
    return luaL_error(lua, REFUSAL);
}

/* As read_only_wrap, but getmetatable gives false. */
static void wrap_plainly(lua_State *lua) {
    int real = lua_gettop(lua);
    lua_newtable(lua);
    lua_createtable(lua, 0, 3);
    lua_pushvalue(lua, real);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_assignment);
    lua_setfield(lua, -2, "__newindex");
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, -2);

    lua_pushvalue(lua, -1);
    lua_pushvalue(lua, real);
    lua_rawset(lua, LUA_REGISTRYINDEX);
    lua_replace(lua, real);
}

void read_only_hide_metatable(lua_State *lua) {
    lua_getmetatable(lua, -2);
    lua_createtable(lua, 0, 1);
    lua_pushvalue(lua, -3);
    lua_setfield(lua, -2, "__index");
    wrap_plainly(lua);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 3);
}

void read_only_wrap(lua_State *lua) {
    wrap_plainly(lua);
    lua_pushvalue(lua, -1);
    lua_pushvalue(lua, -1);
    read_only_hide_metatable(lua);
}

bool read_only_push_real(lua_State *lua, int index) {
    if (!lua_getmetatable(lua, index)) return false;
    lua_pop(lua, 1);
    lua_pushvalue(lua, index);
    lua_rawget(lua, LUA_REGISTRYINDEX);
    if (lua_istable(lua, index) && lua_istable(lua, -1)) return true;
    lua_pop(lua, 1);
    return false;
}

void read_only_refuse(lua_State *lua, int index) {
    if (!read_only_push_real(lua, index)) return;
    lua_pushliteral(lua, REFUSAL);
    lua_error(lua);
}
