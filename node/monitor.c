#include "node/monitor.h"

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

static void show(struct node *node, uint16_t database, const char *source, const struct slice *words,
                 size_t count) {
    const struct shard_clock *clock = &node->copy.clock;
    int64_t time =
        shard_clock_microseconds(clock, node->host->now(node->host)) + clock->wall_offset_ms * MILLISECOND;
    struct buffer line = {.memory = &node->memory};
    buffer_printf(&line, "%" PRId64 ".%06" PRId64 " [%u %s]", time / SECOND, time % SECOND, database, source);
    for (size_t i = 0; i < count && line.length < SHOWN_MAX; i++) append_quoted(&line, words[i]);
    LIST_EACH(link, &node->monitors) {
        struct client *monitor = CONTAINER_OF(link, struct client, monitor_link);
        if (!client_is_staying(monitor)) continue;
        size_t position = monitor->reply.bytes.length;
        reply_status(&monitor->reply, buffer_slice(&line));
        client_pushed(monitor, position);
    }
    buffer_release(&line);
}

void monitor_command(const struct call *call) {
    if (!(call->command->flags & (ADMIN | SECRET)) && call->client->pool->service == SERVICE_DATA)
        show(call->node, call->client->database,
             call->origin == CALL_IN_SCRIPT ? "lua" : call->client->address, call->args, call->count);
}

void monitor_change(struct node *node, const struct change *change) {
    if (change->cause == CAUSE_SYNC || !node->role.replica) return;
    int64_t number = change->number;
    if (change->kind != CHANGE_SETRANGE &&
        __builtin_add_overflow(number, node->copy.clock.wall_offset_ms, &number))
        number = INT64_MAX;
    char digits[NUMBER_TEXT_MAX];
    struct slice key = change->key.name, text = {digits, number_format(digits, number)};
    bool has_deadline = change->number != NO_DEADLINE.ms;
    const struct {
        size_t count;
        struct slice words[5];
    } commands[CHANGE_KINDS] = {
        [CHANGE_SET] = {has_deadline ? 5 : 3, {SLICE("SET"), key, change->value, SLICE("PXAT"), text}},
        [CHANGE_SETRANGE] = {4, {SLICE("SETRANGE"), key, text, change->value}},
        [CHANGE_PEXPIREAT] = {has_deadline ? 3 : 2,
                              {has_deadline ? SLICE("PEXPIREAT") : SLICE("PERSIST"), key, text}},
        [CHANGE_DEL] = {2, {SLICE("DEL"), key}},
        [CHANGE_RENAME] = {3, {SLICE("RENAME"), key, change->value}},
        [CHANGE_FLUSHDB] = {1, {SLICE("FLUSHDB")}},
        [CHANGE_FLUSHALL] = {1, {SLICE("FLUSHALL")}},
    };
    struct address source = node->role.replica->address;
    source.cluster_port = 0;
    show(node, change->key.database, address_format(&source).text, commands[change->kind].words,
         commands[change->kind].count);
}
