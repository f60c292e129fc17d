#include "node/config/settings.h"

#include "keyspace/reclaim.h"
#include "node/config/types.h"

#define FIELD(name) offsetof(struct config, name)
#define RANGE(low, high) .minimum = (low), .maximum = (high)

static const char *const eviction_policies[] = {
    [EVICT_NOTHING] = "noeviction",
    [EVICT_ALLKEYS_ADAPTIVE] = "allkeys-adaptive",
    [EVICT_ALLKEYS_LRU] = "allkeys-lru",
    [EVICT_ALLKEYS_LFU] = "allkeys-lfu",
    [EVICT_ALLKEYS_RANDOM] = "allkeys-random",
    [EVICT_VOLATILE_ADAPTIVE] = "volatile-adaptive",
    [EVICT_VOLATILE_LRU] = "volatile-lru",
    [EVICT_VOLATILE_LFU] = "volatile-lfu",
    [EVICT_VOLATILE_RANDOM] = "volatile-random",
    [EVICT_VOLATILE_TTL] = "volatile-ttl",
    NULL,
};
static const char *const write_acks[] = {
    [WRITE_ACK_REPLICAS] = "replicas", [WRITE_ACK_ASYNC] = "async", NULL};
static const char *const total_losses[] = {
    [ON_TOTAL_LOSS_WAIT] = "wait", [ON_TOTAL_LOSS_EMPTY] = "empty", NULL};
static const char *const pubsub_defaults[] = {
    [PUBSUB_ALL_CHANNELS] = "allchannels", [PUBSUB_NO_CHANNELS] = "resetchannels", NULL};
static const char *const supervisors[] = {
    [SUPERVISED_NO] = "no", [SUPERVISED_AUTO] = "auto", [SUPERVISED_SYSTEMD] = "systemd", NULL};
static const char *const tls_auths[] = {
    [TLS_AUTH_NO] = "no", [TLS_AUTH_YES] = "yes", [TLS_AUTH_OPTIONAL] = "optional", NULL};
static const char *const loglevels[] = {"debug", "verbose", "notice", "warning", "nothing", NULL};

