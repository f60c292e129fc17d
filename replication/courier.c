#include "replication/courier.h"

#include "replication/wire.pb-c.h"

/* Shorter than stream_patience, so that the recipient never closes an idle link as a message sets out. */
#define IDLE_MAX SECOND

static const char *on_message(struct link *link, const void *untyped, struct slice payload) {
    struct courier *courier = CONTAINER_OF(link, struct courier, link);
    const Wire__Downstream *message = untyped;
    if (payload.length > 0 || message->relayed <= courier->published - courier->link_start ||
        message->relayed > courier->sent - courier->link_start)
        return "its acknowledgement made no sense";
    courier->published = courier->link_start + message->relayed;
    courier->active_at = endpoint_now(courier->endpoint);
    return NULL;
}

static const struct link_protocol protocol = {CHANNEL_REPLICATION, &wire__downstream__descriptor, 0,
                                              .received = on_message};

struct courier *courier_create(struct endpoint *endpoint, const struct backlog *queue) {
    struct courier *courier = memory_allocate(endpoint->memory, sizeof *courier);
    *courier = (struct courier){endpoint, queue, .sent = queue->end, .published = queue->end};
    courier->active_at = endpoint_now(courier->endpoint);
    return courier;
}

void courier_destroy(struct courier *courier) {
    link_close(&courier->link, "it is no longer needed");
    memory_free(courier->endpoint->memory, courier, sizeof *courier);
}

void courier_aim(struct courier *courier, struct identity recipient, const struct address *address) {
    if (identity_equal(recipient, courier->recipient) && address_compare(address, &courier->address) == 0)
        return;
    link_close(&courier->link, "its shard has another primary");
    courier->recipient = recipient;
    courier->address = *address;
    courier->redial = (struct redial){0};
}

static void send_some(struct courier *courier, struct mono_time now) {
    struct slice records = backlog_read(courier->queue, courier->sent);
    Wire__Relay relay = WIRE__RELAY__INIT;
    Wire__Upstream message = WIRE__UPSTREAM__INIT;
    message.body_case = WIRE__UPSTREAM__BODY_RELAY;
    message.relay = &relay;
    link_send(&courier->link, &message.base, records);
    if (courier->sent == courier->published) courier->active_at = now;
    courier->sent += records.length;
}

static struct mono_time spent_at(const struct courier *courier) {
    return mono_add(courier->active_at,
                    courier_has_work(courier) ? stream_patience(courier->endpoint) : IDLE_MAX);
}

struct mono_time courier_step(struct courier *courier, struct mono_time now) {
    if (courier->link.state == LINK_CLOSED) {
        courier->link_start = courier->published = courier->sent;
        if (!courier_has_work(courier)) return spent_at(courier);
        if (redial_is_due(&courier->redial, courier->endpoint, now))
            link_dial_peer(&courier->link, courier->endpoint, &protocol, &courier->address,
                           courier->recipient);
        return courier->redial.at;
    }
    while (courier->link.state == LINK_OPEN && courier->sent < courier->queue->end &&
           courier->sent - courier->published < COURIER_WINDOW_BYTES)
        send_some(courier, now);
    return spent_at(courier);
}

bool courier_is_spent(const struct courier *courier, struct mono_time now) {
    return !mono_before(now, spent_at(courier));
}
