/* tests/bench/load/driver.h: keeps one batch in flight on each connection until the run is over. */
#pragma once

#include "histogram.h"
#include "workload.h"

#include <signal.h>

struct outcome {
    double seconds; /* From the first request to the last reply, so without connecting and greeting. */
    double server_cpu_seconds; /* In that time. */
    uint64_t misses;
    uint64_t messages;           /* That the listeners heard. */
    struct histogram latency_ns; /* Of batches, from sending one to its last reply. */
};

/* Sends until the time is up, the keys are used up or `interrupted` is set, then awaits every reply and
 * message. Any failure ends the process with a message. */
void driver_run(struct workload *workload, const volatile sig_atomic_t *interrupted, struct outcome *outcome);
