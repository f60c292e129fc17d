#include "node/sentinel/survey.h"

#include "node/clients/published.h"

#include <inttypes.h>
#include <stdio.h>

static struct instance *add(struct survey *survey, enum instance_kind kind, const struct member *member,
                            uint16_t port, bool answers) {
    struct instance *instance = &survey->instances[survey->count++];
    *instance = (struct instance){kind, member->id, member->address, answers};
    instance->address.port = port;
    instance->address.cluster_port = 0;
    return instance;
}

void survey_take(struct survey *survey, const struct mandate *mandate, bool primary_serves) {
    const struct topology *topology = &mandate->topology;
    const struct member *primary = topology_member(topology, mandate_shard(mandate)->primary.node);
    *survey = (struct survey){0};
    if (!primary) return;
    add(survey, INSTANCE_MASTER, primary, primary->address.port,
        mandate_reaches(mandate, mandate_shard(mandate)->primary))
        ->down = !primary_serves;

    for (size_t i = 0; i < topology->member_count; i++) {
        const struct member *member = &topology->members[i];
        if (member->shard != mandate->shard_index) continue;
        if (survey->count + 2 > COUNT_OF(survey->instances)) return;
        bool answers = mandate->present[i] != 0;
        if (member != primary && !member->traits.vote_only) {
            struct instance *slave = add(survey, INSTANCE_SLAVE, member, member->address.port, answers);
            slave->in_sync =
                shard_has_replica(mandate_shard(mandate), (struct identity){member->id, mandate->present[i]});
            slave->down = !slave->in_sync || !primary_serves; /* It reads under a lease from the primary. */
        }
        if (member->traits.sentinel_port && member->id != mandate->self.node)
            add(survey, INSTANCE_SENTINEL, member, member->traits.sentinel_port, answers)->down = !answers;
    }
}

void survey_publish(struct survey *survey, const char *host) {
    for (size_t i = 0; i < survey->count; i++)
        survey->instances[i].address = published_address(host, survey->instances[i].address);
}

size_t survey_count(const struct survey *survey, enum instance_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < survey->count; i++) count += survey->instances[i].kind == kind;
    return count;
}

const struct instance *survey_find(const struct survey *survey, const struct instance *like) {
    for (const struct instance *instance = survey->instances; instance < survey->instances + survey->count;
         instance++)
        if (instance->kind == like->kind && address_compare(&instance->address, &like->address) == 0)
            return instance;
    return NULL;
}

const char *instance_kind_name(enum instance_kind kind) {
    static const char *const names[] = {
        [INSTANCE_MASTER] = "master", [INSTANCE_SLAVE] = "slave", [INSTANCE_SENTINEL] = "sentinel"};
    return names[kind];
}

struct instance_name instance_id(uint64_t node) {
    struct instance_name id;
    snprintf(id.text, sizeof id.text, "%040" PRIx64, node);
    return id;
}

struct instance_name instance_name(const struct instance *instance, const char *master_name) {
    if (instance->kind == INSTANCE_SENTINEL) return instance_id(instance->node);
    struct instance_name name;
    snprintf(name.text, sizeof name.text, "%s",
             instance->kind == INSTANCE_MASTER ? master_name : address_format(&instance->address).text);
    return name;
}
