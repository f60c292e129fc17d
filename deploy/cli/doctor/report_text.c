#include "deploy/cli/doctor/report.h"
#include "deploy/cli/doctor/wording.h"
#include "keyspace/types/value.h"

#include <stdio.h>

enum {
    TEXT_WIDTH = 96,
    PREFIXES_SHOWN = 15,
    OTHERS_SHOWN = 5,
    BAR_WIDTH = 40,
};

static void print_wrapped(const char *label, const char *text) {
    for (; *text; label = "") {
        size_t length = strlen(text);
        if (length > TEXT_WIDTH) {
            const char *space = memrchr(text, ' ', TEXT_WIDTH + 1);
            length = space ? (size_t)(space - text) : strcspn(text, " ");
        }
        printf("%-4s%.*s\n", label, (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_finding(const struct finding *finding, size_t number) {
    static const char *const labels[] = {
        [SEVERITY_CRITICAL] = "URGENT: ", [SEVERITY_WARNING] = "", [SEVERITY_NOTE] = "Minor: "};
    putchar('\n');
    print_wrapped(line_of("%zu.", number).text,
                  line_of("%s%s", labels[finding->severity], finding->problem.text).text);
    struct line advice = finding->advice;
    if (finding->nodes.text[0]) line_add(&advice, " In redis-cli on %s:", finding->nodes.text);
    print_wrapped("", advice.text);
    if (finding->command.text[0]) printf("        %s\n", finding->command.text);
}

#define PREFIX_ROW "%12s  %9s  %5s  %7s  %12s  %s\n"

static void print_prefix(const struct figures *figures, const struct figures *total, const char *name) {
    uint64_t expiring = figures->keys - figures->lasting_keys;
    printf(PREFIX_ROW, in_digits(figures->keys).text, in_bytes(figures->bytes).text,
           line_of("%u%%", percent(figures->bytes, total->bytes)).text,
           line_of("%u%%", percent(figures->lasting_keys, figures->keys)).text,
           expiring > 0 ? in_time(figures->ttl_sum / expiring).text : "-", name);
}

static void print_prefixes(const struct prefixes *prefixes, const struct figures *total) {
    printf("\n" PREFIX_ROW, "KEYS", "SIZE", "SHARE", "NO TTL", "MEAN TTL", "PREFIX");
    struct figures rest = {0};
    for (size_t i = 0; i < prefixes->count; i++) {
        const struct prefix *row = &prefixes->rows[i];
        if (i < PREFIXES_SHOWN) print_prefix(&row->figures, total, quoted_pattern(&row->pattern).text);
        if (i >= PREFIXES_SHOWN) figures_add(&rest, &row->figures);
    }
    if (rest.keys > 0)
        print_prefix(&rest, total, line_of("(%zu more)", prefixes->count - PREFIXES_SHOWN).text);
}

static void print_losses(const struct prefixes *lost) {
    if (lost->count > 0)
        printf("\n%12s  %s\n", "WRITES", "THAT REMOVED A TTL, SINCE THE START OR CONFIG RESETSTAT");
    for (const struct prefix *row = lost->rows; row < lost->rows + MIN(lost->count, OTHERS_SHOWN); row++)
        printf("%12s  %s\n", in_digits(row->figures.keys).text, quoted_pattern(&row->pattern).text);
}

static void print_leaders(const struct leaders *leaders, bool by_size) {
    if (leaders->count > 0)
        printf("\n%12s  %-6s  %-3s  %s\n", by_size ? "SIZE" : "FREQUENCY", "TYPE", "TTL",
               by_size ? "BIGGEST KEYS" : "HOTTEST KEYS");
    for (const struct leader *key = leaders->keys; key < leaders->keys + MIN(leaders->count, OTHERS_SHOWN);
         key++)
        printf("%12s  %-6s  %-3s  %s%s\n", by_size ? in_bytes(key->score).text : in_digits(key->score).text,
               value_classes[key->type]->name, key->has_deadline ? "yes" : "no", quoted_key(key).text,
               key->database > 0 ? line_of(" (database %u)", key->database).text : "");
}

static void print_bar(const char *label, uint64_t keys, const struct figures *total, const char *remark) {
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '#', MIN((keys * BAR_WIDTH + total->keys - 1) / total->keys, BAR_WIDTH));
    printf("%12s  %-*s%s%s\n", in_digits(keys).text, keys > 0 ? 16 : 0, label, bar, remark);
}

static void print_deadlines(const struct examination *examination) {
    static const uint64_t ends[] = {60, 600, 3600, 21600, 86400, 604800, 2592000, UINT64_MAX};
    printf("\n%12s  %s\n", "KEYS", "DIE");
    for (size_t i = 0, span = 0; i < COUNT_OF(ends); i++) {
        size_t first = span;
        uint64_t keys = 0;
        for (; span < SPANS && span_start(span) < ends[i]; span++)
            keys += examination->inventory.deadlines[span];
        struct line remark = {""};
        for (size_t j = 0; j < examination->stampede_count; j++) {
            size_t at = examination->stampedes[j].first_span;
            if (at >= first && at < span) line_add(&remark, "  stampede in %s", in_time(span_start(at)).text);
        }
        print_bar(ends[i] < UINT64_MAX ? line_of("within %s", in_time(ends[i]).text).text : "later", keys,
                  &examination->total, remark.text);
    }
    print_bar("never", examination->total.lasting_keys, &examination->total, "");
}

#define NODE_ROW "%12s  %9s  %9s  %10s  %-17s  %s\n"

static void print_nodes(const struct patients *patients) {
    printf("\n" NODE_ROW, "DATA", "LIMIT", "RESIDENT", "FRAGMENTED", "POLICY", "NODE");
    for (const struct patient *patient = patients->all; patient < patients->all + patients->count;
         patient++) {
        const struct vitals *vitals = &patient->vitals;
        if (!patient->has_failed)
            printf(NODE_ROW, in_bytes(vitals->dataset).text,
                   vitals->limit ? in_bytes(vitals->limit).text : "none", in_bytes(vitals->resident).text,
                   in_bytes(vitals->spare).text, vitals->policy, patient_name(patient).text);
    }
}

void report_as_text(const struct diagnosis *diagnosis) {
    const struct examination *examination = diagnosis->examination;
    size_t failed = patients_failed(&examination->patients);
    if (failed > 0)
        printf("Incomplete: %zu of the %zu shards did not answer to the end.\n", failed,
               examination->patients.count);
    puts(diagnosis->verdict.text);
    if (diagnosis->count == 0) puts("Nothing needs mending.");
    bool needs_tool = false;
    for (size_t i = 0; i < diagnosis->count; i++) {
        print_finding(&diagnosis->findings[i], i + 1);
        needs_tool |= diagnosis->findings[i].command.text[0] && !diagnosis->findings[i].nodes.text[0];
    }
    const struct access *access = &examination->patients.all[0].remote.access;
    if (needs_tool)
        printf("\n--add-rule changes the stored keys too, and cannot be undone.%s\n",
               access->user || access->password || access->tls ? " Give it this run's login and TLS options."
                                                               : "");

    if (examination->total.keys > 0) print_prefixes(&examination->inventory.prefixes, &examination->total);
    print_losses(&examination->lost);
    print_leaders(&examination->inventory.biggest, true);
    print_leaders(&examination->inventory.hottest, false);
    if (examination->total.keys > 0) print_deadlines(examination);
    print_nodes(&examination->patients);
    printf("\nExamined in %.1f s.\n", (double)examination->duration / SECOND);
}
