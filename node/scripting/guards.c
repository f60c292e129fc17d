#include "node/scripting/guards.h"

#include "node/scripting/formatting.h"
#include "node/scripting/patterns.h"
#include "node/scripting/read_only.h"
#include "node/scripting/sandbox.h"

enum {
    LOWEST_INSERTION = -1000000,
    HEX_DIGITS = 8,
};

static int guard_change(lua_State *lua) {
    read_only_refuse(lua, 1);
    return guard_proceed(lua);
}

static int guard_raw_read(lua_State *lua) {
    if (read_only_push_real(lua, 1)) lua_replace(lua, 1);
    return guard_proceed(lua);
}

static int guard_pairs(lua_State *lua) {
    if (!read_only_push_real(lua, 1)) return guard_proceed(lua);
    lua_getglobal(lua, "next");
    lua_pushvalue(lua, 1);
    lua_pushnil(lua);
    return 3;
}

/* As in Redis, a failed command's error is caught as a string. */
static int guard_pcall(lua_State *lua) {
    int results = guard_proceed(lua);
    if (!lua_toboolean(lua, 1) && lua_istable(lua, 2)) {
        lua_pushliteral(lua, "err");
        lua_rawget(lua, 2);
        if (lua_isstring(lua, -1)) lua_replace(lua, 2);
        lua_settop(lua, 2);
    }
    return results;
}

/* The handler of an error that the count hook raised runs with hooks off, so nothing could end it. */
static int handle_unless_ending(lua_State *lua) {
    if (sandbox_of(lua)->ending) return 1;
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

static int guard_xpcall(lua_State *lua) {
    luaL_checkany(lua, 2);
    lua_settop(lua, 2);
    lua_pushcclosure(lua, handle_unless_ending, 1);
    return guard_proceed(lua);
}

static int load_source(lua_State *lua) {
    struct slice source = check_slice(lua, 1);
    if (sandbox_load(lua, source, luaL_optstring(lua, 2, source.data)) == 0) return 1;
    lua_pushnil(lua);
    lua_insert(lua, -2);
    return 2;
}

/* The stock function counts its results in an int, which may overflow. */
static int guard_unpack(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1);
    int64_t last = lua_isnoneornil(lua, 3) ? (int)lua_objlen(lua, 1) : luaL_checkint(lua, 3);
    if (last - first >= LUAI_MAXCSTACK) return luaL_error(lua, "too many results to unpack");
    return guard_proceed(lua);
}

static int guard_collectgarbage(lua_State *lua) {
    sandbox_of(lua)->is_collector_set = true;
    sandbox_attend(lua);
    return guard_proceed(lua);
}

/* Each coroutine counts its instructions afresh, so a tree of short ones would never be attended. */
static int guard_new_coroutine(lua_State *lua) {
    sandbox_attend(lua);
    return guard_proceed(lua);
}

/* The stock function goes a byte at a time, and makes two billion copies even of an empty string. */
static int repeat_string(lua_State *lua) {
    struct slice unit = check_slice(lua, 1);
    lua_Integer count = luaL_checkinteger(lua, 2);
    size_t total;
    if (__builtin_mul_overflow(unit.length, MAX(count, 0), &total)) total = SIZE_MAX;
    sandbox_require_room(lua, total);
    struct buffer *scratch = &sandbox_of(lua)->scratch;
    scratch->length = 0;
    char *text = buffer_reserve(scratch, total);
    memcpy(text, unit.data, MIN(unit.length, total));
    for (size_t done = unit.length; done < total; done *= 2)
        memcpy(text + done, text, MIN(done, total - done));
    lua_pushlstring(lua, text, total);
    return 1;
}

static int guard_insert(lua_State *lua) {
    /* Appending is so common that it skips the second call. */
    if (lua_gettop(lua) == 2 && lua_istable(lua, 1)) {
        size_t length = lua_objlen(lua, 1);
        if (length == 0) read_only_refuse(lua, 1);
        lua_rawseti(lua, 1, (int)(length + 1));
        return 0;
    }
    /* It shifts every index from the position up, whether or not the table has it. */
    if (lua_gettop(lua) == 3)
        luaL_argcheck(lua, luaL_checkint(lua, 2) >= LOWEST_INSERTION, 2, "position out of bounds");
    return guard_change(lua);
}

/* The most negative width stays negative when the library negates it, and overruns its buffer. */
static int guard_tohex(lua_State *lua) {
    if (lua_isnumber(lua, 2)) {
        double width = lua_tonumber(lua, 2);
        lua_pushnumber(lua, width > -HEX_DIGITS ? MIN(width, HEX_DIGITS) : -HEX_DIGITS);
        lua_replace(lua, 2);
    }
    return guard_proceed(lua);
}

/* The stock pair uses the C library's one global generator. */
static int draw_random(lua_State *lua) {
    struct random *random = &sandbox_of(lua)->random;
    int count = lua_gettop(lua);
    if (count > 2) return luaL_error(lua, "wrong number of arguments");
    if (count == 0) {
        lua_pushnumber(lua, (double)(random_next(random) >> 11) * 0x1p-53);
        return 1;
    }
    lua_Integer low = count == 2 ? luaL_checkinteger(lua, 1) : 1, high = luaL_checkinteger(lua, count);
    luaL_argcheck(lua, low <= high, count, "interval is empty");
    lua_pushinteger(lua,
                    (lua_Integer)((uint64_t)low + random_below(random, (uint64_t)high - (uint64_t)low + 1)));
    return 1;
}

static int seed_random(lua_State *lua) {
    sandbox_of(lua)->random.state = (uint64_t)luaL_checkinteger(lua, 1);
    return 0;
}

static const struct guard {
    const char *library, *name;
    lua_CFunction function;
} guards[] = {
    {"_G", "collectgarbage", guard_collectgarbage},
    {"_G", "loadstring", load_source},
    {"_G", "next", guard_raw_read},
    {"_G", "pairs", guard_pairs},
    {"_G", "pcall", guard_pcall},
    {"_G", "rawget", guard_raw_read},
    {"_G", "rawset", guard_change},
    {"_G", "setmetatable", guard_change},
    {"_G", "unpack", guard_unpack},
    {"_G", "xpcall", guard_xpcall},
    {"bit", "tohex", guard_tohex},
    {"coroutine", "create", guard_new_coroutine},
    {"coroutine", "wrap", guard_new_coroutine},
    {"math", "random", draw_random},
    {"math", "randomseed", seed_random},
    {"string", "find", patterns_find},
    {"string", "format", formatting_format},
    {"string", "gfind", patterns_gmatch},
    {"string", "gmatch", patterns_gmatch},
    {"string", "gsub", patterns_gsub},
    {"string", "match", patterns_match},
    {"string", "rep", repeat_string},
    {"table", "insert", guard_insert},
};

void guard_function(lua_State *lua, const char *name, lua_CFunction guard) {
    lua_getfield(lua, -1, name);
    /* The function will look for its upvalue, if it has one, among the guard's. */
    if (!lua_getupvalue(lua, -1, 1)) lua_pushnil(lua);
    lua_insert(lua, -2);
    lua_pushvalue(lua, -3);
    lua_pushcclosure(lua, guard, 3);
    lua_setfield(lua, -2, name);
}

void guards_install(lua_State *lua, const char *library) {
    for (const struct guard *guard = guards; guard < guards + COUNT_OF(guards); guard++)
        if (strcmp(guard->library, library) == 0) guard_function(lua, guard->name, guard->function);
}
