#include "node/acl/acl.h"

#include "node/config/finish.h"
#include "node/node.h"

void acl_init(struct node *node) {
    struct acl *acl = &node->acl;
    acl->users.context = (struct rule_context){&node->dispatcher.catalogs[SERVICE_DATA], &node->memory};
    acl->default_user =
        users_put(&acl->users, users_make_default(&acl->users.context, node->config.requirepass));
    list_init(&acl->denials.entries);
    acl_obey_settings(node, false);
}

void acl_destroy(struct node *node) {
    denials_trim(node, 0);
    users_release(&node->acl.users);
}

static bool is_on_sentinel_port(const struct client *client) {
    return client->pool->service == SERVICE_SENTINEL;
}

/* Then that password is the only way in, and the users play no part. */
static bool needs_sentinel_password(const struct client *client) {
    return is_on_sentinel_port(client) && !clients_may_be_guests(client->pool);
}

static bool may_run(const struct selector *selector, const struct node *node, const char *command) {
    const struct catalog *catalog = node->acl.users.context.catalog;
    const struct catalog_entry *entry = catalog_find(catalog, slice_of(command));
    return entry && selector_allows_command(selector, catalog, entry);
}

bool acl_user_may_run(const struct node *node, const struct user *user, const char *command) {
    for (size_t i = 0; i < user->selector_count; i++)
        if (may_run(&user->selectors[i], node, command)) return true;
    return false;
}

static void assign(struct client *client, const struct user *user, bool is_proven) {
    client->login = (struct login){!is_on_sentinel_port(client) && !user->may_do_everything, user};
    client->authenticated = is_proven;
    if (is_proven) list_remove(&client->stranger.link);
    if (!is_on_sentinel_port(client) || needs_sentinel_password(client)) return;
    /* Guests may do everything there but SENTINEL FAILOVER, so anyone who may not fail over stays one. */
    client->authenticated &= acl_user_may_run(client->node, user, "failover");
}

void acl_log_out(struct client *client) {
    const struct user *user = client->node->acl.default_user;
    assign(client, user, user_is_open(user) && !needs_sentinel_password(client));
    strangers_note(client);
}

static bool is_sentinel_login(const struct node *node, struct slice name, struct slice password) {
    struct user keeper = users_make_default(&node->acl.users.context, node->config.sentinel_password);
    bool is_right = user_has_password(&keeper, password) && slice_equal(name, DEFAULT_USER_NAME);
    user_release(&keeper);
    return is_right;
}

const struct user *acl_authenticate(const struct acl *acl, struct slice name, struct slice password) {
    const struct user *user = users_find(&acl->users, name);
    /* The guess is hashed whoever it is for, so that the time does not tell which names exist. */
    bool is_known = user_has_password(user ? user : acl->default_user, password);
    return user && user->is_on && (is_known || user->takes_any_password) ? user : NULL;
}

enum status acl_log_in(struct call *call, struct slice name, struct slice password) {
    const struct acl *acl = &call->node->acl;
    const struct user *user = !needs_sentinel_password(call->client) ? acl_authenticate(acl, name, password)
                              : is_sentinel_login(call->node, name, password) ? acl->default_user
                                                                              : NULL;
    if (!user) {
        denials_note(call, (struct denial){DENIED_LOGIN, call->args[0]}, name);
        return call_fail(call, "WRONGPASS invalid username-password pair or user is disabled.");
    }
    assign(call->client, user, true);
    return STATUS_OK;
}

bool acl_default_needs_password(const struct client *client) {
    return needs_sentinel_password(client) || !client->node->acl.default_user->takes_any_password;
}

struct slice acl_user_name(const struct client *client) {
    return buffer_slice(&client->login.user->name);
}

static void explain(struct call *call, struct denial denial) {
    static const char *const lost[] = {
        [DENIED_COMMAND] = "execute the command or subcommand",
        [DENIED_KEY] = "touch the specified keys",
        [DENIED_CHANNEL] = "access one of the channels used as arguments",
    };
    const char *start = call->origin == CALL_IN_SCRIPT ? "ERR ACL failure in script:" : "NOPERM";
    if (call->origin == CALL_IN_TRANSACTION) {
        call_fail(call,
                  "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC "
                  "call. This command is no longer allowed for the following reason: no permission to %s",
                  lost[denial.reason]);
    } else if (denial.reason == DENIED_COMMAND) {
        call_fail(call, "%s User %.*s has no permissions to run the '%s' command", start,
                  QUOTED(acl_user_name(call->client)), call->command->name);
    } else {
        call_fail(call, "%s No permissions to access a %s", start, denial_reason_name(denial.reason));
    }
}

