/* node/metrics/metrics.h: one row for each figure that a node reports, to INFO and to Prometheus.
 *
 * The rows are in node/metrics/, a table to a section. To read a section:
 *
 *   struct reading reading = {node}; // One serves all the sections that are read at one moment.
 *   reading_begin_section(&reading, section);
 *   for (const struct metric *metric = section->metrics; metric->help; metric++)
 *       if (metric_applies(metric, &reading)) use(metric, &reading);
 *
 * A row with a `series` stands for figures that repeat, for each database, replica or command. Its own rows
 * are read in the same way, once after each step of:
 *
 *   for (size_t cursor = 0; metric->series->next(&reading, &cursor);) */
#pragma once

#include "node/node.h"

enum metric_type {
    METRIC_TEXT,
    METRIC_GAUGE,
    METRIC_COUNTER, /* Only CONFIG RESETSTAT lowers it. */
    METRIC_HISTOGRAM,
};

/* What a figure's whole number counts, and how INFO writes it if not as it is. */
enum metric_unit {
    UNIT_NONE,
    UNIT_HUNDREDTHS, /* 1.25 */
    UNIT_SHARE,      /* In ten thousandths: 12.50% */
    UNIT_BYTES,
    UNIT_BYTES_FOR_HUMANS, /* And again, in a field whose name ends with _human: 1.25M */
    UNIT_SECONDS,
    UNIT_MILLISECONDS,
    UNIT_MICROSECONDS,
    UNIT_MICROSECONDS_AS_SECONDS,     /* 1.250000 */
    UNIT_NANOSECONDS_AS_MICROSECONDS, /* 1.250 */
};

/* What the rows read from. Each section fills in the parts that it needs. */
struct reading {
    struct node *node;
    const char *published_host; /* Of the client that asks: see node/clients/published.h. */
    const struct clients *pool; /* Of the section's port. */
    bool knows_process;
    struct process_facts process;
    struct memory_use memory;
    size_t replica_count;
    struct progress replicas[REPLICAS_MAX]; /* The connected ones. */

    struct metric_item { /* Within a series. */
        const void *subject;
        char name[64];                           /* Follows the row's name in INFO. */
        char label[sizeof(struct address_text)]; /* Tells it from the others to Prometheus. */
    } item;
};

struct metric_series {
    const char *label; /* The name of Prometheus's label. */
    /* Sets `reading->item` to the first at or after the cursor, and moves that on. False if there is none. */
    bool (*next)(struct reading *reading, size_t *cursor);
    const struct metric *metrics;
};

struct metric {
    const char *name;     /* INFO's, or NULL. */
    const char *exported; /* Prometheus's, in full, or NULL. */
    enum metric_type type;
    enum metric_unit unit;
    const char *help; /* Only the row that ends a table has none. */

    /* A row sets one of these. */
    struct metric_field {
        enum {
            FIELD_NONE,
            FIELD_OF_NODE,
            FIELD_OF_READING,
            FIELD_OF_ITEM
        } owner;
        size_t offset;
    } field;
    int64_t (*number)(const struct reading *reading);
    const char *constant;
    void (*text)(const struct reading *reading, struct buffer *text);
    const struct histogram *(*histogram)(const struct reading *reading);
    const struct metric_series *series;

    bool (*applies)(const struct reading *reading); /* NULL: always. */
};

struct metric_section {
    const char *title;
    const struct metric *metrics;
    void (*prepare)(struct reading *reading); /* May be NULL. */
    enum service service;
    bool is_only_on_request; /* A plain INFO leaves it out. */
};

extern const struct metric_section *const metric_sections[]; /* In INFO's order, and ended by NULL. */

void reading_begin_section(struct reading *reading, const struct metric_section *section);

static inline bool metric_applies(const struct metric *metric, const struct reading *reading) {
    return !metric->applies || metric->applies(reading);
}

/* For a gauge or a counter: in its own unit, and in Prometheus's, which are seconds, bytes and ratios. */
int64_t metric_number(const struct metric *metric, const struct reading *reading);
double metric_in_base_unit(const struct metric *metric, const struct reading *reading);

/* For those and for a text: appends the value as INFO shows it. */
void metric_format(const struct metric *metric, const struct reading *reading, struct buffer *text);
void metric_format_for_humans(int64_t bytes, struct buffer *text);
