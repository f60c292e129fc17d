#include "replication/throttle.h"

bool throttle_update(struct throttle *throttle, uint64_t debt, struct debt_marks marks, uint64_t end,
                     struct mono_time now) {
    if (debt <= (throttle->pressing ? marks.low : marks.high)) {
        *throttle = (struct throttle){.write_limit = end + marks.high - debt};
        return true;
    }
    if (!throttle->pressing)
        *throttle = (struct throttle){
            .write_limit = end, .pressing = true, .least_debt = debt, .gained_at = now, .updated_at = now};

    uint64_t floor = (uint64_t)mono_since(now, throttle->updated_at) * THROTTLE_FLOOR / SECOND;
    throttle->write_limit += MAX(floor, throttle->progress / 4);
    throttle->progress = 0;
    throttle->updated_at = now;
    if (debt + THROTTLE_FLOOR <= throttle->least_debt) {
        throttle->least_debt = debt;
        throttle->gained_at = now;
    }
    return mono_since(now, throttle->gained_at) < THROTTLE_PATIENCE;
}
