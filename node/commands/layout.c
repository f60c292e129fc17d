#include "node/commands/layout.h"

#include "cluster/sharding.h"
#include "node/clients/published.h"
#include "node/commands/reply_field.h"
#include "node/config/finish.h"
#include "node/shard/standing.h"

#include <inttypes.h>
#include <stdio.h>

/* What this node knows of a member. */
struct sighting {
    const struct member *member;
    bool is_self, is_primary;
    bool answers;
    bool is_usable; /* It answers, and has every acknowledged write. */
};

struct layout_id layout_node_id(uint64_t node) {
    struct layout_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64 "%024d", node, 0);
    return id;
}

struct layout_id layout_shard_id(const struct topology *topology, uint16_t shard) {
    struct layout_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64 "%024x", topology->cluster, shard);
    return id;
}

uint64_t layout_in_sync_incarnation(const struct shard *shard, uint64_t node) {
    for (size_t i = 0; i < shard->replica_count; i++)
        if (shard->replicas[i].node == node) return shard->replicas[i].incarnation;
    return shard->primary.node == node ? shard->primary.incarnation : 0;
}

static struct sighting sight(const struct mandate *mandate, const struct member *member) {
    const struct shard *shard = &mandate->topology.shards[member->shard];
    ptrdiff_t index = member - mandate->topology.members;
    uint64_t copy = layout_in_sync_incarnation(shard, member->id), present = mandate->present[index];
    bool is_distant = !mandate->is_asked[index] && !present;
    return (struct sighting){member, member->id == mandate->self.node, member->id == shard->primary.node,
                             .answers = is_distant || present,
                             .is_usable = copy && (is_distant || present == copy)};
}

/* The members of a shard that hold data: first its primary, if that is still a member. */
struct crew {
    size_t count;
    struct sighting sightings[MEMBERS_MAX];
};

static void gather(struct crew *crew, const struct mandate *mandate, size_t shard) {
    const struct topology *topology = &mandate->topology;
    const struct member *primary = topology_member(topology, topology->shards[shard].primary.node);
    crew->count = 0;
    if (primary) crew->sightings[crew->count++] = sight(mandate, primary);
    for (const struct member *member = topology->members; member < topology->members + topology->member_count;
         member++)
        if (member->shard == shard && member != primary && !member->traits.vote_only)
            crew->sightings[crew->count++] = sight(mandate, member);
}

static void reply_range(struct reply *reply, struct slot_range range) {
    reply_integer(reply, range.first);
    reply_integer(reply, range.last);
}

static void reply_endpoint(struct reply *reply, const char *host, const struct member *member) {
    reply_array(reply, 4);
    reply_text(reply, published_address(host, member->address).host);
    reply_integer(reply, member->address.port);
    reply_text(reply, layout_node_id(member->id).text);
    reply_map(reply, 0);
}

/* A primary that is down is still named: many clients refuse a map with a gap. */
void layout_reply_slots(struct reply *reply, const struct node *node, const char *host) {
    const struct topology *topology = &node->role.mandate.topology;
    size_t start = reply->bytes.length, runs = 0;
    for (size_t i = 0; i < topology->run_count; i++) {
        struct crew crew;
        gather(&crew, &node->role.mandate, topology->runs[i].shard);
        if (crew.count == 0 || !crew.sightings[0].is_primary) continue;
        size_t offered = 1;
        for (size_t j = 1; j < crew.count; j++)
            if (crew.sightings[j].is_usable) crew.sightings[offered++] = crew.sightings[j];
        reply_array(reply, 2 + offered);
        reply_range(reply, sharding_run(topology, i));
        for (size_t j = 0; j < offered; j++) reply_endpoint(reply, host, crew.sightings[j].member);
        runs++;
    }
    reply_insert_header(reply, start, reply_array, runs);
}

/* A node knows only its own offset, and as a primary those of its replicas. */
static uint64_t offset_of(struct node *node, const struct sighting *sighting) {
    if (sighting->is_self) return node->copy.backlog.end;
    struct progress progress[REPLICAS_MAX];
    for (size_t i = standing_replicas(node, progress); i-- > 0;)
        if (progress[i].replica.node == sighting->member->id) return progress[i].offset;
    return 0;
}

static void reply_shard_member(struct reply *reply, struct node *node, const char *host,
                               const struct sighting *sighting) {
    const struct member *member = sighting->member;
    reply_map(reply, 7);
    reply_field_text(reply, "id", layout_node_id(member->id).text);
    reply_field_integer(reply, "port", member->address.port);
    reply_field_text(reply, "ip", published_address(host, member->address).host);
    reply_field_text(reply, "endpoint", published_address(host, member->address).host);
    reply_field_text(reply, "role", sighting->is_primary ? "master" : "replica");
    reply_field_integer(reply, "replication-offset", (int64_t)offset_of(node, sighting));
    reply_field_text(reply, "health",
                     sighting->is_usable ? "online"
                     : sighting->answers ? "loading"
                                         : "fail");
}

static void reply_shard(struct reply *reply, struct node *node, const char *host, size_t shard) {
    const struct topology *topology = &node->role.mandate.topology;
    reply_map(reply, 2);
    reply_text(reply, "slots");
    size_t runs = 0;
    for (size_t i = 0; i < topology->run_count; i++) runs += topology->runs[i].shard == shard;
    reply_array(reply, 2 * runs);
    for (size_t i = 0; i < topology->run_count; i++)
        if (topology->runs[i].shard == shard) reply_range(reply, sharding_run(topology, i));

    struct crew crew;
    gather(&crew, &node->role.mandate, shard);
    reply_text(reply, "nodes");
    reply_array(reply, crew.count);
    for (size_t i = 0; i < crew.count; i++) reply_shard_member(reply, node, host, &crew.sightings[i]);
}

