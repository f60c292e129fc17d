/* cluster/encoding.h: between the plain values of this layer and their protobuf messages.
 *
 * Encoding fills a struct with room for every part, and allocates nothing. Decoding checks all that the rest
 * of the code relies on, and returns false otherwise. */
#pragma once

#include "cluster/control.pb-c.h"
#include "cluster/paxos.h"

/* The last version, epoch or round that decodes. Counting by one never gets there, so none wraps. */
#define COUNTER_MAX ((uint64_t)1 << 60)

struct encoded_shard {
    Control__Shard message;
    Control__Identity primary, replicas[REPLICAS_MAX], *replica_list[REPLICAS_MAX];
    Control__Move move;
};

struct encoded_topology {
    Control__Topology message;
    Control__Member members[MEMBERS_MAX], *member_list[MEMBERS_MAX];
    struct address_text addresses[MEMBERS_MAX];
    Control__Traits traits[MEMBERS_MAX];
    struct encoded_shard shards[SHARDS_MAX];
    Control__Shard *shard_list[SHARDS_MAX];
    uint32_t runs[SLOT_RUNS_MAX];
};

struct encoded_vote {
    Control__Vote message;
    Control__Ballot promised, accepted;
    struct encoded_topology value;
};

struct encoded_proposal {
    Control__Proposal message;
    Control__Ballot ballot;
    uint32_t deposes[SHARDS_MAX];
    struct encoded_topology value;
};

Control__Traits *traits_encode(struct traits traits, Control__Traits *message);
Control__Shard *shard_encode(const struct shard *shard, struct encoded_shard *encoded);
Control__Topology *topology_encode(const struct topology *topology, struct encoded_topology *encoded);
Control__Vote *vote_encode(const struct vote *vote, struct encoded_vote *encoded);
Control__Proposal *proposal_encode(const struct proposal *proposal, struct encoded_proposal *encoded);

struct traits traits_decode(const Control__Traits *message);
MUST_USE bool shard_decode(const Control__Shard *message, struct shard *shard);
MUST_USE bool topology_decode(const Control__Topology *message, struct topology *topology);
MUST_USE bool vote_decode(const Control__Vote *message, struct vote *vote);
MUST_USE bool proposal_decode(const Control__Proposal *message, struct proposal *proposal);
