#include "replication/primary.h"

enum {
    HUGE_WRITE_BYTES = 4 * 1024 * 1024,
    EXCUSED_BYTES_PER_US = 50, /* A gigabit, shared by two replicas. */
};

static struct feed *feed_at(const struct list *sibling) {
    return CONTAINER_OF(sibling, struct feed, sibling);
}

struct primary *primary_create(struct endpoint *endpoint, struct copy *copy, uint64_t epoch) {
    assert(copy->history != HISTORY_PARTIAL);
    struct mono_time now = endpoint_now(endpoint);
    struct primary *primary = memory_allocate(endpoint->memory, sizeof *primary);
    primary->endpoint = endpoint;
    primary->copy = copy;
    primary->inherited_history = copy->history;
    primary->inherited_offset = copy->backlog.end;
    primary->write_limit = UINT64_MAX;
    primary->began_at = primary->stepped_at = primary->polled_at = now;
    primary->timeline = (struct timeline){.marks.memory = endpoint->memory};
    list_init(&primary->feeds);
    copy->history = epoch;
    copy->backlog.largest_block = 0;
    shard_clock_take_over(&copy->clock, now);
    return primary;
}

void primary_destroy(struct primary *primary) {
    LIST_EACH(sibling, &primary->feeds) feed_free(feed_at(sibling));
    buffer_release(&primary->timeline.marks);
    memory_free(primary->endpoint->memory, primary, sizeof *primary);
}

void primary_accept(struct primary *primary, struct socket *socket) {
    list_append(&primary->feeds, &feed_accept(primary, socket)->sibling);
}

void primary_await(struct primary *primary, const struct identity *replicas, size_t count) {
    ledger_await(&primary->ledger, replicas, count, primary->copy->backlog.end);
}

void primary_record(struct primary *primary, const struct change *change) {
    struct copy *copy = primary->copy;
    backlog_append(&copy->backlog, change);
    uint64_t end = copy->backlog.end;
    if (UNLIKELY(change_is_of_databases(change->kind))) {
        primary->ledger.all_keys_changed_at = end;
    } else {
        ledger_mark_key(&primary->ledger, change->key.hash, end);
    }
    if (UNLIKELY(change->kind == CHANGE_RENAME))
        ledger_mark_key(&primary->ledger, keyspace_rename_target(&copy->keyspace, change).hash, end);

    if (LIKELY(!primary->walking)) return;
    LIST_EACH(sibling, &primary->feeds) {
        struct feed *feed = feed_at(sibling);
        if (feed_follows_changes(feed)) snapshot_observe(&feed->snapshot, change);
    }
}

static void note_acknowledgement(struct primary *primary, const struct feed *feed) {
    struct awaited *awaited = feed->has_acked ? ledger_find(&primary->ledger, feed->link.peer) : NULL;
    if (!awaited) return;
    awaited->has_acked = true;
    awaited->acked = MAX(awaited->acked, feed->acked);
}

static void drop_feed(struct primary *primary, struct feed *feed) {
    if (feed->state != FEED_NEW && !feed->move)
        host_log(primary->endpoint->host, LOG_NOTICE, "The replication link to %s ended: %s",
                 endpoint_name(primary->endpoint, feed->link.peer.node).text, feed->link.problem);
    list_remove(&feed->sibling);
    feed_free(feed);
}

static bool all_awaited_are_complete(const struct ledger *ledger) {
    for (size_t i = 0; i < ledger->awaited_count; i++)
        if (!awaited_is_complete(&ledger->awaited[i])) return false;
    return true;
}

struct mono_time primary_step(struct primary *primary, struct mono_time now) {
    struct copy *copy = primary->copy;
    struct mono_time wake_at = mono_add(now, heartbeat_interval(primary->endpoint));
    uint64_t needed = copy->backlog.end;
    primary->polled_at = primary->stepped_at;
    primary->stepped_at = now;
    primary->write_limit = UINT64_MAX;
    primary->walking = false;
    /* A block is huge only if one command's changes are. */
    if (copy->backlog.largest_block >= HUGE_WRITE_BYTES)
        primary->excused_until =
            mono_later(primary->excused_until,
                       mono_add(now, (int64_t)copy->backlog.largest_block / EXCUSED_BYTES_PER_US));
    copy->backlog.largest_block = 0;

    LIST_EACH(sibling, &primary->feeds) {
        struct feed *feed = feed_at(sibling);
        note_acknowledgement(primary, feed);
        feed_step(feed, now);
        if (feed->link.state == LINK_CLOSED) {
            drop_feed(primary, feed);
            continue;
        }
        needed = MIN(needed, feed_needed_offset(feed));
        primary->write_limit = MIN(primary->write_limit, feed->throttle.write_limit);
        primary->walking |= feed_follows_changes(feed);
        if (feed_has_work(feed)) wake_at = now;
    }
    if (primary_is_throttled(primary)) wake_at = mono_earlier(wake_at, mono_add(now, MILLISECOND));

    ledger_confirm(&primary->ledger, copy->backlog.end);
    timeline_mark(&primary->timeline, copy->backlog.end, now, MIN(needed, primary->ledger.confirmed));
    if (primary->async) primary->ledger.confirmed = copy->backlog.end;
    primary->is_ready = primary->is_ready || all_awaited_are_complete(&primary->ledger);
    backlog_trim(&copy->backlog, copy->backlog_budget, needed);
    return wake_at;
}

static struct progress *progress_of(struct progress *progress, size_t *count, struct identity replica) {
    for (size_t i = 0; i < *count; i++)
        if (identity_equal(progress[i].replica, replica)) return &progress[i];
    if (*count == REPLICAS_MAX) return NULL;
    progress[*count] = (struct progress){.replica = replica};
    return &progress[(*count)++];
}

size_t primary_progress(struct primary *primary, struct mono_time now,
                        struct progress progress[REPLICAS_MAX]) {
    size_t count = primary->ledger.awaited_count;
    for (size_t i = 0; i < count; i++) {
        const struct awaited *awaited = &primary->ledger.awaited[i];
        progress[i] = (struct progress){.replica = awaited->replica,
                                        .complete = awaited_is_complete(awaited),
                                        .stranded = awaited->stranded,
                                        .offset = awaited->acked,
                                        .lag = awaited->has_acked
                                                   ? timeline_age(&primary->timeline, awaited->acked, now)
                                                   : mono_since(now, primary->began_at)};
    }
    LIST_EACH(sibling, &primary->feeds) {
        const struct feed *feed = feed_at(sibling);
        struct progress *entry =
            feed->state == FEED_NEW || feed->move ? NULL : progress_of(progress, &count, feed->link.peer);
        if (!entry) continue;
        entry->connected = true;
        entry->streaming = feed->has_acked;
        entry->silence = MAX(0, mono_since(now, feed->link.heard_at));
        if (feed->has_acked) {
            entry->offset = feed->acked;
            entry->lag = timeline_age(&primary->timeline, feed->acked, now);
        } else if (feed->sync_began_at.us) {
            entry->lag = MAX(0, mono_since(now, feed->sync_began_at));
        }
    }
    for (size_t i = 0; i < count; i++)
        progress[i].overdue = MIN(progress[i].lag, MAX(0, mono_since(now, primary->excused_until)));
    return count;
}

size_t primary_count_acked(const struct primary *primary, uint64_t offset) {
    size_t count = 0;
    LIST_EACH(sibling, &primary->feeds)
        count += feed_at(sibling)->has_acked && feed_at(sibling)->acked >= offset;
    return count;
}
