/* The connections of a port. */
#include "node/metrics/rows.h"

static void take_census(struct reading *reading) {
    census_update(&reading->node->stats.census, reading->pool);
}

/* clang-format off */
static const struct metric clients[] = {
    {GAUGE("connected_clients", "mayfly_connected_clients", UNIT_NONE),
     "Clients that are connected", OF_NODE(clients.count)},
    {GAUGE("maxclients", "mayfly_max_clients", UNIT_NONE), "The limit on them", OF_NODE(config.maxclients)},
    {GAUGE("client_recent_max_input_buffer", "mayfly_largest_client_input_bytes", UNIT_BYTES),
     "The most input that is kept for one client", OF_NODE(stats.census.largest_input)},
    {GAUGE("client_recent_max_output_buffer", "mayfly_largest_client_output_bytes", UNIT_BYTES),
     "The most output that waits for one client", OF_NODE(stats.census.largest_output)},
    {GAUGE("blocked_clients", "mayfly_blocked_clients", UNIT_NONE),
     "Clients in a blocking command, or whose command has to wait", OF_NODE(stats.census.blocked)},
    {GAUGE("tracking_clients", "mayfly_tracking_clients", UNIT_NONE),
     "Clients with CLIENT TRACKING on", OF_NODE(stats.census.tracking)},
    {GAUGE("pubsub_clients", "mayfly_pubsub_clients", UNIT_NONE),
     "Clients with subscriptions", OF_NODE(stats.census.subscribed)},
    {GAUGE("watching_clients", "mayfly_watching_clients", UNIT_NONE),
     "Clients that watch keys", OF_NODE(stats.census.watching)},
    {GAUGE("total_watched_keys", "mayfly_watched_keys", UNIT_NONE),
     "Keys that clients watch", OF_NODE(subscriptions.topic_counts[TOPIC_WATCHED_KEY])},
    {GAUGE("total_blocking_keys", "mayfly_awaited_keys", UNIT_NONE),
     "Keys for which blocked clients wait", OF_NODE(subscriptions.topic_counts[TOPIC_AWAITED_KEY])},
    {GAUGE("relayed_clients", "mayfly_relayed_clients", UNIT_NONE),
     "Connections that primary-port relays", OF_NODE(clients.relayed)},
    {0},
};

static const struct metric sentinel_clients[] = {
    {GAUGE("connected_clients", "mayfly_sentinel_clients", UNIT_NONE),
     "Clients that are connected to the Sentinel port", OF_NODE(sentinel.clients.count)},
    {GAUGE("maxclients", NULL, UNIT_NONE), "The limit on them", OF_NODE(config.maxclients)},
    {TEXT("blocked_clients"), "No command of this port blocks", .constant = "0"},
    {0},
};
/* clang-format on */

const struct metric_section clients_section = {"Clients", clients, take_census};
const struct metric_section sentinel_clients_section = {"Clients", sentinel_clients, NULL, SERVICE_SENTINEL};
