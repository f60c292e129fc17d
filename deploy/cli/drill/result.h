/* deploy/cli/drill/result.h: what a drill found, as a table, as JSON and as a page. */
#pragma once

#include "deploy/cli/drill/faults.h"

#include <jansson.h>
#include <stdio.h>

struct outcome {
    const struct fault *fault;
    size_t victim;
    int64_t began, healed, recovered; /* Since the chart began. */
    struct tally tally;
    struct line problem; /* Why the cluster did not recover. Empty if it did. */
};

struct result {
    const struct options *options;
    enum venue venue;
    size_t node_count;
    struct address nodes[MEMBERS_MAX];
    int64_t failure_timeout;
    bool may_evict, was_interrupted;
    size_t outcome_count;
    struct outcome outcomes[FAULT_COUNT];
    struct chart chart;
};

bool tally_is_clean(const struct tally *tally);
bool result_passed(const struct result *result);

void result_print(const struct result *result);
/* Secret settings are left out. The caller owns it. */
json_t *result_json(const struct result *result, bool with_timeline);
/* Check the file for errors afterwards. */
void result_write_page(const struct result *result, FILE *file);
