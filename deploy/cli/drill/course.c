#include "deploy/cli/drill/course.h"

#include "deploy/cli/health.h"
#include "deploy/cli/system.h"

#include <err.h>

#define CALM (700 * MILLISECOND) /* Between faults. Several short TTLs run out in it. */
#define IMPATIENCE (250 * MILLISECOND)

struct course {
    struct scene *scene;
    const struct fault *fault;
    struct mono_time awaits_writes_from;
};

static bool may_go_on(struct scene *scene) {
    if (interruption()) return fail_with(&scene->problem, "the drill was interrupted");
    return !scene->sandbox || fleet_is_intact(&scene->sandbox->fleet, &scene->problem);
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
    return health_is_perfect(scene->survey, &scene->problem);
}

static bool is_answered(struct course *course) {
    return course->fault->is_answered(course->scene) ||
           fail_with(&course->scene->problem, "the cluster did not do what the fault calls for");
}

static bool takes_writes(struct course *course) {
    return chart_has_writes_since(course->scene->chart, course->awaits_writes_from) ||
           fail_with(&course->scene->problem, "it acknowledges no writes");
}

static bool is_audited(struct course *course) {
    struct scene *scene = course->scene;
    return is_healthy(course) && traffic_audit(scene->traffic, scene->survey, &scene->problem);
}

static bool keys_are_deleted(struct scene *scene) {
    survey_repeat(scene->survey);
    return traffic_delete_keys(scene->traffic, scene->survey, &scene->problem);
}

/* Even after an interruption, which may have come in the middle of a failover. */
static void clean_up(struct scene *scene) {
    struct mono_time until = mono_add(now(), survey_change_patience(scene->survey));
    for (; mono_before(now(), until); pause_for(20 * MILLISECOND))
        if (keys_are_deleted(scene)) return;
    warnx("could not delete the keys %s*, which expire within an hour", scene->traffic->lanes.prefix);
}

bool course_prepare(struct scene *scene) {
    struct course course = {scene};
    /* `docker compose up --detach` returns before the nodes have met. */
    bool is_up = scene->venue == VENUE_RUNNING ? is_healthy(&course) : await(&course, is_healthy);
    scene->traffic = is_up ? traffic_create(scene->survey, &scene->problem) : NULL;
    return scene->traffic;
}

/* The lanes take turns, and so the shards do. */
static void choose_victim(struct scene *scene, const struct fault *fault) {
    struct lanes *lanes = &scene->traffic->lanes;
    scene->lane = &lanes->all[(size_t)(fault - faults) % lanes->count];
    for (size_t i = scene->survey->member_count; i-- > 0;) {
        const struct listing *member = &scene->survey->members[i].listing;
        if (member->shard == scene->lane->shard && member->duty == fault->victim) scene->victim = i;
    }
    survey_focus(scene->survey, scene->survey->members[scene->victim].listing.shard);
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
    struct line first_problem = was_answered ? (struct line){""} : scene->problem;
    scene->problem = (struct line){""};
    if (fault->heal) fault->heal(scene);
    if (!was_answered) scene->problem = first_problem;
    outcome->healed = fault->heal ? chart_elapsed(scene->chart) : outcome->began;
    return !scene->problem.text[0];
}

static bool run_fault(struct course *course, struct outcome *outcome) {
    struct scene *scene = course->scene;
    bool is_ready = await(course, is_healthy);
    choose_victim(scene, outcome->fault);
    outcome->victim = scene->victim;
    outcome->began = outcome->healed = chart_elapsed(scene->chart);
    bool recovered = is_ready && endure(course, outcome) && await(course, is_healthy);
    course->awaits_writes_from = now();
    recovered = recovered && await(course, takes_writes);
    outcome->recovered = chart_elapsed(scene->chart);
    return recovered && let_pass(scene, CALM / 2) && await(course, is_audited) && let_pass(scene, CALM / 2);
}

static void run_faults(struct course *course, struct result *result) {
    struct scene *scene = course->scene;
    for (const struct fault *fault = faults; fault < faults + FAULT_COUNT; fault++) {
        if (!(fault->venues & scene->venue) || (fault->needs_shards && scene->traffic->lanes.count == 1))
            continue;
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
    struct traffic *traffic = scene->traffic;
    result->venue = scene->venue;
    result->failure_timeout = survey->view.failure_timeout;
    result->node_count = survey->member_count;
    for (size_t i = 0; i < survey->member_count; i++)
        result->nodes[i] = survey->members[i].probe->remote.address;
    chart_init(scene->chart = &result->chart, &result->outcomes[0].tally, traffic->lanes.count);

    traffic_start(traffic, survey, scene->chart,
                  scene->venue == VENUE_RUNNING ? survey->access.timeout : IMPATIENCE);
    if (!scene->sandbox) fprintf(stderr, "Its keys are %s*\n", traffic->lanes.prefix);
    run_faults(&(struct course){scene}, result);
    traffic_stop(traffic);
    result->may_evict = traffic->may_evict;
    result->was_interrupted = interruption();
    if (!scene->sandbox) clean_up(scene);
}
