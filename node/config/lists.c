/* The settings that hold addresses. */
#include "node/config/types.h"

#include <arpa/inet.h>
#include <ctype.h>

static bool is_separator(char c) {
    return c == ',' || isspace((unsigned char)c);
}

static bool take_entry(struct slice *list, struct slice *entry) {
    while (list->length > 0 && is_separator(list->data[0])) *list = slice_skip(*list, 1);
    *entry = (struct slice){list->data, 0};
    while (entry->length < list->length && !is_separator(list->data[entry->length])) entry->length++;
    *list = slice_skip(*list, entry->length);
    return entry->length > 0;
}

static bool parse_bind(struct slice text, struct bind_address *address) {
    address->optional = text.data[0] == '-';
    if (address->optional) text = slice_skip(text, 1);
    address->starred = slice_is(text, "*") || slice_is(text, "::*");
    if (address->starred) text = text.length == 1 ? SLICE("0.0.0.0") : SLICE("::");

    if (text.length >= sizeof address->ip || memchr(text.data, '\0', text.length)) return false;
    memcpy(address->ip, text.data, text.length);
    struct in6_addr unused;
    return inet_pton(strchr(address->ip, ':') ? AF_INET6 : AF_INET, address->ip, &unused) == 1;
}

static bool parse_binds(const struct setting *setting, void *field, struct slice text,
                        struct buffer *problem) {
    (void)setting;
    struct bind_list list = {0};
    for (struct slice entry; take_entry(&text, &entry); list.count++) {
        if (list.count == CONFIG_BINDS_MAX)
            return config_refuse(problem, "at most %d addresses are allowed", CONFIG_BINDS_MAX);
        if (!parse_bind(entry, &list.addresses[list.count]))
            return config_refuse(problem, "entry %zu must be an IP address, * or ::*", list.count + 1);
    }
    if (list.count == 0) return config_refuse(problem, "at least one address is needed");
    *(struct bind_list *)field = list;
    return true;
}

static void format_binds(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    const struct bind_list *list = field;
    for (size_t i = 0; i < list->count; i++) {
        const struct bind_address *address = &list->addresses[i];
        const char *star = strchr(address->ip, ':') ? "::*" : "*";
        buffer_printf(text, "%s%s%s", i > 0 ? " " : "", address->optional ? "-" : "",
                      address->starred ? star : address->ip);
    }
}

static bool parse_peers(const struct setting *setting, void *field, struct slice text,
                        struct buffer *problem) {
    (void)setting;
    struct peer_list list = {0};
    for (struct slice entry; take_entry(&text, &entry); list.count++) {
        if (list.count == CONFIG_PEERS_MAX)
            return config_refuse(problem, "at most %d peers are allowed", CONFIG_PEERS_MAX);
        struct address *address = &list.addresses[list.count];
        if (!address_parse(entry, address))
            return config_refuse(
                problem,
                "entry %zu must be host:port or host:port@cluster-port (a port above %d needs "
                "the second form, and an IPv6 host needs brackets)",
                list.count + 1, UINT16_MAX - CLUSTER_PORT_OFFSET);
        for (size_t i = 0; i < list.count; i++) {
            const struct address *other = &list.addresses[i];
            if (strcmp(other->host, address->host) == 0 &&
                (other->port == address->port || other->cluster_port == address->cluster_port))
                return config_refuse(problem, "entry %zu repeats the address of entry %zu", list.count + 1,
                                     i + 1);
        }
    }
    *(struct peer_list *)field = list;
    return true;
}

static void format_peers(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    const struct peer_list *list = field;
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(text, "%s%s", i > 0 ? "," : "", address_format(&list->addresses[i]).text);
}

/* Takes `host:port`, and Redis's `host port`. */
static bool parse_member(const struct setting *setting, void *field, struct slice text,
                         struct buffer *problem) {
    (void)setting;
    struct address address = {0};
    struct slice host, port, extra;
    bool valid = true;
    if (take_entry(&text, &host) && !(slice_is(host, "no") && slice_is(text, " one"))) {
        valid = take_entry(&text, &port) ? address_parse_parts(host, port, &address)
                                         : address_parse(host, &address);
        valid = valid && !take_entry(&text, &extra);
    }
    if (!valid)
        return config_refuse(problem, "must be host:port, host:port@cluster-port, or a host and a port");
    *(struct address *)field = address;
    return true;
}

static void format_member(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    const struct address *address = field;
    if (address->port) buffer_printf(text, "%s", address_format(address).text);
}

const struct setting_type setting_member = {parse_member, format_member, .is_list = true};
const struct setting_type setting_binds = {parse_binds, format_binds, .is_list = true};
const struct setting_type setting_peers = {parse_peers, format_peers, .is_list = true};
