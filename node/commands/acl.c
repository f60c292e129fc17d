/* ACL and its subcommands. */
#include "node/acl/categories.h"
#include "node/commands/errand.h"
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/config/finish.h"
#include "node/node.h"

enum {
    SETUSER_BYTES_MAX = 256 * 1024,
    PASSWORD_BITS_MAX = 4096,
};

static enum status refuse_rules(struct call *call, const struct slice *rules, struct rule_error error) {
    if (error.is_unclosed)
        return call_fail(call, "ERR Unmatched parenthesis in acl selector starting at '%.*s'.",
                         QUOTED(rules[error.first]));
    struct buffer text = {.memory = call->scratch};
    for (size_t i = error.first; i < error.end; i++)
        buffer_printf(&text, "%s%.*s", i > error.first ? " " : "", QUOTED(rules[i]));
    call_fail(call, "ERR Error in ACL SETUSER modifier '%.*s': %s", QUOTED(buffer_slice(&text)),
              error.reason);
    buffer_release(&text);
    return STATUS_FAILED;
}

static enum status edit_user(struct call *call, struct user *user) {
    const struct slice *rules = call->args + 3;
    struct rule_error error = user_apply(user, &call->node->acl.users.context, rules, call->count - 3);
    if (error.reason) return refuse_rules(call, rules, error);
    struct buffer problem = {.memory = call->scratch};
    if (!slice_equal(call->args[2], DEFAULT_USER_NAME) ||
        config_check_exposure(&call->node->config, user_is_open(user), &problem))
        return STATUS_OK;
    call_fail(call, "ERR %.*s", (int)problem.length, problem.data);
    buffer_release(&problem);
    return STATUS_FAILED;
}

/* All of the rules, or none. */
static enum status setuser(struct call *call) {
    struct users *users = &call->node->acl.users;
    size_t bytes = 0;
    for (size_t i = 2; i < call->count; i++) bytes += call->args[i].length + 1;
    if (bytes > SETUSER_BYTES_MAX)
        return call_fail(call, "ERR ACL SETUSER takes at most 256 KB of rules at once");
    const char *fault = user_check_name(call->args[2]);
    if (fault) return call_fail(call, "ERR %s", fault);

