#include "deploy/cli/drill/result.h"

#include <inttypes.h>
#include <stdlib.h>

static const char page[] = {
#include "deploy/cli/drill/page.html.inc"
    0};

static const char *const posture_names[] = {
    [POSTURE_SILENT] = "no answer", [POSTURE_PRIMARY] = "primary",         [POSTURE_REPLICA] = "replica",
    [POSTURE_WAITING] = "no lease", [POSTURE_OUT_OF_SYNC] = "out of sync", [POSTURE_VOTE_ONLY] = "vote-only",
};

bool tally_is_clean(const struct tally *tally) {
    for (size_t i = 0; i < COUNT_OF(tally->findings); i++)
        if (tally->findings[i] > 0) return false;
    return true;
}

static struct tally total_of(const struct result *result) {
    struct tally total = {0};
    for (size_t i = 0; i < result->outcome_count; i++) {
        const struct tally *tally = &result->outcomes[i].tally;
        total.outage = MAX(total.outage, tally->outage);
        total.peak_lag_ms = MAX(total.peak_lag_ms, tally->peak_lag_ms);
        total.writes += tally->writes;
        total.reads += tally->reads;
        for (size_t j = 0; j < COUNT_OF(total.findings); j++) total.findings[j] += tally->findings[j];
    }
    return total;
}

static const struct outcome *first_unrecovered(const struct result *result) {
    for (size_t i = 0; i < result->outcome_count; i++)
        if (result->outcomes[i].problem.text[0]) return &result->outcomes[i];
    return NULL;
}

bool result_passed(const struct result *result) {
    struct tally total = total_of(result);
    return tally_is_clean(&total) && !first_unrecovered(result) && !result->was_interrupted;
}

static struct line verdict_of(const struct result *result) {
    struct tally total = total_of(result);
    const struct outcome *unrecovered = first_unrecovered(result);
    struct line verdict = line_of("%s: %" PRId64 " lost writes, %" PRId64 " resurrected keys and %" PRId64
                                  " stale reads, in %" PRId64 " writes and %" PRId64 " reads.",
                                  result->was_interrupted ? "Interrupted"
                                  : result_passed(result) ? "Passed"
                                                          : "FAILED",
                                  total.findings[FINDING_LOST_WRITE], total.findings[FINDING_RESURRECTED_KEY],
                                  total.findings[FINDING_STALE_READ], total.writes, total.reads);
    if (unrecovered && !result->was_interrupted)
        line_add(&verdict, " It did not recover from the %s: %s", unrecovered->fault->name,
                 unrecovered->problem.text);
    if (result->may_evict)
        line_add(&verdict,
                 " The cluster was full enough to evict, so a missing key was not counted as lost.");
    return verdict;
}

void result_print(const struct result *result) {
    printf("\n%-13s  %9s  %9s  %11s  %16s  %11s\n", "FAULT", "OUTAGE", "PEAK LAG", "LOST WRITES",
           "RESURRECTED KEYS", "STALE READS");
    for (size_t i = 0; i < result->outcome_count; i++) {
        const struct tally *tally = &result->outcomes[i].tally;
        printf("%-13s  %6" PRId64 " ms  %6" PRId64 " ms  %11" PRId64 "  %16" PRId64 "  %11" PRId64 "\n",
               result->outcomes[i].fault->name, tally->outage / MILLISECOND, tally->peak_lag_ms,
               tally->findings[FINDING_LOST_WRITE], tally->findings[FINDING_RESURRECTED_KEY],
               tally->findings[FINDING_STALE_READ]);
    }
    printf("\n%s\n", verdict_of(result).text);
}

static void put_number(json_t *object, const char *name, int64_t number) {
    json_object_set_new(object, name, json_integer(number));
}

static json_t *with_tally(json_t *object, const struct tally *tally) {
    put_number(object, "outage_ms", tally->outage / MILLISECOND);
    put_number(object, "peak_lag_ms", tally->peak_lag_ms);
    put_number(object, "lost_writes", tally->findings[FINDING_LOST_WRITE]);
    put_number(object, "resurrected_keys", tally->findings[FINDING_RESURRECTED_KEY]);
    put_number(object, "stale_reads", tally->findings[FINDING_STALE_READ]);
    put_number(object, "writes", tally->writes);
    put_number(object, "reads", tally->reads);
    return object;
}

