#include "deploy/cli/drill/faults.h"

#include "deploy/cli/changes.h"

#include <signal.h>

static uint64_t victim_id(const struct scene *scene) {
    return scene->survey->members[scene->victim].listing.node;
}

static void kill_victim(struct scene *scene) {
    sandbox_kill(scene->sandbox, scene->victim);
}

static void start_victim(struct scene *scene) {
    sandbox_start(scene->sandbox, scene->victim);
}

static void restart_victim(struct scene *scene) {
    kill_victim(scene);
    start_victim(scene);
}

static void freeze(struct scene *scene) {
    sandbox_signal(scene->sandbox, scene->victim, SIGSTOP);
}

static void thaw(struct scene *scene) {
    sandbox_signal(scene->sandbox, scene->victim, SIGCONT);
}

static void isolate(struct scene *scene) {
    scene->sandbox->proxies[scene->victim].node = victim_id(scene);
    scene->sandbox->weather.isolated = victim_id(scene);
}

static void slow_down(struct scene *scene) {
    scene->sandbox->weather.delay = scene->survey->view.failure_timeout * 3 / 2;
    scene->sandbox->weather.slowed = victim_id(scene);
}

static void clear_weather(struct scene *scene) {
    scene->sandbox->weather.isolated = scene->sandbox->weather.slowed = 0;
}

static void switch_over(struct scene *scene) {
    struct line problem;
    if (!change_primary(scene->survey, NULL, &problem)) scene->problem = problem;
}

static bool another_is_primary(struct scene *scene) {
    for (size_t i = 0; i < scene->survey->member_count; i++)
        if (i != scene->victim && chart_posture(scene->chart, i) == POSTURE_PRIMARY) return true;
    return false;
}

/* On a busy machine it may instead have been promoted just before. */
static bool victim_is_left_behind(struct scene *scene) {
    enum posture posture = chart_posture(scene->chart, scene->victim);
    return posture == POSTURE_OUT_OF_SYNC || posture == POSTURE_PRIMARY;
}

const struct fault faults[FAULT_COUNT] = {
    {"kill", "The primary is killed, and started again later", DUTY_PRIMARY, kill_victim, another_is_primary,
     start_victim},
    {"quick restart", "The primary is killed, and comes back at once, empty", DUTY_PRIMARY, restart_victim,
     another_is_primary},
    {"freeze", "The primary is paused, and wakes after it was replaced", DUTY_PRIMARY, freeze,
     another_is_primary, thaw},
    {"partition", "The primary is cut off from its peers, but not from clients", DUTY_PRIMARY, isolate,
     another_is_primary, clear_weather},
    {"slow replica", "A replica's stream slows to a crawl", DUTY_REPLICA, slow_down, victim_is_left_behind,
     clear_weather},
    {"switchover", "The primary hands over to a replica", DUTY_PRIMARY, switch_over, another_is_primary,
     .is_gentle = true},
};
