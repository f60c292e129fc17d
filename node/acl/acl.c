#include "node/acl/acl.h"

#include "node/node.h"

/* SCAFFOLD */
#pragma GCC diagnostic ignored "-Wunused-parameter"
void acl_init(struct node *node) {
}
void acl_destroy(struct node *node) {
}
void acl_log_out(struct client *client) {
    client->authenticated = !acl_default_needs_password(client);
}
enum status acl_log_in(struct call *call, struct slice user, struct slice password) {
    const char *wanted = clients_password(call->client->pool);
    if (!slice_equal(user, SLICE("default")) || (wanted[0] && !slice_equal(slice_of(wanted), password)))
        return call_fail(call, "WRONGPASS invalid username-password pair or user is disabled.");
    call->client->authenticated = true;
    return STATUS_OK;
}
bool acl_default_needs_password(const struct client *client) {
    return clients_password(client->pool)[0];
}
struct slice acl_user_name(const struct client *client) {
    return SLICE("default");
}
bool acl_permits(struct call *call) {
    return true;
}
bool acl_may_read_any_key(const struct client *client) {
    return true;
}
