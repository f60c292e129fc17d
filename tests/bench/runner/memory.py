"""Resident bytes that a key costs beyond its own name and value."""

from statistics import mean

from .common import BenchError, Rounds, Trial
from .load import KEY_SIZE, fill
from .server import single_server

# The key counts are spread evenly over one doubling, so that nobody gains from where its table grows.
STEPS = 6
SMALLEST_SHARE = 0.7

FIELDS = [f"field{n}" for n in range(8)]
FIELD_VALUE_SIZE = 20

# Round sizes, and those at which one allocator or another changes its ways.
SIZES = [1, 16, 100, 490, 1000, 1024, 2500, 4097, 8192, 20_000, 65_536, 100_000, 1 << 20]
SWEEP_BYTES_PER_KEY = 256  # Larger values get fewer keys.


def _mean_cost(trial: Trial, keys: int, own_bytes: int, read: str, **write: object) -> float:
    counts = [round(keys * SMALLEST_SHARE * 2 ** (step / STEPS)) for step in range(STEPS)]
    pipeline = max(1, min(64, 65_536 // own_bytes))  # Or the clients' buffers would count.
    costs = []
    with single_server(trial) as server:
        empty = server.resident_bytes()
        for held, count in zip([0, *counts], counts, strict=False):
            fill(trial, server, first_key=held, keys=count - held, pipeline=pipeline, **write)
            # Reading every key also lets a peer finish rehashing and free its old table.
            if missing := fill(trial, server, workload=read, keys=count, pipeline=pipeline)["misses"]:
                raise BenchError(f"{missing} of {count} keys are missing")
            costs.append((server.resident_bytes() - empty) / count - KEY_SIZE - own_bytes)
    return mean(costs)


def overhead(trial: Trial, value_size: int, ttl: int) -> Rounds:
    while True:
        yield (_mean_cost(trial, trial.keys, value_size, "get", value_size=value_size, ttl=ttl),)


def hash_overhead(trial: Trial) -> Rounds:
    own_bytes = sum(len(field) + FIELD_VALUE_SIZE for field in FIELDS)
    write = "HSET key:# " + " ".join(f"{field} VALUE" for field in FIELDS)
    read = f"HGET key:# {FIELDS[-1]}"
    while True:
        yield (_mean_cost(trial, trial.keys, own_bytes, read, workload=write, value_size=FIELD_VALUE_SIZE),)


def overhead_by_size(trial: Trial) -> Rounds:
    def cost(size: int) -> float:
        keys = max(20, trial.keys * SWEEP_BYTES_PER_KEY // max(size, SWEEP_BYTES_PER_KEY))
        return _mean_cost(trial, keys, size, "get", value_size=size)

    while True:
        yield tuple(cost(size) for size in SIZES)
