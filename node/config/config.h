/* node/config/config.h: a node's settings, as a plain value that may be copied. */
#pragma once

#include "node/config/events.h"
#include "node/config/ttl_rules.h"
#include "replication/address.h"

enum {
    CONFIG_BINDS_MAX = 8,
    CONFIG_PEERS_MAX = 64,
    CONFIG_SECRET_MAX = 512,
    CONFIG_PATH_MAX = 4095,
    CONFIG_NAME_MAX = 128,
    CONFIG_CIPHERS_MAX = 2047,
    CONFIG_PORT_AUTO = -1,
    HTTP_PORT_OFFSET = 2000,
    SENTINEL_PORT_OFFSET = 20000,
};

enum write_ack {
    WRITE_ACK_REPLICAS,
    WRITE_ACK_ASYNC,
};

enum on_total_loss {
    ON_TOTAL_LOSS_WAIT,
    ON_TOTAL_LOSS_EMPTY,
};

enum pubsub_default {
    PUBSUB_ALL_CHANNELS,
    PUBSUB_NO_CHANNELS,
};

enum supervised {
    SUPERVISED_NO,
    SUPERVISED_AUTO,
    SUPERVISED_SYSTEMD,
};

enum loglevel {
    LOGLEVEL_DEBUG,
    LOGLEVEL_VERBOSE,
    LOGLEVEL_NOTICE,
    LOGLEVEL_WARNING,
    LOGLEVEL_NOTHING,
};

enum tls_auth {
    TLS_AUTH_NO,
    TLS_AUTH_YES,
    TLS_AUTH_OPTIONAL,
};

enum output_class {
    OUTPUT_NORMAL,
    OUTPUT_REPLICA, /* Without effect: replicas share the backlog. */
    OUTPUT_PUBSUB,
    OUTPUT_CLASSES,
};

struct output_limit {
    int64_t hard, soft, soft_seconds; /* A size of 0: no limit. */
};

struct bind_list {
    size_t count;
    struct bind_address {
        char ip[46];   /* Always numeric. */
        bool starred;  /* Written as `*` or `::*`, for 0.0.0.0 or `::`. */
        bool optional; /* Written with a leading '-': skipped if this machine lacks the address. */
    } addresses[CONFIG_BINDS_MAX];
};

struct peer_list {
    size_t count;
    struct address addresses[CONFIG_PEERS_MAX];
};

struct tls_identity {
    char cert_file[CONFIG_PATH_MAX + 1];
    char key_file[CONFIG_PATH_MAX + 1];
    char key_file_pass[CONFIG_SECRET_MAX + 1];
    char key_file_pass_file[CONFIG_PATH_MAX + 1];
};

struct tls_settings {
    int64_t port; /* 0: off. */
    bool replication, cluster;
    struct tls_identity server, client;
    char ca_cert_file[CONFIG_PATH_MAX + 1];
    char ca_cert_dir[CONFIG_PATH_MAX + 1];
    int64_t auth_clients; /* enum tls_auth */
    bool check_peer_name;
    char protocols[CONFIG_NAME_MAX + 1];
    char ciphers[CONFIG_CIPHERS_MAX + 1];
    char ciphersuites[CONFIG_CIPHERS_MAX + 1];
    bool prefer_server_ciphers;
    bool session_caching;
    int64_t session_cache_size;
    int64_t session_cache_timeout; /* Seconds. */
};

/* What was given for the settings that have no effect: each name and then its value, both ended by NUL. */
struct inert_values {
    size_t length;
    char entries[6 * 1024];
};

/* In bytes. Each is 0 if there is none, or it is not known. */
struct machine_memory {
    size_t physical, container;
};

/* Numbers and choices are all int64_t, so that one piece of code reads and writes them. */
struct config {
    struct machine_memory machine; /* No setting; see node/config/budgets.h. */
    struct bind_list bind;
    int64_t port; /* 0: off. */
    bool protected_mode;
    char requirepass[CONFIG_SECRET_MAX + 1];
    char requirepass_file[CONFIG_PATH_MAX + 1];
    char dir[CONFIG_PATH_MAX + 1];
    bool stop_file;
    int64_t databases;

