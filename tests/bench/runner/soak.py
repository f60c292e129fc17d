"""A long run at full load: nothing should fail over, and memory should stay flat."""

import time
from statistics import mean

from .cluster import cluster
from .common import CORES, Rounds, Trial
from .load import background_load

ROUNDS_LONG = 400  # Ten minutes, at the usual length of a round.
SAMPLES = 60
# Matching this pattern against this key takes quadratic time: longer than the failure timeout.
SLOW_KEY = "a" * 40_000
SLOW_PATTERN = "*" + "a" * 20_000 + "b"


def soak(trial: Trial) -> Rounds:
    with cluster(trial, failure_timeout=300) as nodes:
        primary = nodes[0]
        primary.call("SET", SLOW_KEY, 1)
        sizes, slowest = [], 0.0
        # Most keys are overwritten in time, and some expire.
        with background_load(trial, primary, CORES, workload="set", ttl=2, pipeline=32) as load:
            for _ in range(SAMPLES):
                time.sleep(trial.seconds * ROUNDS_LONG / SAMPLES)
                sizes.append(sum(node.resident_bytes() for node in nodes))
                start = time.monotonic()
                primary.call("KEYS", SLOW_PATTERN)
                slowest = max(slowest, time.monotonic() - start)
            writes = load.stop()["requests"]
        failovers = max(int(node.info("replication")["epoch"]) for node in nodes) - 1
        dropped = primary.log().count("left the in-sync set")
    tenth = SAMPLES // 10
    growth = mean(sizes[-tenth:]) / mean(sizes[tenth : 2 * tenth]) - 1
    yield failovers, dropped, 1000 * slowest, 100 * growth, writes / 1e6
