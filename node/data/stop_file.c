#include "node/data/stop_file.h"

#include "keyspace/replay.h"
#include "node/node.h"

#include <endian.h>
#include <xxhash.h>

#define MAGIC SLICE("MAYFLYSF")

static const char *const damaged = "it is cut short or damaged";

/* All numbers, so that one loop changes their byte order. */
struct preamble {
    uint64_t cluster, node, shard; /* Zeros for a single server. */
    struct legacy legacy;
    uint64_t shard_us, wall_ms; /* The two clocks, at one moment. */
    uint64_t databases;         /* Up to the last that has keys. */
};
static_assert(sizeof(struct preamble) == 16 * sizeof(uint64_t), "this layout is stored");

struct frame_header {
    uint64_t length, checksum;
};

struct frames {
    struct stop_medium *medium;
    uint64_t checksum;
};

static void swap_to_or_from_file_order(struct preamble *preamble) {
    uint64_t numbers[sizeof *preamble / sizeof(uint64_t)];
    memcpy(numbers, preamble, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) numbers[i] = htole64(numbers[i]);
    memcpy(preamble, numbers, sizeof numbers);
}

bool stop_file_is_wanted(const struct node *node) {
    const struct role *role = &node->role;
    if (!node->config.stop_file || node->orders.discards_data) return false;
    if (!role->clustered) return keyspace_count(&node->copy.keyspace) > 0;
    /* Even an empty copy is worth keeping: without it, the others could not tell that nothing was lost. */
    return role->mandate.topology.cluster && !role->mandate.removed && !node->config.vote_only &&
           node->copy.history != HISTORY_PARTIAL;
}

static bool write_frame(struct frames *frames, struct slice bytes) {
    frames->checksum = XXH3_64bits_withSeed(bytes.data, bytes.length, frames->checksum);
    struct frame_header header = {htole64(bytes.length), htole64(frames->checksum)};
    return frames->medium->write(frames->medium, (struct slice){(const char *)&header, sizeof header}) &&
           frames->medium->write(frames->medium, bytes);
}

static struct preamble describe(const struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    const struct copy *copy = &node->copy;
    struct host *host = node->host;
    int64_t shard_us = shard_clock_to_pass_on(&copy->clock, host->now(host));
    struct preamble preamble = {mandate->topology.cluster, mandate->self.node, mandate->shard_index,
                                node->role.legacy,         (uint64_t)shard_us, (uint64_t)host->wall_ms(host)};
    preamble.legacy.history = copy->history;
    preamble.legacy.offset = copy->backlog.end;
    if (mandate->serial > 0) legacy_pass_on(&preamble.legacy, mandate->self, mandate_shard(mandate));
    for (size_t i = 0; i < copy->keyspace.options.database_count; i++)
        if (copy->keyspace.databases[i].table.count > 0) preamble.databases = i + 1;
    return preamble;
}

bool stop_file_write(struct node *node, struct stop_medium *medium) {
    struct frames frames = {medium};
    struct preamble preamble = describe(node);
    swap_to_or_from_file_order(&preamble);
    uint64_t version = htole64(STOP_FILE_FORMAT_VERSION);
    bool written = medium->write(medium, MAGIC) &&
                   medium->write(medium, (struct slice){(const char *)&version, sizeof version}) &&
                   write_frame(&frames, (struct slice){(const char *)&preamble, sizeof preamble});
    struct snapshot snapshot;
    snapshot_init(&snapshot, &node->copy.keyspace);
    for (uint64_t offset = 0; written && snapshot.is_walking; backlog_trim(&snapshot.queue, 0, offset)) {
        snapshot_walk(&snapshot);
        if (offset < snapshot.queue.end)
            written = write_frame(&frames, backlog_read(&snapshot.queue, offset));
        offset = snapshot.queue.end;
    }
    snapshot_destroy(&snapshot);
    return written && write_frame(&frames, SLICE(""));
}