    const struct user *old = users_find(users, call->args[2]);
    struct user user = old ? user_copy(old) : user_make(&users->context, call->args[2]);
    if (edit_user(call, &user) != STATUS_OK) {
        user_release(&user);
        return STATUS_FAILED;
    }
    acl_put_user(call->node, user, call->client);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status deluser(struct call *call) {
    for (size_t i = 2; i < call->count; i++)
        if (slice_equal(call->args[i], DEFAULT_USER_NAME))
            return call_fail(call, "ERR The 'default' user cannot be removed");
    int64_t removed = 0;
    for (size_t i = 2; i < call->count; i++) {
        struct user *user = users_find(&call->node->acl.users, call->args[i]);
        if (!user) continue;
        acl_remove_user(call->node, user, call->client);
        removed++;
    }
    reply_integer(call->reply, removed);
    return STATUS_OK;
}

/* Replies with what has been written to the call's spare buffer, and empties that. */
static void reply_words(struct call *call) {
    reply_bulk(call->reply, buffer_slice(call->words));
    call->words->length = 0;
}

static void describe_selector(struct call *call, const struct selector *selector) {
    reply_text(call->reply, "commands");
    selector_format_commands(selector, call->words);
    reply_words(call);
    reply_text(call->reply, "keys");
    selector_format_keys(selector, call->words);
    reply_words(call);
    reply_text(call->reply, "channels");
    selector_format_channels(selector, call->words);
    reply_words(call);
}

static enum status getuser(struct call *call) {
    struct reply *reply = call->reply;
    const struct user *user = users_find(&call->node->acl.users, call->args[2]);
    if (!user) {
        reply_null(reply);
        return STATUS_OK;
    }
    reply_map(reply, 6);
    reply_text(reply, "flags");
    reply_set(reply, user->takes_any_password ? 3 : 2);
    reply_text(reply, user->is_on ? "on" : "off");
    if (user->takes_any_password) reply_text(reply, "nopass");
    reply_text(reply, user->skips_sanitizing ? "skip-sanitize-payload" : "sanitize-payload");
    reply_text(reply, "passwords");
    reply_array(reply, user->passwords.length / PASSWORD_HASH_BYTES);
    for (size_t i = 0; i < user->passwords.length / PASSWORD_HASH_BYTES; i++) {
        user_format_password(user, i, call->words);
        reply_words(call);
    }
    describe_selector(call, &user->selectors[0]);
    reply_text(reply, "selectors");
    reply_array(reply, user->selector_count - 1);
    for (size_t i = 1; i < user->selector_count; i++) {
        reply_map(reply, 3);
        describe_selector(call, &user->selectors[i]);
    }
    return STATUS_OK;
}

static enum status list(struct call *call) {
    const struct users *users = &call->node->acl.users;
    reply_array(call->reply, users->count);
    for (size_t i = 0; i < users->count; i++) {
        user_format(users->sorted[i], call->words);
        reply_words(call);
    }
    return STATUS_OK;
}

static enum status list_names(struct call *call) {
    const struct users *users = &call->node->acl.users;
    reply_array(call->reply, users->count);
    for (size_t i = 0; i < users->count; i++) reply_bulk(call->reply, buffer_slice(&users->sorted[i]->name));
    return STATUS_OK;
}

static enum status whoami(struct call *call) {
    reply_bulk(call->reply, acl_user_name(call->client));
    return STATUS_OK;
}

static enum status cat(struct call *call) {
    if (call->count > 3) return help_refuse_arguments(call);
    size_t count = 0, start = call->reply->bytes.length;
    if (call->count == 2) {
        for (; acl_categories[count].name; count++) reply_text(call->reply, acl_categories[count].name);
    } else {
        const struct catalog *catalog = call->node->acl.users.context.catalog;
        unsigned bit = acl_category_find(call->args[2]);
        if (!bit) return call_fail(call, "ERR Unknown category '%.*s'", QUOTED(call->args[2]));
        for (size_t i = 0; i < catalog->count; i++) {
            if (!(acl_categories_of(&catalog->entries[i]) & bit)) continue;
            reply_text(call->reply, catalog->entries[i].command->name);
            count++;
        }
    }
    reply_insert_header(call->reply, start, reply_array, count);
    return STATUS_OK;
}

static enum status genpass(struct call *call) {
    if (call->count > 3) return help_refuse_arguments(call);
    int64_t bits = 256;
    if (call->count == 3) TRY(call_integer(call, 2, &bits));
    if (bits <= 0 || bits > PASSWORD_BITS_MAX)
        return call_fail(call,
                         "ERR ACL GENPASS argument must be the number of bits for the output password, a "
                         "positive number up to %d",
                         PASSWORD_BITS_MAX);
    unsigned char secret[PASSWORD_BITS_MAX / 4];
    size_t digits = ((size_t)bits + 3) / 4;
    call->node->host->fill_secret(call->node->host, secret, digits);
    for (size_t i = 0; i < digits; i++) buffer_printf(call->words, "%x", secret[i] % 16);
    reply_words(call);
    return STATUS_OK;
}

static enum status show_log(struct call *call) {
    if (call->count > 3) return help_refuse_arguments(call);
    if (call->count == 3 && slice_is(call->args[2], "reset")) {
        denials_trim(call->node, 0);
        reply_ok(call->reply);
        return STATUS_OK;
    }
    int64_t most = 10;
    if (call->count == 3) TRY(call_integer(call, 2, &most));
    denials_reply(call, (size_t)MAX(most, 0));
    return STATUS_OK;
}

static enum status dryrun(struct call *call) {
    const struct catalog *catalog = call->node->acl.users.context.catalog;
    const struct user *user = users_find(&call->node->acl.users, call->args[2]);
    if (!user) return call_fail(call, "ERR User '%.*s' not found", QUOTED(call->args[2]));
    const struct slice *args = call->args + 3;
    size_t count = call->count - 3;
    const struct catalog_entry *entry = catalog_resolve(catalog, args, count);
    if (!entry || (entry->command->subcommands && count > 1))
        return call_fail(call, "ERR Command '%.*s' not found", QUOTED(args[0]));
    if (!command_fits_arity(entry->command, count))
        return call_fail(call, "ERR wrong number of arguments for '%s' command", entry->command->name);

