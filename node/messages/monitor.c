#include "node/messages/monitor.h"

#include "node/clients/output.h"
#include "node/messages/transcript.h"
#include "node/node.h"

#include <inttypes.h>

/* A line past this would close the monitor, so longer arguments are cut. */
#define SHOWN_MAX (4 * MIB)

static void append_quoted(struct buffer *line, struct slice word) {
    static const char plain[] = "\\\"\n\r\t\a\b", escaped[] = "\\\"nrtab", hex[] = "0123456789abcdef";
    buffer_append(line, SLICE(" \""));
    for (size_t i = 0; i < word.length && line->length < SHOWN_MAX; i++) {
        const char *special = memchr(plain, word.data[i], sizeof plain - 1);
        if (special) {
            buffer_append(line, (struct slice){(char[]){'\\', escaped[special - plain]}, 2});
        } else if (word.data[i] >= ' ' && word.data[i] <= '~') {
            buffer_append(line, (struct slice){word.data + i, 1});
        } else {
            unsigned char byte = (unsigned char)word.data[i];
            buffer_append(line, (struct slice){(char[]){'\\', 'x', hex[byte / 16], hex[byte % 16]}, 4});
        }
    }
    buffer_append(line, line->length < SHOWN_MAX ? SLICE("\"") : SLICE("...\""));
}

/* `words` is a pack. */
static void show(struct node *node, uint16_t database, const char *source, struct slice words) {
    if (client_could_not_take(node, node->monitor_lines.bytes.length)) return; /* Every monitor will close. */
    const struct shard_clock *clock = &node->copy.clock;
    int64_t time =
        shard_clock_microseconds(clock, node->host->now(node->host)) + clock->wall_offset_ms * MILLISECOND;
    struct buffer line = {.memory = &node->memory};
    buffer_printf(&line, "%" PRId64 ".%06" PRId64 " [%u %s]", time / SECOND, time % SECOND, database, source);
    while (words.length > 0 && line.length < SHOWN_MAX) append_quoted(&line, pack_take(&words));
    reply_status(&node->monitor_lines, buffer_slice(&line));
    buffer_release(&line);
    node->has_follow_ups = true;
}

/* Of a command that may carry a password, only the words that are known to be none. */
static bool is_harmless(const struct call *call, size_t position) {
    const struct slice *word = &call->args[position];
    if (position == 0 || !(call->command->flags & SECRET)) return true;
    if (!slice_is(call->args[0], "hello")) return false;
    if (position == 1) return word->length == 1; /* The protocol's version. */
    if (slice_is(word[-1], "auth") || slice_is(word[-2], "auth")) return false;
    return slice_is(*word, "auth") || slice_is(*word, "setname") || slice_is(word[-1], "setname");
}

void monitor_command(const struct call *call) {
    if (call->command->flags & ADMIN || call->client->pool->service != SERVICE_DATA) return;
    struct buffer words = {.memory = call->scratch};
    for (size_t i = 0; i < call->count && words.length < SHOWN_MAX; i++) {
        struct slice word = is_harmless(call, i) ? call->args[i] : SLICE("(redacted)");
        pack_append(&words, (struct slice){word.data, MIN(word.length, SHOWN_MAX)});
    }
    show(call->node, call->client->database, call->origin == CALL_IN_SCRIPT ? "lua" : call->client->address,
         buffer_slice(&words));
    buffer_release(&words);
}

void monitor_change(struct node *node, const struct change *change) {
    if (change->cause == CAUSE_SYNC || !node->role.replica) return;
    struct address source = node->role.replica->address;
    source.cluster_port = 0;
    struct buffer words = {.memory = &node->memory};
    transcribe(change, node->copy.clock.wall_offset_ms, SHOWN_MAX, &words);
    if (words.length > 0)
        show(node, change->key.database, address_format(&source).text, buffer_slice(&words));
    buffer_release(&words);
}

void monitor_flush(struct node *node) {
    if (node->monitor_lines.bytes.length == 0 && !node->monitor_lines.overflowed) return;
    LIST_EACH(link, &node->monitors) {
        struct client *monitor = CONTAINER_OF(link, struct client, monitor_link);
        if (client_is_staying(monitor))
            client_push_copy(monitor, monitor->reply.bytes.length, &node->monitor_lines);
    }
    buffer_release(&node->monitor_lines.bytes);
    node->monitor_lines.overflowed = false;
}
