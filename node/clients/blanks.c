#include "node/clients/blanks.h"

#include "node/node.h"

struct blank {
    struct loan loan;
    struct list sibling; /* In the order of the output. */
    struct client *client;
    size_t position;    /* In the output, */
    struct slice bytes; /* where these belong. */
};

static struct blank *blank_at(const struct list *sibling) {
    return CONTAINER_OF(sibling, struct blank, sibling);
}

static void drop(struct blank *blank) {
    loan_end(&blank->loan);
    list_remove(&blank->sibling);
    memory_free(&blank->client->pool->memory, blank, sizeof *blank);
}

static void fill(struct loan *loan) {
    struct blank *blank = CONTAINER_OF(loan, struct blank, loan);
    const struct reply *reply = &blank->client->reply;
    if (!reply->overflowed) slice_copy(reply->bytes.data + blank->position, blank->bytes);
    drop(blank);
}

void blanks_reply(const struct call *call, const struct entry *entry) {
    struct client *client = call->client;
    struct slice bytes = entry_value(entry);
    /* Any other reply may yet be read, or taken back. */
    if (call->origin != CALL_DIRECT || client->reply_mode != REPLY_ON || client->state == CLIENT_CLOSED) {
        reply_bulk(call->reply, bytes);
        return;
    }
    const char *room = reply_blank_bulk(&client->reply, bytes.length);
    if (!room) return;
    struct blank *blank = memory_allocate(&client->pool->memory, sizeof *blank);
    *blank = (struct blank){.loan.recall = fill,
                            .client = client,
                            .position = (size_t)(room - client->reply.bytes.data),
                            .bytes = bytes};
    list_append(&client->blanks, &blank->sibling);
    entry_lend(entry, &blank->loan);
}

struct slice blanks_read(const struct client *client, size_t position, size_t end) {
    LIST_EACH(sibling, &client->blanks) {
        const struct blank *blank = blank_at(sibling);
        if (position < blank->position) {
            end = MIN(end, blank->position);
            break;
        }
        size_t offset = position - blank->position;
        if (offset < blank->bytes.length)
            return (struct slice){blank->bytes.data + offset,
                                  MIN(blank->bytes.length - offset, end - position)};
    }
    return (struct slice){client->reply.bytes.data + position, end - position};
}

void blanks_release(struct client *client, size_t position) {
    LIST_EACH(sibling, &client->blanks) {
        struct blank *blank = blank_at(sibling);
        if (position <= blank->position) return;
        size_t passed = MIN(position - blank->position, blank->bytes.length);
        blank->position += passed;
        blank->bytes = slice_skip(blank->bytes, passed);
        if (blank->bytes.length == 0) drop(blank);
    }
}

void blanks_shift(struct client *client, size_t count) {
    LIST_EACH(sibling, &client->blanks) blank_at(sibling)->position -= count;
}
