#include "node/clients/census.h"

#include "node/node.h"

#define CROWD_LIFETIME (100 * MILLISECOND)

enum {
    CROWD = 256
};

void census_update(struct clients_census *census, const struct clients *clients) {
    struct mono_time now = clients->node->now;
    bool is_crowd = clients->count >= CROWD;
    if (is_crowd && mono_before(now, census->good_until)) return;
    *census = (struct clients_census){.good_until = is_crowd ? mono_add(now, CROWD_LIFETIME) : now};
    LIST_EACH(link, &clients->all) {
        const struct client *client = client_at(link);
        census->blocked += client->state == CLIENT_BLOCKED || client->state == CLIENT_POSTPONED;
        census->tracking += client->tracker.is_on;
        census->subscribed += client->channel_count > 0;
        census->watching += client->subscriber.counts[TOPIC_WATCHED_KEY] > 0;
        census->largest_input = MAX(census->largest_input, client->input.length);
        census->largest_output = MAX(census->largest_output, client_unsent(client));
    }
}
