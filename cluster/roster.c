#include "cluster/roster.h"

enum {
    PROBATION_MAX_TIMEOUTS = 30
};

static const char *const too_slow = "it fell behind by failure-timeout";

static bool is_in_sync(const struct view *view, struct identity replica) {
    return shard_has_replica(view->shard, replica);
}

static struct seat *find_seat(struct roster *roster, struct identity replica) {
    for (size_t i = 0; i < roster->count; i++)
        if (identity_equal(roster->seats[i].replica, replica)) return &roster->seats[i];
    return NULL;
}

/* Blank until the keyspace loop reports from a mandate that has this seat. */
static struct progress progress_of(const struct view *view, const struct seat *seat) {
    const struct report *report = view->report;
    for (size_t i = 0; report->mandate_serial >= seat->first_mandate && i < report->progress_count; i++)
        if (identity_equal(report->progress[i].replica, seat->replica)) return report->progress[i];
    return (struct progress){0};
}

static struct mono_time promise_of(const struct view *view, struct identity replica) {
    const struct peer *peer = peers_find(view->peers, replica);
    return peer ? peer->grant_until : (struct mono_time){0};
}

static struct mono_time patience_ends(const struct view *view, const struct seat *seat) {
    /* Answers from the node's next incarnation must not keep this one's seat. */
    const struct peer *peer = peers_find(view->peers, seat->replica);
    struct mono_time last_sign = seat->seated_at;
    if (peer) last_sign = mono_earlier(peer->answered_at, mono_later(peer->granted_at, seat->seated_at));
    return mono_add(last_sign, view->endpoint->failure_timeout);
}

static bool is_stopping(const struct view *view, const struct seat *seat) {
    const struct peer *peer = peers_find(view->peers, seat->replica);
    return peer && peer->stopping;
}

static bool read_lease_has_ended(const struct view *view, const struct seat *seat) {
    const struct peer *peer = peers_find(view->peers, seat->replica);
    bool has_left_shard = peer && peer->serves_elsewhere && !view_fellow(view, seat->replica.node);
    return !mono_before(view->now, seat->lent_until) || is_stopping(view, seat) || has_left_shard;
}

static const char *complaint_about(const struct view *view, const struct seat *seat) {
    struct progress progress = progress_of(view, seat);
    if (!view_fellow(view, seat->replica.node)) return "it is no longer a member of the shard";
    if (is_stopping(view, seat)) return "it is stopping";
    if (is_in_sync(view, seat->replica) && view_is_lost(view, seat->replica)) return "it restarted";
    if (!mono_before(view->now, patience_ends(view, seat))) return "it stopped answering";
    if (progress.stranded) return "it needs a full sync";
    return progress.overdue >= view->endpoint->failure_timeout ? too_slow : NULL;
}

static struct probation *probation_of(struct roster *roster, uint64_t node) {
    struct probation *oldest = roster->probations;
    for (struct probation *probation = oldest; probation < roster->probations + REPLICAS_MAX; probation++) {
        if (probation->node == node) return probation;
        if (mono_before(probation->until, oldest->until)) oldest = probation;
    }
    *oldest = (struct probation){node};
    return oldest;
}

static void unseat(struct roster *roster, const struct view *view, struct seat *seat) {
    if (seat->was_in_sync)
        host_log(view->endpoint->host, LOG_WARNING, "Replica %s left the in-sync set: %s",
                 topology_name(view->topology, seat->replica.node).text,
                 seat->complaint ? seat->complaint : "it was proposed");
    if (seat->complaint == too_slow) {
        int64_t timeout = view->endpoint->failure_timeout, longest = PROBATION_MAX_TIMEOUTS * timeout;
        struct probation *probation = probation_of(roster, seat->replica.node);
        if (mono_since(view->now, seat->seated_at) > longest) probation->length = 0;
        probation->until = mono_add(view->now, probation->length);
        probation->length = MIN(2 * probation->length + timeout, longest);
    }
    *seat = roster->seats[--roster->count];
}

static void seat_replica(struct roster *roster, const struct view *view, struct identity replica,
                         uint64_t next_mandate) {
    if (roster->count == REPLICAS_MAX || find_seat(roster, replica)) return;
    struct seat seat = {replica, view->now, next_mandate, .was_in_sync = is_in_sync(view, replica)};
    if (seat.was_in_sync) seat.lent_until = roster->inherited_until;
    for (size_t i = 0; i < roster->count; i++)
        seat.must_outlast = mono_later(seat.must_outlast, roster->seats[i].lent_until);
    roster->seats[roster->count++] = seat;
}

static bool has_caught_up(const struct roster *roster, const struct view *view,
                          const struct progress *progress) {
    for (size_t i = 0; i < REPLICAS_MAX; i++)
        if (roster->probations[i].node == progress->replica.node &&
            mono_before(view->now, roster->probations[i].until))
            return false;
    int64_t timeout = view->endpoint->failure_timeout;
    return progress->streaming && progress->lag < timeout / 4 && progress->silence < timeout / 2 &&
           view_fellow(view, progress->replica.node) &&
           mono_before(view->now, promise_of(view, progress->replica));
}

