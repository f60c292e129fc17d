#include "cluster/encoding.h"

enum {
    RUN_SHIFT = 16
};

Control__Traits *traits_encode(struct traits traits, Control__Traits *message) {
    control__traits__init(message);
    message->vote_only = traits.vote_only;
    message->sentinel_port = traits.sentinel_port;
    message->has_has_slots = message->has_slots = traits.has_slots;
    message->has_http_port = traits.http_port != 0;
    message->http_port = traits.http_port;
    return message;
}

struct traits traits_decode(const Control__Traits *message) {
    return (struct traits){message->vote_only, (uint16_t)message->sentinel_port, message->has_slots,
                           (uint16_t)message->http_port};
}

static Control__Identity *identity_encode(struct identity identity, Control__Identity *message) {
    control__identity__init(message);
    message->node = identity.node;
    message->incarnation = identity.incarnation;
    return message;
}

static Control__Move *move_encode(const struct move *move, Control__Move *message) {
    control__move__init(message);
    message->id = move->id;
    message->first_slot = move->slots.first;
    message->last_slot = move->slots.last;
    message->target = move->target;
    message->source_epoch = move->source_epoch;
    message->target_epoch = move->target_epoch;
    return message;
}

Control__Shard *shard_encode(const struct shard *shard, struct encoded_shard *encoded) {
    control__shard__init(&encoded->message);
    encoded->message.epoch = shard->epoch;
    encoded->message.starts_empty = shard->starts_empty;
    encoded->message.primary = identity_encode(shard->primary, &encoded->primary);
    encoded->message.n_replicas = shard->replica_count;
    encoded->message.replicas = encoded->replica_list;
    for (size_t i = 0; i < shard->replica_count; i++)
        encoded->replica_list[i] = identity_encode(shard->replicas[i], &encoded->replicas[i]);
    if (shard->move.id) encoded->message.move = move_encode(&shard->move, &encoded->move);
    return &encoded->message;
}

Control__Topology *topology_encode(const struct topology *topology, struct encoded_topology *encoded) {
    for (size_t i = 0; i < topology->member_count; i++) {
        Control__Member *member = encoded->member_list[i] = &encoded->members[i];
        control__member__init(member);
        encoded->addresses[i] = address_format(&topology->members[i].address);
        member->id = topology->members[i].id;
        member->address = encoded->addresses[i].text;
        member->voter = topology->members[i].voter;
        member->shard = topology->members[i].shard;
        member->has_shard = member->shard != 0;
        member->traits = traits_encode(topology->members[i].traits, &encoded->traits[i]);
    }
    for (size_t i = 0; i < topology->shard_count; i++)
        encoded->shard_list[i] = shard_encode(&topology->shards[i], &encoded->shards[i]);
    for (size_t i = 0; i < topology->run_count; i++)
        encoded->runs[i] = (uint32_t)topology->runs[i].first << RUN_SHIFT | topology->runs[i].shard;

    Control__Topology *message = &encoded->message;
    control__topology__init(message);
    message->cluster = topology->cluster;
    message->predecessor = topology->predecessor;
    message->version = topology->version;
    message->n_members = topology->member_count;
    message->members = encoded->member_list;
    message->n_runs = topology->shard_count > 1 ? topology->run_count : 0;
    message->runs = encoded->runs;
    message->n_shards = topology->shard_count;
    message->shards = encoded->shard_list;
    return message;
}

bool shard_decode(const Control__Shard *message, struct shard *shard) {
    if (message->epoch == 0 || message->epoch > COUNTER_MAX || message->n_replicas > REPLICAS_MAX)
        return false;
    *shard = (struct shard){
        message->epoch, message->starts_empty, {message->primary->node, message->primary->incarnation}};
    for (size_t i = 0; i < message->n_replicas; i++) {
        struct identity replica = {message->replicas[i]->node, message->replicas[i]->incarnation};
        if (shard_has_replica(shard, replica) || identity_equal(replica, shard->primary)) return false;
        shard_add_replica(shard, replica);
    }
    const Control__Move *move = message->move;
    if (!move) return true;
    shard->move = (struct move){move->id,
                                {(uint16_t)move->first_slot, (uint16_t)move->last_slot},
                                (uint16_t)move->target,
                                move->source_epoch,
                                move->target_epoch};
    return move->id != 0 && move->first_slot <= move->last_slot && move->last_slot < SLOT_COUNT;
}

static bool members_decode(const Control__Topology *message, struct topology *topology) {
    for (size_t i = 0; i < message->n_members; i++) {
        const Control__Member *encoded = message->members[i];
        struct member member = {encoded->id, .voter = encoded->voter,
                                .traits = traits_decode(encoded->traits), .shard = (uint16_t)encoded->shard};
        if (topology_member(topology, member.id) || !topology_has_shard(topology, encoded->shard) ||
            !address_parse(slice_of(encoded->address), &member.address))
            return false;
        topology->members[topology->member_count++] = member;
    }
    return topology_voter_count(topology) > 0 && topology_voter_count(topology) <= VOTERS_MAX;
}

