#include "node/http/access.h"

#include <arpa/inet.h>

struct name {
    char text[ADDRESS_HOST_MAX + 1];
};

/* From `name`, `name:port` or `[ip]:port`. Empty if it is too long. */
static struct name name_in(const char *authority) {
    struct name name = {""};
    bool is_bracketed = authority[0] == '[';
    size_t length = strcspn(authority + is_bracketed, is_bracketed ? "]" : ":");
    if (length < sizeof name.text) memcpy(name.text, authority + is_bracketed, length);
    return name;
}

static bool is_ip(const char *name) {
    struct in6_addr ip;
    return inet_pton(AF_INET, name, &ip) == 1 || inet_pton(AF_INET6, name, &ip) == 1;
}

static bool is_ours(const struct node *node, const char *name) {
    const struct topology *topology = &node->role.mandate.topology;
    for (size_t i = 0; i < topology->member_count; i++)
        if (strcasecmp(name, topology->members[i].address.host) == 0) return true;
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "::1") == 0 ||
           (is_ip(name) && slice_has_prefix(slice_of(name), SLICE("127.")));
}

/* An IP cannot be pointed elsewhere. On a trusted network, monitors may know the node by any name. */
static bool trusts_host(const struct node *node, const char *host) {
    if (!host || !node->config.protected_mode) return true;
    struct name name = name_in(host);
    return is_ip(name.text) || is_ours(node, name.text);
}

static bool trusts_origin(const struct node *node, const char *origin) {
    if (!origin) return true;
    const char *mark = strstr(origin, "://");
    return mark && is_ours(node, name_in(mark + strlen("://")).text);
}

struct http_answer access_check(struct node *node, const struct http_request *request) {
    const struct user *user = user_is_open(node->acl.default_user) ? node->acl.default_user : NULL;
    if (request->user) {
        struct slice name = request->user[0] ? slice_of(request->user) : DEFAULT_USER_NAME;
        user = acl_authenticate(&node->acl, name, slice_of(request->password));
        node->acl.denials.totals[DENIED_LOGIN] += !user;
    }
    if (!user) return (struct http_answer){HTTP_UNAUTHORIZED, SLICE("Log in as a user who may run INFO.\n")};
    if (!acl_user_may_run(node, user, "info"))
        return (struct http_answer){HTTP_FORBIDDEN, SLICE("This user may not run INFO.\n")};
    if (user->takes_any_password && !trusts_host(node, request->host))
        return (struct http_answer){
            HTTP_FORBIDDEN,
            SLICE("Without a password, protected-mode answers only to an IP address, localhost "
                  "or a member's name.\n")};
    if (user->takes_any_password && !trusts_origin(node, request->origin))
        return (struct http_answer){HTTP_FORBIDDEN,
                                    SLICE("Without a password, other sites' pages may not read this.\n")};
    return (struct http_answer){HTTP_UNANSWERED};
}
