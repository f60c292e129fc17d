#include "replication/address.h"

#include "keyspace/base/number.h"

#include <ctype.h>
#include <stdio.h>

/* Takes `<separator><number>` off the end of `text`. Without the separator, `*port` stays as it is. */
static bool take_port(struct slice *text, char separator, int64_t *port) {
    const char *mark = memrchr(text->data, separator, text->length);
    if (!mark) return true;
    struct slice digits = slice_skip(*text, (size_t)(mark + 1 - text->data));
    text->length -= digits.length + 1;
    return number_parse(digits, port) && *port >= 1 && *port <= UINT16_MAX;
}

bool address_parse(struct slice text, struct address *address) {
    int64_t port = 0, cluster_port = 0;
    if (!take_port(&text, '@', &cluster_port) || !take_port(&text, ':', &port) || port == 0) return false;
    if (cluster_port == 0) cluster_port = port + CLUSTER_PORT_OFFSET;

    bool bracketed = text.length > 2 && text.data[0] == '[' && text.data[text.length - 1] == ']';
    if (bracketed) text = (struct slice){text.data + 1, text.length - 2};
    if (text.length == 0 || text.length > ADDRESS_HOST_MAX || cluster_port > UINT16_MAX) return false;

    *address = (struct address){.port = (uint16_t)port, .cluster_port = (uint16_t)cluster_port};
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (!isalnum(c) && c != '.' && c != '-' && c != '_' && !(bracketed && c == ':')) return false;
        address->host[i] = (char)tolower(c);
    }
    return true;
}

bool address_parse_parts(struct slice host, struct slice ports, struct address *address) {
    struct address_text joined;
    if (host.length > ADDRESS_HOST_MAX || ports.length >= sizeof "65535@65535") return false;
    int length = snprintf(joined.text, sizeof joined.text,
                          memchr(host.data, ':', host.length) ? "[%.*s]:%.*s" : "%.*s:%.*s", (int)host.length,
                          host.data, (int)ports.length, ports.data);
    return (size_t)length > host.length + ports.length &&
           address_parse((struct slice){joined.text, (size_t)length}, address);
}

struct address_text address_format(const struct address *address) {
    struct address_text result;
    bool bracketed = strchr(address->host, ':');
    int length = snprintf(result.text, sizeof result.text, bracketed ? "[%s]:%u" : "%s:%u", address->host,
                          address->port);
    if (address->cluster_port && address->cluster_port != address->port + CLUSTER_PORT_OFFSET)
        snprintf(result.text + length, sizeof result.text - (size_t)length, "@%u", address->cluster_port);
    return result;
}

int address_compare(const struct address *a, const struct address *b) {
    int by_host = strcmp(a->host, b->host);
    if (by_host != 0) return by_host;
    return a->port != b->port ? a->port - b->port : a->cluster_port - b->cluster_port;
}
