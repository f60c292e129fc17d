#include "deploy/cli/drill/course.h"

#include "deploy/cli/drill/traffic.h"
#include "deploy/cli/health.h"
#include "deploy/cli/system.h"

#include <err.h>

#define CALM (700 * MILLISECOND) /* Between faults. Several short TTLs run out in it. */
#define IMPATIENCE (250 * MILLISECOND)

struct course {
    struct scene *scene;
    struct traffic traffic;
    const struct fault *fault;
    int64_t writes_before; /* In the current tally, when we began to wait for more. */
};

static bool may_go_on(struct scene *scene) {
    if (interruption()) return fail_with(&scene->problem, "the drill was interrupted");
    return !scene->sandbox || sandbox_is_intact(scene->sandbox, &scene->problem);
}

static bool let_pass(struct scene *scene, int64_t duration) {
    for (struct mono_time until = mono_add(now(), duration); mono_before(now(), until);
         pause_for(10 * MILLISECOND))
        if (!may_go_on(scene)) return false;
    return true;
}

/* `holds` leaves its reason for failing in the scene's `problem`. */
static bool await(struct course *course, bool (*holds)(struct course *)) {
    struct scene *scene = course->scene;
    struct mono_time until = mono_add(now(), 15 * SECOND + 10 * scene->survey->view.failure_timeout);
    while (!holds(course))
        if (!mono_before(now(), until) || !let_pass(scene, 20 * MILLISECOND)) return false;
    return true;
}

static bool is_healthy(struct course *course) {
    struct scene *scene = course->scene;
    survey_repeat(scene->survey);
    struct health health = health_of(scene->survey);
    if (health.condition != CONDITION_HEALTHY) return fail_with(&scene->problem, "%s", health.verdict.text);
    for (size_t i = 0; i < scene->survey->member_count; i++) {
        const struct standing *member = &scene->survey->members[i];
        if (!member->probe)
            return fail_with(&scene->problem, "%s: %s", name_of(member).text, member->silence);
        if (member->listing.duty != DUTY_VOTE_ONLY && !member->probe->answer.serving)
            return fail_with(&scene->problem, "%s serves no reads", name_of(member).text);
    }
    return true;
}

static bool is_answered(struct course *course) {
    return course->fault->is_answered(course->scene) ||
           fail_with(&course->scene->problem, "the other members did not carry on without that node");
}

static bool takes_writes(struct course *course) {
    return chart_tally(course->scene->chart).writes > course->writes_before ||
           fail_with(&course->scene->problem, "it acknowledges no writes");
}

/* The primary goes first, so that a loss counts as one and not as a stale read on each replica. */
static bool is_audited(struct course *course) {
    const struct survey *survey = course->scene->survey;
    if (!is_healthy(course)) return false;
    size_t primary = (size_t)(survey->primary - survey->members);
    for (size_t i = 0; i < survey->member_count; i++) {
        const struct standing *member = &survey->members[(primary + i) % survey->member_count];
        if (member->listing.duty == DUTY_VOTE_ONLY) continue;
        struct remote remote = survey_remote(survey, member, 0);
        bool is_read = traffic_audit(&course->traffic, &remote, i == 0);
        remote_close(&remote);
        if (!is_read)
            return fail_with(&course->scene->problem, "%s: %s", name_of(member).text, remote.problem.text);
    }
    return true;
}

static bool keys_are_deleted(struct course *course) {
    struct survey *survey = course->scene->survey;
    survey_repeat(survey);
    if (!survey->serving || !survey->primary->probe) return false;
    struct remote remote = survey_remote(survey, survey->primary, 0);
    bool deleted = traffic_delete_keys(&course->traffic, &remote);
    remote_close(&remote);
    return deleted;
}

