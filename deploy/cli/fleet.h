/* deploy/cli/fleet.h: the servers of a throwaway cluster on loopback, as children of the tool.
 * Whatever fails here ends the program. */
#pragma once

#include "deploy/cli/options.h"
#include "deploy/cli/scratch.h"
#include "deploy/cli/survey.h"

#define NODE_IP "127.0.0.1"

enum {
    FLEET_PORT_REACH = 20000 /* How far above its port a node's highest lies. */
};

struct fleet {
    const struct options *options;
    const char *peer_ip;     /* At which the nodes look for each other. */
    const char *own_default; /* A flag that the options' settings may override, or NULL. */
    char program[PATH_MAX];
    struct scratch scratch;
    size_t shard_count, node_count;
    struct address addresses[FOUNDERS_MAX]; /* In the order in which the cluster lists its members. */
    pid_t pids[FOUNDERS_MAX];               /* 0 while we have it down. */
};

/* Starts nothing: the caller chooses the addresses first. One shard gets three nodes, and with the setting
 * `shards` each gets `shard_size`. Call it before any thread starts. */
void fleet_create(struct fleet *fleet, const struct options *options, size_t shard_size);
void fleet_destroy(struct fleet *fleet); /* Kills what still runs. */

const char *fleet_setting(const struct options *options, const char *name); /* The last given, or NULL. */
int64_t fleet_number(const struct options *options, const char *name, int64_t otherwise, int64_t maximum);

/* Returns a listening socket, or -1. */
int listen_on(const char *ip, uint16_t port);
/* Of the ports that a node at `port` opens, one that is taken, or 0. */
uint16_t fleet_port_in_use(uint16_t port);

/* With the options' settings, and without waiting for it. Closes `output`, which takes its log. */
void fleet_start(struct fleet *fleet, size_t node, int output);
void fleet_signal(const struct fleet *fleet, size_t node, int signal);
void fleet_kill(struct fleet *fleet, size_t node);
/* Returns false, and says which, if a node has ended by itself. */
MUST_USE bool fleet_is_intact(const struct fleet *fleet, struct line *problem);

struct survey *fleet_survey(const struct fleet *fleet);
