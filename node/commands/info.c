/* INFO: the rows of node/metrics/metrics.h, in Redis's format. */
#include "node/clients/published.h"
#include "node/commands/families.h"
#include "node/metrics/metrics.h"

static void write_for_humans(const char *name, int64_t bytes, struct buffer *text) {
    buffer_append(text, slice_of(name));
    buffer_append(text, SLICE("_human:"));
    metric_format_for_humans(bytes, text);
    buffer_append(text, SLICE("\r\n"));
}

static bool is_shown(const struct metric *metric, const struct reading *reading) {
    return metric->name && metric_applies(metric, reading);
}

static void write_field(const struct metric *metric, const struct reading *reading, struct slice joint,
                        struct buffer *text) {
    buffer_append(text, slice_of(metric->name));
    buffer_append(text, joint);
    metric_format(metric, reading, text);
}

/* A line for each item, such as db0:keys=1,expires=0 */
static void write_series(const struct metric *metric, struct reading *reading, struct buffer *text) {
    for (size_t cursor = 0; metric->series->next(reading, &cursor);) {
        buffer_printf(text, "%s%s:", metric->name, reading->item.name);
        size_t start = text->length;
        for (const struct metric *part = metric->series->metrics; part->help; part++) {
            if (!is_shown(part, reading)) continue;
            if (text->length > start) buffer_append(text, SLICE(","));
            write_field(part, reading, SLICE("="), text);
        }
        buffer_append(text, SLICE("\r\n"));
    }
}

static void write_section(const struct metric_section *section, struct reading *reading,
                          struct buffer *text) {
    buffer_append(text, text->length > 0 ? SLICE("\r\n# ") : SLICE("# "));
    buffer_append(text, slice_of(section->title));
    buffer_append(text, SLICE("\r\n"));
    reading_begin_section(reading, section);
    for (const struct metric *metric = section->metrics; metric->help; metric++) {
        if (!is_shown(metric, reading)) continue;
        if (metric->series) {
            write_series(metric, reading, text);
            continue;
        }
        write_field(metric, reading, SLICE(":"), text);
        buffer_append(text, SLICE("\r\n"));
        if (metric->unit == UNIT_BYTES_FOR_HUMANS)
            write_for_humans(metric->name, metric_number(metric, reading), text);
    }
}

static bool is_asked_for(const struct call *call, const struct metric_section *section) {
    bool wants_default = call->count == 1;
    for (size_t i = 1; i < call->count; i++) {
        struct slice name = call->args[i];
        if (slice_is(name, section->title) || slice_is(name, "all") || slice_is(name, "everything"))
            return true;
        wants_default |= slice_is(name, "default");
    }
    return wants_default && !section->is_only_on_request;
}

static enum status info(struct call *call) {
    struct reading reading = {call->node, published_host(call->client)};
    for (const struct metric_section *const *section = metric_sections; *section; section++)
        if ((*section)->service == call->client->pool->service && is_asked_for(call, *section))
            write_section(*section, &reading, call->words);
    reply_verbatim(call->reply, buffer_slice(call->words));
    return STATUS_OK;
}

const struct command info_commands[] = {
    {"info", info, -1, ON_SENTINEL, .categories = CATEGORY_DANGEROUS},
    {0},
};