/* Even after an interruption, which may have come in the middle of the switchover. */
static void clean_up(struct course *course) {
    struct mono_time until = mono_add(now(), survey_change_patience(course->scene->survey));
    for (; mono_before(now(), until); pause_for(20 * MILLISECOND))
        if (keys_are_deleted(course)) return;
    warnx("could not delete the keys %s*, which expire within an hour", course->traffic.prefix);
}

bool course_await_health(struct scene *scene) {
    struct course course = {scene};
    return scene->sandbox ? await(&course, is_healthy) : is_healthy(&course);
}

static size_t choose_victim(const struct survey *survey, enum duty duty) {
    size_t victim = 0;
    while (victim + 1 < survey->member_count && survey->members[victim].listing.duty != duty) victim++;
    return victim;
}

static bool endure(struct course *course, struct outcome *outcome) {
    struct scene *scene = course->scene;
    const struct fault *fault = course->fault = outcome->fault;
    scene->problem = (struct line){""};
    fault->inflict(scene);
    bool was_answered = !scene->problem.text[0] && await(course, is_answered);
    /* The others move on meanwhile, so that the victim has something to be wrong about. */
    if (was_answered && fault->heal)
        was_answered = let_pass(scene, CALM + scene->survey->view.failure_timeout);
    if (fault->heal) fault->heal(scene);
    outcome->healed = fault->heal ? chart_elapsed(scene->chart) : outcome->began;
    return was_answered;
}

static bool run_fault(struct course *course, struct outcome *outcome) {
    struct scene *scene = course->scene;
    bool is_ready = await(course, is_healthy);
    outcome->victim = scene->victim = choose_victim(scene->survey, outcome->fault->victim);
    outcome->began = outcome->healed = chart_elapsed(scene->chart);
    bool recovered = is_ready && endure(course, outcome) && await(course, is_healthy);
    course->writes_before = chart_tally(scene->chart).writes;
    recovered = recovered && await(course, takes_writes);
    outcome->recovered = chart_elapsed(scene->chart);
    return recovered && let_pass(scene, CALM / 2) && await(course, is_audited) && let_pass(scene, CALM / 2);
}

static void run_faults(struct course *course, struct result *result) {
    struct scene *scene = course->scene;
    for (const struct fault *fault = faults; fault < faults + FAULT_COUNT; fault++) {
        if (!scene->sandbox && !fault->is_gentle) continue;
        struct outcome *outcome = &result->outcomes[result->outcome_count++];
        outcome->fault = fault;
        chart_count_into(scene->chart, &outcome->tally);
        fprintf(stderr, "  %-13s  %s ... ", fault->name, fault->description);
        bool is_warm = result->outcome_count > 1 || (await(course, takes_writes) && let_pass(scene, CALM));
        if (!is_warm || !run_fault(course, outcome)) {
            outcome->problem = scene->problem;
            fputs(interruption() ? "interrupted\n" : "NOT RECOVERED\n", stderr);
            return;
        }
        struct tally tally = chart_tally(scene->chart);
        fputs(tally_is_clean(&tally) ? "ok\n" : "VIOLATED\n", stderr);
    }
}

void course_run(struct scene *scene, struct result *result) {
    const struct survey *survey = scene->survey;
    result->failure_timeout = survey->view.failure_timeout;
    result->node_count = survey->member_count;
    for (size_t i = 0; i < survey->member_count; i++)
        result->nodes[i] = survey->members[i].probe->remote.address;
    chart_init(scene->chart = &result->chart, &result->outcomes[0].tally);

    struct course course = {scene};
    traffic_start(&course.traffic, survey, scene->chart,
                  scene->sandbox ? IMPATIENCE : survey->access.timeout);
    if (!scene->sandbox) fprintf(stderr, "Its keys are %s*\n", course.traffic.prefix);
    run_faults(&course, result);
    traffic_stop(&course.traffic);
    result->may_evict = course.traffic.may_evict;
    result->was_interrupted = interruption();
    if (!scene->sandbox) clean_up(&course);
    traffic_destroy(&course.traffic);
}
