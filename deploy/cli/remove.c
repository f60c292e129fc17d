/* mayfly remove */
#include "deploy/cli/changes.h"
#include "deploy/cli/health.h"
#include "deploy/cli/subcommands.h"

#include <err.h>
#include <stdio.h>

static bool remove_member(const struct options *options, struct survey *survey, struct line *problem) {
    const struct standing *member = change_find_member(survey, options->targets, problem);
    if (!member) return false;
    struct listing leaver = member->listing;
    int spare_before = health_spare_members(survey, NULL), spare = health_spare_members(survey, member);
    if (survey->serving && spare < 0)
        return fail_with(problem,
                         "without %s, no majority or no in-sync copy would be running; see `mayfly status`",
                         name_of(member).text);
    if (member == survey->primary) {
        if (!change_primary(survey, NULL, problem)) return false;
        printf("%s is now the primary.\n", name_of(survey->primary).text);
    }
    if (!change_remove(survey, &leaver, problem)) return false;

    printf("Removed %s. Stop it if it runs. To add it again, empty its dir and start it with --join.\n",
           address_format(&leaver.address).text);
    if (spare == 0) {
        warnx("warning: one more failure can now stop the cluster. Add a member with --join.");
    } else if (spare < spare_before) {
        warnx("warning: the failures that the cluster can survive fell from %d to %d.", spare_before, spare);
    }
    return true;
}

int run_remove(const struct options *options, struct survey *survey) {
    struct line problem;
    return conclude(remove_member(options, survey, &problem), &problem);
}
