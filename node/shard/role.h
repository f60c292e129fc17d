/* node/shard/role.h: makes the keyspace loop a primary or a replica, as the control loop's mandate says, and
 * reports back how it is doing. A node outside any cluster is simply a primary with no replication. */
#pragma once

#include "cluster/legacy.h"
#include "cluster/mandate.h"
#include "replication/replica.h"

#define ROLE_IS_SINGLE "ERR this is a single server: it was started without peers or join"

struct role {
    bool clustered;
    struct mandate mandate;
    struct endpoint endpoint;
    struct legacy legacy;    /* From the stop file. */
    struct primary *primary; /* At most one of these two is set. */
    struct replica *replica;

    struct report report;
    bool report_is_new; /* The owner clears this, and passes the report to the control loop. */
    uint64_t settings_version;
    struct mono_time primary_missed_at;
};

struct node;

void role_init(struct node *node);
void role_destroy(struct node *node);

void role_obey(struct node *node, const struct mandate *mandate);
void role_accept_replica(struct node *node, struct socket *socket);

/* Call it when the settings have changed. */
void role_share_settings(struct node *node);

/* Call it once a loop turn, after the commands. Returns when it wants to be called again. */
struct mono_time role_step(struct node *node);

static inline bool role_is_primary(const struct role *role) {
    return role->primary || !role->clustered;
}

/* Whether the topology's primary serves just now, so that clients may be sent to it. If not,
 * `primary_missed_at` says when that was first noticed. Even a switchover makes it false for a moment. */
bool role_sees_primary(struct node *node);

bool role_has_enough_replicas(const struct node *node);
