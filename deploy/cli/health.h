/* deploy/cli/health.h: what a survey means, and what the operator should do about it. */
#pragma once

#include "deploy/cli/survey.h"

enum condition {
    CONDITION_HEALTHY,
    CONDITION_DEGRADED, /* It serves, but a member is missing or behind. */
    CONDITION_FAILING_OVER,
    CONDITION_SPLIT, /* A majority runs, but its members do not hear each other. */
    CONDITION_MAJORITY_LOST,
    CONDITION_COPY_LOST, /* No in-sync copy answers. */
    CONDITION_UNREACHABLE,
};

extern const char *const condition_names[];

struct health {
    enum condition condition;
    struct line verdict, advice; /* Whole sentences. The advice may be empty. */
};

struct health health_of(const struct survey *survey); /* Of the shard in focus. */
struct health health_of_all(struct survey *survey); /* It leaves the focus on the shard that is worst off. */

/* It is healthy, and every member answers us and serves. Otherwise `problem` says why not. */
MUST_USE bool health_is_perfect(struct survey *survey, struct line *problem);

static inline struct line health_line(struct health health) {
    return line_of("%s %s", health.verdict.text, health.advice.text);
}

/* How many more members can fail, whichever they are, with the shard still serving: negative if too many
 * have already. With `leaver`, as it would be after that member's removal. */
int health_spare_members(const struct survey *survey, const struct standing *leaver);
bool health_majority_is_lost(const struct survey *survey);

/* The members that nobody hears, as a list. */
struct line health_missing_members(const struct survey *survey);
