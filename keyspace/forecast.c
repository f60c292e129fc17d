#include "keyspace/forecast.h"

enum {
    PERIODS_PER_TURNOVER = 10,
    PERIOD_MIN = 64, /* In evictions. */
    PERIOD_MAX = 1 << 20,
};

static const float FADING = 0.95F;
static const float GUESS_WEIGHT = 8; /* In sightings. */

/* Hits for each sighting, for a cell of which little is known. The average key has 1. */
static float guess(size_t class, size_t age) {
    return 6 * (float)(class + 1) / (float)((uint64_t)1 << age);
}

static void predict(struct forecast_cell *cells, size_t class) {
    for (size_t age = 0; age < FORECAST_AGES; age++) {
        float hits = 0, room = 0, best = 0;
        for (size_t until = age; until < FORECAST_AGES; until++) {
            hits += cells[until].past_hits + GUESS_WEIGHT * guess(class, until);
            room += cells[until].past_sightings + GUESS_WEIGHT;
            if (hits > best * room) best = hits / room;
        }
        cells[age].promise = best;
    }
}

void forecast_init(struct forecast *forecast) {
    *forecast = (struct forecast){0};
    for (size_t class = 0; class < FORECAST_CLASSES; class ++) predict(forecast->cells[class], class);
}

/* Every period weighs the same, or a week with memory to spare would outweigh the days that follow. */
static float weight_of_hit(const struct forecast *forecast) {
    uint64_t hits = 1, sightings = 0;
    for (size_t class = 0; class < FORECAST_CLASSES; class ++) {
        for (size_t age = 0; age < FORECAST_AGES; age++) {
            hits += forecast->cells[class][age].hits;
            sightings += forecast->cells[class][age].sightings;
        }
    }
    return (float)sightings / (float)hits;
}

/* Arithmetic on the tiniest floats is slow. */
static float fade(float sum) {
    return sum > 1e-9F ? sum * FADING : 0;
}

void forecast_note_eviction(struct forecast *forecast, size_t keys) {
    if (++forecast->evictions < MIN(MAX(keys / PERIODS_PER_TURNOVER, PERIOD_MIN), PERIOD_MAX)) return;
    forecast->evictions = 0;
    float weight = weight_of_hit(forecast);
    for (size_t class = 0; class < FORECAST_CLASSES; class ++) {
        struct forecast_cell *cells = forecast->cells[class];
        for (struct forecast_cell *cell = cells; cell < cells + FORECAST_AGES; cell++)
            *cell =
                (struct forecast_cell){.past_hits = fade(cell->past_hits) + weight * (float)cell->hits,
                                       .past_sightings = fade(cell->past_sightings) + (float)cell->sightings};
        predict(cells, class);
    }
}
