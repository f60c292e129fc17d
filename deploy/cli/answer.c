#include "deploy/cli/answer.h"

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

static bool read_listing(const redisReply *map, struct listing *listing) {
    struct fields fields = {map, true};
    *listing = (struct listing){.node = id(&fields, "node"),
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
    int64_t timeout_ms = number(&fields, "failure_timeout");
    *answer = (struct answer){.node = id(&fields, "node"),
                              .cluster = id(&fields, "cluster"),
                              .version = number(&fields, "version"),
                              .epoch = number(&fields, "epoch"),
                              .failure_timeout = (int32_t)timeout_ms * MILLISECOND,
                              .serving = number(&fields, "serving"),
                              .primary_serves = number(&fields, "primary_serves"),
                              .removed = number(&fields, "removed"),
                              .copy_epoch = number(&fields, "copy_epoch"),
                              .copy_offset = number(&fields, "copy_offset"),
                              .keys = number(&fields, "keys"),
                              .member_count = members->elements};
    if (members->elements > MEMBERS_MAX) return false;
    size_t primaries = 0;
    for (size_t i = 0; i < members->elements; i++) {
        if (!read_listing(members->element[i], &answer->members[i])) return false;
        primaries += answer->members[i].duty == DUTY_PRIMARY;
    }
    return fields.is_sound && primaries <= 1;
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

    const struct listing *self = answer_listing(answer, answer->node);
    reply = self && self->duty == DUTY_PRIMARY ? remote_call(remote, "INFO replication") : NULL;
    for (size_t i = 0; reply && reply->str && i < answer->member_count; i++)
        read_lag(reply->str, &answer->members[i]);
    return true;
}

const struct listing *answer_listing(const struct answer *answer, uint64_t node) {
    for (size_t i = 0; i < answer->member_count; i++)
        if (answer->members[i].node == node) return &answer->members[i];
    return NULL;
}