/* clang-format off */
const struct setting settings[] = {
    {"bind", &setting_binds, FIELD(bind), "127.0.0.1 -::1",
     "IP addresses to listen on; one that starts with - may be missing", SETTING_FIXED},
    {"port", &setting_integer, FIELD(port), "6379",
     "Port for clients; 0 to take them only on tls-port", SETTING_FIXED, RANGE(0, UINT16_MAX)},
    {"protected-mode", &setting_switch, FIELD(protected_mode), "yes",
     "Refuse to listen beyond loopback without a password", SETTING_FIXED},
    {"requirepass", &setting_text, FIELD(requirepass), "",
     "Password that clients must give", SETTING_SECRET, RANGE(0, CONFIG_SECRET_MAX)},
    {"requirepass-file", &setting_text, FIELD(requirepass_file), "",
     "File that holds requirepass", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"dir", &setting_text, FIELD(dir), ".",
     "Directory for this node's cluster state and stop file", SETTING_FIXED, RANGE(1, CONFIG_PATH_MAX)},
    {"stop-file", &setting_switch, FIELD(stop_file), "yes",
     "Write the data to dir at a clean stop, for the next start"},
    {"databases", &setting_integer, FIELD(databases), "16",
     "Number of databases", SETTING_FIXED, RANGE(1, KEYSPACE_DATABASES_MAX)},

    {"maxclients", &setting_integer, FIELD(maxclients), "10000",
     "Most clients connected at once", RANGE(1, UINT32_MAX)},
    {"maxmemory-clients", &setting_bytes, FIELD(maxmemory_clients), "2gb",
     "Limit on all clients' buffers together; 0 for none. The default shrinks to fit the memory", RANGE(0, INT64_MAX)},
    {"client-query-buffer-limit", &setting_bytes, FIELD(client_query_buffer_limit), "1gb",
     "Limit on one client's unprocessed input", RANGE(MIB, GIB)},
    {"client-output-buffer-limit", &setting_output_limits, FIELD(client_output_buffer_limit),
     "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
     "CLASS HARD SOFT SECONDS: limits on one client's unread output; 0 for none"},
    {"tcp-keepalive", &setting_integer, FIELD(tcp_keepalive), "300",
     "Idle seconds before a client's connection is probed; 0 for never", RANGE(0, INT32_MAX)},
    {"timeout", &setting_integer, FIELD(timeout), "0",
     "Idle seconds before a client is closed; 0 for never", RANGE(0, INT32_MAX)},
    {"auth-timeout", &setting_integer, FIELD(auth_timeout), "30",
     "Seconds in which a connection must finish its handshake and log in; 0 for no limit", SETTING_FIXED,
     RANGE(0, INT32_MAX)},
    {"tracking-table-max-keys", &setting_integer, FIELD(tracking_table_max_keys), "1000000",
     "Keys that CLIENT TRACKING remembers; 0 for no limit", RANGE(0, INT64_MAX)},

    {"busy-reply-threshold", &setting_integer, FIELD(busy_reply_threshold), "5000",
     "Milliseconds of one script after which other clients get BUSY, and may kill it", RANGE(0, INT64_MAX),
     .aliases = {"lua-time-limit"}},
    {"maxmemory-scripts", &setting_bytes, FIELD(maxmemory_scripts), "256mb",
     "Limit on the Lua interpreter's memory", RANGE(MIB, INT64_MAX)},
    {"slowlog-log-slower-than", &setting_integer, FIELD(slowlog_log_slower_than), "10000",
     "Microseconds from which a command enters SLOWLOG; -1 for never", RANGE(-1, INT64_MAX),
     .aliases = {"commandlog-execution-slower-than"}},
    {"slowlog-max-len", &setting_integer, FIELD(slowlog_max_len), "128",
     "Commands that SLOWLOG keeps", RANGE(0, INT64_MAX), .aliases = {"commandlog-slow-execution-max-len"}},
    {"latency-monitor-threshold", &setting_integer, FIELD(latency_monitor_threshold), "0",
     "Milliseconds from which LATENCY records an event; 0 for never", RANGE(0, INT64_MAX)},

    {"maxmemory", &setting_bytes, FIELD(maxmemory), "0",
     "Limit on keys and values; 0 for what the container has room for, or none outside one", SETTING_SHARD, RANGE(0, INT64_MAX)},
    {"maxmemory-policy", &setting_choice, FIELD(maxmemory_policy), "noeviction",
     "What happens at maxmemory", SETTING_SHARD, .choices = eviction_policies},
    {"maxmemory-samples", &setting_integer, FIELD(maxmemory_samples), "5",
     "Keys compared for each one that is evicted", SETTING_SHARD, RANGE(1, EVICTION_SAMPLES_MAX)},
    {"lfu-log-factor", &setting_integer, FIELD(lfu_log_factor), "10",
     "How slowly a key's frequency grows with its uses", SETTING_SHARD, RANGE(0, INT32_MAX)},
    {"lfu-decay-time", &setting_integer, FIELD(lfu_decay_time), "1",
     "Minutes in which a key's frequency falls by one; 0 for never", SETTING_SHARD, RANGE(0, INT32_MAX)},
    {"notify-keyspace-events", &setting_events, FIELD(notify_keyspace_events), "",
     "Keyspace events to publish, in Redis's letters", SETTING_SHARD},
    {"expiry-stream", &setting_stream, FIELD(expiry_stream), "",
     "KEY MAXLEN of a capped stream that records each expired or evicted key", SETTING_SHARD},
    {"ttl-rule", &setting_ttl_rules, FIELD(ttl_rules), "",
     "PATTERN [default SECONDS] [max SECONDS] [jitter PERCENT]: gives, caps and spreads TTLs; may be repeated",
     SETTING_SHARD},

    {"peers", &setting_peers, FIELD(peers), "",
     "host:port of each founding member, this node among them; none for a single server", SETTING_FIXED},
    {"join", &setting_member, FIELD(join), "",
     "host:port of any member of a running cluster, to join it as a replica", SETTING_FIXED,
     .aliases = {"replicaof", "slaveof"}},
    {"replica-announce-ip", &setting_text, FIELD(replica_announce_ip), "",
     "Without peers, the name or IP by which others reach this node; else the first of bind", SETTING_FIXED,
     RANGE(0, ADDRESS_HOST_MAX), .aliases = {"slave-announce-ip", "cluster-announce-ip"}},
    {"published-ip", &setting_text, FIELD(published_ip), "",
     "This node's IP that a port mapping leads to; clients that arrive on it are sent to published-host",
     SETTING_FIXED, RANGE(0, ADDRESS_HOST_MAX)},
    {"published-host", &setting_text, FIELD(published_host), "127.0.0.1",
     "The name or IP at which every member's ports are published", SETTING_FIXED, RANGE(1, ADDRESS_HOST_MAX)},
    {"vote-only", &setting_switch, FIELD(vote_only), "no",
     "Hold no data and only vote, so that two data nodes can fail over", SETTING_FIXED},
    {"cluster-enabled", &setting_switch, FIELD(cluster_enabled), "no",
     "Speak the Redis Cluster protocol, so that keys can be divided among shards", SETTING_FIXED},
    {"shards", &setting_integer, FIELD(shards), "1",
     "Shards that the founding members divide into; needs cluster-enabled", SETTING_FIXED, RANGE(1, CONFIG_PEERS_MAX)},
    {"cluster-port", &setting_integer, FIELD(cluster_port), "0",
     "Port for peers; 0 for port + 10000", SETTING_FIXED, RANGE(0, UINT16_MAX)},
    {"cluster-secret", &setting_text, FIELD(cluster_secret), "",
     "Secret that peers must know", SETTING_FIXED | SETTING_SECRET | SETTING_HIDDEN, RANGE(0, CONFIG_SECRET_MAX)},
    {"cluster-secret-file", &setting_text, FIELD(cluster_secret_file), "",
     "File that holds cluster-secret", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"masterauth", &setting_text, FIELD(masterauth), "",
     "Serves as cluster-secret if that is not set", SETTING_FIXED | SETTING_SECRET | SETTING_HIDDEN,
     RANGE(0, CONFIG_SECRET_MAX), .aliases = {"primaryauth"}},
    {"failure-timeout", &setting_integer, FIELD(failure_timeout), "1000",
     "Milliseconds of silence or lag before a node counts as failed", SETTING_FIXED, RANGE(50, 60000)},
    {"write-ack", &setting_choice, FIELD(write_ack), "replicas",
     "Whether a reply waits for the in-sync replicas", SETTING_SHARD, .choices = write_acks},
    {"on-total-loss", &setting_choice, FIELD(on_total_loss), "wait",
     "What happens when only stale copies of the data are left", SETTING_FIXED, .choices = total_losses},
    {"min-replicas-to-write", &setting_integer, FIELD(min_replicas_to_write), "0",
     "Refuse writes with fewer in-sync replicas than this", SETTING_SHARD, RANGE(0, INT32_MAX),
     .aliases = {"min-slaves-to-write"}},
    {"repl-backlog-size", &setting_bytes, FIELD(repl_backlog_size), "32mb",
     "Recent changes kept for replicas that reconnect", SETTING_FIXED, RANGE(64 * KIB, INT64_MAX)},
    {"replica-serve-stale-data", &setting_switch, FIELD(replica_serve_stale_data), "no",
     "Let a replica serve reads while it is out of sync", .aliases = {"slave-serve-stale-data"}},

    {"sentinel-port", &setting_port, FIELD(sentinel_port), "auto",
     "Port for Sentinel clients, or off; auto for port + 20000 in a cluster", SETTING_FIXED,
     RANGE(CONFIG_PORT_AUTO, UINT16_MAX)},
    {"sentinel-master-name", &setting_name, FIELD(sentinel_master_name), "mymaster",
     "Name by which Sentinel clients ask for the primary", SETTING_FIXED, RANGE(1, CONFIG_NAME_MAX)},
    {"sentinel-password", &setting_text, FIELD(sentinel_password), "",
     "Password for sentinel-port; without one, anyone may ask there where the nodes are", SETTING_SECRET,
     RANGE(0, CONFIG_SECRET_MAX)},
    {"sentinel-password-file", &setting_text, FIELD(sentinel_password_file), "",
     "File that holds sentinel-password", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"primary-port", &setting_port, FIELD(primary_port), "off",
     "Port whose connections reach the primary, whichever node that is", SETTING_FIXED, RANGE(0, UINT16_MAX)},
    {"http-port", &setting_port, FIELD(http_port), "auto",
     "Port for metrics, health checks and the status page, or off; auto for port + 2000 in a cluster",
     SETTING_FIXED, RANGE(CONFIG_PORT_AUTO, UINT16_MAX)},

    {"tls-port", &setting_integer, FIELD(tls.port), "0",
     "Port for clients that speak TLS; 0 for none", SETTING_FIXED, RANGE(0, UINT16_MAX)},
    {"tls-replication", &setting_switch, FIELD(tls.replication), "no",
     "Use TLS between nodes, and be known by tls-port", SETTING_FIXED},
    {"tls-cluster", &setting_switch, FIELD(tls.cluster), "no",
     "The same as tls-replication", SETTING_FIXED},
    {"tls-cert-file", &setting_text, FIELD(tls.server.cert_file), "",
     "This node's certificate, and any intermediate ones, in PEM", SETTING_TLS, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-key-file", &setting_text, FIELD(tls.server.key_file), "",
     "Its private key, in PEM", SETTING_TLS, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-key-file-pass", &setting_text, FIELD(tls.server.key_file_pass), "",
     "That key's passphrase", SETTING_TLS | SETTING_SECRET | SETTING_HIDDEN, RANGE(0, CONFIG_SECRET_MAX)},
    {"tls-key-file-pass-file", &setting_text, FIELD(tls.server.key_file_pass_file), "",
     "File that holds tls-key-file-pass", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-client-cert-file", &setting_text, FIELD(tls.client.cert_file), "",
     "The certificate for dialling other nodes; else tls-cert-file",
     SETTING_TLS, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-client-key-file", &setting_text, FIELD(tls.client.key_file), "",
     "Its private key, in PEM", SETTING_TLS, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-client-key-file-pass", &setting_text, FIELD(tls.client.key_file_pass), "",
     "That key's passphrase", SETTING_TLS | SETTING_SECRET | SETTING_HIDDEN, RANGE(0, CONFIG_SECRET_MAX)},
    {"tls-client-key-file-pass-file", &setting_text, FIELD(tls.client.key_file_pass_file), "",
     "File that holds tls-client-key-file-pass", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-ca-cert-file", &setting_text, FIELD(tls.ca_cert_file), "",
     "The authorities that vouch for clients and other nodes, in PEM",
     SETTING_TLS, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-ca-cert-dir", &setting_text, FIELD(tls.ca_cert_dir), "",
     "A directory of such files, prepared by openssl rehash", SETTING_TLS, RANGE(0, CONFIG_PATH_MAX)},
    {"tls-auth-clients", &setting_choice, FIELD(tls.auth_clients), "yes",
     "Whether a client must show a certificate", SETTING_TLS, .choices = tls_auths},
    {"tls-check-peer-name", &setting_switch, FIELD(tls.check_peer_name), "yes",
     "A node's certificate must name the host or IP at which it is dialled", SETTING_TLS},
    {"tls-protocols", &setting_text, FIELD(tls.protocols), "",
     "TLSv1.2, TLSv1.3, or both if empty", SETTING_TLS, RANGE(0, CONFIG_NAME_MAX)},
    {"tls-ciphers", &setting_text, FIELD(tls.ciphers), "",
     "Ciphers for TLS 1.2, in OpenSSL's notation", SETTING_TLS, RANGE(0, CONFIG_CIPHERS_MAX)},
    {"tls-ciphersuites", &setting_text, FIELD(tls.ciphersuites), "",
     "Cipher suites for TLS 1.3, separated by colons", SETTING_TLS, RANGE(0, CONFIG_CIPHERS_MAX)},
    {"tls-prefer-server-ciphers", &setting_switch, FIELD(tls.prefer_server_ciphers), "no",
     "Choose a cipher by this node's order, not the client's", SETTING_TLS},
    {"tls-session-caching", &setting_switch, FIELD(tls.session_caching), "yes",
     "Let clients resume TLS sessions", SETTING_TLS},
    {"tls-session-cache-size", &setting_integer, FIELD(tls.session_cache_size), "20480",
     "Sessions kept for that; 0 for no limit", SETTING_TLS, RANGE(0, INT32_MAX)},
    {"tls-session-cache-timeout", &setting_integer, FIELD(tls.session_cache_timeout), "300",
     "Seconds for which a session may be resumed", SETTING_TLS, RANGE(0, INT32_MAX)},

    {"aclfile", &setting_text, FIELD(aclfile), "",
     "File of users, for start-up, ACL LOAD and ACL SAVE", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"acl-pubsub-default", &setting_choice, FIELD(acl_pubsub_default), "resetchannels",
     "The channels that a new user starts with", .choices = pubsub_defaults},
    {"acllog-max-len", &setting_integer, FIELD(acllog_max_len), "128",
     "Denials that ACL LOG keeps", RANGE(0, INT64_MAX)},

    {"daemonize", &setting_switch, FIELD(daemonize), "no",
     "Go into the background once ready", SETTING_FIXED},
    {"supervised", &setting_choice, FIELD(supervised), "no",
     "Whether to tell systemd that the node is ready", SETTING_FIXED, .choices = supervisors},
    {"pidfile", &setting_text, FIELD(pidfile), "",
     "File that holds the process id while the node runs", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"logfile", &setting_text, FIELD(logfile), "",
     "File to append the log to, in place of standard output", SETTING_FIXED, RANGE(0, CONFIG_PATH_MAX)},
    {"loglevel", &setting_choice, FIELD(loglevel), "notice",
     "The least that is logged", .choices = loglevels},
    {0},
};
/* clang-format on */

