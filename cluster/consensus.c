#include "cluster/consensus.h"

#include "cluster/encoding.h"

#include <inttypes.h>

#define FIRST_DELAY (2 * MILLISECOND)
#define SLOW_SAVE (25 * MILLISECOND)

static const struct endpoint *endpoint_of(const struct consensus *consensus) {
    return consensus->peers->endpoint;
}

void consensus_init(struct consensus *consensus, struct peers *peers, struct storage *storage,
                    const struct state *state) {
    consensus->peers = peers;
    consensus->storage = storage;
    consensus->random.state = host_secret_number(peers->endpoint->host);
    consensus->dirty = true;
    consensus->file.memory = peers->endpoint->memory;
    state_copy(&consensus->state, state);
}

void consensus_destroy(struct consensus *consensus) {
    buffer_release(&consensus->file);
}

void consensus_learn(struct consensus *consensus, const struct topology *topology) {
    consensus->state.was_member |= topology_member(topology, consensus->state.node) != NULL;
    topology_copy(&consensus->state.topology, topology);
    vote_clear(&consensus->state.vote, topology->version);
    consensus->dirty = true;
    consensus->proposing = consensus->has_reserved = consensus->unsettled = false;
    memset(consensus->unsettled_replacement, 0, sizeof consensus->unsettled_replacement);
    consensus->retry_delay = 0;
    if (topology->cluster == consensus->decree.cluster) consensus->decree.version = 0;
}

void consensus_decree(struct consensus *consensus, const struct topology *topology) {
    topology_copy(&consensus->decree, topology);
    consensus->dirty = true;
}

static void send_votes(struct consensus *consensus) {
    struct encoded_vote encoded;
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_VOTE;
    message.vote = vote_encode(&consensus->saved_vote, &encoded);
    LIST_EACH(sibling, &consensus->peers->callers) {
        struct caller *caller = caller_at(sibling);
        if (!caller->owed_vote) continue;
        peers_send(&caller->link, &message);
        caller->owed_vote = consensus->dirty;
    }
}

void consensus_take_proposal(struct consensus *consensus, struct caller *caller,
                             const struct proposal *proposal) {
    consensus->dirty |= vote_consider(&consensus->state.vote, proposal);
    caller->owed_vote = true;
    if (!consensus->dirty && !consensus->saving) send_votes(consensus);
}

void consensus_take_vote(struct consensus *consensus, uint64_t voter, const struct vote *vote) {
    if (consensus->proposing) round_count(&consensus->round, voter, vote);
}

static void warn_if_slow(struct consensus *consensus, int64_t duration) {
    const struct endpoint *endpoint = endpoint_of(consensus);
    if (duration > MAX(heartbeat_interval(endpoint), SLOW_SAVE) &&
        host_may_warn(endpoint->host, &consensus->quiet_until))
        host_log(endpoint->host, LOG_WARNING,
                 "Saving cluster.state took %" PRId64
                 " ms. A failover waits for such a save, so give dir a quiet disk",
                 duration / MILLISECOND);
}

void consensus_saved(struct consensus *consensus, bool succeeded, struct mono_time now) {
    consensus->saving = false;
    if (!succeeded) {
        consensus->dirty = true;
        consensus->save_after = mono_add(now, endpoint_of(consensus)->failure_timeout);
        return;
    }
    warn_if_slow(consensus, mono_since(now, consensus->save_began_at));
    vote_copy(&consensus->saved_vote, &consensus->saving_vote);
    send_votes(consensus);
}

static void save_if_dirty(struct consensus *consensus, struct mono_time now) {
    if (!consensus->dirty || consensus->saving || mono_before(now, consensus->save_after)) return;
    consensus->dirty = false;
    consensus->saving = true;
    consensus->save_began_at = now;
    struct state state;
    state_copy(&state, &consensus->state);
    if (consensus->decree.version) {
        topology_copy(&state.topology, &consensus->decree);
        vote_clear(&state.vote, consensus->decree.version);
    }
    vote_copy(&consensus->saving_vote, &state.vote);
    consensus->file.length = 0;
    state_encode(&state, &consensus->file);
    consensus->storage->save(consensus->storage, buffer_slice(&consensus->file));
}

/* A founding has no earlier voters, so it needs every founder. */
static struct electorate electorate_for(const struct topology *current, const struct topology *wish) {
    bool founding = current->version == 0;
    const struct topology *source = founding ? wish : current;
    struct electorate electorate = {0};
    for (size_t i = 0; i < source->member_count; i++)
        if (founding || source->members[i].voter)
            electorate.voters[electorate.count++] = source->members[i].id;
    electorate.quorum = founding ? electorate.count : electorate.count / 2 + 1;
    return electorate;
}

static void send_soon(struct consensus *consensus, struct mono_time now) {
    consensus->resend_at = now;
    consensus->resend_delay = FIRST_DELAY;
}

static void begin_round(struct consensus *consensus, const struct topology *wish, struct mono_time now) {
    const struct state *state = &consensus->state;
    consensus->highest_round = MAX(consensus->highest_round, state->vote.promised.round) + 1;
    struct electorate electorate = electorate_for(&state->topology, wish);
    round_begin(&consensus->round, state->topology.version,
                (struct ballot){consensus->highest_round, endpoint_of(consensus)->self.incarnation},
                &electorate);
    consensus->retry_at = MONO_NEVER;
    send_soon(consensus, now);
}

/* An outbid round may still gather a quorum, so it runs on for a while: a random and growing while, or two
 * proposers could outbid each other for ever. */
