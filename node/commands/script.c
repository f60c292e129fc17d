/* EVAL and SCRIPT. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/scripting/scripting.h"

#define NO_SCRIPT "NOSCRIPT No matching script. Please use EVAL."

static enum status count_keys(struct call *call, size_t *count) {
    int64_t claimed;
    TRY(call_integer(call, 2, &claimed));
    *count = (size_t)claimed;
    if (claimed < 0) return call_fail(call, "ERR Number of keys can't be negative");
    if (*count > call->count - 3)
        return call_fail(call, "ERR Number of keys can't be greater than number of args");
    return STATUS_OK;
}

static enum status eval(struct call *call) {
    size_t key_count;
    struct script *script;
    TRY(count_keys(call, &key_count));
    TRY(scripting_compile(call, call->args[1], false, &script));
    return scripting_run(call, script, key_count);
}

static enum status evalsha(struct call *call) {
    if (call->args[1].length != SCRIPT_NAME_LENGTH) return call_fail(call, NO_SCRIPT);
    size_t key_count;
    TRY(count_keys(call, &key_count));
    struct script *script = scripting_find(call->node, call->args[1]);
    return script ? scripting_run(call, script, key_count) : call_fail(call, NO_SCRIPT);
}

static enum status script_load(struct call *call) {
    struct script *script;
    TRY(scripting_compile(call, call->args[2], true, &script));
    reply_bulk(call->reply, script_name(script));
    return STATUS_OK;
}

static enum status script_exists(struct call *call) {
    reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count; i++)
        reply_integer(call->reply, scripting_find(call->node, call->args[i]) != NULL);
    return STATUS_OK;
}

static enum status script_flush(struct call *call) {
    if (call->count > 3 ||
        (call->count == 3 && !slice_is(call->args[2], "sync") && !slice_is(call->args[2], "async")))
        return call_fail(call, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
    scripting_destroy(call->node);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status script_kill(struct call *call) {
    bool force = call->count == 3 && slice_is(call->args[2], "force");
    return call->count == 2 || force ? scripting_kill(call, force) : STATUS_WRONG_ARITY;
}

static const struct command script_subcommands[] = {
    {"script|load", script_load, 3, NOT_IN_SCRIPT,
     HELP("<script>", "Compile a script, keep it on this node, and return its SHA-1 for EVALSHA.")},
    {"script|exists", script_exists, -3, NOT_IN_SCRIPT,
     HELP("<sha1> [<sha1> ...]", "Say for each SHA-1 whether this node has that script.")},
    {"script|flush", script_flush, -2, NOT_IN_SCRIPT,
     HELP("[ASYNC|SYNC]", "Forget every script on this node.")},
    {"script|kill", script_kill, -2, NOT_IN_SCRIPT | WHILE_BUSY,
     HELP("[FORCE]",
          "End the script that has passed busy-reply-threshold. One that has written needs FORCE,\n"
          "and its writes stay.")},
    {"script|help", help_reply, 2},
    {0},
};

enum {
    EVALUATES = READS | ALL_KEYS | RUNS_SCRIPT | NOT_IN_SCRIPT
};

const struct command script_commands[] = {
    {"eval", eval, -3, EVALUATES | MAY_WRITE, .keys.more = keys_counted_at_2},
    {"evalsha", evalsha, -3, EVALUATES | MAY_WRITE, .keys.more = keys_counted_at_2},
    {"eval_ro", eval, -3, EVALUATES, .keys.more = keys_counted_at_2},
    {"evalsha_ro", evalsha, -3, EVALUATES, .keys.more = keys_counted_at_2},
    {"script", NULL, -2, .subcommands = script_subcommands},
    {0},
};
