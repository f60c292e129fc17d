#include "cluster/petition.h"

#include "cluster/encoding.h"

void petitions_clear(struct petitions *petitions, const struct topology *past) {
    petitions->sent = (struct shard){0};
    memset(petitions->received, 0, past->shard_count * sizeof petitions->received[0]);
}

static void send_to_voters(const struct view *view, const struct shard *wish) {
    struct encoded_shard encoded;
    Control__Petition petition = CONTROL__PETITION__INIT;
    petition.follows = view->topology->version;
    petition.shard = view->shard_index;
    petition.wish = shard_encode(wish, &encoded);
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_PETITION;
    message.petition = &petition;
    for (size_t i = 0; i < view->peers->count; i++) {
        struct link *link = &view->peers->dialled[i]->link;
        if (topology_has_voter(view->topology, link->peer.node)) peers_send(link, &message);
    }
}

void petitions_send(struct petitions *petitions, struct consensus *consensus, const struct view *view,
                    const struct shard *wish) {
    bool is_outbid = consensus->proposing && consensus->round.rival_round > 0;
    if (wish && is_outbid && view->topology->shard_count > 1)
        petitions->until = mono_add(view->now, view->endpoint->failure_timeout / 2);
    bool is_petitioning = wish && mono_before(view->now, petitions->until);
    consensus->stands_back = is_petitioning && !topology_has_voter(view->topology, view->endpoint->self.node);
    if (!is_petitioning || shard_equal(wish, &petitions->sent)) return;

    petitions->sent = *wish;
    consensus->unsettled = true;
    consensus->unsettled_replacement[view->shard_index] |= wish->epoch != view->shard->epoch;
    send_to_voters(view, wish);
}

bool petitions_take(struct petitions *petitions, const struct view *view, struct caller *caller,
                    const Control__Petition *message) {
    struct shard wish;
    if (!shard_decode(message->wish, &wish) || !identity_equal(wish.primary, caller->link.peer)) return false;
    peers_note_version(&caller->link, message->follows);
    peers_share_topology(&caller->link, view->topology);
    if (message->follows != view->topology->version) return true;
    if (!topology_has_shard(view->topology, message->shard)) return false;
    if (!shard_counts_on(&view->topology->shards[message->shard], wish.primary)) return false;
    petitions->received[message->shard] = wish;
    caller->petitioned = message->follows;
    return true;
}

bool petitions_grant(const struct petitions *petitions, uint16_t shard, struct topology *wish) {
    const struct shard *asked = &petitions->received[shard];
    struct shard *granted = &wish->shards[shard];
    if (!shard_is_live(asked)) return false;
    if (identity_equal(asked->primary, granted->primary)) {
        granted->replica_count = asked->replica_count;
        memcpy(granted->replicas, asked->replicas, sizeof granted->replicas);
    } else {
        shard_promote(granted, topology_next_epoch(wish), asked->primary);
    }
    return true;
}
