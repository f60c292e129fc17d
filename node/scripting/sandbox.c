#include "node/scripting/sandbox.h"

#include "node/scripting/guards.h"
#include "node/scripting/libraries.h"
#include "node/scripting/read_only.h"

#include <lua-bitop.h>
#include <lualib.h>

enum {
    INSTRUCTIONS_UNATTENDED = 2000,
    LARGE_BLOCK = 256 * 1024,
    GARBAGE_KEPT_MAX = 256 * 1024,
};

#define UNLIMITED (SIZE_MAX / 4)

static void on_count(lua_State *lua, lua_Debug *where) {
    (void)where;
    sandbox_attend(lua);
}

static void attend_after(lua_State *lua, int instructions) {
    lua_sethook(lua, on_count, LUA_MASKCOUNT, instructions);
}

static void *resize(void *context, void *block, size_t old_size, size_t new_size) {
    struct sandbox *sandbox = context;
    /* One instruction on a large value may take as long as thousands of others. */
    if (UNLIKELY(new_size >= LARGE_BLOCK || sandbox->allowance.used > sandbox->collect_at) && sandbox->lua)
        attend_after(sandbox->lua, 1);
    return allowance_resize(&sandbox->allowance, block, old_size, new_size);
}

static void plan_collection(struct sandbox *sandbox) {
    const struct allowance *allowance = &sandbox->allowance;
    sandbox->collect_at = allowance->used + MAX(allowance_room(allowance) / 2, allowance->limit / 16);
}

static void collect(lua_State *lua) {
    lua_gc(lua, LUA_GCCOLLECT, 0);
    plan_collection(sandbox_of(lua));
}

void sandbox_attend(lua_State *lua) {
    struct sandbox *sandbox = sandbox_of(lua);
    if (!sandbox->ending && sandbox->supervise) sandbox->ending = sandbox->supervise(sandbox);
    if (sandbox->ending) {
        /* Whatever catches this error gets it again at its next instruction. */
        attend_after(lua, 1);
        attend_after(sandbox->lua, 1);
        sandbox_fail(lua, sandbox->ending);
    }
    if (sandbox->allowance.used > sandbox->collect_at) collect(lua);
    attend_after(lua, INSTRUCTIONS_UNATTENDED);
}

void sandbox_require_room(lua_State *lua, size_t bytes) {
    const struct allowance *allowance = &sandbox_of(lua)->allowance;
    if (bytes <= allowance_room(allowance)) return;
    if (bytes < allowance->limit) collect(lua);
    /* Only a failed allocation raises an error of that kind. */
    if (bytes > allowance_room(allowance)) lua_newuserdata(lua, 2 * UNLIMITED);
}

void sandbox_push_tagged(lua_State *lua, const char *field, struct slice text) {
    lua_createtable(lua, 0, 1);
    lua_pushstring(lua, field);
    push_slice(lua, text);
    lua_rawset(lua, -3);
}

int sandbox_fail(lua_State *lua, const char *text) {
    sandbox_push_tagged(lua, "err", slice_of(text));
    return lua_error(lua);
}

int sandbox_load(lua_State *lua, struct slice source, const char *name) {
    if (source.length > 0 && source.data[0] == LUA_SIGNATURE[0]) {
        lua_pushliteral(lua, "precompiled code is not accepted");
        return LUA_ERRSYNTAX;
    }
    lua_pushstring(lua, name); /* The parser does not keep its own copy from the collector. */
    int status = luaL_loadbuffer(lua, source.data, source.length, name);
    lua_remove(lua, -2);
    return status;
}

static void forget_arguments(lua_State *lua) {
    lua_rawgeti(lua, LUA_REGISTRYINDEX, sandbox_of(lua)->globals);
    lua_pushnil(lua);
    lua_setfield(lua, -2, "KEYS");
    lua_pushnil(lua);
    lua_setfield(lua, -2, "ARGV");
    lua_pop(lua, 1);
}

/* Leaves nothing of one script to burden the next. */
static void tidy(struct sandbox *sandbox) {
    lua_State *lua = sandbox->lua;
    if (sandbox->is_collector_set) {
        lua_gc(lua, LUA_GCSETPAUSE, LUAI_GCPAUSE);
        lua_gc(lua, LUA_GCSETSTEPMUL, LUAI_GCMUL);
        lua_gc(lua, LUA_GCRESTART, 0);
        sandbox->is_collector_set = false;
    }
    if (sandbox->scratch.capacity > GARBAGE_KEPT_MAX) buffer_release(&sandbox->scratch);
    if (sandbox->allowance.used > 2 * sandbox->settled_bytes + GARBAGE_KEPT_MAX) {
        forget_arguments(lua);
        /* Each collection only halves Lua's own buffers. */
        do {
            sandbox->settled_bytes = sandbox->allowance.used;
            lua_gc(lua, LUA_GCCOLLECT, 0);
        } while (sandbox->allowance.used + sandbox->allowance.used / 4 < sandbox->settled_bytes);
        sandbox->settled_bytes = sandbox->allowance.used;
    }
}

