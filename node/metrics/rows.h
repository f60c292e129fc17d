/* node/metrics/rows.h: what the tables of figures are written with. */
#pragma once

#include "node/metrics/metrics.h"

/* The start of a row. Its help and its source follow. */
#define TEXT(name) name, NULL, METRIC_TEXT, UNIT_NONE
#define GAUGE(name, exported, unit) name, exported, METRIC_GAUGE, unit
#define COUNTER(name, exported, unit) name, exported, METRIC_COUNTER, unit

/* Sources that need no function. Each compiles only for a field of 64 bits. */
#define WIDE_FIELD(type, field) \
    _Generic(((type *)NULL)->field, int64_t : offsetof(type, field), uint64_t : offsetof(type, field))
#define OF_NODE(name) .field = {FIELD_OF_NODE, WIDE_FIELD(struct node, name)}
#define OF_READING(name) .field = {FIELD_OF_READING, WIDE_FIELD(struct reading, name)}
#define OF_ITEM(type, name) .field = {FIELD_OF_ITEM, WIDE_FIELD(type, name)}

/* Fills `reading->process`, once: that takes several system calls. */
void reading_describe_process(struct reading *reading);
/* For a series: sets the item, and names and labels it alike. */
PRINTF_LIKE(3) void reading_select(struct reading *reading, const void *subject, const char *format, ...);

extern const struct metric_section server_section, clients_section, memory_section, persistence_section,
    stats_section, replication_section, cpu_section, modules_section, commandstats_section,
    errorstats_section, latencystats_section, cluster_section, keyspace_section;
extern const struct metric_section sentinel_server_section, sentinel_clients_section, sentinel_section;
