/* node/clients/clients.h: the connections of one of a node's services, and their shared memory budget. */
#pragma once

#include "node/clients/client.h"
#include "node/commands/catalog.h"

struct clients {
    struct node *node;
    enum service service;
    struct subscriptions *subscriptions;
    struct list all;
    struct list busy; /* Those that need attention at the end of this loop turn. */
    size_t count;
    size_t relayed; /* Not among `all`, but each takes a place, and two sockets. */
    size_t ceiling; /* On sockets. The host may lower this below maxclients. */
    uint64_t last_id;
    struct mono_time quiet_until, served_at, next_check;
    struct mono_time spare_until; /* When to release the large buffers that are empty. */
    struct memory memory;         /* Apart from maxmemory, so buffers never push keys out. */
};

void clients_init(struct clients *clients, struct node *node, enum service service,
                  struct subscriptions *subscriptions);
void clients_destroy(struct clients *clients);

/* If there is no place for another, says so on the socket, closes it and returns false. */
MUST_USE bool clients_admit(struct clients *clients, struct socket *socket);
void clients_accept(struct node *node, struct socket *socket, const char *address); /* A data client. */
void clients_close_all(struct clients *clients, bool only_with_held_replies);

/* Sentinel clients send no password unless told to, so they may look around without one. */
bool clients_may_be_guests(const struct clients *clients);

/* A client has kept a large buffer that is empty, which clients_flush will release within a second. */
void clients_note_spare_buffer(struct clients *clients);

/* Closes the hungriest clients until the rest fit in their budget. */
void clients_enforce_budget(struct clients *clients);

/* Closes the clients that have been idle past `timeout`. On a node that is cut off, also closes those that
 * wait for messages or keys, which would otherwise wait there for ever. Returns when it wants to be called
 * again. */
struct mono_time clients_close_forgotten(struct clients *clients);

/* The two halves of a loop turn's end; replication runs in between. Each returns when it has more to do. */
struct mono_time clients_resume(struct clients *clients);
struct mono_time clients_flush(struct clients *clients, struct mono_time now);
