/* mayfly switchover */
#include "deploy/cli/changes.h"
#include "deploy/cli/subcommands.h"

#include <stdio.h>

static bool switch_over(const struct options *options, struct survey *survey, struct line *problem) {
    const struct standing *successor =
        options->target_count > 0 ? change_find_member(survey, options->targets, problem) : NULL;
    if (options->target_count > 0 && !successor) return false;
    if (!successor && survey_is_sharded(survey))
        return fail_with(problem, "there are several shards: name the new primary");
    bool is_done = survey->serving && successor == survey->primary;
    if (!is_done && !change_primary(survey, successor, problem)) return false;
    printf("%s is %s the primary.\n", name_of(survey->primary).text, is_done ? "already" : "now");
    return true;
}

int run_switchover(const struct options *options, struct survey *survey) {
    struct line problem;
    return conclude(switch_over(options, survey, &problem), &problem);
}