bool acl_permits(struct call *call) {
    struct denial denial = permission_check(call->client->login.user, call->node->acl.users.context.catalog,
                                            call->listed, call->args, call->count);
    if (denial.reason == DENIED_NOTHING) return true;
    denials_note(call, denial, acl_user_name(call->client));
    explain(call, denial);
    return false;
}

bool acl_may_read_any_key(const struct client *client) {
    const struct user *user = client->login.user;
    for (const struct selector *selector = user->selectors; selector < user->selectors + user->selector_count;
         selector++)
        if (selector_may_read_any_key(selector) &&
            (may_run(selector, client->node, "sort") || may_run(selector, client->node, "sort_ro")))
            return true;
    return false;
}

static bool may_keep_listening(struct client *client) {
    for (enum topic_kind kind = TOPIC_CHANNEL; kind <= TOPIC_SHARD_CHANNEL; kind++) {
        LIST_EACH(link, &client->subscriber.subscriptions_of[kind]) {
            struct slice channel = subscription_of_client(link)->topic->id.name;
            if (!permission_to_listen(client->login.user, channel, kind == TOPIC_PATTERN)) return false;
        }
    }
    return true;
}

static void dismiss(struct client *client, const struct client *asker) {
    assign(client, client->node->acl.default_user, false);
    if (client == asker) {
        client_become(client, CLIENT_LEAVING);
    } else {
        client_close(client);
    }
}

/* Brings the connections of a user into line with what it has become. */
static void review_logins(struct node *node, const struct user *user, bool is_gone,
                          const struct client *asker) {
    struct clients *pools[] = {&node->clients, &node->sentinel.clients};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        LIST_EACH(sibling, &pools[i]->all) {
            struct client *client = client_at(sibling);
            if (client->login.user != user) continue;
            bool is_let_in =
                user_is_open(user) && client_is_staying(client) && !needs_sentinel_password(client);
            assign(client, user, client->authenticated || is_let_in);
            if (is_gone || (client->login.is_restricted && !may_keep_listening(client)))
                dismiss(client, asker);
        }
    }
}

void acl_put_user(struct node *node, struct user user, struct client *asker) {
    bool is_new = !users_find(&node->acl.users, buffer_slice(&user.name));
    const struct user *home = users_put(&node->acl.users, user);
    if (!is_new) review_logins(node, home, false, asker);
    /* Or CONFIG GET would show, and CONFIG REWRITE would save, a password that no longer works. */
    if (home == node->acl.default_user && !user_has_password(home, slice_of(node->config.requirepass)))
        memset(node->config.requirepass, 0, sizeof node->config.requirepass);
}

void acl_obey_settings(struct node *node, bool has_new_password) {
    node->acl.users.context.grants_all_channels = node->config.acl_pubsub_default == PUBSUB_ALL_CHANNELS;
    denials_trim(node, (size_t)node->config.acllog_max_len);
    if (!has_new_password) return;
    user_set_password(node->acl.default_user, slice_of(node->config.requirepass));
    review_logins(node, node->acl.default_user, false, NULL);
}

void acl_remove_user(struct node *node, struct user *user, struct client *asker) {
    review_logins(node, user, true, asker);
    users_remove(&node->acl.users, user);
}

bool acl_load(struct node *node, struct slice text, const char *origin, struct client *asker,
              struct buffer *problem) {
    struct users *users = &node->acl.users, loaded = {users->context};
    bool is_sound = users_load(&loaded, text, origin, problem);
    const struct user *new_default = users_find(&loaded, DEFAULT_USER_NAME);
    if (is_sound && new_default)
        is_sound = config_check_exposure(&node->config, user_is_open(new_default), problem);
    for (size_t i = users->count; is_sound && i-- > 0;) {
        struct user *user = users->sorted[i];
        if (user != node->acl.default_user && !users_find(&loaded, buffer_slice(&user->name)))
            acl_remove_user(node, user, asker);
    }
    for (size_t i = 0; is_sound && i < loaded.count; i++)
        acl_put_user(node, user_copy(loaded.sorted[i]), asker);
    users_release(&loaded);
    return is_sound;
}
