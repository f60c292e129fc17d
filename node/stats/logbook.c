#include "node/stats/logbook.h"

#include "node/shard/readiness.h"

#include <inttypes.h>

enum {
    LOOKS_PER_TIMEOUT = 4
};

/* Returns whether the fault has just proved lasting. */
static bool has_begun(struct watched_fault *fault, bool is_present, struct mono_time now) {
    if (!is_present || fault->is_logged) return false;
    fault->is_logged = fault->since.us != 0;
    if (!fault->is_logged) fault->since = now;
    return fault->is_logged;
}

/* Returns whether one that was logged is over. */
static bool has_ended(struct watched_fault *fault, bool is_present) {
    bool was_logged = fault->is_logged;
    if (!is_present) *fault = (struct watched_fault){0};
    return was_logged && !is_present;
}

static void watch_members(struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    for (size_t i = 0; i < mandate->topology.member_count; i++) {
        const struct member *member = &mandate->topology.members[i];
        struct silence *silence = &node->logbook.silences[i];
        bool is_silent = !mandate->present[i];
        if (silence->node != member->id || (is_silent && !mandate->is_asked[i]))
            *silence = (struct silence){member->id};
        if (has_begun(&silence->fault, is_silent, node->now))
            host_log(node->host, LOG_WARNING, "Member %s does not answer",
                     address_format(&member->address).text);
        if (has_ended(&silence->fault, is_silent))
            host_log(node->host, LOG_NOTICE, "Member %s answers again",
                     address_format(&member->address).text);
    }
    bool is_in_minority = !mandate_reaches_majority(mandate, 0);
    if (has_begun(&node->logbook.minority, is_in_minority, node->now))
        host_log(node->host, LOG_WARNING, "No majority of the voters answers, so this node cannot fail over");
    if (has_ended(&node->logbook.minority, is_in_minority))
        host_log(node->host, LOG_NOTICE, "A majority of the voters answers again");
}

static void watch_readiness(struct node *node) {
    struct logbook *logbook = &node->logbook;
    struct readiness readiness = readiness_of(node);
    logbook->has_served |= readiness.is_ready;
    /* A start and a stop have lines of their own. */
    if (!logbook->has_served || orders_are_stopping(&node->orders)) return;
    if (has_begun(&logbook->unready, !readiness.is_ready, node->now))
        host_log(node->host, LOG_WARNING, "Not ready: %s", readiness.reason);
    if (has_ended(&logbook->unready, !readiness.is_ready))
        host_log(node->host, LOG_NOTICE, "Ready again: %s", readiness.reason);
}

static void watch_refusals(struct node *node, enum refusal kind, uint64_t total, const char *what) {
    struct refusal_count *tally = &node->logbook.refusals[kind];
    if (total < tally->logged) tally->logged = 0; /* CONFIG RESETSTAT */
    if (total == tally->logged || !host_may_warn(node->host, &tally->quiet_until)) return;
    host_log(node->host, LOG_WARNING, "%s: %" PRIu64 " more", what, total - tally->logged);
    tally->logged = total;
}

void logbook_step(struct node *node) {
    if (LIKELY(mono_before(node->now, node->logbook.look_at))) return;
    node->logbook.look_at = mono_add(node->now, node->role.endpoint.failure_timeout / LOOKS_PER_TIMEOUT);
    if (node->role.mandate.topology.version > 0 && !node->role.mandate.removed) watch_members(node);
    watch_readiness(node);
    watch_refusals(node, REFUSAL_LOGIN, node->acl.denials.totals[DENIED_LOGIN],
                   "Logins refused for a wrong user or password");
    watch_refusals(node, REFUSAL_CONNECTION, node->counters.rejected_connections,
                   "Connections refused at maxclients");
}
