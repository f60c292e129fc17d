#include "node/acl/denials.h"

#include "node/commands/client.h"
#include "node/commands/reply_field.h"
#include "node/node.h"
#include "node/resp/real.h"

enum {
    NAME_KEPT_MAX = 256, /* Strangers choose these names. */
    /* A denial that is like one of the last few, and follows it soon, only counts as that one again. */
    GROUPING_DEPTH = 10,
    GROUPING_MS = 60 * 1000,
};

struct logged {
    struct list link;
    int64_t id, count, created_ms, updated_ms;
    enum denial_reason reason;
    const char *context;
    struct buffer object, user_name, client;
};

static struct logged *logged_at(const struct list *link) {
    return CONTAINER_OF(link, struct logged, link);
}

static struct slice shortened(struct slice name) {
    return (struct slice){name.data, MIN(name.length, NAME_KEPT_MAX)};
}

static const char *context_of(const struct call *call) {
    if (call->origin == CALL_IN_SCRIPT) return "lua";
    return call->client->transaction.is_open ? "multi" : "toplevel";
}

static struct logged *find_or_add(const struct call *call, struct denial denial, struct slice user_name,
                                  int64_t now_ms) {
    struct memory *memory = &call->node->memory;
    struct denials *denials = &call->node->acl.denials;
    struct list *link = denials->entries.previous;
    for (size_t i = 0; i < MIN(denials->count, GROUPING_DEPTH); i++, link = link->previous) {
        struct logged *old = logged_at(link);
        if (old->reason == denial.reason && strcmp(old->context, context_of(call)) == 0 &&
            slice_equal(buffer_slice(&old->object), denial.object) &&
            slice_equal(buffer_slice(&old->user_name), user_name) &&
            now_ms - old->updated_ms <= GROUPING_MS) {
            list_remove(link);
            return old;
        }
    }
    struct logged *logged = memory_allocate(memory, sizeof *logged);
    *logged = (struct logged){
        .id = denials->next_id++, .created_ms = now_ms, .reason = denial.reason, .context = context_of(call)};
    logged->object = logged->user_name = logged->client = (struct buffer){.memory = memory};
    buffer_append(&logged->object, denial.object);
    buffer_append(&logged->user_name, user_name);
    denials->count++;
    return logged;
}

void denials_note(const struct call *call, struct denial denial, struct slice user_name) {
    struct node *node = call->node;
    int64_t now_ms = node->host->wall_ms(node->host);
    node->acl.denials.totals[denial.reason]++;
    denial.object = shortened(denial.object);
    struct logged *logged = find_or_add(call, denial, shortened(user_name), now_ms);
    logged->count++;
    logged->updated_ms = now_ms;
    logged->client.length = 0;
    client_describe(call->client, &logged->client);
    list_append(&node->acl.denials.entries, &logged->link);
    denials_trim(node, (size_t)node->config.acllog_max_len);
}

void denials_trim(struct node *node, size_t most) {
    struct denials *denials = &node->acl.denials;
    LIST_EACH(link, &denials->entries) {
        if (denials->count <= most) return;
        struct logged *oldest = logged_at(link);
        list_remove(link);
        buffer_release(&oldest->object);
        buffer_release(&oldest->user_name);
        buffer_release(&oldest->client);
        memory_free(&node->memory, oldest, sizeof *oldest);
        denials->count--;
    }
}

void denials_reply(struct call *call, size_t most) {
    const struct denials *denials = &call->node->acl.denials;
    struct reply *reply = call->reply;
    int64_t now_ms = call->node->host->wall_ms(call->node->host);
    size_t count = MIN(most, denials->count);
    reply_array(reply, count);
    for (const struct list *link = denials->entries.previous; count > 0; count--, link = link->previous) {
        const struct logged *logged = logged_at(link);
        reply_map(reply, 10);
        reply_field_integer(reply, "count", logged->count);
        reply_field_text(reply, "reason", denial_reason_name(logged->reason));
        reply_field_text(reply, "context", logged->context);
        reply_field_bulk(reply, "object", buffer_slice(&logged->object));
        reply_field_bulk(reply, "username", buffer_slice(&logged->user_name));
        reply_text(reply, "age-seconds");
        reply_real(reply, (double)(now_ms - logged->updated_ms) / 1000);
        reply_field_bulk(reply, "client-info", buffer_slice(&logged->client));
        reply_field_integer(reply, "entry-id", logged->id);
        reply_field_integer(reply, "timestamp-created", logged->created_ms);
        reply_field_integer(reply, "timestamp-last-updated", logged->updated_ms);
    }
}
