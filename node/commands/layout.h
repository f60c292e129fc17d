/* node/commands/layout.h: the topology in Redis Cluster's terms.
 *
 * Only in-sync replicas are offered for reads, and members that only vote are left out. A member that this
 * node does not ask, as in a large cluster, counts as answering. */
#pragma once

#include "node/node.h"

enum {
    LAYOUT_ID_LENGTH = 40
};

struct layout_id {
    char text[LAYOUT_ID_LENGTH + 1];
};

struct layout_id layout_node_id(uint64_t node); /* It starts with the id that `mayfly status` shows. */
struct layout_id layout_shard_id(const struct topology *topology, uint16_t shard);
/* The incarnation of this node that holds every acknowledged write, or 0. */
uint64_t layout_in_sync_incarnation(const struct shard *shard, uint64_t node);

/* The replies to CLUSTER SLOTS, SHARDS, NODES, REPLICAS and INFO. `host` is the client's published_host. */
void layout_reply_slots(struct reply *reply, const struct node *node, const char *host);
void layout_reply_shards(struct reply *reply, struct node *node, const char *host);
void layout_reply_nodes(struct reply *reply, struct node *node, const char *host);
void layout_reply_replicas(struct reply *reply, struct node *node, const char *host, uint16_t shard);
void layout_reply_info(struct reply *reply, struct node *node);
