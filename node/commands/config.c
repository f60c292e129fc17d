/* CONFIG and its subcommands. */
#include "keyspace/base/glob.h"
#include "node/clients/output.h"
#include "node/commands/errand.h"
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/config/finish.h"
#include "node/config/rewrite.h"
#include "node/config/settings.h"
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

/* What one CONFIG SET is about to do. */
struct revision {
    struct config config;
    bool concerns_shard, concerns_tls, sets_password;
};

static const char *refusal_of(const struct call *call, size_t position, const struct setting *setting) {
    if (setting->flags & SETTING_FIXED) return "can't set immutable config";
    for (size_t earlier = 2; earlier < position; earlier += 2)
        if (setting_find(call->args[earlier]) == setting) return "duplicate parameter";
    if (!(setting->flags & SETTING_SHARD)) return NULL;
    if (!role_is_primary(&call->node->role))
        return "this setting belongs to the whole shard: set it on the primary";
    return call->node->gate.reads == VERDICT_RUN ? NULL
                                                 : "this setting belongs to the whole shard, and this node "
                                                   "is not sure that it is still the primary";
}

static bool revise(const struct call *call, size_t position, struct revision *revision,
                   struct buffer *problem) {
    const struct setting *setting = setting_find(call->args[position]);
    struct config *config = &revision->config;
    const char *refusal = refusal_of(call, position, setting);
    if (refusal) buffer_append(problem, slice_of(refusal));
    if (refusal || !setting_parse(setting, config, call->args[position + 1], problem)) return false;
    revision->concerns_shard |= (setting->flags & SETTING_SHARD) != 0;
    revision->concerns_tls |= (setting->flags & SETTING_TLS) != 0;
    if (setting->flags & SETTING_TLS) return true; /* They are checked together, at the end. */
    if (setting->offset != offsetof(struct config, requirepass)) return config_finish(config, problem);
    revision->sets_password = true;
    return config_check_exposure(config, !config->requirepass[0] && call->node->acl.default_user->is_on,
                                 problem);
}

/* The settings travel ahead of the record, so a replica that has confirmed it has them. */
static void share_with_replicas(struct call *call) {
    struct node *node = call->node;
    role_share_settings(node);
    if (!node->role.primary) return;
    keyspace_announce(call->keyspace, &(struct change){.kind = CHANGE_CONFIG});
    /* ALL_KEYS would hold up the settings that are this node's own too. EXEC holds its whole reply itself. */
    if (!call_is_nested(call)) client_hold(call->client, call->reply->bytes.length, node->copy.backlog.end);
}

static bool renew_tls(const struct node *node, struct config *config, struct buffer *problem) {
    return config_finish(config, problem) &&
           (!node->load_certificates || node->load_certificates(config, problem));
}

/* All of the changes, or none. */
static enum status config_set(struct call *call) {
    struct node *node = call->node;
    if (call->count % 2 != 0) return STATUS_SYNTAX;
    for (size_t i = 2; i < call->count; i += 2)
        if (!setting_find(call->args[i]))
            return call_fail(call, "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                             QUOTED(call->args[i]));

    struct revision revision = {node->config};
    for (size_t i = 2; i < call->count; i += 2)
        if (!revise(call, i, &revision, call->words))
            return call_fail(call, "ERR CONFIG SET failed (possibly related to argument '%.*s') - %.*s",
                             QUOTED(call->args[i]), (int)call->words->length, call->words->data);
    if (revision.concerns_tls && !renew_tls(node, &revision.config, call->words))
        return call_fail(call, "ERR CONFIG SET failed - %.*s", (int)call->words->length, call->words->data);
    node->config = revision.config;
    node_configure_usage(node);
    acl_obey_settings(node, revision.sets_password);
    if (revision.concerns_shard) share_with_replicas(call);
    gate_update(node);
    reply_ok(call->reply);
    return STATUS_OK;
}

static bool rewrite_file(struct errand *errand, const struct disk *disk) {
    buffer_append(&errand->problem, SLICE("Rewriting config file: "));
    return config_rewrite(&errand->config, buffer_slice(&errand->text), disk, &errand->problem);
}

static enum status rewrite(struct call *call) {
    static const struct errand_steps steps = {rewrite_file};
    if (!call->node->config.file[0])
        return call_fail(call, "ERR The server is running without a config file");
    return errand_start(call, &steps);
}

static enum status resetstat(struct call *call) {
    stats_reset(call->node);
    reply_ok(call->reply);
    return STATUS_OK;
}

static const struct command config_subcommands[] = {
    {"config|get", config_get, -3, ADMIN | NOT_IN_SCRIPT,
     HELP("<pattern> [<pattern> ...]", "The settings whose names match, with their values.")},
    {"config|help", help_reply, 2},
    {"config|resetstat", resetstat, 2, ADMIN | NOT_IN_SCRIPT,
     HELP("", "Sets the counters of INFO back to zero.")},
    {"config|rewrite", rewrite, 2, ERRAND_FLAGS,
     HELP("", "Saves the running settings in this node's config file.")},
    {"config|set", config_set, -4, ADMIN | NOT_IN_SCRIPT,
     HELP("<name> <value> [<name> <value> ...]", "Changes all of these settings, or none.")},
    {0},
};

const struct command config_commands[] = {
    {"config", NULL, -2, .subcommands = config_subcommands},
    {0},
};
