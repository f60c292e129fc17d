#include "node/http/status.h"

#include "cluster/sharding.h"
#include "node/metrics/metrics.h"
#include "node/shard/readiness.h"

#include <inttypes.h>
#include <jansson.h>

/* As text, since JavaScript's numbers have only 53 bits. */
static json_t *describe_id(uint64_t id) {
    return json_sprintf("%016" PRIx64, id);
}

static json_t *describe_address(struct address address) {
    address.cluster_port = 0;
    return json_string(address_format(&address).text);
}

static json_t *describe_range(struct slot_range range) {
    return json_pack("[i, i]", range.first, range.last);
}

static json_t *describe_shard(const struct topology *topology, uint16_t index) {
    const struct shard *shard = &topology->shards[index];
    json_t *slots = json_array(), *in_sync = json_array();
    for (size_t i = 0; i < topology->run_count; i++)
        if (topology->runs[i].shard == index)
            json_array_append_new(slots, describe_range(sharding_run(topology, i)));
    for (size_t i = 0; i < shard->replica_count; i++)
        json_array_append_new(in_sync, describe_id(shard->replicas[i].node));
    json_t *move = shard->move.id ? json_pack("{s:o, s:i}", "slots", describe_range(shard->move.slots),
                                              "target", shard->move.target)
                                  : json_null();
    return json_pack("{s:i, s:I, s:o, s:o, s:o, s:o}", "index", index, "epoch", (json_int_t)shard->epoch,
                     "primary", describe_id(shard->primary.node), "in_sync", in_sync, "slots", slots, "move",
                     move);
}

static json_t *describe_member(const struct mandate *mandate, size_t index) {
    const struct member *member = &mandate->topology.members[index];
    bool is_heard = mandate->present[index] != 0;
    return json_pack("{s:o, s:o, s:i, s:i, s:b, s:b, s:o}", "id", describe_id(member->id), "address",
                     describe_address(member->address), "http_port", member->traits.http_port, "shard",
                     member->shard, "voter", member->voter, "vote_only", member->traits.vote_only, "heard",
                     is_heard || mandate->is_asked[index] ? json_boolean(is_heard) : json_null());
}

static json_t *describe_topology(const struct mandate *mandate) {
    const struct topology *topology = &mandate->topology;
    json_t *shards = json_array(), *members = json_array();
    for (uint16_t i = 0; i < topology->shard_count; i++)
        if (topology_has_shard(topology, i)) json_array_append_new(shards, describe_shard(topology, i));
    for (size_t i = 0; i < topology->member_count; i++)
        json_array_append_new(members, describe_member(mandate, i));
    return json_pack("{s:o, s:I, s:o, s:o}", "cluster", describe_id(topology->cluster), "version",
                     (json_int_t)topology->version, "shards", shards, "members", members);
}

static json_t *describe_failovers(const struct failovers *failovers) {
    json_t *list = json_array();
    const struct failover_record *failover;
    for (size_t age = 0; (failover = failovers_recall(failovers, age)); age++) {
        json_t *cost = failover->is_measured
                           ? json_pack("{s:f, s:I}", "seconds", (double)failover->outage / (double)SECOND,
                                       "swept_keys", (json_int_t)failover->swept_keys)
                           : json_null();
        json_array_append_new(
            list, json_pack("{s:i, s:I, s:I, s:o, s:o, s:b, s:o}", "shard", failover->shard, "epoch",
                            (json_int_t)failover->epoch, "unix_ms", (json_int_t)failover->unix_ms, "from",
                            describe_address(failover->from), "to", describe_address(failover->to),
                            "starts_empty", failover->starts_empty, "cost", cost));
    }
    return list;
}

static bool is_figure(const struct metric *metric, const struct reading *reading) {
    return metric->exported && !metric->histogram && metric_applies(metric, reading);
}

/* Each name gets an object, from label to value. */
static void add_series(json_t *figures, const struct metric_series *series, struct reading *reading) {
    for (const struct metric *metric = series->metrics; metric->help; metric++) {
        if (!metric->exported) continue;
        json_t *values = json_object();
        for (size_t cursor = 0; series->next(reading, &cursor);)
            if (is_figure(metric, reading))
                json_object_set_new(values, reading->item.label,
                                    json_real(metric_in_base_unit(metric, reading)));
        json_object_set_new(figures, metric->exported, values);
    }
}

static json_t *describe_figures(struct node *node) {
    json_t *figures = json_object();
    struct reading reading = {node};
    for (const struct metric_section *const *section = metric_sections; *section; section++) {
        if ((*section)->service != SERVICE_DATA || (*section)->is_only_on_request) continue;
        reading_begin_section(&reading, *section);
        for (const struct metric *metric = (*section)->metrics; metric->help; metric++) {
            if (metric->series && metric_applies(metric, &reading))
                add_series(figures, metric->series, &reading);
            if (is_figure(metric, &reading))
                json_object_set_new(figures, metric->exported,
                                    json_real(metric_in_base_unit(metric, &reading)));
        }
    }
    return figures;
}

static int append(const char *bytes, size_t length, void *text) {
    buffer_append(text, (struct slice){bytes, length});
    return 0;
}

void status_write(struct node *node, struct buffer *text) {
    const struct role *role = &node->role;
    struct readiness readiness = readiness_of(node);
    json_t *status = memory_or_abort(
        json_pack("{s:s, s:o, s:o, s:f, s:b, s:s, s:o, s:o, s:o}", "release", MAYFLY_VERSION, "id",
                  describe_id(role->mandate.self.node), "run", describe_id(node->run_id[0]), "uptime",
                  (double)mono_since(node->now, node->started_at) / (double)SECOND, "ready",
                  readiness.is_ready, "reason", readiness.reason, "topology",
                  role->clustered ? describe_topology(&role->mandate) : json_null(), "failovers",
                  describe_failovers(&node->failovers), "figures", describe_figures(node)));
    json_object_set_new(status, "is_published", json_boolean(node->config.published_ip[0]));
    json_dump_callback(status, append, text, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(status);
}
