/* node/sentinel/survey.h: a mandate in Sentinel's terms: a master, its slaves, and the other sentinels.
 *
 * Both the replies and the events come from this, so they cannot disagree. */
#pragma once

#include "cluster/mandate.h"

enum instance_kind {
    INSTANCE_MASTER,
    INSTANCE_SLAVE,
    INSTANCE_SENTINEL,
};

/* A member is a sentinel if it has that port, and also the master or a slave unless it only votes. */
struct instance {
    enum instance_kind kind;
    uint64_t node;
    struct address address;
    bool answers;
    bool in_sync; /* Of a slave. */
    bool down;    /* Clients must not use it. */
};

struct survey {
    size_t count;                                     /* 0 until the node knows its cluster. */
    struct instance instances[2 * SHARD_MEMBERS_MAX]; /* The master is first. */
};

struct instance_name {
    char text[sizeof(struct address_text)];
};

void survey_take(struct survey *survey, const struct mandate *mandate, bool primary_serves);
/* Gives every instance `host`, unless that is NULL. See node/clients/published.h. */
void survey_publish(struct survey *survey, const char *host);
size_t survey_count(const struct survey *survey, enum instance_kind kind);
/* The one of the same kind at the same address, or NULL. */
const struct instance *survey_find(const struct survey *survey, const struct instance *like);

const char *instance_kind_name(enum instance_kind kind);
struct instance_name instance_id(uint64_t node); /* In Sentinel's 40 digits. */
struct instance_name instance_name(const struct instance *instance, const char *master_name);
