#include "node/io/resolver.h"

#include "node/io/system.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>

#define REFRESH_INTERVAL (250 * MILLISECOND)

static struct name {
    char text[ADDRESS_HOST_MAX + 1];
    char ip[INET6_ADDRSTRLEN];
    int64_t asked_at;
    bool looking_up; /* Meanwhile `text` does not change. */
} names[2 * PEERS_MAX];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool resolver_parse(const char *ip, uint16_t port, struct sockaddr_storage *address) {
    return uv_ip4_addr(ip, port, (struct sockaddr_in *)address) == 0 ||
           uv_ip6_addr(ip, port, (struct sockaddr_in6 *)address) == 0;
}

static void *look_up(void *argument) {
    struct name *name = argument;
    struct addrinfo *results = NULL;
    if (getaddrinfo(name->text, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &results) != 0)
        results = NULL;
    /* IPv4 first: a node that listens on only one kind is most likely on that. */
    const struct addrinfo *best = results;
    while (best && best->ai_family != AF_INET) best = best->ai_next;

    pthread_mutex_lock(&lock);
    if (results) uv_ip_name((best ? best : results)->ai_addr, name->ip, sizeof name->ip);
    name->looking_up = false;
    pthread_mutex_unlock(&lock);
    if (results) freeaddrinfo(results);
    return NULL;
}

/* Finds the name, or gives it the slot that has been idle longest. NULL if every slot is busy. */
static struct name *slot_for(const char *text) {
    struct name *idlest = NULL;
    for (struct name *name = names; name < names + COUNT_OF(names); name++) {
        if (strcmp(name->text, text) == 0) return name;
        if (!name->looking_up && (!idlest || name->asked_at < idlest->asked_at)) idlest = name;
    }
    if (!idlest) return NULL;
    *idlest = (struct name){0};
    snprintf(idlest->text, sizeof idlest->text, "%s", text);
    return idlest;
}

/* On a thread of its own, not libuv's pool: a hung look-up must block neither other names nor the exit. */
static void refresh(struct name *name) {
    int64_t now = system_microseconds(CLOCK_BOOTTIME);
    if (name->looking_up || now - name->asked_at < REFRESH_INTERVAL) return;
    name->asked_at = now;
    pthread_t thread;
    name->looking_up = pthread_create(&thread, NULL, look_up, name) == 0;
    if (name->looking_up) pthread_detach(thread);
}

bool resolver_find(const char *text, uint16_t port, struct sockaddr_storage *address) {
    if (resolver_parse(text, port, address)) return true;
    pthread_mutex_lock(&lock);
    struct name *name = slot_for(text);
    if (name) refresh(name);
    bool found = name && resolver_parse(name->ip, port, address);
    pthread_mutex_unlock(&lock);
    return found;
}
