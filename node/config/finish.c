#include "node/config/finish.h"

#include "keyspace/base/number.h"
#include "node/config/types.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

static bool is_loopback(const char *ip) {
    struct in6_addr v6;
    if (inet_pton(AF_INET6, ip, &v6) != 1) return slice_has_prefix(slice_of(ip), SLICE("127."));
    return IN6_IS_ADDR_LOOPBACK(&v6);
}

bool config_check_exposure(const struct config *config, bool lacks_password, struct buffer *problem) {
    bool lacks_secret = config_is_clustered(config) && !config->cluster_secret[0];
    if (!config->protected_mode || (!lacks_password && !lacks_secret)) return true;
    for (size_t i = 0; i < config->bind.count; i++) {
        const char *ip = config->bind.addresses[i].ip;
        if (is_loopback(ip)) continue;
        return config_refuse(problem,
                             "bind %s lets other machines connect: set %s%s%s, or on a trusted network "
                             "protected-mode no",
                             ip, lacks_password ? "requirepass" : "",
                             lacks_password && lacks_secret ? " and " : "",
                             lacks_secret ? "cluster-secret" : "");
    }
    return true;
}

struct address config_own_address(const struct config *config) {
    const char *host =
        config->replica_announce_ip[0] ? config->replica_announce_ip : config->bind.addresses[0].ip;
    char ports[2 * NUMBER_TEXT_MAX + 2];
    snprintf(ports, sizeof ports, "%" PRId64 "@%" PRId64, config_known_port(config), config->cluster_port);
    struct address address;
    bool is_wildcard = strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    return !is_wildcard && address_parse_parts(slice_of(host), slice_of(ports), &address)
               ? address
               : (struct address){0};
}

static bool is_local(const char *host) {
    return is_loopback(host) || strcmp(host, "localhost") == 0;
}

/* A member that the others cannot reach would count as a voter that is down. */
static bool check_join(const struct config *config, struct buffer *problem) {
    struct address own = config_own_address(config);
    if (config->peers.count > 0)
        return config_refuse(problem, "set peers to found a cluster, or join to enter one, but not both");
    if (own.port == 0)
        return config_refuse(
            problem, "join needs replica-announce-ip: the name or IP by which others reach this node");
    if (address_compare(&own, &config->join) == 0)
        return config_refuse(problem, "join must name another node, not this one");
    if (is_local(own.host) && !is_local(config->join.host))
        return config_refuse(problem,
                             "join names another machine, which cannot reach this node at %s: set bind, or "
                             "replica-announce-ip",
                             own.host);
    return true;
}

static bool check_shards(const struct config *config, struct buffer *problem) {
    if (config->shards == 1) return true;
    if (!config->cluster_enabled) return config_refuse(problem, "shards needs cluster-enabled yes");
    return config->join.port || (int64_t)config->peers.count >= config->shards ||
           config_refuse(problem,
                         "each shard needs a member: list at least %" PRId64 " peers, or lower shards",
                         config->shards);
}

static bool check_cluster(const struct config *config, struct buffer *problem) {
    int64_t port = config_known_port(config), cluster_port = config->cluster_port;
    if (cluster_port == 0)
        return config_refuse(problem, "port + %d is above %d: set cluster-port, or use a lower port",
                             CLUSTER_PORT_OFFSET, UINT16_MAX);
    if (config->join.port) return check_join(config, problem);
    if (config->peers.count == 0)
        return config_own_address(config).port != 0 ||
               config_refuse(problem,
                             "cluster-enabled without peers needs cluster-announce-ip: the name or IP "
                             "by which others reach this node");

    /* Only the ports can be checked here. The node learns which host it is by dialling each entry. */
    for (size_t i = 0; i < config->peers.count; i++) {
        const struct address *peer = &config->peers.addresses[i];
        if (peer->port == port && peer->cluster_port == cluster_port) return true;
    }
    struct address wanted = {"HOST", (uint16_t)port, (uint16_t)cluster_port};
    return config_refuse(problem,
                         "peers must list this node too, but no entry has its %s %" PRId64
                         " and cluster port %" PRId64 ": add %s, or correct port or cluster-port",
                         config_is_known_by_tls(config) ? "tls-port" : "port", port, cluster_port,
                         address_format(&wanted).text);
}

static bool check_sentinel(const struct config *config, struct buffer *problem) {
    if (!config_is_clustered(config))
        return config->sentinel_port <= 0 || config_refuse(problem, "sentinel-port needs peers or join");
    return config->sentinel_port != CONFIG_PORT_AUTO ||
           config_refuse(problem,
                         "port + %d is above %d: set sentinel-port to a port or to off, or use a lower port",
                         SENTINEL_PORT_OFFSET, UINT16_MAX);
}

