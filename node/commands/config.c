/* CONFIG GET and CONFIG SET. */
#include "keyspace/base/glob.h"
#include "node/commands/families.h"
#include "node/config/load.h"
#include "node/node.h"

static bool is_asked_for(const struct call *call, const char *name) {
    for (size_t i = 2; name && i < call->count; i++)
        if (glob_match(call->args[i], slice_of(name), true)) return true;
    return false;
}

static enum status config_get(struct call *call) {
    size_t count = 0, start = call->reply->bytes.length;
    struct buffer value = {.memory = call->scratch};
    for (const struct setting *setting = settings; setting; setting = setting_next(setting)) {
        const char *names[] = {setting->name, setting->aliases[0], setting->aliases[1]};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (!is_asked_for(call, names[i])) continue;
            value.length = 0;
            if (!(setting->flags & SETTING_HIDDEN)) setting_format(setting, &call->node->config, &value);
            reply_text(call->reply, names[i]);
            reply_bulk(call->reply, buffer_slice(&value));
            count++;
        }
    }
    reply_insert_header(call->reply, start, reply_map, count);
    buffer_release(&value);
    return STATUS_OK;
}

static bool change_setting(const struct call *call, size_t position, struct config *config,
                           struct buffer *problem) {
    const struct setting *setting = setting_find(call->args[position]);
    const char *refusal = NULL;
    for (size_t earlier = 2; earlier < position; earlier += 2)
        if (setting_find(call->args[earlier]) == setting) refusal = "duplicate parameter";
    if (setting->flags & SETTING_FIXED) refusal = "can't set immutable config";
    if (setting->flags & SETTING_SHARD && !role_is_primary(&call->node->role))
        refusal = "this setting belongs to the whole shard: set it on the primary";
    if (!refusal)
        return setting_parse(setting, config, call->args[position + 1], problem) &&
               config_finish(config, problem);
    buffer_append(problem, slice_of(refusal));
    return false;
}

/* All of the changes, or none. */
static enum status config_set(struct call *call) {
    if (call->count % 2 != 0) return STATUS_SYNTAX;
    for (size_t i = 2; i < call->count; i += 2)
        if (!setting_find(call->args[i]))
            return call_fail(call, "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                             QUOTED(call->args[i]));

    struct config config = call->node->config;
    struct buffer problem = {.memory = call->scratch};
    for (size_t i = 2; i < call->count; i += 2) {
        if (change_setting(call, i, &config, &problem)) continue;
        call_fail(call, "ERR CONFIG SET failed (possibly related to argument '%.*s') - %.*s",
                  QUOTED(call->args[i]), (int)problem.length, problem.data);
        buffer_release(&problem);
        return STATUS_FAILED;
    }
    call->node->config = config;
    role_share_settings(call->node);
    gate_update(call->node);
    reply_ok(call->reply);
    return STATUS_OK;
}

static const struct command config_subcommands[] = {
    {"config|get", config_get, -3, ADMIN},
    {"config|set", config_set, -4, ADMIN},
    {0},
};

const struct command config_commands[] = {
    {"config", NULL, -2, .subcommands = config_subcommands},
    {0},
};