    struct denial denial = permission_check(user, catalog, entry, args, count);
    if (denial.reason == DENIED_NOTHING) {
        reply_ok(call->reply);
        return STATUS_OK;
    }
    buffer_printf(call->words, "User %.*s has no permissions to %s the '%.*s' %s", QUOTED(call->args[2]),
                  denial.reason == DENIED_COMMAND ? "run" : "access", QUOTED(denial.object),
                  denial_reason_name(denial.reason));
    reply_words(call);
    return STATUS_OK;
}

static enum status use_acl_file(struct call *call, const struct errand_steps *steps) {
    if (call->node->config.aclfile[0]) return errand_start(call, steps);
    return call_fail(call,
                     "ERR This Redis instance is not configured to use an ACL file. Set aclfile, or keep "
                     "the users in the config file with CONFIG REWRITE.");
}

static bool read_acl_file(struct errand *errand, const struct disk *disk) {
    errand->text.length = 0;
    return disk_read(disk, config_path(&errand->config, errand->config.aclfile).text, &errand->text,
                     &errand->problem);
}

static bool adopt_acl_file(struct errand *errand, struct node *node, struct client *asker) {
    return acl_load(node, buffer_slice(&errand->text), errand->config.aclfile, asker, &errand->problem);
}

static enum status load(struct call *call) {
    static const struct errand_steps steps = {read_acl_file, adopt_acl_file};
    return use_acl_file(call, &steps);
}

static bool write_acl_file(struct errand *errand, const struct disk *disk) {
    return disk_replace(disk, config_path(&errand->config, errand->config.aclfile).text,
                        buffer_slice(&errand->text), &errand->problem);
}

static enum status save(struct call *call) {
    static const struct errand_steps steps = {write_acl_file};
    return use_acl_file(call, &steps);
}

static const struct command subcommands[] = {
    {"acl|cat", cat, -2, NOT_IN_SCRIPT, HELP("[<category>]", "The categories, or the commands in one.")},
    {"acl|deluser", deluser, -3, ADMIN | NOT_IN_SCRIPT | SECRET,
     HELP("<username> [<username> ...]", "Removes users, and closes their connections.")},
    {"acl|dryrun", dryrun, -4, ADMIN | NOT_IN_SCRIPT,
     HELP("<username> <command> [<arg> ...]", "Whether that user may make that request.")},
    {"acl|genpass", genpass, -2, NOT_IN_SCRIPT,
     HELP("[<bits>]", "A random password, of 256 bits unless you say.")},
    {"acl|getuser", getuser, 3, ADMIN | NOT_IN_SCRIPT | SECRET,
     HELP("<username>", "One user's flags, password hashes and rules.")},
    {"acl|help", help_reply, 2},
    {"acl|list", list, 2, ADMIN | NOT_IN_SCRIPT, HELP("", "Every user, as a line of an ACL file.")},
    {"acl|load", load, 2, ERRAND_FLAGS, HELP("", "Replaces this node's users with those in aclfile.")},
    {"acl|log", show_log, -2, ADMIN | NOT_IN_SCRIPT,
     HELP("[<count> | RESET]", "The latest refused requests and logins. RESET forgets them.")},
    {"acl|save", save, 2, ERRAND_FLAGS, HELP("", "Writes this node's users to aclfile.")},
    {"acl|setuser", setuser, -3, ADMIN | NOT_IN_SCRIPT | SECRET,
     HELP("<username> [<rule> ...]", "Creates or changes a user, on this node only.")},
    {"acl|users", list_names, 2, ADMIN | NOT_IN_SCRIPT, HELP("", "The users' names.")},
    {"acl|whoami", whoami, 2, NOT_IN_SCRIPT, HELP("", "The name of this connection's user.")},
    {0},
};

const struct command acl_commands[] = {
    {"acl", NULL, -2, .subcommands = subcommands},
    {0},
};
