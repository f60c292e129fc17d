/* SENTINEL, and what ROLE and INFO say on the Sentinel port. */
#include "node/clients/published.h"
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/node.h"

#include <stdio.h>

static void take_survey(const struct client *client, struct survey *survey) {
    survey_take(survey, &client->node->role.mandate, role_sees_primary(client->node));
    survey_publish(survey, published_host(client));
}

/* With no text, the number is its value. Sentinel sends even those as strings. */
struct field {
    const char *name, *text;
    int64_t number;
};

static void reply_fields(struct reply *reply, const struct field *fields, size_t count) {
    for (const struct field *field = fields; field < fields + count; field++) {
        reply_text(reply, field->name);
        if (field->text) {
            reply_text(reply, field->text);
        } else {
            reply_digits(reply, field->number);
        }
    }
}

/* Clients expect every field, so those about a Sentinel's own probing are there too, as zeros. */
static void reply_instance(struct client *client, const struct instance *instance, const struct field *extras,
                           size_t extra_count) {
    const struct config *config = &client->node->config;
    struct instance_name name = instance_name(instance, config->sentinel_master_name),
                         id = instance_id(instance->node);
    char flags[sizeof "s_down,sentinel,disconnected"];
    snprintf(flags, sizeof flags, "%s%s%s", instance->down ? "s_down," : "",
             instance_kind_name(instance->kind), instance->answers ? "" : ",disconnected");
    const struct field fields[] = {
        {"name", name.text},
        {"ip", instance->address.host},
        {"port", .number = instance->address.port},
        {"runid", id.text},
        {"flags", flags},
        {"link-pending-commands"},
        {"link-refcount", .number = 1},
        {"last-ping-sent"},
        {"last-ok-ping-reply"},
        {"last-ping-reply"},
        {"down-after-milliseconds", .number = config->failure_timeout},
    };
    reply_map(&client->reply, COUNT_OF(fields) + extra_count);
    reply_fields(&client->reply, fields, COUNT_OF(fields));
    reply_fields(&client->reply, extras, extra_count);
}

static void describe_master(struct client *client, const struct survey *survey) {
    const struct topology *topology = &client->node->role.mandate.topology;
    const struct field fields[] = {
        {"info-refresh"},
        {"role-reported", "master"},
        {"role-reported-time"},
        {"config-epoch", .number = (int64_t)mandate_shard(&client->node->role.mandate)->epoch},
        {"num-slaves", .number = (int64_t)survey_count(survey, INSTANCE_SLAVE)},
        {"num-other-sentinels", .number = (int64_t)survey_count(survey, INSTANCE_SENTINEL)},
        {"quorum", .number = (int64_t)topology_voter_count(topology) / 2 + 1},
        {"failover-timeout", .number = client->node->config.failure_timeout},
        {"parallel-syncs", .number = REPLICAS_MAX},
    };
    reply_instance(client, survey->instances, fields, COUNT_OF(fields));
}

static void describe_slave(struct client *client, const struct survey *survey, const struct instance *slave) {
    const struct address *master = &survey->instances[0].address;
    const struct field fields[] = {
        {"info-refresh"},
        {"role-reported", "slave"},
        {"role-reported-time"},
        {"master-link-down-time"},
        {"master-link-status", slave->down ? "err" : "ok"},
        {"master-host", master->host},
        {"master-port", .number = master->port},
        {"slave-priority", .number = 100},
        {"slave-repl-offset"},
        {"replica-announced", .number = 1},
    };
    reply_instance(client, slave, fields, COUNT_OF(fields));
}

static void reply_list(struct client *client, const struct survey *survey, enum instance_kind kind) {
    static const struct field sentinel_fields[] = {
        {"last-hello-message"}, {"voted-leader", "?"}, {"voted-leader-epoch"}};
    reply_array(&client->reply, survey_count(survey, kind));
    for (const struct instance *instance = survey->instances; instance < survey->instances + survey->count;
         instance++) {
        if (instance->kind != kind) continue;
        switch (kind) {
        case INSTANCE_MASTER: describe_master(client, survey); break;
        case INSTANCE_SLAVE: describe_slave(client, survey, instance); break;
        case INSTANCE_SENTINEL:
            reply_instance(client, instance, sentinel_fields, COUNT_OF(sentinel_fields));
            break;
        }
    }
}

