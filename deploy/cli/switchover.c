/* mayfly switchover */
#include "deploy/cli/changes.h"
#include "deploy/cli/subcommands.h"

#include <stdio.h>

static bool switch_over(const struct options *options, struct survey *survey, struct line *problem) {
    const struct standing *successor =
        options->has_target ? change_find_member(survey, &options->target, problem) : NULL;
    if (options->has_target && !successor) return false;
    bool is_done = survey->serving && successor == survey->primary;
    if (!is_done && !change_primary(survey, successor, problem)) return false;
    printf("%s is %s the primary.\n", name_of(survey->primary).text, is_done ? "already" : "now");
    return true;
}

int run_switchover(const struct options *options, struct survey *survey) {
    struct line problem;
    return conclude(switch_over(options, survey, &problem), &problem);
}