void roster_update(struct roster *roster, const struct view *view, uint64_t next_mandate, bool offer_is_out) {
    const struct shard *shard = view->shard;
    for (size_t i = 0; i < shard->replica_count; i++)
        seat_replica(roster, view, shard->replicas[i], next_mandate);
    const struct report *report = view->report;
    /* Only with a lease, or a lone primary that lacks the voters' promise could make do with a replica's. */
    bool may_admit = report->epoch == shard->epoch && mono_before(view->now, roster_lease(roster, view));
    for (size_t i = 0; may_admit && i < report->progress_count; i++)
        if (has_caught_up(roster, view, &report->progress[i]))
            seat_replica(roster, view, report->progress[i].replica, next_mandate);

    for (size_t i = roster->count; i-- > 0;) {
        struct seat *seat = &roster->seats[i];
        const char *complaint = complaint_about(view, seat);
        if (complaint) seat->complaint = complaint;
        if (is_in_sync(view, seat->replica)) {
            if (!seat->was_in_sync)
                host_log(view->endpoint->host, LOG_NOTICE, "Replica %s joined the in-sync set",
                         topology_name(view->topology, seat->replica.node).text);
            seat->was_in_sync = true;
        } else if (seat->was_in_sync ? read_lease_has_ended(view, seat) : complaint && !offer_is_out) {
            unseat(roster, view, seat);
        }
    }
}

bool roster_wish(const struct roster *roster, const struct view *view, struct shard *shard) {
    bool changed = false;
    for (size_t i = 0; i < roster->count; i++) {
        const struct seat *seat = &roster->seats[i];
        if (complaint_about(view, seat)) {
            changed |= is_in_sync(view, seat->replica);
            shard_remove_replica(shard, seat->replica);
        } else if (!seat->was_in_sync && shard->replica_count < REPLICAS_MAX &&
                   progress_of(view, seat).complete &&
                   !mono_before(promise_of(view, seat->replica), seat->must_outlast)) {
            shard_add_replica(shard, seat->replica);
            changed = true;
        }
    }
    return changed;
}

bool roster_can_release(const struct roster *roster, const struct view *view, uint64_t node) {
    for (size_t i = 0; i < roster->count; i++)
        if (roster->seats[i].replica.node == node && !read_lease_has_ended(view, &roster->seats[i]))
            return false;
    return true;
}

const struct seat *roster_successor(const struct roster *roster, const struct view *view, uint64_t node) {
    const struct seat *best = NULL;
    for (const struct seat *seat = roster->seats; seat < roster->seats + roster->count; seat++) {
        const struct peer *peer = view_present_peer(view, seat->replica.node);
        struct progress progress = progress_of(view, seat);
        if ((node && node != seat->replica.node) || !is_in_sync(view, seat->replica)) continue;
        if (!peer || !peer->working || !progress.streaming || complaint_about(view, seat)) continue;
        if (!best || progress.offset > progress_of(view, best).offset) best = seat;
    }
    return best;
}

bool roster_is_drained(const struct roster *roster, const struct view *view, uint64_t mandate_serial) {
    if (view->report->mandate_serial < mandate_serial) return false;
    for (const struct seat *seat = roster->seats; seat < roster->seats + roster->count; seat++) {
        struct progress progress = progress_of(view, seat);
        bool has_all =
            is_in_sync(view, seat->replica) && progress.complete && progress.offset == view->report->offset;
        if (seat->was_in_sync && !has_all) return false;
    }
    return true;
}

/* The latest time until which a majority of the voters has promised. */
static struct mono_time majority_promise(const struct view *view) {
    struct mono_time promises[VOTERS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < view->topology->member_count; i++) {
        const struct member *member = &view->topology->members[i];
        if (!member->voter) continue;
        const struct peer *peer = peers_find_node(view->peers, member->id);
        promises[count] = peer ? peer->grant_until : (struct mono_time){0};
        if (member->id == view->endpoint->self.node) promises[count] = MONO_NEVER;
        count++;
    }
    struct mono_time best = {0};
    for (size_t i = 0; i < count; i++) {
        size_t as_long = 0;
        for (size_t j = 0; j < count; j++) as_long += !mono_before(promises[j], promises[i]);
        if (as_long > count / 2) best = mono_later(best, promises[i]);
    }
    return best;
}

struct mono_time roster_lease(const struct roster *roster, const struct view *view) {
    struct mono_time until = view->shard->replica_count == 0 ? majority_promise(view) : MONO_NEVER;
    for (size_t i = 0; i < roster->count; i++)
        until = mono_earlier(until, promise_of(view, roster->seats[i].replica));
    return until;
}

int64_t roster_lend(struct roster *roster, const struct view *view, struct identity replica) {
    struct seat *seat = find_seat(roster, replica);
    if (!seat || !is_in_sync(view, replica) || !progress_of(view, seat).complete ||
        complaint_about(view, seat))
        return 0;
    if (view_has_order(view, ORDER_REMOVE) && view->report->order.node == replica.node) return 0;
    /* It ends about when the replica's lag would cost it its place, so its removal adds no further wait. */
    int64_t duration = MIN(mono_since(roster_lease(roster, view), view->now),
                           view->endpoint->failure_timeout - progress_of(view, seat).overdue);
    if (duration <= 0) return 0;
    seat->lent_until = mono_later(seat->lent_until, mono_add(view->now, duration));
    return duration;
}

struct mono_time roster_next_deadline(const struct roster *roster, const struct view *view) {
    struct mono_time next = MONO_NEVER;
    for (size_t i = 0; i < roster->count; i++) {
        const struct seat *seat = &roster->seats[i];
        struct mono_time deadline =
            is_in_sync(view, seat->replica) ? patience_ends(view, seat) : seat->lent_until;
        if (mono_before(view->now, deadline)) next = mono_earlier(next, deadline);
    }
    return next;
}
