/* mayfly status */
#include "deploy/cli/health.h"
#include "deploy/cli/subcommands.h"
#include "deploy/cli/system.h"
#include "deploy/cli/trends.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct line number_cell(bool is_known, int64_t number, const char *unit) {
    return is_known ? line_of("%" PRId64 "%s", number, unit) : line_of("-");
}

/* Its own account of its copy, or NULL. */
static const struct answer *copy_of(const struct standing *member) {
    return member->probe && member->listing.duty != DUTY_VOTE_ONLY ? &member->probe->answer : NULL;
}

static struct line remark_on(const struct survey *survey, const struct standing *member) {
    if (!member->probe) return line_of("  %s", member->silence);
    const struct answer *answer = &member->probe->answer;
    if (answer->cluster != survey->view.cluster) return line_of("  it has another cluster id");
    if (answer->epoch != survey->view.shards[member->listing.shard].epoch)
        return line_of("  it is still in epoch %" PRId64, answer->epoch);
    return (struct line){""};
}

#define ROW "%-*s  %-9s  %-5s  %-7s  %-10s  %12s  %8s  %10s%s\n"

static void print_member(const struct survey *survey, const struct standing *member, int width) {
    const struct listing *listing = &member->listing;
    const struct answer *copy = copy_of(member);
    printf(ROW, width, name_of(member).text, duty_names[listing->duty], listing->voter ? "yes" : "no",
           listing->duty == DUTY_VOTE_ONLY ? "-"
           : listing->in_sync              ? "yes"
                                           : "no",
           member->probe    ? "yes"
           : listing->heard ? "peers only"
                            : "no",
           number_cell(copy, copy ? copy->copy_offset : 0, "").text,
           number_cell(listing->has_lag, listing->lag_ms, " ms").text,
           number_cell(copy, copy ? copy->keys : 0, "").text, remark_on(survey, member).text);
}

static void print_shard_heading(const struct survey *survey) {
    const struct move *move = &survey->view.shards[survey->shard].move;
    printf("\nShard %u: %s, %zu slots", survey->shard, condition_names[health_of(survey).condition],
           answer_slot_count(&survey->view, survey->shard));
    if (move->id) printf("; moving %u-%u to shard %u", move->slots.first, move->slots.last, move->target);
    putchar('\n');
}

static void print_table(struct survey *survey) {
    int width = 0;
    for (size_t i = 0; i < survey->member_count; i++)
        width = MAX(width, (int)strlen(name_of(&survey->members[i]).text));
    printf(ROW, width, "MEMBER", "ROLE", "VOTES", "IN SYNC", "ANSWERS", "OFFSET", "LAG", "KEYS", "");
    for (int shard = -1; survey_focus_next(survey, &shard);) {
        if (survey_is_sharded(survey)) print_shard_heading(survey);
        for (size_t i = 0; i < survey->member_count; i++)
            if (survey->members[i].listing.shard == shard) print_member(survey, &survey->members[i], width);
    }
    putchar('\n');
}

static void print_text(struct survey *survey) {
    if (survey->member_count > 0) print_table(survey);
    struct health health = health_of_all(survey);
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->probe_count; probe++)
        if (probe->answered && probe->answer.removed && probe->answer.cluster == survey->view.cluster)
            printf("%s was removed from this cluster, and can be stopped.\n",
                   address_format(&probe->remote.address).text);
    puts(health.verdict.text);
    if (health.advice.text[0]) puts(health.advice.text);
}

static json_t *number_or_null(bool is_known, int64_t number) {
    return is_known ? json_integer(number) : json_null();
}

static json_t *id_or_null(uint64_t id) {
    return id ? json_sprintf("%016" PRIx64, id) : json_null();
}

static json_t *member_json(const struct standing *member) {
    const struct listing *listing = &member->listing;
    const struct answer *copy = copy_of(member);
    json_t *json = json_pack(
        "{ss so ss sb sb sb sb ss?}", "address", name_of(member).text, "node", id_or_null(listing->node),
        "role", duty_names[listing->duty], "voter", listing->voter, "in_sync", listing->in_sync, "running",
        listing->heard, "answers", member->probe != NULL, "problem", member->probe ? NULL : member->silence);
    json_object_set_new(json, "shard", json_integer(listing->shard));
    json_object_set_new(json, "copy_epoch", number_or_null(copy, copy ? copy->copy_epoch : 0));
    json_object_set_new(json, "offset", number_or_null(copy, copy ? copy->copy_offset : 0));
    json_object_set_new(json, "keys", number_or_null(copy, copy ? copy->keys : 0));
    json_object_set_new(json, "lag_ms", number_or_null(listing->has_lag, listing->lag_ms));
    json_object_set_new(json, "lag_bytes", number_or_null(listing->has_lag, listing->lag_bytes));
    return json;
}

/* Of the shard in focus. */
static json_t *health_json(const struct survey *survey, struct health health) {
    return json_pack("{sb ss ss ss so so}", "serving", survey->serving, "condition",
                     condition_names[health.condition], "verdict", health.verdict.text, "advice",
                     health.advice.text, "epoch",
                     number_or_null(survey->member_count > 0, survey->view.epoch), "primary",
                     survey->primary ? json_string(name_of(survey->primary).text) : json_null());
}

static json_t *shard_json(const struct survey *survey) {
    const struct move *move = &survey->view.shards[survey->shard].move;
    json_t *json = health_json(survey, health_of(survey));
    json_object_set_new(json, "shard", json_integer(survey->shard));
    json_object_set_new(json, "slots",
                        json_integer((json_int_t)answer_slot_count(&survey->view, survey->shard)));
    json_object_set_new(json, "move",
                        move->id ? json_pack("{si si si}", "first", move->slots.first, "last",
                                             move->slots.last, "target", move->target)
                                 : json_null());
    return json;
}

static json_t *status_json(struct survey *survey) {
    json_t *members = json_array(), *shards = json_array();
    for (size_t i = 0; i < survey->member_count; i++)
        json_array_append_new(members, member_json(&survey->members[i]));
    for (int shard = -1; survey_focus_next(survey, &shard);)
        json_array_append_new(shards, shard_json(survey));
    json_t *json = health_json(survey, health_of_all(survey));
    json_object_set_new(json, "cluster", id_or_null(survey->view.cluster));
    json_object_set_new(json, "shards", shards);
    json_object_set_new(json, "members", members);
    return json;
}

static void watch(const struct options *options, struct survey *survey) {
    struct trends *trends = memory_or_abort(calloc(1, sizeof *trends));
    for (defer_interruptions(); !interruption() && !ferror(stdout); survey_repeat(survey)) {
        if (options->json) {
            print_json(status_json(survey), 0);
        } else {
            fputs(isatty(STDOUT_FILENO) ? "\033[H\033[J" : "\n", stdout);
            print_text(survey);
            trends_note(trends, survey);
            trends_print(trends);
        }
        pause_for(SECOND);
    }
    free(trends);
}

int run_status(const struct options *options, struct survey *survey) {
    if (options->watch) {
        watch(options, survey);
    } else if (options->json) {
        print_json(status_json(survey), 2);
    } else {
        print_text(survey);
    }
    return survey->serving ? EXIT_SUCCESS : survey->member_count > 0 ? EXIT_FAILURE : EXIT_NO_CLUSTER;
}
