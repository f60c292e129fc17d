#include "deploy/cli/answer.h"

#include "deploy/cli/info.h"

#include <stdlib.h>

const char *const duty_names[] = {
    [DUTY_PRIMARY] = "primary", [DUTY_REPLICA] = "replica", [DUTY_VOTE_ONLY] = "vote-only"};

/* Reads a map by name, so that a later server may add to it. A missing field clears `is_sound`. */
struct fields {
    const redisReply *map;
    bool is_sound;
};

static const redisReply *field(struct fields *fields, const char *name, int type) {
    static const redisReply blank = {.str = ""};
    const redisReply *map = fields->map;
    for (size_t i = 0; i + 1 < map->elements; i += 2)
        if (map->element[i]->str && strcmp(map->element[i]->str, name) == 0 &&
            map->element[i + 1]->type == type)
            return map->element[i + 1];
    fields->is_sound = false;
    return &blank;
}

static int64_t number(struct fields *fields, const char *name) {
    return field(fields, name, REDIS_REPLY_INTEGER)->integer;
}

static const char *text(struct fields *fields, const char *name) {
    return field(fields, name, REDIS_REPLY_STRING)->str;
}

static uint64_t id(struct fields *fields, const char *name) {
    return strtoull(text(fields, name), NULL, 16);
}

static uint16_t number_below(struct fields *fields, const char *name, int64_t limit) {
    int64_t value = number(fields, name);
    fields->is_sound &= value >= 0 && value < limit;
    return fields->is_sound ? (uint16_t)value : 0;
}

static bool read_shard(const redisReply *map, struct answer *answer) {
    struct fields fields = {map, true};
    struct slot_range slots = {number_below(&fields, "move_first", SLOT_COUNT),
                               number_below(&fields, "move_last", SLOT_COUNT)};
    struct move move = {(uint64_t)number(&fields, "move"), slots,
                        number_below(&fields, "move_target", SHARDS_MAX)};
    struct shard_listing shard = {number(&fields, "epoch"), move};
    answer->shards[number_below(&fields, "shard", SHARDS_MAX)] = shard;
    return fields.is_sound;
}

/* From the last, so that each run ends where the one after it began. */
static bool read_runs(const redisReply *runs, struct answer *answer) {
    uint16_t end = SLOT_COUNT;
    for (size_t i = runs->elements; i-- > 0;) {
        struct fields fields = {runs->element[i], true};
        uint16_t first = number_below(&fields, "first", end),
                 shard = number_below(&fields, "shard", SHARDS_MAX);
        if (!fields.is_sound) return false;
        memset(answer->owners + first, shard, end - first);
        end = first;
    }
    return true;
}

static bool read_listing(const redisReply *map, struct listing *listing) {
    struct fields fields = {map, true};
    *listing = (struct listing){.node = id(&fields, "node"),
                                .shard = number_below(&fields, "shard", SHARDS_MAX),
                                .voter = number(&fields, "voter"),
                                .heard = number(&fields, "answers"),
                                .in_sync = number(&fields, "in_sync")};
    const char *role = text(&fields, "role"), *host = text(&fields, "host");
    while (listing->duty < DUTY_VOTE_ONLY && strcmp(role, duty_names[listing->duty]) != 0) listing->duty++;
    struct line address =
        line_of(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, (int)number(&fields, "port"));
    return client_address_parse(slice_of(address.text), &listing->address) && fields.is_sound;
}

static bool read_status(const redisReply *map, struct answer *answer) {
    struct fields fields = {map, true};
    const redisReply *members = field(&fields, "members", REDIS_REPLY_ARRAY);
    const redisReply *shards = field(&fields, "shards", REDIS_REPLY_ARRAY);
    int64_t timeout_ms = number(&fields, "failure_timeout");
    *answer = (struct answer){.node = id(&fields, "node"),
                              .cluster = id(&fields, "cluster"),
                              .version = number(&fields, "version"),
                              .shard = number_below(&fields, "shard", SHARDS_MAX),
                              .epoch = number(&fields, "epoch"),
                              .failure_timeout = (int32_t)timeout_ms * MILLISECOND,
                              .serving = number(&fields, "serving"),
                              .primary_serves = number(&fields, "primary_serves"),
                              .removed = number(&fields, "removed"),
                              .copy_epoch = number(&fields, "copy_epoch"),
                              .copy_offset = number(&fields, "copy_offset"),
                              .keys = number(&fields, "keys"),
                              .moving_keys = number(&fields, "moving_keys"),
                              .shard_count = shards->elements,
                              .member_count = members->elements};
    if (members->elements > MEMBERS_MAX) return false;
    for (size_t i = 0; i < members->elements; i++)
        if (!read_listing(members->element[i], &answer->members[i])) return false;
    for (size_t i = 0; i < shards->elements; i++)
        if (!read_shard(shards->element[i], answer)) return false;
    return read_runs(field(&fields, "runs", REDIS_REPLY_ARRAY), answer) && fields.is_sound;
}

static void read_lag(const char *info, struct listing *listing) {
    const char *line =
        strstr(info, line_of(":ip=%s,port=%u,", listing->address.host, listing->address.port).text);
    const char *bytes = line ? strstr(line, ",lag_bytes=") : NULL,
               *ms = line ? strstr(line, ",lag_ms=") : NULL;
    if (!bytes || !ms) return;
    listing->has_lag = true;
    listing->lag_bytes = strtoll(strchr(bytes, '=') + 1, NULL, 10);
    listing->lag_ms = strtoll(strchr(ms, '=') + 1, NULL, 10);
}

bool answer_fetch(struct remote *remote, struct answer *answer) {
    const redisReply *reply = remote_call(remote, "MAYFLY STATUS");
    bool is_stranger =
        reply ? !read_status(reply, answer) : strstr(remote->problem.text, "unknown command") != NULL;
    if (is_stranger) return fail_with(&remote->problem, "it is not a Mayfly node");
    if (!reply) return false;

    reply = remote_call(remote, "INFO replication stats memory");
    const char *info = reply && reply->str ? reply->str : "";
    for (size_t i = 0; i < answer->member_count; i++) read_lag(info, &answer->members[i]);
    answer->activity = (struct activity){info_number(info, "total_commands_processed"),
                                         info_number(info, "expired_keys"), info_number(info, "evicted_keys"),
                                         info_number(info, "used_memory"), info_number(info, "maxmemory")};
    return true;
}

size_t answer_slot_count(const struct answer *answer, uint16_t shard) {
    size_t count = 0;
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) count += answer->owners[slot] == shard;
    return count;
}

const struct listing *answer_listing(const struct answer *answer, uint64_t node) {
    for (size_t i = 0; i < answer->member_count; i++)
        if (answer->members[i].node == node) return &answer->members[i];
    return NULL;
}