static bool should_retry(struct consensus *consensus, struct mono_time now) {
    if (consensus->round.rival_round == 0) return false;
    consensus->highest_round = MAX(consensus->highest_round, consensus->round.rival_round);
    if (consensus->retry_at.us == MONO_NEVER.us) {
        int64_t delay =
            MIN(2 * consensus->retry_delay + FIRST_DELAY, endpoint_of(consensus)->failure_timeout);
        consensus->retry_delay = delay;
        consensus->retry_at =
            mono_add(now, delay + (int64_t)random_below(&consensus->random, (uint64_t)(2 * delay)));
    }
    return !mono_before(now, consensus->retry_at);
}

/* Sent again and again, since a link may have been down, or a voter may still have heard the old primary. */
static void send_proposal(struct consensus *consensus, struct mono_time now) {
    const struct round *round = &consensus->round;
    struct encoded_proposal encoded;
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_PROPOSAL;
    message.proposal = proposal_encode(&round->proposal, &encoded);
    for (size_t i = 0; i < consensus->peers->count; i++) {
        struct link *link = &consensus->peers->dialled[i]->link;
        if (!round_awaits(round, link->peer.node)) continue;
        peers_share_topology(link, &consensus->state.topology);
        peers_send(link, &message);
    }
    consensus->dirty |= vote_consider(&consensus->state.vote, &round->proposal);
    consensus->resend_at = mono_add(now, consensus->resend_delay);
    consensus->resend_delay =
        MIN(consensus->resend_delay * 5 / 4, heartbeat_interval(endpoint_of(consensus)));
}

/* Asked again under the same ballot, a voter has nothing to save, and answers at once. Only that answer
 * counts, so it can still refuse to depose a primary that it hears. */
static void reserve_ballot(struct consensus *consensus, struct mono_time now) {
    begin_round(consensus, &consensus->state.topology, now);
    send_proposal(consensus, now);
}

static bool holds_reservation(const struct consensus *consensus) {
    return consensus->has_reserved &&
           consensus->state.vote.promised.proposer == endpoint_of(consensus)->self.incarnation;
}

static bool replaces_primary(const struct topology *current, const struct topology *next, size_t shard) {
    return topology_has_shard(current, shard) && topology_has_shard(next, shard) &&
           next->shards[shard].epoch != current->shards[shard].epoch;
}

static void propose(struct consensus *consensus, const struct topology *wish, struct mono_time now) {
    struct round *round = &consensus->round;
    const struct topology *current = &consensus->state.topology;
    if (holds_reservation(consensus)) {
        send_soon(consensus, now);
    } else if (!consensus->proposing || should_retry(consensus, now)) {
        begin_round(consensus, wish, now);
    }
    consensus->proposing = true;
    consensus->has_reserved = false;
    round_count(round, endpoint_of(consensus)->self.node, &consensus->saved_vote);

    for (size_t i = 0; i < current->shard_count; i++)
        round->proposal.deposes[i] =
            replaces_primary(current, wish, i) &&
            !identity_equal(current->shards[i].primary, endpoint_of(consensus)->self);
    if (!round->proposal.has_value && round_has_quorum(round)) {
        round_offer(round, wish);
        consensus->unsettled = true;
        for (size_t i = 0; i < current->shard_count; i++)
            consensus->unsettled_replacement[i] |= replaces_primary(current, &round->proposal.value, i);
        send_soon(consensus, now);
    }
    if (!mono_before(now, consensus->resend_at)) send_proposal(consensus, now);
}

/* A proposer may die just as its value is chosen, and then only another round can bring that to light. */
static bool holds_orphan(struct consensus *consensus, struct mono_time now) {
    if (consensus->state.vote.accepted.round == 0)
        consensus->settle_at = mono_add(now, 2 * endpoint_of(consensus)->failure_timeout);
    return !mono_before(now, consensus->settle_at);
}

/* Only a faulty peer can bring a counter to its end. One step more would be saved, and never open again. */
static bool has_run_out(const struct consensus *consensus) {
    const struct state *state = &consensus->state;
    return state->topology.version >= COUNTER_MAX || topology_next_epoch(&state->topology) > COUNTER_MAX ||
           state->vote.promised.round >= COUNTER_MAX || consensus->round.rival_round >= COUNTER_MAX ||
           consensus->highest_round >= COUNTER_MAX;
}

const struct topology *consensus_step(struct consensus *consensus, const struct topology *wish,
                                      struct mono_time now, struct mono_time *wake_at) {
    if (consensus->decree.version && consensus->saved_vote.base == consensus->decree.version)
        return &consensus->decree;
    /* An offer cannot be withdrawn. It is settled by choosing something, if only the same topology again. */
    const struct topology *current = &consensus->state.topology;
    bool must_settle = holds_orphan(consensus, now) || consensus->unsettled;
    if (!wish && must_settle && current->version > 0) wish = current;
    if (wish && !consensus->stands_back && !has_run_out(consensus)) {
        propose(consensus, wish, now);
        *wake_at = mono_earlier(*wake_at, mono_earlier(consensus->resend_at, consensus->retry_at));
    } else {
        bool reserves = !wish && consensus->expects_wish && !has_run_out(consensus);
        if (reserves && !consensus->has_reserved) reserve_ballot(consensus, now);
        consensus->has_reserved = reserves;
        consensus->proposing = false;
    }
    const struct round *round = &consensus->round;
    if (consensus->proposing && round->proposal.has_value && round_has_quorum(round))
        return &round->proposal.value;
    save_if_dirty(consensus, now);
    return NULL;
}
