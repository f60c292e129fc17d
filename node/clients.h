/* node/clients.h: all of a node's connections, and the memory budget that they share. */
#pragma once

#include "node/client.h"

struct clients {
    struct list all;
    struct list busy; /* Those that need attention at the end of this loop turn. */
    size_t count;
    size_t ceiling; /* The host may lower this below maxclients. */
    uint64_t last_id;
    struct memory memory; /* Apart from maxmemory, so buffers never push keys out. */
};

void clients_init(struct clients *clients);
void clients_destroy(struct clients *clients);

void clients_accept(struct node *node, struct socket *socket, const char *address);
void clients_close_all(struct clients *clients, bool only_with_held_replies);

/* Closes the hungriest clients until the rest fit in maxmemory-clients. */
void clients_enforce_budget(struct node *node);

/* The two halves of a loop turn's end; replication runs in between. Each returns when it has more to do. */
struct mono_time clients_resume(struct clients *clients);
struct mono_time clients_flush(struct clients *clients, struct mono_time now);
