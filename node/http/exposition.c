#include "node/http/exposition.h"

#include "keyspace/base/number.h"
#include "node/metrics/metrics.h"

#include <stdio.h>

/* The buckets end at each power of two of microseconds, up to 17 s. */
enum {
    BUCKET_COUNT = 25
};

struct writer {
    struct reading reading;
    struct buffer *text;
    struct buffer label;            /* Within a series, `name="value"`. */
    const struct metric *described; /* By the last HELP line. */
    char bounds[BUCKET_COUNT][16];
};

static void set_label(struct writer *writer, const char *name, const char *value) {
    writer->label.length = 0;
    buffer_printf(&writer->label, "%s=\"", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value)) buffer_append(&writer->label, SLICE("\\"));
        buffer_append(&writer->label, *value == '\n' ? SLICE("n") : (struct slice){value, 1});
    }
    buffer_append(&writer->label, SLICE("\""));
}

static void begin_sample(struct writer *writer, const char *suffix) {
    struct slice label = buffer_slice(&writer->label);
    buffer_printf(writer->text, label.length > 0 ? "%s%s{%.*s} " : "%s%s%.*s ", writer->described->exported,
                  suffix, (int)label.length, label.data);
}

static void end_with_count(struct buffer *text, uint64_t count) {
    text->length += number_format(buffer_reserve(text, NUMBER_TEXT_MAX), (int64_t)count);
    buffer_append(text, SLICE("\n"));
}

/* These are most of the lines, so they avoid printf. */
static void write_bucket(struct writer *writer, const char *bound, uint64_t count) {
    const struct slice parts[] = {slice_of(writer->described->exported),
                                  SLICE("_bucket{"),
                                  buffer_slice(&writer->label),
                                  writer->label.length > 0 ? SLICE(",le=\"") : SLICE("le=\""),
                                  slice_of(bound),
                                  SLICE("\"} ")};
    for (size_t i = 0; i < COUNT_OF(parts); i++) buffer_append(writer->text, parts[i]);
    end_with_count(writer->text, count);
}

static void write_histogram(struct writer *writer, const struct histogram *histogram) {
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        write_bucket(writer, writer->bounds[i], histogram_count_within(histogram, (uint64_t)1 << i));
    write_bucket(writer, "+Inf", histogram->count);
    begin_sample(writer, "_sum");
    buffer_printf(writer->text, "%.15g\n", (double)histogram->nanoseconds / 1e9);
    begin_sample(writer, "_count");
    end_with_count(writer->text, histogram->count);
}

static void write_metric(struct writer *writer, const struct metric *metric) {
    static const char *const types[] = {
        [METRIC_GAUGE] = "gauge", [METRIC_COUNTER] = "counter", [METRIC_HISTOGRAM] = "histogram"};
    if (!metric->exported || !metric_applies(metric, &writer->reading)) return;
    if (writer->described != metric)
        buffer_printf(writer->text, "# HELP %s %s.\n# TYPE %s %s\n", metric->exported, metric->help,
                      metric->exported, types[metric->type]);
    writer->described = metric;
    if (metric->histogram) {
        write_histogram(writer, metric->histogram(&writer->reading));
    } else {
        begin_sample(writer, "");
        buffer_printf(writer->text, "%.15g\n", metric_in_base_unit(metric, &writer->reading));
    }
}

/* The format wants all the samples of a name together, so the items are walked once for each. */
static void write_series(struct writer *writer, const struct metric_series *series) {
    for (const struct metric *metric = series->metrics; metric->help; metric++) {
        for (size_t cursor = 0; metric->exported && series->next(&writer->reading, &cursor);) {
            set_label(writer, series->label, writer->reading.item.label);
            write_metric(writer, metric);
        }
    }
    writer->label.length = 0;
}

void exposition_write(struct node *node, struct buffer *text) {
    struct writer writer = {{node}, text, {.memory = text->memory}};
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        snprintf(writer.bounds[i], sizeof writer.bounds[i], "%.9g", (double)((uint64_t)1 << i) / 1e6);
    for (const struct metric_section *const *section = metric_sections; *section; section++) {
        if ((*section)->service != SERVICE_DATA) continue;
        reading_begin_section(&writer.reading, *section);
        for (const struct metric *metric = (*section)->metrics; metric->help; metric++) {
            if (metric->series && metric_applies(metric, &writer.reading))
                write_series(&writer, metric->series);
            write_metric(&writer, metric);
        }
    }
    buffer_release(&writer.label);
}