static bool check_ports_differ(const struct config *config, struct buffer *problem) {
    const struct {
        const char *name;
        int64_t number;
    } ports[] = {{"port", config->port},
                 {"tls-port", config->tls.port},
                 {"cluster-port", config_is_clustered(config) ? config->cluster_port : 0},
                 {"sentinel-port", config->sentinel_port},
                 {"primary-port", config->primary_port},
                 {"http-port", config->http_port}};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (ports[i].number > 0 && ports[i].number == ports[earlier].number)
                return config_refuse(problem, "%s must differ from %s", ports[i].name, ports[earlier].name);
    return true;
}

static bool check_tls(const struct config *config, struct buffer *problem) {
    const struct tls_settings *tls = &config->tls;
    if (config->port == 0 && tls->port == 0) return config_refuse(problem, "port 0 needs tls-port");
    if (!config_uses_tls(config)) return true;
    if (!tls->server.cert_file[0] || !tls->server.key_file[0])
        return config_refuse(problem, "TLS needs tls-cert-file and tls-key-file");
    if (tls->client.cert_file[0] && !tls->client.key_file[0])
        return config_refuse(problem, "tls-client-cert-file needs tls-client-key-file");
    if (tls->ca_cert_file[0] || tls->ca_cert_dir[0]) return true;
    if (config_encrypts_peers(config))
        return config_refuse(problem, "TLS between nodes needs tls-ca-cert-file or tls-ca-cert-dir");
    return tls->auth_clients == TLS_AUTH_NO ||
           config_refuse(problem, "to check clients' certificates, set tls-ca-cert-file or tls-ca-cert-dir; "
                                  "to ask for none, tls-auth-clients no");
}

/* The IP is respelled as a socket reports it. */
static bool check_published(struct config *config, struct buffer *problem) {
    if (!address_parse_parts(slice_of(config->published_host), SLICE("1"), &(struct address){0}))
        return config_refuse(problem, "published-host must be a name or an IP, without a port");
    char *text = config->published_ip;
    int family = strchr(text, ':') ? AF_INET6 : AF_INET;
    struct in6_addr ip;
    return !text[0] ||
           (inet_pton(family, text, &ip) == 1 && inet_ntop(family, &ip, text, sizeof config->published_ip)) ||
           config_refuse(problem, "published-ip must be an IP address");
}

void config_derive(struct config *config) {
    if (!config->cluster_secret[0])
        memcpy(config->cluster_secret, config->masterauth, sizeof config->masterauth);
    if (!config_is_clustered(config)) return;
    int64_t port = config_known_port(config);
    if (config->cluster_port == 0 && port + CLUSTER_PORT_OFFSET <= UINT16_MAX)
        config->cluster_port = port + CLUSTER_PORT_OFFSET;
    if (config->sentinel_port == CONFIG_PORT_AUTO && port + SENTINEL_PORT_OFFSET <= UINT16_MAX)
        config->sentinel_port = port + SENTINEL_PORT_OFFSET;
}

/* By this node, or by a founder on its host, which may not have started yet. */
static bool is_spoken_for(const struct config *config, int64_t port) {
    const struct address *first = config->peers.addresses, *end = first + config->peers.count;
    for (const struct address *own = first; own < end; own++)
        for (const struct address *peer = first; own->port == config_known_port(config) && peer < end; peer++)
            if (strcmp(peer->host, own->host) == 0 && (peer->port == port || peer->cluster_port == port))
                return true;
    return port == config->port || port == config->tls.port || port == config->cluster_port ||
           port == config->sentinel_port || port == config->primary_port;
}

uint16_t config_http_port(const struct config *config) {
    if (config->http_port != CONFIG_PORT_AUTO) return (uint16_t)config->http_port;
    /* With port 0, passwords must not cross in the clear, nor callers get round the certificates. */
    if (!config_is_clustered(config) || config->port == 0 || config->lacks_auto_http_port) return 0;
    int64_t port = config_known_port(config) + HTTP_PORT_OFFSET;
    return port > UINT16_MAX || is_spoken_for(config, port) ? 0 : (uint16_t)port;
}

bool config_finish(struct config *config, struct buffer *problem) {
    config_derive(config);
    if (config->vote_only && config->peers.count == 0 && !config->join.port)
        return config_refuse(problem, "vote-only needs peers or join");
    return check_tls(config, problem) && check_shards(config, problem) &&
           (!config_is_clustered(config) || check_cluster(config, problem)) &&
           check_sentinel(config, problem) && check_published(config, problem) &&
           check_ports_differ(config, problem);
}

struct path config_path(const struct config *config, const char *name) {
    struct path path;
    bool is_absolute = name[0] == '/';
    snprintf(path.text, sizeof path.text, "%s%s%s", is_absolute ? "" : config->dir, is_absolute ? "" : "/",
             name);
    return path;
}
