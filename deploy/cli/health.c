#include "deploy/cli/health.h"

#include <limits.h>

const char *const condition_names[] = {
    [CONDITION_HEALTHY] = "healthy",
    [CONDITION_DEGRADED] = "degraded",
    [CONDITION_FAILING_OVER] = "failing-over",
    [CONDITION_SPLIT] = "split",
    [CONDITION_MAJORITY_LOST] = "majority-lost",
    [CONDITION_COPY_LOST] = "copy-lost",
    [CONDITION_UNREACHABLE] = "unreachable",
};

struct census {
    int voters, running_voters, running_copies;
};

static struct census census_of(const struct survey *survey, const struct standing *leaver) {
    struct census census = {0};
    bool has_free_vote = leaver && leaver->listing.voter;
    for (size_t i = 0; i < survey->member_count; i++) {
        if (&survey->members[i] == leaver) continue;
        const struct listing *member = &survey->members[i].listing;
        bool votes = member->voter || has_free_vote; /* Some member without one will get it. */
        has_free_vote &= member->voter;
        census.voters += votes;
        census.running_voters += votes && member->heard;
        census.running_copies += member->shard == survey->shard && member->in_sync && member->heard;
    }
    return census;
}

static int spare_voters(struct census census) {
    return census.running_voters - (census.voters / 2 + 1);
}

int health_spare_members(const struct survey *survey, const struct standing *leaver) {
    struct census census = census_of(survey, leaver);
    return MIN(spare_voters(census), census.running_copies - 1);
}

bool health_majority_is_lost(const struct survey *survey) {
    return spare_voters(census_of(survey, NULL)) < 0;
}

static bool is_missing(const struct survey *survey, const struct standing *member) {
    (void)survey;
    return !member->listing.heard;
}

static bool is_missing_from_shard(const struct survey *survey, const struct standing *member) {
    return member->listing.shard == survey->shard && is_missing(survey, member);
}

static bool is_behind(const struct survey *survey, const struct standing *member) {
    return member->listing.shard == survey->shard && member->listing.heard &&
           member->listing.duty != DUTY_VOTE_ONLY && !member->listing.in_sync;
}

static bool is_estranged(const struct survey *survey, const struct standing *member) {
    return member->probe && member->probe->answer.cluster != survey->view.cluster;
}

static struct line members_where(const struct survey *survey,
                                 bool (*holds)(const struct survey *, const struct standing *)) {
    struct line names = {""};
    for (size_t i = 0; i < survey->member_count; i++)
        if (holds(survey, &survey->members[i])) line_list(&names, name_of(&survey->members[i]).text);
    return names;
}

struct line health_missing_members(const struct survey *survey) {
    return members_where(survey, is_missing);
}

static struct health unreachable(const struct survey *survey) {
    struct health health = {
        CONDITION_UNREACHABLE, {"No member answers."}, {"Name a running member with --node HOST:PORT."}};
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->probe_count; probe++)
        line_add(&health.verdict, " %s: %s.", address_format(&probe->remote.address).text,
                 probe->answered ? "it is still waiting to found or join a cluster, and its log says for whom"
                                 : probe->remote.problem.text);
    return health;
}

static void end_verdict(struct line *verdict, const struct survey *survey, int spare, const char *at_risk) {
    if (spare > 0) {
        line_add(verdict, ", and any %d of the %zu members can fail.", spare, survey->member_count);
    } else {
        line_add(verdict, ". One more failure can stop %s.", at_risk);
    }
}

static struct health while_serving(const struct survey *survey) {
    struct line missing = members_where(survey, is_missing_from_shard),
                behind = members_where(survey, is_behind), estranged = members_where(survey, is_estranged);
    bool is_whole = !missing.text[0] && !behind.text[0] && !estranged.text[0];
    struct health health = {is_whole ? CONDITION_HEALTHY : CONDITION_DEGRADED};
    int spare = health_spare_members(survey, NULL);
    line_add(&health.verdict, "%s: %s serves", is_whole ? "Healthy" : "Degraded",
             name_of(survey->primary).text);
    if (missing.text[0]) line_add(&health.verdict, "; no answer from %s", missing.text);
    if (behind.text[0]) line_add(&health.verdict, "; not in sync: %s", behind.text);
    end_verdict(&health.verdict, survey, spare, "it");

    if (estranged.text[0]) {
        health.advice =
            line_of("A recovery has left two clusters. In the other one: %s. Stop one side.", estranged.text);
    } else if (health_majority_is_lost(survey)) {
        health.advice = line_of("It has no majority. Start the missing members, or run `mayfly recover`.");
    } else if (missing.text[0]) {
        health.advice = line_of("Start what is missing, or drop it with `mayfly remove HOST:PORT`.");
    } else if (behind.text[0]) {
        health.advice = line_of("A replica catches up by itself. If it does not, read its log.");
    } else if (spare <= 0) {
        health.advice = line_of("Failover needs three members, two of them with data: add one with --join.");
    }
    return health;
}

struct health health_of(const struct survey *survey) {
    if (survey->view.version == 0) return unreachable(survey);
    if (survey->serving) return while_serving(survey);
    struct census census = census_of(survey, NULL);
    if (spare_voters(census) < 0)
        return (struct health){CONDITION_MAJORITY_LOST,
                               line_of("Not serving: a majority is lost, with %d of %d voters left.",
                                       census.running_voters, census.voters),
                               line_of("Bring back %s. If that cannot be done, run `mayfly recover`.",
                                       health_missing_members(survey).text)};
    if (!survey->has_quorum)
        return (struct health){
            CONDITION_SPLIT,
            {"Not serving: a majority of the voters runs, but they do not hear each other."},
            {"Check the network between their cluster ports, and their cluster-secret."}};
    if (census.running_copies == 0)
        return (struct health){
            CONDITION_COPY_LOST,
            {"Not serving: no in-sync copy of the data answers."},
            {"If one is only frozen or cut off, bring it back. Otherwise run `mayfly recover`."}};
    return (struct health){CONDITION_FAILING_OVER,
                           {"Not serving: a failover is under way."},
                           {"Ask again in a moment. If it lasts, read the members' logs."}};
}

struct health health_of_all(struct survey *survey) {
    if (!survey_is_sharded(survey)) return health_of(survey);
    struct health worst = {CONDITION_HEALTHY};
    uint16_t worst_shard = survey->shard;
    size_t troubled = 0;
    int spare = INT_MAX;
    for (int shard = -1; survey_focus_next(survey, &shard);) {
        struct health health = health_of(survey);
        troubled += health.condition != CONDITION_HEALTHY;
        spare = MIN(spare, health_spare_members(survey, NULL));
        if (health.condition <= worst.condition) continue;
        worst = health;
        worst_shard = survey->shard;
    }
    survey_focus(survey, worst_shard);
    size_t count = survey->view.shard_count;
    if (troubled == 0) {
        worst.verdict = line_of("Healthy: all %zu shards serve", count);
        end_verdict(&worst.verdict, survey, spare, "one");
    } else {
        worst.verdict = line_of("Shard %u: %s", worst_shard, worst.verdict.text);
        if (troubled > 1)
            line_add(&worst.verdict, " In all, %zu of the %zu shards are not healthy.", troubled, count);
    }
    return worst;
}

bool health_is_perfect(struct survey *survey, struct line *problem) {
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