enum question {
    QUESTION_ADDRESS,
    QUESTION_MASTER,
    QUESTION_MASTERS,
    QUESTION_SLAVES,
};

/* Clients believe the first address that they get. An error sends them to the next node, but a null makes
 * some give up, and so does an error for MASTERS: there, `s_down` says it. */
static bool try_answer(struct client *client, bool timed_out) {
    if (!role_sees_primary(client->node) && !timed_out) return false;
    struct survey survey;
    take_survey(client, &survey);
    enum question question = (enum question)client->blocker.argument;
    if (question == QUESTION_MASTERS || question == QUESTION_SLAVES) {
        reply_list(client, &survey, question == QUESTION_MASTERS ? INSTANCE_MASTER : INSTANCE_SLAVE);
    } else if (survey.count == 0 || (question == QUESTION_ADDRESS && survey.instances[0].down)) {
        reply_error(&client->reply,
                    SLICE("ERR this node knows of no primary that serves; ask another, or try again"));
    } else if (question == QUESTION_MASTER) {
        describe_master(client, &survey);
    } else {
        reply_array(&client->reply, 2);
        reply_text(&client->reply, survey.instances[0].address.host);
        reply_digits(&client->reply, survey.instances[0].address.port);
    }
    return true;
}

/* The answer waits out a switchover or a usual failover. A node that has been cut off for longer answers at
 * once. */
static enum status ask(struct call *call, enum question question) {
    struct node *node = call->node;
    struct mono_time until =
        role_sees_primary(node) ? node->now : mono_add(node->role.primary_missed_at, CLIENT_PATIENCE);
    blocking_begin(call->client, (struct blocker){try_answer, until, question});
    return STATUS_OK;
}

static bool names_our_master(const struct call *call) {
    return slice_equal(call->args[2], slice_of(call->node->config.sentinel_master_name));
}

static enum status check_name(struct call *call) {
    return names_our_master(call) ? STATUS_OK : call_fail(call, "ERR No such master with that name");
}

static enum status get_master_address(struct call *call) {
    if (names_our_master(call)) return ask(call, QUESTION_ADDRESS);
    reply_null_array(call->reply);
    return STATUS_OK;
}

static enum status master(struct call *call) {
    TRY(check_name(call));
    return ask(call, QUESTION_MASTER);
}

static enum status masters(struct call *call) {
    return ask(call, QUESTION_MASTERS);
}

static enum status replicas(struct call *call) {
    TRY(check_name(call));
    return ask(call, QUESTION_SLAVES);
}

static enum status sentinels(struct call *call) {
    TRY(check_name(call));
    struct survey survey;
    take_survey(call->client, &survey);
    reply_list(call->client, &survey, INSTANCE_SENTINEL);
    return STATUS_OK;
}

static enum status myid(struct call *call) {
    reply_text(call->reply, instance_id(call->node->role.mandate.self.node).text);
    return STATUS_OK;
}

/* It is the voters that decide a failover, whether or not they have a Sentinel port. */
static enum status check_quorum(struct call *call) {
    TRY(check_name(call));
    const struct mandate *mandate = &call->node->role.mandate;
    unsigned usable = 0;
    for (size_t i = 0; i < mandate->topology.member_count; i++)
        usable += mandate->topology.members[i].voter && mandate->present[i];
    if (!mandate_reaches_majority(mandate, 0))
        return call_fail(call,
                         "NOQUORUM %u usable Sentinels. Not enough available Sentinels to reach the majority "
                         "and authorize a failover",
                         usable);
    char text[96];
    snprintf(text, sizeof text, "OK %u usable Sentinels. Quorum and failover authorization can be reached",
             usable);
    reply_status(call->reply, slice_of(text));
    return STATUS_OK;
}

