#include "node/metrics/metrics.h"

#include "node/metrics/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* clang-format off */
const struct metric_section *const metric_sections[] = {
    &server_section, &clients_section, &memory_section, &persistence_section, &stats_section,
    &replication_section, &cpu_section, &modules_section, &commandstats_section, &errorstats_section,
    &latencystats_section, &cluster_section, &keyspace_section,
    &sentinel_server_section, &sentinel_clients_section, &sentinel_section, NULL,
};
/* clang-format on */

static const struct unit {
    double per_base_unit;
    int64_t one; /* If set, INFO shows this many as 1, with a fraction. */
    const char *sign;
} units[] = {
    [UNIT_NONE] = {1},
    [UNIT_HUNDREDTHS] = {100, 100},
    [UNIT_SHARE] = {1e4, 100, "%"},
    [UNIT_BYTES] = {1},
    [UNIT_BYTES_FOR_HUMANS] = {1},
    [UNIT_SECONDS] = {1},
    [UNIT_MILLISECONDS] = {1e3},
    [UNIT_MICROSECONDS] = {1e6},
    [UNIT_MICROSECONDS_AS_SECONDS] = {1e6, 1000000},
    [UNIT_NANOSECONDS_AS_MICROSECONDS] = {1e9, 1000},
};

void reading_begin_section(struct reading *reading, const struct metric_section *section) {
    struct node *node = reading->node;
    reading->pool = section->service == SERVICE_DATA ? &node->clients : &node->sentinel.clients;
    if (section->prepare) section->prepare(reading);
}

void reading_describe_process(struct reading *reading) {
    if (!reading->knows_process) reading->node->describe_process(&reading->process);
    reading->knows_process = true;
}

void reading_select(struct reading *reading, const void *subject, const char *format, ...) {
    struct metric_item *item = &reading->item;
    item->subject = subject;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item->name, sizeof item->name, format, arguments);
    va_end(arguments);
    memcpy(item->label, item->name, sizeof item->name);
}

int64_t metric_number(const struct metric *metric, const struct reading *reading) {
    if (metric->field.owner == FIELD_NONE) return metric->number(reading);
    const void *owners[] = {[FIELD_OF_NODE] = reading->node,
                            [FIELD_OF_READING] = reading,
                            [FIELD_OF_ITEM] = reading->item.subject};
    int64_t number;
    memcpy(&number, (const char *)owners[metric->field.owner] + metric->field.offset, sizeof number);
    return number;
}

double metric_in_base_unit(const struct metric *metric, const struct reading *reading) {
    return (double)metric_number(metric, reading) / units[metric->unit].per_base_unit;
}

static void append_integer(struct buffer *text, int64_t number) {
    text->length += number_format(buffer_reserve(text, NUMBER_TEXT_MAX), number);
}

static void format_number(int64_t number, const struct unit *unit, struct buffer *text) {
    if (unit->one == 0) {
        append_integer(text, number);
        return;
    }
    if (number < 0) buffer_append(text, SLICE("-"));
    append_integer(text, imaxabs(number / unit->one));
    /* The 1 that keeps the fraction's leading zeros becomes the point. */
    size_t point = text->length;
    append_integer(text, unit->one + imaxabs(number % unit->one));
    text->data[point] = '.';
    if (unit->sign) buffer_append(text, slice_of(unit->sign));
}

void metric_format_for_humans(int64_t bytes, struct buffer *text) {
    const char *sign = "BKMGTPE";
    double scaled = (double)bytes;
    for (; scaled >= KIB; sign++) scaled /= KIB;
    if (*sign == 'B') {
        append_integer(text, bytes);
    } else {
        format_number(llrint(100 * scaled), &units[UNIT_HUNDREDTHS], text);
    }
    buffer_append(text, (struct slice){sign, 1});
}

void metric_format(const struct metric *metric, const struct reading *reading, struct buffer *text) {
    if (metric->constant) {
        buffer_append(text, slice_of(metric->constant));
    } else if (metric->text) {
        metric->text(reading, text);
    } else {
        format_number(metric_number(metric, reading), &units[metric->unit], text);
    }
}
