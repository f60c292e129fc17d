/* LATENCY: the node's stalls, and each command's histogram. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/commands/reply_field.h"
#include "node/node.h"

#include <inttypes.h>

enum {
    GRAPH_COLUMNS = 80,
    GRAPH_ROWS = 6,
};

static const struct event {
    const char *name, *advice;
} events[STALL_KINDS] = {
    [STALL_COMMAND] = {"command", "SLOWLOG GET names the commands. Read large collections a page at a time."},
    [STALL_FAST_COMMAND] = {"fast-command", "These commands do little work, so the process was probably kept "
                                            "waiting. Look for swapping, a CPU quota or a busy neighbour."},
    [STALL_EXPIRE_CYCLE] = {"expire-cycle",
                            "Expiry and eviction work in slices that grow with the writes. If "
                            "those are few, look for swapping or a CPU quota."},
};

/* NULL unless there is such an event, and it has happened. */
static struct spikes *spikes_named(struct node *node, struct slice name) {
    for (enum stall kind = 0; kind < STALL_KINDS; kind++)
        if (slice_equal(name, slice_of(events[kind].name)) && spikes_count(&node->stats.stalls[kind]) > 0)
            return &node->stats.stalls[kind];
    return NULL;
}

static size_t count_events(const struct node *node) {
    size_t count = 0;
    for (enum stall kind = 0; kind < STALL_KINDS; kind++)
        count += spikes_count(&node->stats.stalls[kind]) > 0;
    return count;
}

static enum status latest(struct call *call) {
    reply_array(call->reply, count_events(call->node));
    for (enum stall kind = 0; kind < STALL_KINDS; kind++) {
        const struct spikes *spikes = &call->node->stats.stalls[kind];
        if (spikes_count(spikes) == 0) continue;
        struct spike last = spikes_at(spikes, spikes_count(spikes) - 1);
        reply_array(call->reply, 4);
        reply_text(call->reply, events[kind].name);
        reply_integer(call->reply, last.unix_time);
        reply_integer(call->reply, last.milliseconds);
        reply_integer(call->reply, spikes->worst);
    }
    return STATUS_OK;
}

static enum status history(struct call *call) {
    const struct spikes *spikes = spikes_named(call->node, call->args[2]);
    size_t count = spikes ? spikes_count(spikes) : 0;
    reply_array(call->reply, count);
    for (size_t i = 0; i < count; i++) {
        reply_array(call->reply, 2);
        reply_integer(call->reply, spikes_at(spikes, i).unix_time);
        reply_integer(call->reply, spikes_at(spikes, i).milliseconds);
    }
    return STATUS_OK;
}

static enum status reset(struct call *call) {
    size_t before = count_events(call->node);
    if (call->count == 2) memset(call->node->stats.stalls, 0, sizeof call->node->stats.stalls);
    for (size_t i = 2; i < call->count; i++) {
        struct spikes *spikes = spikes_named(call->node, call->args[i]);
        if (spikes) *spikes = (struct spikes){0};
    }
    reply_integer(call->reply, (int64_t)(before - count_events(call->node)));
    return STATUS_OK;
}

struct summary {
    int64_t low, high, mean;
};

static struct summary summarise(const struct spikes *spikes, size_t first) {
    struct summary summary = {.low = INT64_MAX};
    int64_t sum = 0;
    for (size_t i = first; i < spikes_count(spikes); i++) {
        int64_t milliseconds = spikes_at(spikes, i).milliseconds;
        sum += milliseconds;
        summary = (struct summary){MIN(summary.low, milliseconds), MAX(summary.high, milliseconds),
                                   sum / (int64_t)(i - first + 1)};
    }
    return summary;
}

static enum status graph(struct call *call) {
    struct slice name = call->args[2];
    const struct spikes *spikes = spikes_named(call->node, name);
    if (!spikes) return call_fail(call, "ERR No samples available for event '%.*s'", QUOTED(name));
    size_t end = spikes_count(spikes), first = end - MIN(end, GRAPH_COLUMNS);
    struct summary summary = summarise(spikes, first);
    struct buffer *text = call->words;
    buffer_printf(text, "%.*s - high %" PRId64 " ms, low %" PRId64 " ms (all time high %" PRId64 " ms)\n",
                  QUOTED(name), summary.high, summary.low, spikes->worst);
    for (int64_t row = GRAPH_ROWS - 1; row >= 0; row--) {
        for (size_t i = first; i < end; i++)
            buffer_append(text, spikes_at(spikes, i).milliseconds * GRAPH_ROWS > row * summary.high
                                    ? SLICE("#")
                                    : SLICE(" "));
        buffer_append(text, SLICE("\n"));
    }
    int64_t now = stats_unix_time(call->node);
    buffer_printf(text, "A column for each stall, from %" PRId64 " to %" PRId64 " seconds ago.\n",
                  now - spikes_at(spikes, first).unix_time, now - spikes_at(spikes, end - 1).unix_time);
    reply_verbatim(call->reply, buffer_slice(text));
    return STATUS_OK;
}