static bool has_successor(const struct client *client) {
    struct survey survey;
    take_survey(client, &survey);
    for (size_t i = 0; i < survey.count; i++)
        if (survey.instances[i].in_sync) return true;
    return false;
}

/* As in Sentinel, it replies at once. */
static enum status failover(struct call *call) {
    struct node *node = call->node;
    if (!call->client->authenticated) return call_fail(call, "NOAUTH Authentication required.");
    TRY(check_name(call));
    if (node->orders.standing.kind == ORDER_SWITCHOVER)
        return call_fail(call, "INPROG Failover already in progress");
    if (!has_successor(call->client)) return call_fail(call, "NOGOODSLAVE No suitable replica to promote");
    const char *error = orders_switch_over(node, 0, 0);
    if (error) return call_fail(call, "%s", error);
    host_log(node->host, LOG_NOTICE, "Sentinel client %s asked for a switchover", call->client->address);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status unsupported(struct call *call) {
    return call_fail(call,
                     "ERR SENTINEL %.*s is not supported: the nodes watch each other, and `mayfly` and their "
                     "settings manage them",
                     QUOTED(call->args[1]));
}

static enum status role(struct call *call) {
    reply_array(call->reply, 2);
    reply_text(call->reply, "sentinel");
    reply_array(call->reply, 1);
    reply_text(call->reply, call->node->config.sentinel_master_name);
    return STATUS_OK;
}

static const struct command sentinel_subcommands[] = {
    {"sentinel|get-master-addr-by-name", get_master_address, 3, ON_SENTINEL,
     HELP("<master-name>", "The primary's host and port.")},
    {"sentinel|master", master, 3, ON_SENTINEL, HELP("<master-name>", "The primary's state.")},
    {"sentinel|masters", masters, 2, ON_SENTINEL, HELP("", "The same, as a list of one.")},
    {"sentinel|replicas", replicas, 3, ON_SENTINEL,
     HELP("<master-name>", "The replicas. Those flagged s_down serve no reads.")},
    {"sentinel|slaves", replicas, 3, ON_SENTINEL},
    {"sentinel|sentinels", sentinels, 3, ON_SENTINEL,
     HELP("<master-name>", "The other nodes' Sentinel ports.")},
    {"sentinel|myid", myid, 2, ON_SENTINEL, HELP("", "This node's id.")},
    {"sentinel|ckquorum", check_quorum, 3, ON_SENTINEL,
     HELP("<master-name>", "Whether enough voters answer for a failover.")},
    {"sentinel|failover", failover, 3, ON_SENTINEL,
     HELP("<master-name>", "Hand over to a replica, losing nothing.")},
    {"sentinel|help", help_reply, 2, ON_SENTINEL},
    {"sentinel|config", unsupported, -2, ON_SENTINEL},
    {"sentinel|debug", unsupported, -2, ON_SENTINEL},
    {"sentinel|flushconfig", unsupported, -2, ON_SENTINEL},
    {"sentinel|info-cache", unsupported, -2, ON_SENTINEL},
    {"sentinel|is-master-down-by-addr", unsupported, -2, ON_SENTINEL},
    {"sentinel|monitor", unsupported, -2, ON_SENTINEL},
    {"sentinel|pending-scripts", unsupported, -2, ON_SENTINEL},
    {"sentinel|remove", unsupported, -2, ON_SENTINEL},
    {"sentinel|reset", unsupported, -2, ON_SENTINEL},
    {"sentinel|set", unsupported, -2, ON_SENTINEL},
    {"sentinel|simulate-failure", unsupported, -2, ON_SENTINEL},
    {0},
};

const struct command sentinel_commands[] = {
    {"sentinel", NULL, -2, ON_SENTINEL, .subcommands = sentinel_subcommands},
    {"role", role, 1, ON_SENTINEL},
    {0},
};
