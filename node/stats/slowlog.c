#include "node/stats/slowlog.h"

#include "node/config/settings.h"
#include "node/node.h"

enum {
    KEPT_ARGUMENTS = 32,
    KEPT_BYTES = 128, /* Of each. */
};

void slowlog_init(struct slowlog *slowlog, struct memory *memory) {
    *slowlog = (struct slowlog){.memory = memory};
    list_init(&slowlog->calls);
}

void slowlog_trim(struct slowlog *slowlog, size_t kept) {
    LIST_EACH(link, &slowlog->calls) {
        if (slowlog->count <= kept) break;
        struct slow_call *oldest = CONTAINER_OF(link, struct slow_call, link);
        list_remove(link);
        slowlog->count--;
        buffer_release(&oldest->words);
        memory_free(slowlog->memory, oldest, sizeof *oldest);
    }
}

static bool may_be_secret(const struct call *call, size_t position) {
    size_t name_words = strchr(call->command->name, '|') ? 2 : 1;
    if (position < name_words) return false;
    if (call->command->flags & SECRET) return true;
    if (strcmp(call->command->name, "config|set") != 0) return false;
    /* An unknown name may be a misspelt one before a password, or the second word of a password. */
    const struct setting *setting = setting_find(call->args[position - position % 2]);
    return !setting || (position % 2 == 1 && setting->flags & SETTING_SECRET);
}

static void append_abridged(struct buffer *words, struct slice start, size_t omitted, const char *unit) {
    struct buffer word = {.memory = words->memory};
    buffer_append(&word, start);
    buffer_printf(&word, "... (%zu more %s)", omitted, unit);
    pack_append(words, buffer_slice(&word));
    buffer_release(&word);
}

static void append_word(struct buffer *words, struct slice word) {
    if (word.length <= KEPT_BYTES) {
        pack_append(words, word);
    } else {
        append_abridged(words, (struct slice){word.data, KEPT_BYTES}, word.length - KEPT_BYTES, "bytes");
    }
}

static void keep(struct slowlog *slowlog, const struct call *call, int64_t microseconds) {
    struct slow_call *slow = memory_allocate(slowlog->memory, sizeof *slow);
    *slow = (struct slow_call){.id = slowlog->next_id++,
                               .unix_time = stats_unix_time(call->node),
                               .microseconds = microseconds,
                               .argument_count = MIN(call->count, KEPT_ARGUMENTS),
                               .words.memory = slowlog->memory};
    size_t shown = call->count <= KEPT_ARGUMENTS ? call->count : KEPT_ARGUMENTS - 1;
    for (size_t i = 0; i < shown; i++)
        append_word(&slow->words, may_be_secret(call, i) ? SLICE("(redacted)") : call->args[i]);
    if (shown < call->count) append_abridged(&slow->words, SLICE(""), call->count - shown, "arguments");
    append_word(&slow->words, slice_of(call->client->address));
    append_word(&slow->words, buffer_slice(&call->client->name));
    list_append(&slowlog->calls, &slow->link);
    slowlog->count++;
}

static bool will_be_retried(const struct client *client) {
    return client->state == CLIENT_BLOCKED && client->blocker.kind == BLOCKED_ON_KEYS;
}

void slowlog_consider(struct slowlog *slowlog, const struct call *call, int64_t microseconds) {
    const struct config *config = &call->node->config;
    /* Quick commands are not timed one by one, so EXEC stands for them unless a slow one explains it. */
    bool is_explained = call->command->flags & RUNS_QUEUE && slowlog->has_part_of_transaction;
    if (call->origin == CALL_DIRECT) {
        slowlog->has_part_of_transaction = false;
        if (will_be_retried(call->client)) return; /* The try that finds something is the one to judge. */
    }
    if (config->slowlog_log_slower_than < 0 || microseconds < config->slowlog_log_slower_than || is_explained)
        return;
    slowlog->has_part_of_transaction |= call->origin == CALL_IN_TRANSACTION;
    keep(slowlog, call, microseconds);
    slowlog_trim(slowlog, (size_t)config->slowlog_max_len);
}