static enum status doctor(struct call *call) {
    struct buffer *text = call->words;
    for (enum stall kind = 0; kind < STALL_KINDS; kind++) {
        const struct spikes *spikes = &call->node->stats.stalls[kind];
        if (spikes_count(spikes) == 0) continue;
        buffer_printf(text,
                      "%s: %zu on record, of %" PRId64 " ms on average. The worst ever took %" PRId64
                      " ms.\n  %s\n",
                      events[kind].name, spikes_count(spikes), summarise(spikes, 0).mean, spikes->worst,
                      events[kind].advice);
    }
    if (call->node->config.latency_monitor_threshold == 0) {
        buffer_printf(
            text,
            "Stalls are not being recorded. To start: CONFIG SET latency-monitor-threshold <milliseconds>\n");
    } else if (text->length == 0) {
        buffer_printf(text, "No stall has reached latency-monitor-threshold.\n");
    }
    reply_verbatim(call->reply, buffer_slice(text));
    return STATUS_OK;
}

/* Running totals at those powers of two that add something. */
static void reply_histogram(struct reply *reply, const struct histogram *histogram) {
    reply_map(reply, 2);
    reply_field_integer(reply, "calls", (int64_t)histogram->count);
    reply_text(reply, "histogram_usec");
    size_t start = reply->bytes.length, pairs = 0;
    for (uint64_t bound = 1, shown = 0; shown < histogram->count; bound *= 2) {
        uint64_t within = histogram_count_within(histogram, bound);
        if (within == shown) continue;
        reply_integer(reply, (int64_t)bound);
        reply_integer(reply, (int64_t)within);
        shown = within;
        pairs++;
    }
    reply_insert_header(reply, start, reply_map, pairs);
}

static enum status histograms(struct call *call) {
    const struct catalog *catalog = &call->node->dispatcher.catalogs[SERVICE_DATA];
    bool is_named[CATALOG_MAX] = {0};
    for (size_t i = 2; i < call->count; i++) {
        const struct catalog_entry *entry = catalog_find_by_full_name(catalog, call->args[i]);
        if (entry) memset(&is_named[entry - catalog->entries], true, 1 + entry->subcommand_count);
    }
    size_t start = call->reply->bytes.length, pairs = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        if (!entry->stats.durations || (call->count > 2 && !is_named[i])) continue;
        reply_text(call->reply, entry->command->name);
        reply_histogram(call->reply, entry->stats.durations);
        pairs++;
    }
    reply_insert_header(call->reply, start, reply_map, pairs);
    return STATUS_OK;
}

static const struct command subcommands[] = {
    {"latency|doctor", doctor, 2, ADMIN | NOT_IN_SCRIPT,
     HELP("", "The recorded stalls in words, with advice.")},
    {"latency|graph", graph, 3, ADMIN | NOT_IN_SCRIPT,
     HELP("<event>", "A chart of an event's latest stalls.")},
    {"latency|histogram", histograms, -2, ADMIN | NOT_IN_SCRIPT,
     HELP("[<command> ...]",
          "How many calls of these commands, or of all, ended within 1, 2, 4... microseconds.")},
    {"latency|history", history, 3, ADMIN | NOT_IN_SCRIPT,
     HELP("<event>", "The Unix time and the milliseconds of an event's latest stalls.")},
    {"latency|latest", latest, 2, ADMIN | NOT_IN_SCRIPT, HELP("", "Each event's last stall, and its worst.")},
    {"latency|reset", reset, -2, ADMIN | NOT_IN_SCRIPT,
     HELP("[<event> ...]", "Forget the stalls of these events, or of all.")},
    {"latency|help", help_reply, 2},
    {0},
};

const struct command latency_commands[] = {
    {"latency", NULL, -2, .subcommands = subcommands},
    {0},
};
