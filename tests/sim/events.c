#include "tests/sim/events.h"

#include "tests/sim/array.h"

struct slot {
    struct timer *timer;
};

static struct timer **slot_at(const struct events *events, size_t position) {
    return &ARRAY_ITEMS(&events->heap, struct slot)[position - 1].timer;
}

static bool fires_before(const struct timer *a, const struct timer *b) {
    return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void place(struct events *events, struct timer *timer, size_t position) {
    *slot_at(events, position) = timer;
    timer->position = position;
}

/* Puts `timer` where it belongs, starting from a hole at `position`. */
static void settle(struct events *events, struct timer *timer, size_t position) {
    size_t count = ARRAY_COUNT(&events->heap, struct slot);
    for (; position > 1 && fires_before(timer, *slot_at(events, position / 2)); position /= 2)
        place(events, *slot_at(events, position / 2), position);
    for (size_t child = 2 * position; child <= count; position = child, child *= 2) {
        child += child < count && fires_before(*slot_at(events, child + 1), *slot_at(events, child));
        if (!fires_before(*slot_at(events, child), timer)) break;
        place(events, *slot_at(events, child), position);
    }
    place(events, timer, position);
}

void events_arm(struct events *events, struct timer *timer, int64_t at) {
    timer->at = MAX(at, events->now);
    timer->order = events->armed++;
    if (!timer->position) array_push(&events->heap, &(struct slot){timer}, sizeof(struct slot));
    settle(events, timer, timer->position ? timer->position : ARRAY_COUNT(&events->heap, struct slot));
}

void events_arm_by(struct events *events, struct timer *timer, int64_t at) {
    if (!timer->position || at < timer->at) events_arm(events, timer, at);
}

void events_cancel(struct events *events, struct timer *timer) {
    struct slot last;
    if (!timer->position || !array_pop(&events->heap, &last, sizeof last)) return;
    if (last.timer != timer) settle(events, last.timer, timer->position);
    timer->position = 0;
}

bool events_fire_next(struct events *events, int64_t limit) {
    if (events->heap.length == 0 || (*slot_at(events, 1))->at > limit) {
        events->now = MAX(events->now, limit);
        return false;
    }
    struct timer *timer = *slot_at(events, 1);
    events_cancel(events, timer);
    events->now = timer->at;
    timer->fire(timer);
    return true;
}
