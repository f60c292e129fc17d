#include "node/sentinel/sentinel.h"

#include "node/messages/pubsub.h"
#include "node/node.h"

void sentinel_init(struct node *node) {
    struct sentinel *sentinel = &node->sentinel;
    clients_init(&sentinel->clients, node, SERVICE_SENTINEL, &sentinel->subscriptions);
    subscriptions_init(&sentinel->subscriptions, &sentinel->clients.memory,
                       node->copy.keyspace.options.secret);
}

void sentinel_destroy(struct node *node) {
    clients_destroy(&node->sentinel.clients);
    assert(node->sentinel.clients.memory.used == 0);
}

void sentinel_accept(struct node *node, struct socket *socket, const char *address) {
    struct clients *clients = &node->sentinel.clients;
    if (clients_admit(clients, socket)) client_create(clients, socket, address);
}

PRINTF_LIKE(4)
static void publish(struct node *node, enum audience audience, const char *channel, const char *format, ...) {
    struct buffer message = {.memory = &node->memory};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    pubsub_deliver(&node->sentinel.subscriptions, slice_of(channel), buffer_slice(&message), audience);
    buffer_release(&message);
}

static void publish_about(struct node *node, enum audience audience, const char *channel,
                          const struct instance *instance, const struct instance *master) {
    const char *name = node->config.sentinel_master_name;
    if (instance->kind == INSTANCE_MASTER) {
        publish(node, audience, channel, "master %s %s %u", name, instance->address.host,
                instance->address.port);
    } else {
        publish(node, audience, channel, "%s %s %s %u @ %s %s %u", instance_kind_name(instance->kind),
                instance_name(instance, name).text, instance->address.host, instance->address.port, name,
                master->address.host, master->address.port);
    }
}

static void publish_changes_to(struct node *node, enum audience audience, const struct survey *before,
                               const struct survey *after) {
    const struct instance *old_master = before->instances, *master = after->instances;
    bool switched = !survey_find(before, master);
    if (switched)
        publish(node, audience, "+switch-master", "%s %s %u %s %u", node->config.sentinel_master_name,
                old_master->address.host, old_master->address.port, master->address.host,
                master->address.port);

    for (const struct instance *instance = after->instances; instance < after->instances + after->count;
         instance++) {
        /* Each slave is news after a switch, and node-redis notices a switch only by that. */
        bool is_slave = instance->kind == INSTANCE_SLAVE;
        const struct instance *was = switched && is_slave ? NULL : survey_find(before, instance);
        if (!was && instance != master)
            publish_about(node, audience, is_slave ? "+slave" : "+sentinel", instance, master);
        if (instance->down != (was && was->down))
            publish_about(node, audience, instance->down ? "+sdown" : "-sdown", instance, master);
    }
    /* Sentinel has no event for a member that was removed. */
    for (const struct instance *was = before->instances; was < before->instances + before->count && !switched;
         was++)
        if (!was->down && !survey_find(after, was)) publish_about(node, audience, "+sdown", was, master);
}

static void publish_changes(struct node *node, struct survey before, struct survey after) {
    publish_changes_to(node, AUDIENCE_INSIDE, &before, &after);
    if (!node->config.published_ip[0]) return;
    survey_publish(&before, node->config.published_host);
    survey_publish(&after, node->config.published_host);
    publish_changes_to(node, AUDIENCE_OUTSIDE, &before, &after);
}

/* Returns when something may be due without a new mandate. */
static struct mono_time announce(struct node *node) {
    struct sentinel *sentinel = &node->sentinel;
    const struct mandate *mandate = &node->role.mandate;
    struct survey *announced = &sentinel->announced;
    bool serves = role_sees_primary(node);
    /* A switchover pauses for less than this, or is called off. */
    struct mono_time down_at =
        mono_add(node->role.primary_missed_at, node->role.endpoint.failure_timeout / 2);
    if (!serves && announced->count > 0 && mono_before(node->now, down_at)) return down_at;

    if (sentinel->announced_serial != mandate->serial || announced->instances[0].down == serves) {
        struct survey survey;
        survey_take(&survey, mandate, serves);
        /* Clients move at once on +switch-master, so it names only a primary that serves. */
        if (announced->count > 0 && !serves &&
            (survey.count == 0 || !survey_find(announced, survey.instances))) {
            survey = *announced;
            survey.instances[0].down = true;
        }
        if (announced->count > 0) publish_changes(node, *announced, survey);
        *announced = survey;
        sentinel->announced_serial = mandate->serial;
    }
    return serves ? mandate->primary_serves_until : MONO_NEVER;
}

struct mono_time sentinel_step(struct node *node) {
    if (config_sentinel_port(&node->config) == 0) return MONO_NEVER;
    struct clients *clients = &node->sentinel.clients;
    struct mono_time wake_at = announce(node);
    wake_at = mono_earlier(wake_at, clients_resume(clients));
    return mono_earlier(wake_at, clients_flush(clients, node->now));
}