    int64_t maxclients;
    int64_t maxmemory_clients;
    int64_t client_query_buffer_limit;
    struct output_limit client_output_buffer_limit[OUTPUT_CLASSES];
    int64_t tcp_keepalive; /* Seconds. */
    int64_t timeout;       /* Seconds. */
    int64_t auth_timeout;  /* Seconds. */
    int64_t tracking_table_max_keys;

    int64_t busy_reply_threshold; /* Milliseconds. */
    int64_t maxmemory_scripts;
    int64_t slowlog_log_slower_than; /* Microseconds. Negative: off. */
    int64_t slowlog_max_len;
    int64_t latency_monitor_threshold; /* Milliseconds. 0: off. */

    int64_t maxmemory;
    int64_t maxmemory_policy; /* enum eviction_policy */
    int64_t maxmemory_samples;
    int64_t lfu_log_factor;
    int64_t lfu_decay_time;         /* Minutes. */
    int64_t notify_keyspace_events; /* enum notify_flags */
    struct expiry_stream_setting {
        char key[CONFIG_NAME_MAX + 1]; /* In database 0. */
        int64_t max_length;            /* 0: off. */
    } expiry_stream;
    struct ttl_rules ttl_rules;

    struct peer_list peers;
    struct address join; /* Port 0: none. */
    char replica_announce_ip[ADDRESS_HOST_MAX + 1];
    char published_ip[ADDRESS_HOST_MAX + 1], published_host[ADDRESS_HOST_MAX + 1];
    bool vote_only;
    bool cluster_enabled;
    int64_t shards;
    int64_t cluster_port;
    char cluster_secret[CONFIG_SECRET_MAX + 1];
    char cluster_secret_file[CONFIG_PATH_MAX + 1];
    char masterauth[CONFIG_SECRET_MAX + 1];
    int64_t failure_timeout; /* Milliseconds. */
    int64_t write_ack;       /* enum write_ack */
    int64_t on_total_loss;   /* enum on_total_loss */
    int64_t min_replicas_to_write;
    int64_t repl_backlog_size;
    bool replica_serve_stale_data;

    int64_t sentinel_port; /* 0: off. */
    char sentinel_master_name[CONFIG_NAME_MAX + 1];
    char sentinel_password[CONFIG_SECRET_MAX + 1];
    char sentinel_password_file[CONFIG_PATH_MAX + 1];
    int64_t primary_port;      /* 0: off. */
    int64_t http_port;         /* 0: off. */
    bool lacks_auto_http_port; /* No setting: the start found that port taken. */

    struct tls_settings tls;

    char aclfile[CONFIG_PATH_MAX + 1];
    int64_t acl_pubsub_default; /* enum pubsub_default */
    int64_t acllog_max_len;

    bool daemonize;
    int64_t supervised; /* enum supervised */
    char pidfile[CONFIG_PATH_MAX + 1];
    char logfile[CONFIG_PATH_MAX + 1];
    int64_t loglevel; /* enum loglevel */

    struct inert_values inert;
    char file[CONFIG_PATH_MAX + 1]; /* From which these were read, if any. */
};

static inline bool config_is_clustered(const struct config *config) {
    return config->peers.count > 0 || config->join.port != 0 || config->cluster_enabled;
}

/* One port carries all that peers say, so either setting covers it. And a node that takes no plain clients
 * does not send their data in the clear. */
static inline bool config_encrypts_peers(const struct config *config) {
    return config_is_clustered(config) &&
           (config->tls.replication || config->tls.cluster || config->port == 0);
}

static inline bool config_uses_tls(const struct config *config) {
    return config->tls.port != 0 || config_encrypts_peers(config);
}

/* Then clients are sent to its tls-port, and sentinel-port and primary-port speak TLS too. */
static inline bool config_is_known_by_tls(const struct config *config) {
    return config->tls.port != 0 && (config->port == 0 || config->tls.replication || config->tls.cluster);
}

/* The client port that names this node in a cluster, and from which its other ports are derived. */
static inline int64_t config_known_port(const struct config *config) {
    return config_is_known_by_tls(config) ? config->tls.port : config->port;
}

/* 0 if it is off. Outside a cluster the setting stays CONFIG_PORT_AUTO. */
static inline uint16_t config_sentinel_port(const struct config *config) {
    return (uint16_t)MAX(config->sentinel_port, 0);
}

/* 0 if it is off, or is left to `auto` and has no port to spare. */
uint16_t config_http_port(const struct config *config);
