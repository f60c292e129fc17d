/* Findings that a ttl-rule mends. */
#include "deploy/cli/doctor/diagnosis.h"
#include "deploy/cli/doctor/wording.h"

#include <inttypes.h>

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    LONG_TTL = 90 * DAY,
    KEYS_MIN = 100, /* Fewer are not a kind of key, and the biggest are reported one by one. */
};

static void prescribe(const struct examination *examination, struct finding *finding,
                      const struct pattern *pattern, const char *options) {
    if (pattern->length <= 1) {
        finding->advice = line_of("No rule can single these keys out, since their names share no prefix. "
                                  "Mend it in the code that writes them.");
        return;
    }
    const struct prefixes *prefixes = &examination->inventory.prefixes;
    size_t others = 0;
    for (const struct prefix *row = prefixes->rows; row < prefixes->rows + prefixes->count; row++)
        if (!pattern_covers(&row->pattern, pattern) && pattern_covers(pattern, &row->pattern) &&
            others++ == 0)
            line_add(&finding->advice, " Mind that it also matches %s", quoted_pattern(&row->pattern).text);
    if (others > 1) line_add(&finding->advice, " and %zu more", others - 1);
    if (others > 0) line_add(&finding->advice, ".");
    finding->command =
        line_of("mayfly doctor %s --add-rule '%s %s'", patient_name(&examination->patients.all[0]).text,
                quoted_pattern(pattern).text, options);
}

/* What is left of TTLs lies evenly below their length, unless all are new. A few long ones do not count. */
static uint64_t usual_ttl(const struct figures *figures) {
    static const uint64_t round_numbers[] = {60,      300,      600,      900,       1800,
                                             HOUR,    2 * HOUR, 6 * HOUR, 12 * HOUR, DAY,
                                             2 * DAY, 7 * DAY,  14 * DAY, 30 * DAY,  LONG_TTL};
    uint64_t expiring = figures->keys - figures->lasting_keys;
    if (expiring == 0) return DAY;
    uint64_t seconds = MIN(figures->ttl_max, 2 * (figures->ttl_sum / expiring));
    for (size_t i = 0; i < COUNT_OF(round_numbers); i++)
        if (seconds <= round_numbers[i]) return round_numbers[i];
    return seconds;
}

static void check_lasting(struct diagnosis *diagnosis, const struct prefix *row, uint64_t losses) {
    const struct examination *examination = diagnosis->examination;
    const struct figures *figures = &row->figures;
    bool is_mixed = figures->lasting_keys < figures->keys;
    unsigned share = percent(figures->lasting_bytes, examination->total.bytes);
    if (figures->lasting_keys < (losses > 0 ? 1 : KEYS_MIN) || (losses == 0 && share < (is_mixed ? 1 : 5)))
        return;

    struct finding finding = {losses > 0 ? "lost-ttls" : "no-ttl",
                              share > 0 ? SEVERITY_WARNING : SEVERITY_NOTE, figures->lasting_bytes};
    finding.problem = line_of("%s: %s of its %s keys never expire, and hold %s, %u%% of the data.",
                              quoted_pattern(&row->pattern).text, in_digits(figures->lasting_keys).text,
                              in_digits(figures->keys).text, in_bytes(figures->lasting_bytes).text, share);
    if (losses > 0) {
        line_add(&finding.problem, " %s writes have removed a TTL there, as a plain SET does.",
                 in_digits(losses).text);
        finding.advice = line_of("Write them with EX or KEEPTTL. Until then, ");
    } else {
        finding.advice = line_of("If they are meant to expire, ");
    }
    uint64_t ttl = usual_ttl(figures);
    line_add(&finding.advice, "this rule gives them %s, %s.", in_time(ttl).text,
             is_mixed ? "as the others seem to get" : "which is only a guess");
    prescribe(examination, &finding, &row->pattern, line_of("default %" PRIu64 " jitter 10", ttl).text);
    diagnosis_add(diagnosis, &finding);
}

static void check_long(struct diagnosis *diagnosis, const struct prefix *row) {
    const struct figures *figures = &row->figures;
    uint64_t keys = figures->keys - figures->lasting_keys, bytes = figures->bytes - figures->lasting_bytes;
    if (keys < KEYS_MIN || figures->ttl_sum / keys < LONG_TTL ||
        percent(bytes, diagnosis->examination->total.bytes) < 5)
        return;
    struct finding finding = {
        "long-ttls",
        SEVERITY_WARNING,
        bytes,
        line_of("%s: %s keys, which hold %s, have %s left on average.", quoted_pattern(&row->pattern).text,
                in_digits(keys).text, in_bytes(bytes).text, in_time(figures->ttl_sum / keys).text),
        {"Look for milliseconds or a Unix time given as seconds. This rule caps them at a week."}};
    prescribe(diagnosis->examination, &finding, &row->pattern, "max 604800 jitter 10");
    diagnosis_add(diagnosis, &finding);
}

static void report_stampede(struct diagnosis *diagnosis, const struct stampede *stampede) {
    const struct figures *total = &diagnosis->examination->total;
    uint64_t start = span_start(stampede->first_span), end = span_start(stampede->last_span + 1);
    struct finding finding = {
        "stampede",
        start < DAY ? SEVERITY_WARNING : SEVERITY_NOTE,
        stampede->keys * (total->bytes / MAX(total->keys, 1)),
        line_of("%s: a stampede in %s, when %s keys die within %s.", quoted_pattern(&stampede->pattern).text,
                in_time(start).text, in_digits(stampede->keys).text, in_time(end - start).text),
        {"Their misses will reach whatever is behind the cache together. This rule spreads the deadlines."}};
    prescribe(diagnosis->examination, &finding, &stampede->pattern, "jitter 10");
    diagnosis_add(diagnosis, &finding);
}

void diagnose_ttls(struct diagnosis *diagnosis) {
    const struct examination *examination = diagnosis->examination;
    const struct prefixes *prefixes = &examination->inventory.prefixes;
    uint64_t losses[PREFIX_ROWS_MAX] = {0};
    for (size_t i = 0; i < examination->lost.count; i++) {
        /* The two tallies may have cut the same names differently. */
        const struct prefix *row = prefixes_find_cover(prefixes, &examination->lost.rows[i].pattern, 0);
        if (row) losses[row - prefixes->rows] += examination->lost.rows[i].figures.keys;
    }
    for (size_t i = 0; i < prefixes->count; i++) {
        check_lasting(diagnosis, &prefixes->rows[i], losses[i]);
        check_long(diagnosis, &prefixes->rows[i]);
    }
    for (size_t i = 0; i < examination->stampede_count; i++)
        report_stampede(diagnosis, &examination->stampedes[i]);
}