int sandbox_call(struct sandbox *sandbox, size_t limit, int handler) {
    sandbox->allowance.limit = MIN(limit, UNLIMITED);
    sandbox->ending = NULL;
    plan_collection(sandbox);
    attend_after(sandbox->lua, INSTRUCTIONS_UNATTENDED);
    int status = lua_pcall(sandbox->lua, 0, 0, handler);
    sandbox->allowance.limit = UNLIMITED;
    if (status == LUA_ERRMEM) sandbox->settled_bytes = 0;
    tidy(sandbox);
    return status;
}

void sandbox_add_library(lua_State *lua, const char *name) {
    read_only_wrap(lua);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, sandbox_of(lua)->globals);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, name);
    lua_pop(lua, 1);
}

static int refuse_unknown_global(lua_State *lua) {
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      luaL_checkstring(lua, 2));
}

static void push_library(lua_State *lua, lua_CFunction open) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
}

/* Pushes a table of those stock globals that reach nothing outside the interpreter. */
static void push_harmless_globals(lua_State *lua) {
    static const char *const names[] = {
        "_VERSION", "assert",       "collectgarbage", "error",    "gcinfo",   "getmetatable", "ipairs",
        "next",     "loadstring",   "pairs",          "pcall",    "rawequal", "rawget",       "rawset",
        "select",   "setmetatable", "tonumber",       "tostring", "type",     "unpack",       "xpcall"};
    lua_createtable(lua, 0, 4 * COUNT_OF(names)); /* Sparse, so that few look-ups follow a chain. */
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        lua_getglobal(lua, names[i]);
        lua_setfield(lua, -2, names[i]);
    }
    lua_createtable(lua, 0, 1);
    lua_pushcfunction(lua, refuse_unknown_global);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

static void add_libraries(lua_State *lua) {
    static const luaL_Reg stock[] = {{"string", luaopen_string},
                                     {"table", luaopen_table},
                                     {"math", luaopen_math},
                                     {"bit", luaopen_bit},
                                     {"coroutine", NULL}};
    static const luaL_Reg ours[] = {
        {"cjson", json_open}, {"cmsgpack", msgpack_open}, {"struct", struct_open}};
    for (const luaL_Reg *library = stock; library < stock + COUNT_OF(stock); library++) {
        if (library->func) push_library(lua, library->func);
        lua_settop(lua, 0);
        lua_getglobal(lua, library->name);
        guards_install(lua, library->name);
        sandbox_add_library(lua, library->name);
    }
    for (const luaL_Reg *library = ours; library < ours + COUNT_OF(ours); library++) {
        push_library(lua, library->func);
        sandbox_add_library(lua, library->name);
    }
}

void sandbox_open(struct sandbox *sandbox, struct memory *memory) {
    *sandbox =
        (struct sandbox){.allowance.limit = UNLIMITED, .collect_at = UNLIMITED, .scratch.memory = memory};
    lua_State *lua = sandbox->lua = lua_newstate(resize, sandbox);
    push_library(lua, luaopen_base);
    push_harmless_globals(lua);
    guards_install(lua, "_G");
    sandbox->globals = luaL_ref(lua, LUA_REGISTRYINDEX);
    add_libraries(lua);

    lua_rawgeti(lua, LUA_REGISTRYINDEX, sandbox->globals);
    lua_pushvalue(lua, -1);
    read_only_wrap(lua);
    lua_pushvalue(lua, -1);
    lua_replace(lua, LUA_GLOBALSINDEX);
    lua_setfield(lua, -2, "_G");
    lua_pushliteral(lua, "");
    lua_getglobal(lua, "string");
    read_only_hide_metatable(lua);
    lua_settop(lua, 0);
}

void sandbox_close(struct sandbox *sandbox) {
    lua_State *lua = sandbox->lua;
    sandbox->lua = NULL;
    lua_close(lua);
    allowance_release(&sandbox->allowance);
    buffer_release(&sandbox->scratch);
}
