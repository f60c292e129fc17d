/* The subcommands of CLIENT for client-side caching. */
#include "node/commands/client.h"
#include "node/commands/reply_field.h"
#include "node/node.h"

struct request {
    struct tracking_wishes wishes;
    bool broadcasts, opts_in, opts_out;
    size_t prefix_count; /* The prefixes are packed in `call->words`. */
};

enum {
    PREFIXES_MAX = 10000 /* Each is compared with the client's others, and with every key that changes. */
};

static enum status parse_redirect(struct call *call, size_t position, struct tracking_wishes *wishes) {
    if (wishes->redirect) return call_fail(call, "ERR A client can only redirect to a single other client");
    int64_t id;
    TRY(call_integer(call, position, &id));
    wishes->recipient = client_with_id(call->client->pool, id);
    wishes->redirect = (uint64_t)id;
    return wishes->recipient ? STATUS_OK
                             : call_fail(call, "ERR The client ID you want redirect to does not exist");
}

static enum status parse_options(struct call *call, struct request *request) {
    for (size_t i = 3; i < call->count; i++) {
        struct slice word = call->args[i];
        bool *flag = slice_is(word, "bcast")    ? &request->broadcasts
                     : slice_is(word, "optin")  ? &request->opts_in
                     : slice_is(word, "optout") ? &request->opts_out
                     : slice_is(word, "noloop") ? &request->wishes.skips_own_writes
                                                : NULL;
        if (flag) {
            *flag = true;
        } else if (slice_is(word, "redirect") && i + 1 < call->count) {
            TRY(parse_redirect(call, ++i, &request->wishes));
        } else if (slice_is(word, "prefix") && i + 1 < call->count) {
            pack_append(call->words, call->args[++i]);
            request->prefix_count++;
        } else {
            return STATUS_SYNTAX;
        }
    }
    return STATUS_OK;
}

static enum status choose_mode(struct call *call, struct request *request) {
    static const char advice[] =
        "before disabling tracking for this client, and then re-enabling it with a different mode.";
    const struct tracker *tracker = &call->client->tracker;
    enum tracking_mode old = tracker->wishes.mode;
    if (request->prefix_count > 0 && !request->broadcasts)
        return call_fail(call, "ERR PREFIX option requires BCAST mode to be enabled");
    if (tracker->is_on && request->broadcasts != (old == TRACK_PREFIXES))
        return call_fail(call, "ERR You can't switch BCAST mode on/off %s", advice);
    if (request->broadcasts && (request->opts_in || request->opts_out))
        return call_fail(call, "ERR OPTIN and OPTOUT are not compatible with BCAST");
    if (request->opts_in && request->opts_out)
        return call_fail(call, "ERR You can't specify both OPTIN mode and OPTOUT mode");
    if ((request->opts_in && old == TRACK_OPT_OUT) || (request->opts_out && old == TRACK_OPT_IN))
        return call_fail(call, "ERR You can't switch OPTIN/OPTOUT mode %s", advice);
    request->wishes.mode = request->broadcasts ? TRACK_PREFIXES
                           : request->opts_in  ? TRACK_OPT_IN
                           : request->opts_out ? TRACK_OPT_OUT
                                               : TRACK_READS;
    return STATUS_OK;
}

static enum status check_apart(struct call *call, struct slice prefix, const char *kind, struct slice other) {
    if (!slice_has_prefix(prefix, other) && !slice_has_prefix(other, prefix)) return STATUS_OK;
    return call_fail(
        call,
        "ERR Prefix '%.*s' overlaps with %s prefix '%.*s'. Prefixes for a single client must not overlap.",
        QUOTED(prefix), kind, QUOTED(other));
}

