#include "cluster/encoding.h"

Control__Traits *traits_encode(struct traits traits, Control__Traits *message) {
    control__traits__init(message);
    message->vote_only = traits.vote_only;
    message->sentinel_port = traits.sentinel_port;
    return message;
}

struct traits traits_decode(const Control__Traits *message) {
    return (struct traits){message->vote_only, (uint16_t)message->sentinel_port};
}

static Control__Identity *identity_encode(struct identity identity, Control__Identity *message) {
    control__identity__init(message);
    message->node = identity.node;
    message->incarnation = identity.incarnation;
    return message;
}

static Control__Shard *shard_encode(const struct shard *shard, struct encoded_topology *encoded) {
    control__shard__init(&encoded->shard);
    encoded->shard.epoch = shard->epoch;
    encoded->shard.starts_empty = shard->starts_empty;
    encoded->shard.primary = identity_encode(shard->primary, &encoded->primary);
    encoded->shard.n_replicas = shard->replica_count;
    encoded->shard.replicas = encoded->replica_list;
    for (size_t i = 0; i < shard->replica_count; i++)
        encoded->replica_list[i] = identity_encode(shard->replicas[i], &encoded->replicas[i]);
    return &encoded->shard;
}

Control__Topology *topology_encode(const struct topology *topology, struct encoded_topology *encoded) {
    for (size_t i = 0; i < topology->member_count; i++) {
        Control__Member *member = encoded->member_list[i] = &encoded->members[i];
        control__member__init(member);
        encoded->addresses[i] = address_format(&topology->members[i].address);
        member->id = topology->members[i].id;
        member->address = encoded->addresses[i].text;
        member->voter = topology->members[i].voter;
        member->traits = traits_encode(topology->members[i].traits, &encoded->traits[i]);
    }
    encoded->shard_list[0] = shard_encode(&topology->shard, encoded);

    Control__Topology *message = &encoded->message;
    control__topology__init(message);
    message->cluster = topology->cluster;
    message->predecessor = topology->predecessor;
    message->version = topology->version;
    message->n_members = topology->member_count;
    message->members = encoded->member_list;
    message->n_shards = COUNT_OF(encoded->shard_list);
    message->shards = encoded->shard_list;
    return message;
}

static bool shard_decode(const Control__Shard *message, struct shard *shard) {
    if (message->epoch == 0 || message->epoch > COUNTER_MAX || message->n_replicas > REPLICAS_MAX)
        return false;
    *shard = (struct shard){
        message->epoch, message->starts_empty, {message->primary->node, message->primary->incarnation}};
    for (size_t i = 0; i < message->n_replicas; i++) {
        struct identity replica = {message->replicas[i]->node, message->replicas[i]->incarnation};
        if (shard_has_replica(shard, replica) || identity_equal(replica, shard->primary)) return false;
        shard_add_replica(shard, replica);
    }
    return true;
}

bool topology_decode(const Control__Topology *message, struct topology *topology) {
    if (message->cluster == 0 || message->version == 0 || message->version > COUNTER_MAX) return false;
    if (message->n_members > MEMBERS_MAX || message->n_shards != 1) return false;
    *topology = (struct topology){message->cluster, message->version, .predecessor = message->predecessor};
    for (size_t i = 0; i < message->n_members; i++) {
        struct member member = {message->members[i]->id, .voter = message->members[i]->voter,
                                .traits = traits_decode(message->members[i]->traits)};
        if (topology_member(topology, member.id) ||
            !address_parse(slice_of(message->members[i]->address), &member.address))
            return false;
        topology->members[topology->member_count++] = member;
    }
    return topology_voter_count(topology) > 0 && shard_decode(message->shards[0], &topology->shard);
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
    *vote = (struct vote){message->follows};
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
    message->replaces_primary = proposal->replaces_primary;
    if (proposal->has_value) message->value = topology_encode(&proposal->value, &encoded->value);
    return message;
}

bool proposal_decode(const Control__Proposal *message, struct proposal *proposal) {
    *proposal = (struct proposal){message->follows, .replaces_primary = message->replaces_primary,
                                  .has_value = message->value};
    if (!ballot_decode(message->ballot, &proposal->ballot) || proposal->ballot.round == 0) return false;
    return !proposal->has_value || value_decode(message->value, proposal->base, &proposal->value);
}
