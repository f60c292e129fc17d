#include "node/scripting/scripting.h"

#include "node/commands/execute.h"
#include "node/node.h"
#include "node/scripting/admission.h"
#include "node/scripting/api.h"
#include "node/scripting/conversion.h"
#include "node/scripting/overrun.h"
#include "node/scripting/shebang.h"

#define MEMORY_ERROR "OOM the script needs more memory than 'maxmemory-scripts' leaves."

enum {
    FIRST_KEY = 3, /* EVAL script count key... */
    KEPT_BUFFER_MAX = 64 * 1024,
};

/* What stays on Lua's stack, so that a run need not make it anew. */
enum {
    SLOT_DESCRIBE_ERROR = 1,
    SLOT_PERFORM,
};

/* Finds the innermost place in Lua code. */
static bool locate(lua_State *lua, lua_Debug *place) {
    for (int level = 1; lua_getstack(lua, level, place); level++)
        if (lua_getinfo(lua, "Sl", place) && place->currentline > 0) return true;
    return false;
}

/* Turns whatever was raised into the text of an error reply, while the place is still known. */
static int describe_error(lua_State *lua) {
    if (lua_istable(lua, 1)) {
        lua_pushliteral(lua, "err");
        lua_rawget(lua, 1);
        if (!lua_isstring(lua, -1)) lua_pushliteral(lua, "ERR unknown error");
    } else {
        lua_getglobal(lua, "tostring");
        lua_pushvalue(lua, 1);
        lua_call(lua, 1, 1);
        lua_pushfstring(lua, "ERR %s", lua_tostring(lua, -1));
    }
    lua_Debug place;
    if (locate(lua, &place))
        lua_pushfstring(lua, "%s script: %s, on %s:%d.", lua_tostring(lua, -1),
                        scripting_of(lua)->run->script->name, place.source, place.currentline);
    return 1;
}

static void set_list(lua_State *lua, int name, const struct slice *items, size_t count) {
    lua_pushvalue(lua, name);
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_slice(lua, items[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    lua_rawset(lua, -3);
}

/* Its upvalues are the names KEYS and ARGV. */
static int perform(lua_State *lua) {
    struct scripting *scripting = scripting_of(lua);
    const struct run *run = scripting->run;
    const struct call *call = run->call;
    size_t first_value = FIRST_KEY + run->key_count;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, scripting->sandbox.globals);
    set_list(lua, lua_upvalueindex(1), call->args + FIRST_KEY, run->key_count);
    set_list(lua, lua_upvalueindex(2), call->args + first_value, call->count - first_value);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, run->script->function);
    lua_call(lua, 0, 1);
    conversion_write(lua, call->reply, scripting->reply.resp3);
    return 0;
}

static struct scripting *interpreter_of(struct node *node) {
    if (LIKELY(node->scripting)) return node->scripting;
    struct scripting *scripting = node->scripting = memory_allocate(&node->memory, sizeof *scripting);
    scripting->node = node;
    scripting->reply.bytes.memory = scripting->arguments.memory = &node->memory;
    scripting->seeds.state = host_secret_number(node->host);
    sandbox_open(&scripting->sandbox, &node->memory);
    scripting->sandbox.supervise = overrun_supervise;
    lua_State *lua = scripting->sandbox.lua;
    cache_init(&scripting->cache, lua, &node->memory);
    api_install(lua);
    lua_pushcfunction(lua, describe_error);
    lua_pushliteral(lua, "KEYS");
    lua_pushliteral(lua, "ARGV");
    lua_pushcclosure(lua, perform, 2);
    assert(lua_gettop(lua) == SLOT_PERFORM);
    return scripting;
}

void scripting_destroy(struct node *node) {
    struct scripting *scripting = node->scripting;
    if (!scripting) return;
    cache_destroy(&scripting->cache);
    sandbox_close(&scripting->sandbox);
    buffer_release(&scripting->reply.bytes);
    buffer_release(&scripting->arguments);
    memory_free(&node->memory, scripting, sizeof *scripting);
    node->scripting = NULL;
}

struct scripting_facts scripting_describe(const struct node *node) {
    const struct scripting *scripting = node->scripting;
    if (!scripting) return (struct scripting_facts){0};
    return (struct scripting_facts){scripting->cache.count, scripting->sandbox.allowance.used};
}

struct script *scripting_find(struct node *node, struct slice name) {
    return node->scripting ? cache_find(&node->scripting->cache, name) : NULL;
}

struct slice script_name(const struct script *script) {
    return (struct slice){script->name, SCRIPT_NAME_LENGTH};
}

/* A name is no valid script, nor a shebang a name, so it does not matter which command this is. */
bool scripting_declares_no_writes(const struct call *call) {
    struct slice text = call->args[1];
    const struct script *script = scripting_find(call->node, text);
    if (script) return script->flags & SCRIPT_NO_WRITES;
    struct reply complaint = {.bytes.memory = call->scratch};
    struct call trial = {.reply = &complaint, .scratch = call->scratch, .words = call->words};
    unsigned flags;
    bool is_valid = shebang_take(&trial, &text, &flags) == STATUS_OK;
    buffer_release(&complaint.bytes);
    return is_valid && flags & SCRIPT_NO_WRITES;
}