static bool runs_decode(const Control__Topology *message, struct topology *topology) {
    topology->run_count = MAX(message->n_runs, 1U);
    for (size_t i = 0; i < message->n_runs; i++) {
        struct slot_run run = {(uint16_t)(message->runs[i] >> RUN_SHIFT), (uint16_t)message->runs[i]};
        bool follows =
            i == 0 ? run.first == 0
                   : run.first > topology->runs[i - 1].first && run.shard != topology->runs[i - 1].shard;
        if (!follows || run.first >= SLOT_COUNT || !topology_has_shard(topology, run.shard)) return false;
        topology->runs[i] = run;
    }
    return topology_has_shard(topology, topology->runs[0].shard);
}

static bool moves_are_sound(const struct topology *topology) {
    size_t runs_to_come = topology->run_count;
    for (size_t i = 0; i < topology->shard_count; i++) {
        const struct move *move = &topology->shards[i].move;
        if (!move->id) continue;
        runs_to_come += 2;
        if (!topology_has_shard(topology, move->target) || move->target == i || runs_to_come > SLOT_RUNS_MAX)
            return false;
    }
    return true;
}

bool topology_decode(const Control__Topology *message, struct topology *topology) {
    if (message->cluster == 0 || message->version == 0 || message->version > COUNTER_MAX) return false;
    if (message->n_members > MEMBERS_MAX || message->n_shards > SHARDS_MAX || message->n_runs > SLOT_RUNS_MAX)
        return false;
    topology_clear(topology);
    topology->cluster = message->cluster;
    topology->version = message->version;
    topology->predecessor = message->predecessor;
    topology->shard_count = message->n_shards;
    for (size_t i = 0; i < message->n_shards; i++)
        if (!shard_decode(message->shards[i], &topology->shards[i])) return false;
    return members_decode(message, topology) && runs_decode(message, topology) && moves_are_sound(topology);
}

static Control__Ballot *ballot_encode(struct ballot ballot, Control__Ballot *message) {
    control__ballot__init(message);
    message->round = ballot.round;
    message->proposer = ballot.proposer;
    return message;
}

static bool ballot_decode(const Control__Ballot *message, struct ballot *ballot) {
    *ballot = (struct ballot){message->round, message->proposer};
    return ballot->round > 0 ? ballot->round <= COUNTER_MAX : ballot->proposer == 0;
}

static bool value_decode(const Control__Topology *message, uint64_t base, struct topology *value) {
    return topology_decode(message, value) && value->version == base + 1;
}

Control__Vote *vote_encode(const struct vote *vote, struct encoded_vote *encoded) {
    Control__Vote *message = &encoded->message;
    control__vote__init(message);
    message->follows = vote->base;
    message->promised = ballot_encode(vote->promised, &encoded->promised);
    message->accepted = ballot_encode(vote->accepted, &encoded->accepted);
    if (vote->accepted.round > 0) message->value = topology_encode(&vote->value, &encoded->value);
    return message;
}

bool vote_decode(const Control__Vote *message, struct vote *vote) {
    vote_clear(vote, message->follows);
    if (!ballot_decode(message->promised, &vote->promised) ||
        !ballot_decode(message->accepted, &vote->accepted))
        return false;
    return vote->accepted.round == 0 ||
           (message->value && value_decode(message->value, vote->base, &vote->value));
}

Control__Proposal *proposal_encode(const struct proposal *proposal, struct encoded_proposal *encoded) {
    Control__Proposal *message = &encoded->message;
    control__proposal__init(message);
    message->follows = proposal->base;
    message->ballot = ballot_encode(proposal->ballot, &encoded->ballot);
    message->deposes = encoded->deposes;
    for (uint32_t i = 0; i < SHARDS_MAX; i++)
        if (proposal->deposes[i]) encoded->deposes[message->n_deposes++] = i;
    if (proposal->has_value) message->value = topology_encode(&proposal->value, &encoded->value);
    return message;
}

bool proposal_decode(const Control__Proposal *message, struct proposal *proposal) {
    proposal_clear(proposal, message->follows, (struct ballot){0});
    proposal->has_value = message->value;
    for (size_t i = 0; i < message->n_deposes; i++) {
        if (message->deposes[i] >= SHARDS_MAX) return false;
        proposal->deposes[message->deposes[i]] = true;
    }
    if (!ballot_decode(message->ballot, &proposal->ballot) || proposal->ballot.round == 0) return false;
    return !proposal->has_value || value_decode(message->value, proposal->base, &proposal->value);
}