void config_set_defaults(struct config *config) {
    *config = (struct config){0};
    struct buffer problem = {.memory = &(struct memory){0}};
    for (const struct setting *setting = settings; setting->name; setting++) {
        bool valid = setting_parse(setting, config, slice_of(setting->default_text), &problem);
        assert(valid);
    }
}

const struct setting *setting_next(const struct setting *setting) {
    do {
        bool is_own = setting->offset != FIELD(inert);
        setting++;
        if (is_own && !setting->name) setting = redis_settings;
    } while (setting->name && !setting->default_text);
    return setting->name ? setting : NULL;
}

static const struct setting *find_in(const struct setting *table, struct slice name) {
    for (const struct setting *setting = table; setting->name; setting++) {
        if (slice_is(name, setting->name)) return setting;
        for (size_t i = 0; i < COUNT_OF(setting->aliases) && setting->aliases[i]; i++)
            if (slice_is(name, setting->aliases[i])) return setting;
    }
    return NULL;
}

const struct setting *setting_find(struct slice name) {
    const struct setting *own = find_in(settings, name);
    return own ? own : find_in(redis_settings, name);
}

bool setting_parse(const struct setting *setting, struct config *config, struct slice text,
                   struct buffer *problem) {
    return setting->type->parse(setting, (char *)config + setting->offset, text, problem);
}