static bool read_frame(struct frames *frames, struct buffer *bytes) {
    struct stop_medium *medium = frames->medium;
    struct frame_header header;
    if (!medium->read(medium, (char *)&header, sizeof header) ||
        le64toh(header.length) > MIN(medium->size, BATCH_MAX))
        return false;
    size_t length = le64toh(header.length);
    bytes->length = 0;
    if (!medium->read(medium, buffer_reserve(bytes, length), length)) return false;
    bytes->length = length;
    frames->checksum = XXH3_64bits_withSeed(bytes->data, length, frames->checksum);
    return frames->checksum == le64toh(header.checksum);
}

static const char *read_preamble(struct frames *frames, struct buffer *bytes, struct preamble *preamble) {
    struct {
        char magic[8];
        uint64_t version;
    } start;
    if (!frames->medium->read(frames->medium, (char *)&start, sizeof start)) return damaged;
    if (!slice_equal((struct slice){start.magic, sizeof start.magic}, MAGIC))
        return "it is not a Mayfly stop file";
    if (le64toh(start.version) != STOP_FILE_FORMAT_VERSION) return "a later release of Mayfly wrote it";
    if (!read_frame(frames, bytes) || bytes->length != sizeof *preamble) return damaged;
    memcpy(preamble, bytes->data, sizeof *preamble);
    swap_to_or_from_file_order(preamble);
    bool is_sane = preamble->shard < SHARDS_MAX && preamble->legacy.history != HISTORY_PARTIAL &&
                   preamble->legacy.offset <= INT64_MAX && preamble->shard_us <= (uint64_t)SHARD_US_MAX;
    return is_sane ? NULL : damaged;
}

static const char *check_origin(const struct node *node, const struct state *state,
                                const struct preamble *preamble) {
    if (!node->role.clustered && preamble->node)
        return "a member of a cluster wrote it, and this is a single server";
    if (node->role.clustered && !preamble->node)
        return "a single server wrote it, and this is a member of a cluster";
    if (node->role.clustered && (!state || state->node != preamble->node)) return "another node wrote it";
    if (state && preamble->cluster != state->topology.cluster &&
        preamble->cluster != state->topology.predecessor)
        return "it belongs to another cluster";
    if (node->config.vote_only) return "this node is vote-only now";
    return preamble->databases > (uint64_t)node->config.databases ? "it needs more `databases`" : NULL;
}

static const char *read_records(struct node *node, struct frames *frames, struct buffer *bytes) {
    do {
        if (!read_frame(frames, bytes) || !replay_apply(&node->copy.keyspace, buffer_slice(bytes)))
            return damaged;
    } while (bytes->length > 0);
    return NULL;
}

/* Only the wall clock can tell how long we were down. If it has gone back, the shard clock does not. */
static void resume(struct node *node, const struct preamble *preamble) {
    struct host *host = node->host;
    uint64_t wall_ms = (uint64_t)host->wall_ms(host);
    int64_t downtime = wall_ms > preamble->wall_ms ? (int64_t)(wall_ms - preamble->wall_ms) * MILLISECOND : 0;
    node->copy.clock =
        (struct shard_clock){.base_us = (int64_t)preamble->shard_us + downtime, .base_at = host->now(host)};
    copy_rebase(&node->copy, preamble->legacy.history, preamble->legacy.offset);
    node->role.legacy = preamble->legacy;
    /* Enough of a mandate to write the file again, should we be stopped before the first arrives. */
    node->role.mandate.shard_index = (uint16_t)preamble->shard;
    node->role.mandate.self.node = preamble->node;
    node->role.mandate.topology.cluster = preamble->cluster;
    node_read_clocks(node);
    /* In a cluster, that is for the next primary to do. */
    while (node->copy.keyspace.may_delete && !reclaim_dead(&node->copy.keyspace, SLICE_EFFORT))
        node_end_unit(node);
    node_end_unit(node);
}

const char *stop_file_read(struct node *node, const struct state *state, struct stop_medium *medium) {
    struct frames frames = {medium};
    struct buffer bytes = {.memory = &node->memory};
    struct preamble preamble = {0};
    const char *problem = read_preamble(&frames, &bytes, &preamble);
    if (!problem) problem = check_origin(node, state, &preamble);
    if (!problem) problem = read_records(node, &frames, &bytes);
    buffer_release(&bytes);
    if (problem) {
        copy_discard(&node->copy, HISTORY_BLANK);
    } else {
        resume(node, &preamble);
    }
    node->changes_since_tidy = 0;
    return problem;
}