struct compilation {
    struct slice text;
    struct script *script;
};

static int compile(lua_State *lua) {
    const struct compilation *compilation = lua_touserdata(lua, lua_upvalueindex(1));
    int status = sandbox_load(lua, compilation->text, "@user_script");
    if (status == LUA_ERRMEM) sandbox_require_room(lua, SIZE_MAX);
    if (status != 0) return lua_error(lua);
    compilation->script->function = luaL_ref(lua, LUA_REGISTRYINDEX);
    return 0;
}

/* Fills in all of the script but its name. */
static enum status build(struct call *call, struct slice text, struct script *script) {
    struct sandbox *sandbox = &call->node->scripting->sandbox;
    lua_State *lua = sandbox->lua;
    TRY(shebang_take(call, &text, &script->flags));
    size_t used = sandbox->allowance.used;
    lua_pushlightuserdata(lua, &(struct compilation){text, script});
    lua_pushcclosure(lua, compile, 1);
    int status = sandbox_call(sandbox, (size_t)call->node->config.maxmemory_scripts, 0);
    /* The collector may have freed other things meanwhile. */
    script->bytes = MAX(sandbox->allowance.used, used + text.length) - used;
    if (status == LUA_ERRMEM) {
        call_fail(call, MEMORY_ERROR);
    } else if (status != 0) {
        call_fail(call, "ERR Error compiling script (new function): %s", lua_tostring(lua, -1));
    }
    lua_settop(lua, SLOT_PERFORM);
    return status == 0 ? STATUS_OK : STATUS_FAILED;
}

enum status scripting_compile(struct call *call, struct slice text, bool kept, struct script **script) {
    struct cache *cache = &interpreter_of(call->node)->cache;
    struct script fresh = {0};
    cache_name_for(cache, text, fresh.name);
    *script = cache_find(cache, script_name(&fresh));
    if (!*script) {
        if (!kept) cache_make_room(cache, (size_t)call->node->config.maxmemory_scripts);
        TRY(build(call, text, &fresh));
        *script = cache_add(cache, &fresh);
    }
    if (kept) cache_keep(cache, *script);
    return STATUS_OK;
}

static void write_failure(struct scripting *scripting, const struct run *run, int status) {
    struct reply *reply = run->call->reply;
    struct slice text = status == LUA_ERRMEM   ? SLICE(MEMORY_ERROR)
                        : status == LUA_ERRRUN ? to_slice(scripting->sandbox.lua, -1)
                                               : SLICE("ERR error in error handling");
    reply->bytes.length = MIN(reply->bytes.length, run->reply_start);
    reply_error(reply, text);
    lua_settop(scripting->sandbox.lua, SLOT_PERFORM);
}

/* An error that the script only passed on was counted when the command made it. */
static enum status count_error(const struct scripting *scripting, const struct run *run) {
    struct slice reply = buffer_slice(&run->call->reply->bytes),
                 nested = buffer_slice(&scripting->reply.bytes);
    if (reply.length <= run->reply_start || reply.data[run->reply_start] != '-') return STATUS_OK;
    reply = slice_skip(reply, run->reply_start);
    if (nested.length == 0 || nested.length > reply.length ||
        memcmp(reply.data, nested.data, nested.length - strlen("\r\n")) != 0)
        return STATUS_FAILED;
    run->call->listed->stats.failed++;
    return STATUS_OK;
}

enum status scripting_run(struct call *call, struct script *script, size_t key_count) {
    struct scripting *scripting = call->node->scripting;
    struct sandbox *sandbox = &scripting->sandbox;
    struct run run = {call, script, key_count, call->reply->bytes.length,
                      .nested = execute_prepare(call->client)};
    run.nested.origin = CALL_IN_SCRIPT;
    run.nested.reply = &scripting->reply;
    const char *refusal = overrun_begin(scripting, &run);
    if (refusal || (refusal = admission_begin(&run))) return call_fail(call, "%s", refusal);

    scripting->run = &run;
    scripting->reply.resp3 = false;
    scripting->reply.bytes.length = 0;
    sandbox->random.state = random_next(&scripting->seeds);
    lua_pushvalue(sandbox->lua, SLOT_PERFORM);
    int status = sandbox_call(sandbox, (size_t)call->node->config.maxmemory_scripts, SLOT_DESCRIBE_ERROR);
    scripting->run = NULL;
    call->client->database = call->database;
    overrun_end(scripting, &run);

    if (status != 0) write_failure(scripting, &run, status);
    enum status outcome = count_error(scripting, &run);
    if (scripting->reply.bytes.capacity > KEPT_BUFFER_MAX) buffer_release(&scripting->reply.bytes);
    if (scripting->arguments.capacity > KEPT_BUFFER_MAX) buffer_release(&scripting->arguments);
    return outcome;
}
