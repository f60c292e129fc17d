/* keyspace/forecast.h: learns how soon a key will be used again, from its class and its age.
 *
 * Hits are counted by class and by doubling of age. So are the keys that eviction samples, which shows how
 * much room each such cell takes. A key's promise is the best ratio of hits to room that it can reach by
 * staying for some time. The idea is that of LHD (Beckmann, Chen and Cidon, NSDI 2018). Since room is
 * sampled, deletions and expiry need no accounting. */
#pragma once

#include "keyspace/base/macros.h"

#include <stddef.h>
#include <stdint.h>

enum {
    FORECAST_CLASSES = 5,
    FORECAST_AGES = 44, /* An age has fewer bits than this. */
};

struct forecast {
    size_t evictions; /* In this period. */
    struct forecast_cell {
        uint64_t hits;
        uint32_t sightings;              /* Both in this period. */
        float past_hits, past_sightings; /* Fading sums over earlier ones. */
        float promise;
    } cells[FORECAST_CLASSES][FORECAST_AGES];
};

/* Until it learns better, it prefers high classes and low ages. */
void forecast_init(struct forecast *forecast);

/* Moves the learning on. `keys` is how many there are to choose from. */
void forecast_note_eviction(struct forecast *forecast, size_t keys);

static inline struct forecast_cell *forecast_cell(struct forecast *forecast, unsigned class, uint64_t age) {
    return &forecast->cells[class][63 - __builtin_clzll(2 * age + 1)];
}