void layout_reply_shards(struct reply *reply, struct node *node, const char *host) {
    const struct topology *topology = &node->role.mandate.topology;
    reply_array(reply, topology_live_shards(topology));
    for (size_t i = 0; i < topology->shard_count; i++)
        if (topology_has_shard(topology, i)) reply_shard(reply, node, host, i);
}

static void append_name(struct buffer *text, uint64_t id, struct address address) {
    buffer_printf(text, "%s %s:%u@%u ", layout_node_id(id).text, address.host, address.port,
                  address.cluster_port);
}

static void append_slots(struct buffer *text, const struct topology *topology, size_t shard) {
    for (size_t i = 0; i < topology->run_count; i++) {
        if (topology->runs[i].shard != shard) continue;
        struct slot_range run = sharding_run(topology, i);
        buffer_printf(text, " %u", run.first);
        if (run.last > run.first) buffer_printf(text, "-%u", run.last);
    }
}

/* `fail` is the one flag that keeps every client from reading a replica. A primary is only ever suspected:
 * once its failure is agreed, it is no primary. */
static void append_line(struct buffer *text, const struct node *node, const char *host,
                        const struct sighting *sighting) {
    const struct topology *topology = &node->role.mandate.topology;
    const struct member *member = sighting->member;
    const struct shard *shard = &topology->shards[member->shard];
    append_name(text, member->id, published_address(host, member->address));
    if (sighting->is_self) buffer_append(text, SLICE("myself,"));
    if (sighting->is_primary) {
        buffer_printf(text, "master%s -", sighting->is_usable ? "" : ",fail?");
    } else {
        buffer_printf(text, "slave%s %s", sighting->is_usable ? "" : ",fail",
                      layout_node_id(shard->primary.node).text);
    }
    int64_t heard_at = sighting->answers && !sighting->is_self ? node->host->wall_ms(node->host) : 0;
    buffer_printf(text, " 0 %" PRId64 " %" PRIu64 " %s", heard_at, shard->epoch,
                  sighting->answers ? "connected" : "disconnected");
    if (sighting->is_primary) append_slots(text, topology, member->shard);
}

/* Clients need a line for the node that they asked. */
static bool is_listed(const struct mandate *mandate, const struct member *member) {
    return !member->traits.vote_only || member->id == mandate->self.node;
}

void layout_reply_nodes(struct reply *reply, struct node *node, const char *host) {
    const struct mandate *mandate = &node->role.mandate;
    struct buffer text = {.memory = &node->memory};
    if (!topology_member(&mandate->topology, mandate->self.node)) {
        struct address own = config_own_address(&node->config);
        append_name(&text, mandate->self.node, published_address(host, own));
        buffer_append(&text, SLICE("myself,master - 0 0 0 connected\n"));
    }
    for (size_t i = 0; i < mandate->topology.member_count; i++) {
        struct sighting sighting = sight(mandate, &mandate->topology.members[i]);
        if (!is_listed(mandate, sighting.member)) continue;
        append_line(&text, node, host, &sighting);
        buffer_append(&text, SLICE("\n"));
    }
    reply_verbatim(reply, buffer_slice(&text));
    buffer_release(&text);
}

void layout_reply_replicas(struct reply *reply, struct node *node, const char *host, uint16_t shard) {
    struct buffer text = {.memory = &node->memory};
    struct crew crew;
    gather(&crew, &node->role.mandate, shard);
    reply_array(reply, crew.count - 1);
    for (size_t i = 1; i < crew.count; i++) {
        text.length = 0;
        append_line(&text, node, host, &crew.sightings[i]);
        reply_bulk(reply, buffer_slice(&text));
    }
    buffer_release(&text);
}

/* The state is that of this node's shard, which serves whatever has become of the others. */
void layout_reply_info(struct reply *reply, struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    const struct topology *topology = &mandate->topology;
    size_t assigned = 0, suspected = 0, known = !topology_member(topology, mandate->self.node), size = 0;
    for (size_t i = 0; i < topology->member_count; i++) {
        struct sighting sighting = sight(mandate, &topology->members[i]);
        size_t slots = sighting.is_primary ? sharding_slot_count(topology, sighting.member->shard) : 0;
        assigned += slots;
        suspected += sighting.is_usable ? 0 : slots;
        known += is_listed(mandate, sighting.member);
        size += slots > 0;
    }
    struct buffer text = {.memory = &node->memory};
    buffer_printf(&text,
                  "cluster_state:%s\r\n"
                  "cluster_slots_assigned:%zu\r\n"
                  "cluster_slots_ok:%zu\r\n"
                  "cluster_slots_pfail:%zu\r\n"
                  "cluster_slots_fail:0\r\n"
                  "cluster_known_nodes:%zu\r\n"
                  "cluster_size:%zu\r\n"
                  "cluster_current_epoch:%" PRIu64 "\r\n"
                  "cluster_my_epoch:%" PRIu64 "\r\n",
                  role_sees_primary(node) && !mandate->removed ? "ok" : "fail", assigned,
                  assigned - suspected, suspected, known, size, topology_next_epoch(topology) - 1,
                  mandate_shard(mandate)->epoch);
    reply_verbatim(reply, buffer_slice(&text));
    buffer_release(&text);
}
