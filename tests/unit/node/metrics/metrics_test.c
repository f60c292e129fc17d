#include "node/metrics/metrics.h"

#include "tests/unit/support.h"

static bool take_suffix(struct slice *name, const char *suffix) {
    size_t length = strlen(suffix);
    bool has_it = name->length > length && memcmp(name->data + name->length - length, suffix, length) == 0;
    if (has_it) name->length -= length;
    return has_it;
}

static void check_exported_name(const struct metric *metric) {
    struct slice name = slice_of(metric->exported);
    bool is_bytes = metric->unit == UNIT_BYTES || metric->unit == UNIT_BYTES_FOR_HUMANS;
    if (strncmp(name.data, "mayfly_", strlen("mayfly_")) != 0 ||
        strspn(name.data, "abcdefghijklmnopqrstuvwxyz_") != name.length ||
        take_suffix(&name, "_total") != (metric->type == METRIC_COUNTER) ||
        take_suffix(&name, "_bytes") != is_bytes ||
        take_suffix(&name, "_seconds") != (metric->unit >= UNIT_SECONDS))
        fail_msg("%s does not fit its type and unit", metric->exported);
}

static void check_source(const struct metric *metric) {
    int numbers = (metric->field.owner != FIELD_NONE) + !!metric->number;
    int texts = !!metric->constant + !!metric->text + !!metric->series, histograms = !!metric->histogram;
    int fitting = metric->type == METRIC_TEXT        ? texts
                  : metric->type == METRIC_HISTOGRAM ? histograms
                                                     : numbers;
    if (fitting != 1 || numbers + texts + histograms != 1)
        fail_msg("\"%s\" needs one source of its type", metric->help);
}

/* `seen` holds the exported names so far, each between spaces. */
static void check_row(const struct metric *metric, struct buffer *seen) {
    check_source(metric);
    if (!metric->exported) return;
    check_exported_name(metric);
    size_t before = seen->length;
    buffer_printf(seen, " %s ", metric->exported);
    if (memmem(seen->data, before, seen->data + before, seen->length - before))
        fail_msg("%s is exported twice", metric->exported);
}

TEST(each_row_has_one_source_and_follows_the_conventions_of_prometheus) {
    struct buffer seen = {.memory = &(struct memory){0}};
    for (const struct metric_section *const *section = metric_sections; *section; section++) {
        if ((*section)->service != SERVICE_DATA) continue;
        for (const struct metric *metric = (*section)->metrics; metric->help; metric++) {
            check_row(metric, &seen);
            for (const struct metric *part = metric->series ? metric->series->metrics : NULL;
                 part && part->help; part++)
                check_row(part, &seen);
        }
    }
    assert_slice_contains(buffer_slice(&seen), " mayfly_replica_lag_seconds ");
    buffer_release(&seen);
}

static int64_t minus_1250(const struct reading *reading) {
    (void)reading;
    return -1250;
}

TEST(a_number_is_scaled_by_its_unit) {
    static const struct {
        enum metric_unit unit;
        const char *shown;
        double exported;
    } cases[] = {
        {UNIT_BYTES, "-1250", -1250},
        {UNIT_HUNDREDTHS, "-12.50", -12.5},
        {UNIT_SHARE, "-12.50%", -0.125},
        {UNIT_MILLISECONDS, "-1250", -1.25},
        {UNIT_MICROSECONDS_AS_SECONDS, "-0.001250", -1.25e-3},
        {UNIT_NANOSECONDS_AS_MICROSECONDS, "-1.250", -1.25e-6},
    };
    struct reading reading = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct metric metric = {.unit = cases[i].unit, .number = minus_1250};
        struct buffer text = {.memory = &(struct memory){0}};
        metric_format(&metric, &reading, &text);
        assert_slice_equal(buffer_slice(&text), slice_of(cases[i].shown));
        assert_true(metric_in_base_unit(&metric, &reading) == cases[i].exported);
        buffer_release(&text);
    }
}

TEST(bytes_are_rounded_for_humans) {
    static const struct {
        int64_t bytes;
        const char *shown;
    } cases[] = {{0, "0B"},       {1023, "1023B"},        {1024, "1.00K"},
                 {1080, "1.05K"}, {3 * GIB / 2, "1.50G"}, {INT64_MAX, "8.00E"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {.memory = &(struct memory){0}};
        metric_format_for_humans(cases[i].bytes, &text);
        assert_slice_equal(buffer_slice(&text), slice_of(cases[i].shown));
        buffer_release(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_has_one_source_and_follows_the_conventions_of_prometheus),
        cmocka_unit_test(a_number_is_scaled_by_its_unit),
        cmocka_unit_test(bytes_are_rounded_for_humans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
