#include "deploy/cli/drill/faults.h"

#include "deploy/cli/changes.h"

#include <signal.h>

static const struct listing *victim_of(const struct scene *scene) {
    return &scene->survey->members[scene->victim].listing;
}

static void kill_victim(struct scene *scene) {
    fleet_kill(&scene->sandbox->fleet, scene->victim);
}

static void start_victim(struct scene *scene) {
    sandbox_start(scene->sandbox, scene->victim);
}

static void restart_victim(struct scene *scene) {
    kill_victim(scene);
    start_victim(scene);
}

static void freeze(struct scene *scene) {
    fleet_signal(&scene->sandbox->fleet, scene->victim, SIGSTOP);
}

static void thaw(struct scene *scene) {
    fleet_signal(&scene->sandbox->fleet, scene->victim, SIGCONT);
}

static void isolate(struct scene *scene) {
    scene->sandbox->proxies[scene->victim].node = victim_of(scene)->node;
    scene->sandbox->weather.isolated = victim_of(scene)->node;
}

static void slow_down(struct scene *scene) {
    scene->sandbox->weather.delay = scene->survey->view.failure_timeout * 3 / 2;
    scene->sandbox->weather.slowed = victim_of(scene)->node;
}

static void clear_weather(struct scene *scene) {
    scene->sandbox->weather.isolated = scene->sandbox->weather.slowed = 0;
}

static void kill_container(struct scene *scene) {
    compose_order(scene->compose, victim_of(scene)->address.port, "kill", &scene->problem);
}

static void start_container(struct scene *scene) {
    compose_order(scene->compose, victim_of(scene)->address.port, "start", &scene->problem);
}

static void pause_container(struct scene *scene) {
    compose_order(scene->compose, victim_of(scene)->address.port, "pause", &scene->problem);
}

static void unpause_container(struct scene *scene) {
    compose_order(scene->compose, victim_of(scene)->address.port, "unpause", &scene->problem);
}

static void disconnect_container(struct scene *scene) {
    compose_disconnect(scene->compose, victim_of(scene)->address.port, &scene->problem);
}

static void reconnect_container(struct scene *scene) {
    compose_reconnect(scene->compose, victim_of(scene)->address.port, &scene->problem);
}

static void stop_container(struct scene *scene) {
    compose_stop(scene->compose, victim_of(scene)->address.port, &scene->problem);
}

static void recreate_container(struct scene *scene) {
    compose_recreate(scene->compose, victim_of(scene)->address.port, &scene->problem);
}

static void switch_over(struct scene *scene) {
    struct line problem;
    if (!change_primary(scene->survey, NULL, &problem)) scene->problem = problem;
}

static void move_slot(struct scene *scene) {
    struct slot_map map;
    slot_map_init(&map);
    uint16_t slot = slot_of_name(&map, slice_of(lane_key(&scene->traffic->lanes, scene->lane, 0).text));
    scene->target = (uint16_t)((victim_of(scene)->shard + 1U) % scene->survey->view.shard_count);
    struct line problem;
    if (!change_begin_move(scene->survey, (struct slot_range){slot, slot}, scene->target, &problem))
        scene->problem = problem;
}

static void break_move(struct scene *scene) {
    move_slot(scene);
    kill_victim(scene);
}

static bool slot_has_moved(struct scene *scene) {
    return scene->lane->shard == scene->target;
}

static bool another_is_primary(struct scene *scene) {
    for (size_t i = 0; i < scene->survey->member_count; i++)
        if (i != scene->victim && scene->survey->members[i].listing.shard == victim_of(scene)->shard &&
            chart_posture(scene->chart, i) == POSTURE_PRIMARY)
            return true;
    return false;
}

/* On a busy machine it may instead have been promoted just before. */
static bool victim_is_left_behind(struct scene *scene) {
    enum posture posture = chart_posture(scene->chart, scene->victim);
    return posture == POSTURE_OUT_OF_SYNC || posture == POSTURE_PRIMARY;
}

const struct fault faults[FAULT_COUNT] = {
    {"kill", "The primary is killed, and started again later", VENUE_SANDBOX, DUTY_PRIMARY, kill_victim,
     another_is_primary, start_victim},
    {"quick restart", "The primary is killed, and comes back at once, empty", VENUE_SANDBOX, DUTY_PRIMARY,
     restart_victim, another_is_primary},
    {"freeze", "The primary is paused, and wakes after it was replaced", VENUE_SANDBOX, DUTY_PRIMARY, freeze,
     another_is_primary, thaw},
    {"partition", "The primary is cut off from its peers, but not from clients", VENUE_SANDBOX, DUTY_PRIMARY,
     isolate, another_is_primary, clear_weather},
    {"slow replica", "A replica's stream slows to a crawl", VENUE_SANDBOX, DUTY_REPLICA, slow_down,
     victim_is_left_behind, clear_weather},
    {"slot move", "A busy slot moves to another shard", VENUE_SANDBOX, DUTY_PRIMARY, move_slot,
     slot_has_moved, .needs_shards = true},
    {"broken move", "The primary is killed while a busy slot moves away", VENUE_SANDBOX, DUTY_PRIMARY,
     break_move, another_is_primary, start_victim, .needs_shards = true},

    {"kill", "The primary's container is killed, and started again later", VENUE_COMPOSE, DUTY_PRIMARY,
     kill_container, another_is_primary, start_container},
    {"pause", "The primary's container is paused until it was replaced", VENUE_COMPOSE, DUTY_PRIMARY,
     pause_container, another_is_primary, unpause_container},
    {"disconnect", "The primary's container leaves its peers' network", VENUE_COMPOSE, DUTY_PRIMARY,
     disconnect_container, another_is_primary, reconnect_container},
    {"re-create", "The primary's container is made anew, with another address", VENUE_COMPOSE, DUTY_PRIMARY,
     stop_container, another_is_primary, recreate_container},

    {"switchover", "The primary hands over to a replica", VENUE_RUNNING | VENUE_SANDBOX | VENUE_COMPOSE,
     DUTY_PRIMARY, switch_over, another_is_primary},
};