static enum status check_prefixes(struct call *call, size_t count) {
    const struct subscriber *subscriber = &call->client->subscriber;
    if (subscriber->counts[TOPIC_TRACKED_PREFIX] + count > PREFIXES_MAX)
        return call_fail(call, "ERR A client can track at most %d prefixes", PREFIXES_MAX);
    for (struct slice given = buffer_slice(call->words); given.length > 0;) {
        struct slice prefix = pack_take(&given);
        LIST_EACH(link, &subscriber->subscriptions_of[TOPIC_TRACKED_PREFIX])
            TRY(check_apart(call, prefix, "an existing", subscription_of_client(link)->topic->id.name));
        for (struct slice later = given; later.length > 0;)
            TRY(check_apart(call, prefix, "another provided", pack_take(&later)));
    }
    return STATUS_OK;
}

static enum status turn_on(struct call *call, struct request *request) {
    TRY(choose_mode(call, request));
    TRY(check_prefixes(call, request->prefix_count));
    if (request->broadcasts && request->prefix_count == 0) pack_append(call->words, SLICE(""));
    tracking_start(call->client, request->wishes);
    for (struct slice given = buffer_slice(call->words); given.length > 0;)
        subscriptions_add(call->client, (struct topic_id){TOPIC_TRACKED_PREFIX, pack_take(&given)});
    return STATUS_OK;
}

enum status client_tracking(struct call *call) {
    struct request request = {.wishes.recipient = call->client};
    TRY(parse_options(call, &request));
    if (slice_is(call->args[2], "off")) {
        tracking_stop(call->client);
    } else {
        TRY(slice_is(call->args[2], "on") ? turn_on(call, &request) : STATUS_SYNTAX);
    }
    reply_ok(call->reply);
    return STATUS_OK;
}

enum status client_caching(struct call *call) {
    struct tracker *tracker = &call->client->tracker;
    if (!tracker->is_on)
        return call_fail(call,
                         "ERR CLIENT CACHING can be called only when the client is in tracking mode with "
                         "OPTIN or OPTOUT mode enabled");
    bool caches = slice_is(call->args[2], "yes");
    if (!caches && !slice_is(call->args[2], "no")) return STATUS_SYNTAX;
    if (tracker->wishes.mode != (caches ? TRACK_OPT_IN : TRACK_OPT_OUT))
        return call_fail(call, "ERR CLIENT CACHING %s is only valid when tracking is enabled in %s mode.",
                         caches ? "YES" : "NO", caches ? "OPTIN" : "OPTOUT");
    tracker->makes_exception = true;
    reply_ok(call->reply);
    return STATUS_OK;
}

enum status client_getredir(struct call *call) {
    reply_integer(call->reply, tracking_redirect_of(&call->client->tracker));
    return STATUS_OK;
}

static void reply_flags(struct reply *reply, const struct tracker *tracker) {
    enum tracking_mode mode = tracker->wishes.mode;
    const struct {
        const char *name;
        bool is_set;
    } flags[] = {
        {tracker->is_on ? "on" : "off", true},
        {"bcast", mode == TRACK_PREFIXES},
        {"optin", mode == TRACK_OPT_IN},
        {"optout", mode == TRACK_OPT_OUT},
        {"caching-yes", mode == TRACK_OPT_IN && tracker->makes_exception},
        {"caching-no", mode == TRACK_OPT_OUT && tracker->makes_exception},
        {"noloop", tracker->wishes.skips_own_writes},
        {"broken_redirect", tracker->lost_message},
    };
    size_t start = reply->bytes.length, count = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (flags[i].is_set) reply_text(reply, flags[i].name);
        count += flags[i].is_set;
    }
    reply_insert_header(reply, start, reply_set, count);
}

enum status client_trackinginfo(struct call *call) {
    const struct client *client = call->client;
    reply_map(call->reply, 3);
    reply_text(call->reply, "flags");
    reply_flags(call->reply, &client->tracker);
    reply_field_integer(call->reply, "redirect", tracking_redirect_of(&client->tracker));
    reply_text(call->reply, "prefixes");
    reply_array(call->reply, client->subscriber.counts[TOPIC_TRACKED_PREFIX]);
    LIST_EACH(link, &client->subscriber.subscriptions_of[TOPIC_TRACKED_PREFIX])
        reply_bulk(call->reply, subscription_of_client(link)->topic->id.name);
    return STATUS_OK;
}