static json_t *outcome_json(const struct result *result, const struct outcome *outcome) {
    const char *problem = outcome->problem.text[0] ? outcome->problem.text : NULL;
    json_t *json =
        json_pack("{ss ss ss sb ss?}", "fault", outcome->fault->name, "description",
                  outcome->fault->description, "node", address_format(&result->nodes[outcome->victim]).text,
                  "recovered", !problem, "problem", problem);
    put_number(json, "began_ms", outcome->began / MILLISECOND);
    put_number(json, "healed_ms", outcome->healed / MILLISECOND);
    put_number(json, "recovered_ms", outcome->recovered / MILLISECOND);
    return with_tally(json, &outcome->tally);
}

/* Only the server knows its settings, so this errs on the side of hiding. */
static bool may_be_secret(struct slice name) {
    static const char *const signs[] = {"pass", "secret", "auth", "user"};
    struct line line = line_of("%.*s", (int)name.length, name.data);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(line.text, signs[i])) return true;
    return false;
}

static json_t *settings_json(const struct options *options) {
    json_t *json = json_object();
    for (size_t i = 0; i < options->setting_count; i++) {
        struct slice name = options->settings[i].name;
        /* Also NULL unless it is UTF-8. */
        json_t *value = may_be_secret(name) ? NULL : json_string(options->settings[i].value);
        json_object_setn_new(json, name.data, name.length, value ? value : json_string("(not shown)"));
    }
    return json;
}

static json_t *timeline_json(const struct result *result) {
    json_t *json = json_array();
    size_t count;
    const struct tick *ticks = chart_ticks(&result->chart, &count);
    for (size_t i = 0; i + 1 < count; i++) { /* The last one is cut short. */
        json_t *roles = json_array();
        for (size_t node = 0; node < result->node_count; node++)
            json_array_append_new(roles, json_string(posture_names[ticks[i].postures[node]]));
        json_t *tick = json_pack("{so}", "roles", roles);
        put_number(tick, "writes", ticks[i].writes);
        put_number(tick, "reads", ticks[i].reads);
        put_number(tick, "lag_ms", ticks[i].lag_ms);
        json_array_append_new(json, tick);
    }
    return json_pack("{si so}", "tick_ms", (int)(TICK / MILLISECOND), "ticks", json);
}

json_t *result_json(const struct result *result, bool with_timeline) {
    json_t *nodes = json_array(), *outcomes = json_array();
    for (size_t i = 0; i < result->node_count; i++)
        json_array_append_new(nodes, json_string(address_format(&result->nodes[i]).text));
    for (size_t i = 0; i < result->outcome_count; i++)
        json_array_append_new(outcomes, outcome_json(result, &result->outcomes[i]));
    struct tally total = total_of(result);
    return json_pack("{sb ss ss sb so so si so so so*}", "passed", result_passed(result), "verdict",
                     verdict_of(result).text, "version", MAYFLY_VERSION, "throwaway",
                     result->venue == VENUE_SANDBOX, "nodes", nodes, "settings",
                     settings_json(result->options), "failure_timeout_ms",
                     (int)(result->failure_timeout / MILLISECOND), "total", with_tally(json_object(), &total),
                     "faults", outcomes, "timeline", with_timeline ? timeline_json(result) : NULL);
}

void result_write_page(const struct result *result, FILE *file) {
    static const char slot[] = "@RESULT@";
    const char *at = strstr(page, slot);
    json_t *json = result_json(result, true);
    char *text = memory_or_abort(json_dumps(json, JSON_COMPACT));
    fwrite(page, 1, (size_t)(at - page), file);
    /* With no '<' in it, nothing in the data can end its script element. */
    for (const char *c = text; *c; c++) *c == '<' ? fputs("\\u003c", file) : fputc(*c, file);
    fputs(at + strlen(slot), file);
    free(text);
    json_decref(json);
}
