#include "node/scripting/api.h"

#include "node/commands/redis_version.h"
#include "node/node.h"
#include "node/scripting/bridge.h"
#include "node/scripting/interpreter.h"

enum {
    LEVEL_DEBUG,
    LEVEL_VERBOSE,
    LEVEL_NOTICE,
    LEVEL_WARNING,
};

enum {
    REPLICATE_NONE,
    REPLICATE_AOF,
    REPLICATE_REPLICA,
    REPLICATE_ALL,
};

static bool has_one_string(lua_State *lua) {
    if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return true;
    sandbox_push_tagged(lua, "err", SLICE("ERR wrong number or type of arguments"));
    return false;
}

static int status_reply(lua_State *lua) {
    if (has_one_string(lua)) sandbox_push_tagged(lua, "ok", to_slice(lua, 1));
    return 1;
}

/* The first word is the error's code, if more follow. */
static int error_reply(lua_State *lua) {
    if (!has_one_string(lua)) return 1;
    const char *text = lua_tostring(lua, 1);
    text += text[0] == '-';
    size_t length = strlen(text);
    while (length > 0 && strchr("\r\n", text[length - 1])) length--;
    lua_pushstring(lua, strchr(text, ' ') ? "" : "ERR ");
    lua_pushlstring(lua, text, length);
    lua_concat(lua, 2);
    sandbox_push_tagged(lua, "err", to_slice(lua, -1));
    return 1;
}

static int sha1hex(lua_State *lua) {
    if (lua_gettop(lua) != 1) return sandbox_fail(lua, "ERR wrong number of arguments");
    char name[SCRIPT_NAME_LENGTH + 1];
    cache_name_for(&scripting_of(lua)->cache, to_slice(lua, 1), name);
    lua_pushstring(lua, name);
    return 1;
}

static int write_log(lua_State *lua) {
    int count = lua_gettop(lua);
    if (count < 2) return sandbox_fail(lua, "ERR redis.log() requires two arguments or more.");
    if (!lua_isnumber(lua, 1)) return sandbox_fail(lua, "ERR First argument must be a number (log level).");
    int64_t level = truncated(lua_tonumber(lua, 1));
    if (level < LEVEL_DEBUG || level > LEVEL_WARNING) return sandbox_fail(lua, "ERR Invalid log level.");
    if (level < LEVEL_NOTICE) return 0;
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 2; i <= count; i++) {
        if (!lua_isstring(lua, i)) continue;
        luaL_addchar(&line, ' ');
        luaL_addstring(&line, lua_tostring(lua, i));
    }
    luaL_pushresult(&line);
    host_log(scripting_of(lua)->node->host, level == LEVEL_WARNING ? LOG_WARNING : LOG_NOTICE, "Script:%s",
             lua_tostring(lua, -1));
    return 0;
}

static int set_protocol(lua_State *lua) {
    if (lua_gettop(lua) != 1) return sandbox_fail(lua, "ERR redis.setresp() requires one argument.");
    int64_t version = truncated(lua_tonumber(lua, 1));
    if (version != 2 && version != 3) return sandbox_fail(lua, "ERR RESP version must be 2 or 3.");
    scripting_of(lua)->reply.resp3 = version == 3;
    return 0;
}

/* Every change is replicated regardless, since a replica is an exact copy. */
static int set_replication(lua_State *lua) {
    if (lua_gettop(lua) != 1) return sandbox_fail(lua, "ERR redis.set_repl() requires one argument.");
    int64_t flags = truncated(lua_tonumber(lua, 1));
    if (flags >= REPLICATE_NONE && flags <= REPLICATE_ALL) return 0;
    return sandbox_fail(lua,
                        "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
}

static int replicate_commands(lua_State *lua) {
    lua_pushboolean(lua, true);
    return 1;
}

/* As in Redis outside its debugger. */
static int do_nothing(lua_State *lua) {
    (void)lua;
    return 0;
}

static int read_clock(lua_State *lua) {
    const struct node *node = scripting_of(lua)->node;
    lua_pushnumber(lua, (double)mono_since(node->host->now(node->host), node->started_at) / (double)SECOND);
    return 1;
}

static void push_redis(lua_State *lua) {
    static const luaL_Reg functions[] = {{"call", bridge_call},
                                         {"pcall", bridge_pcall},
                                         {"acl_check_cmd", bridge_check_access},
                                         {"error_reply", error_reply},
                                         {"status_reply", status_reply},
                                         {"sha1hex", sha1hex},
                                         {"log", write_log},
                                         {"setresp", set_protocol},
                                         {"set_repl", set_replication},
                                         {"replicate_commands", replicate_commands},
                                         {"breakpoint", do_nothing},
                                         {"debug", do_nothing},
                                         {0}};
    static const struct {
        const char *name;
        int value;
    } constants[] = {{"LOG_DEBUG", LEVEL_DEBUG},          {"LOG_VERBOSE", LEVEL_VERBOSE},
                     {"LOG_NOTICE", LEVEL_NOTICE},        {"LOG_WARNING", LEVEL_WARNING},
                     {"REPL_NONE", REPLICATE_NONE},       {"REPL_AOF", REPLICATE_AOF},
                     {"REPL_REPLICA", REPLICATE_REPLICA}, {"REPL_SLAVE", REPLICATE_REPLICA},
                     {"REPL_ALL", REPLICATE_ALL},         {"REDIS_VERSION_NUM", REDIS_VERSION_NUMBER}};
    lua_createtable(lua, 0, 2 * (COUNT_OF(functions) + COUNT_OF(constants)));
    luaL_register(lua, NULL, functions);
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        lua_pushinteger(lua, constants[i].value);
        lua_setfield(lua, -2, constants[i].name);
    }
    lua_pushliteral(lua, REDIS_VERSION);
    lua_setfield(lua, -2, "REDIS_VERSION");
}

void api_install(lua_State *lua) {
    push_redis(lua);
    lua_pushvalue(lua, -1);
    sandbox_add_library(lua, "redis");
    sandbox_add_library(lua, "server");
    lua_newtable(lua);
    lua_pushcfunction(lua, read_clock);
    lua_setfield(lua, -2, "clock");
    sandbox_add_library(lua, "os");
}
