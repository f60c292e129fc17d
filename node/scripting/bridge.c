/* No Lua error may be raised while a command's frames are on the stack. So its arguments are gathered first,
 * it writes RESP as it would for a client, and that is converted after it has returned. */
#include "node/scripting/bridge.h"

#include "node/commands/execute.h"
#include "node/node.h"
#include "node/resp/real.h"
#include "node/scripting/admission.h"
#include "node/scripting/conversion.h"

/* Makes the values on the stack the nested call's request, and adds up their sizes. Returns NULL or an error.
 */
static const char *gather(lua_State *lua, struct scripting *scripting, size_t *bytes) {
    struct call *call = &scripting->run->nested;
    size_t count = (size_t)lua_gettop(lua);
    if (count == 0) return "ERR Please specify at least one argument for this redis lib call";
    struct slice *args =
        (void *)buffer_reserve(&scripting->arguments, count * (sizeof *args + REAL_TEXT_MAX));
    char *digits = (char *)(args + count);
    for (size_t i = 0; i < count; i++) {
        int index = (int)i + 1;
        /* Lua's own text for a number has only 14 digits. The addition turns -0 into 0. */
        args[i] = lua_type(lua, index) == LUA_TNUMBER
                      ? real_format(digits + i * REAL_TEXT_MAX, lua_tonumber(lua, index) + 0.0)
                      : to_slice(lua, index);
        if (!args[i].data) return "ERR Lua redis lib command arguments must be strings or integers";
        *bytes += args[i].length;
    }
    call->args = args;
    call->count = count;
    struct catalog_entry *listed =
        catalog_resolve(&call->node->dispatcher.catalogs[SERVICE_DATA], args, count);
    call->listed = listed && !(listed->command->subcommands && count > 1) ? listed : NULL;
    call->command = call->listed ? listed->command : NULL;
    return NULL;
}

static bool refuse(struct call *call, const char *error) {
    reply_error(call->reply, slice_of(error));
    stats_note_error(call, 0, true);
    return false;
}

/* Returns false if the reply is an error. */
static bool run_command(lua_State *lua, struct scripting *scripting) {
    struct run *run = scripting->run;
    struct call *call = &run->nested;
    size_t bytes = 0;
    call->listed = NULL;
    call->command = NULL;
    const char *error = gather(lua, scripting, &bytes);
    if (error) return refuse(call, error);
    if (!call->command) return refuse(call, "ERR Unknown Redis command called from script");
    if (!command_fits_arity(call->command, call->count))
        return refuse(call, "ERR Wrong number of args calling Redis command from script");
    if (!execute_is_brief(call) || bytes > LAP_BYTES || scripting->sandbox.ending) sandbox_attend(lua);
    if ((error = admission_check(run, call->command))) return refuse(call, error);

    run->has_written |= (call->command->flags & WRITES) != 0;
    /* Nothing else frees deleted collections until the script is over. */
    if (UNLIKELY(call->keyspace->heap.garbage)) heap_collect(&call->keyspace->heap);
    return execute_nested(call);
}

static bool push_outcome(lua_State *lua) {
    struct scripting *scripting = scripting_of(lua);
    scripting->reply.bytes.length = 0;
    scripting->reply.overflowed = false;
    scripting->reply.limit = scripting->sandbox.allowance.limit;
    bool succeeded = run_command(lua, scripting);
    if (UNLIKELY(scripting->reply.overflowed)) sandbox_require_room(lua, SIZE_MAX);
    struct slice bytes = buffer_slice(&scripting->reply.bytes);
    if (LIKELY(bytes.length > 0)) {
        conversion_push(lua, &bytes);
    } else {
        lua_pushboolean(lua, false);
    }
    return succeeded;
}

int bridge_call(lua_State *lua) {
    return push_outcome(lua) ? 1 : lua_error(lua);
}

int bridge_pcall(lua_State *lua) {
    push_outcome(lua);
    return 1;
}

int bridge_check_access(lua_State *lua) {
    struct scripting *scripting = scripting_of(lua);
    struct call *call = &scripting->run->nested;
    const char *error = gather(lua, scripting, &(size_t){0});
    if (error) return sandbox_fail(lua, error);
    if (!call->command) return sandbox_fail(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
    if (!command_fits_arity(call->command, call->count))
        return sandbox_fail(lua, "ERR Wrong number of args for redis.acl_check_cmd()");
    struct denial denial = permission_check(call->client->login.user, call->node->acl.users.context.catalog,
                                            call->listed, call->args, call->count);
    lua_pushboolean(lua, denial.reason == DENIED_NOTHING);
    return 1;
}
