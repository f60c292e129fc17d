/* mayfly recover */
#include "deploy/cli/changes.h"
#include "deploy/cli/health.h"
#include "deploy/cli/subcommands.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* What the operator agrees to. */
struct plan {
    bool lost_majority;
    struct line missing;
    struct listing survivor;
    int64_t copy_epoch, copy_offset, keys;
};

static bool is_better_copy(const struct standing *a, const struct standing *b) {
    if (a->listing.in_sync != b->listing.in_sync) return a->listing.in_sync;
    /* No replica is ahead of its primary, though one that was asked a moment later may seem so. */
    if (a->listing.in_sync && a->listing.duty != b->listing.duty) return a->listing.duty == DUTY_PRIMARY;
    const struct answer *ours = &a->probe->answer, *theirs = &b->probe->answer;
    return ours->copy_epoch != theirs->copy_epoch ? ours->copy_epoch > theirs->copy_epoch
                                                  : ours->copy_offset > theirs->copy_offset;
}

static bool needs_recovery(const struct survey *survey) {
    return health_majority_is_lost(survey) || health_of(survey).condition == CONDITION_COPY_LOST;
}

static bool make_plan(const struct survey *survey, struct plan *plan, struct line *problem) {
    const struct standing *best = NULL;
    for (const struct standing *member = survey->members; member < survey->members + survey->member_count;
         member++) {
        if (member->listing.shard != survey->shard || member->listing.duty == DUTY_VOTE_ONLY ||
            !member->listing.heard)
            continue;
        if (!member->probe)
            return fail_with(problem, "%s runs, and may hold the best copy, but cannot be asked: %s",
                             name_of(member).text, member->silence);
        if (!best || is_better_copy(member, best)) best = member;
    }
    if (!best) return fail_with(problem, "no member that holds data is running: start one first");
    const struct answer *copy = &best->probe->answer;
    *plan = (struct plan){health_majority_is_lost(survey),
                          health_missing_members(survey),
                          best->listing,
                          copy->copy_epoch,
                          copy->copy_offset,
                          copy->keys};
    return true;
}

static void explain(const struct plan *plan) {
    puts(plan->lost_majority ? "A majority of the voters is lost." : "The last in-sync copy is lost.");
    printf("The best copy left is on %s: %" PRId64 " keys, at offset %" PRId64 " of epoch %" PRId64 ".\n"
           "That node becomes the primary, and every other copy is replaced by its own.\n\n",
           address_format(&plan->survivor.address).text, plan->keys, plan->copy_offset, plan->copy_epoch);
    if (plan->survivor.in_sync) {
        puts("What may be lost: this copy was in sync when it last heard from the others, so only writes\n"
             "that they acknowledged without it since then, or under write-ack async the latest ones.");
    } else if (plan->copy_epoch == 0) {
        puts("What is lost: ALL DATA. No running member has a whole copy, so the shard starts empty.");
    } else {
        puts("What is lost: this copy is stale, so every write after that offset. Keys that were deleted or\n"
             "changed since then come back as they were.");
    }
    if (!plan->missing.text[0]) return;
    printf("\nThese members must be stopped, and not just cut off: %s\n", plan->missing.text);
    puts(plan->lost_majority ? "If they still run, two primaries may serve. They will no longer be members."
                             : "If one still runs, it may hold newer data, which will be discarded.");
}

static bool confirm(struct line *problem) {
    if (!isatty(STDIN_FILENO))
        return fail_with(problem,
                         "nothing was changed: there is no terminal to ask on. To go ahead, add --yes");
    fputs("\nType yes to go ahead: ", stderr);
    char reply[16];
    return (fgets(reply, sizeof reply, stdin) && strcasecmp(reply, "yes\n") == 0) ||
           fail_with(problem, "nothing was changed");
}

static bool is_same_plan(const struct plan *a, const struct plan *b) {
    return a->lost_majority == b->lost_majority && strcmp(a->missing.text, b->missing.text) == 0 &&
           a->survivor.node == b->survivor.node && a->survivor.in_sync == b->survivor.in_sync &&
           a->copy_epoch == b->copy_epoch;
}

/* A lost majority comes first, and is best mended through a shard that has an in-sync copy, since that loses
 * nothing. */
static void focus_on_patient(struct survey *survey) {
    health_of_all(survey);
    for (size_t i = survey->member_count; health_majority_is_lost(survey) && i-- > 0;)
        if (survey->members[i].probe && survey->members[i].listing.in_sync)
            survey_focus(survey, survey->members[i].listing.shard);
}

static bool recover(const struct options *options, struct survey *survey, struct line *problem) {
    focus_on_patient(survey);
    if (!needs_recovery(survey)) {
        struct health health = health_of_all(survey);
        if (!survey->serving)
            return fail_with(problem, "a recovery would not help. %s", health_line(health).text);
        printf("There is nothing to recover. %s\n", health.verdict.text);
        return true;
    }
    struct plan agreed = {0}, current = {0};
    if (!make_plan(survey, &agreed, problem)) return false;
    if (survey_is_sharded(survey))
        printf("This recovers shard %u. Run it again if another still does not serve.\n", survey->shard);
    explain(&agreed);
    if (survey_is_sharded(survey) && agreed.lost_majority)
        puts("The other shards go on from what the survivors last heard. If the missing members went on\n"
             "without them, any shard may lose the writes that it acknowledged since then.");
    if (!options->yes && !confirm(problem)) return false;

    survey_repeat(survey); /* The question may have stood for a long time. */
    if (!needs_recovery(survey) || !make_plan(survey, &current, problem) || !is_same_plan(&agreed, &current))
        return fail_with(
            problem,
            "nothing was changed, because the cluster is no longer as described; see `mayfly status`");
    if (!change_recover(survey, survey_find(survey, &agreed.survivor.address), agreed.lost_majority, problem))
        return false;
    printf("\nRecovered: %s is the primary.\n", name_of(survey->primary).text);
    if (agreed.lost_majority)
        puts("Empty each former member's dir before it starts again, or they may resume the old cluster.\n"
             "To bring one back after that, start it with --join.");
    return true;
}

int run_recover(const struct options *options, struct survey *survey) {
    struct line problem;
    return conclude(recover(options, survey, &problem), &problem);
}