void setting_format(const struct setting *setting, const struct config *config, struct buffer *text) {
    setting->type->format(setting, (const char *)config + setting->offset, text);
}

static bool is_plain(char c) {
    return c > ' ' && c <= '~' && c != '"' && c != '\'' && c != '\\';
}

/* With `is_list`, single spaces may part its words. */
static bool needs_quotes(struct slice text, bool is_list) {
    for (size_t i = 0; i < text.length; i++) {
        bool parts_words = text.data[i] == ' ' && i > 0 && i + 1 < text.length && text.data[i - 1] != ' ';
        if (!is_plain(text.data[i]) && !(is_list && parts_words)) return true;
    }
    return text.length == 0;
}

static void format_value(struct slice value, bool is_list, struct buffer *text) {
    if (!needs_quotes(value, is_list)) {
        buffer_append(text, value);
        return;
    }
    buffer_append(text, SLICE("\""));
    for (size_t i = 0; i < value.length; i++) {
        char c = value.data[i];
        buffer_printf(text, is_plain(c) || c == ' ' ? "%c" : "\\x%02x", (unsigned char)c);
    }
    buffer_append(text, SLICE("\""));
}

void config_format_word(struct slice word, struct buffer *text) {
    format_value(word, false, text);
}

void setting_format_line(const struct setting *setting, const struct config *config, struct buffer *text) {
    if (setting->type->format_lines) {
        setting->type->format_lines(setting, (const char *)config + setting->offset, text);
        return;
    }
    struct buffer value = {.memory = text->memory};
    setting_format(setting, config, &value);
    buffer_printf(text, "%s ", setting->name);
    format_value(buffer_slice(&value), setting->type->is_list, text);
    buffer_append(text, SLICE("\n"));
    buffer_release(&value);
}
