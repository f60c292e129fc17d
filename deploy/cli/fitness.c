#include "deploy/cli/fitness.h"

#include "deploy/cli/health.h"

bool every_member_serves(struct survey *survey, struct line *problem) {
    struct health health = health_of_all(survey);
    if (health.condition != CONDITION_HEALTHY) return fail_with(problem, "%s", health.verdict.text);
    for (size_t i = 0; i < survey->member_count; i++) {
        const struct standing *member = &survey->members[i];
        if (!member->probe) return fail_with(problem, "%s: %s", name_of(member).text, member->silence);
        if (member->listing.duty != DUTY_VOTE_ONLY && !member->probe->answer.serving)
            return fail_with(problem, "%s serves no reads", name_of(member).text);
    }
    return true;
}
