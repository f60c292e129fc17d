"""Resident bytes that a key costs beyond its own name and value."""

from statistics import mean

from .common import BenchError, Rounds, Trial
from .load import KEY_SIZE, count_missing, fill
from .server import single_server

# The key counts are spread evenly over one doubling, so that nobody gains from where its table grows.
STEPS = 6
SMALLEST_SHARE = 0.7


def overhead(trial: Trial, value_size: int, ttl: int) -> Rounds:
    counts = [round(trial.keys * SMALLEST_SHARE * 2 ** (step / STEPS)) for step in range(STEPS)]
    while True:
        costs = []
        with single_server(trial) as server:
            empty = server.resident_bytes()
            for held, count in zip([0, *counts], counts, strict=False):
                fill(trial, server, first_key=held, keys=count - held, value_size=value_size, ttl=ttl)
                # Reading every key also lets a peer finish rehashing and free its old table.
                if missing := count_missing(trial, server, keys=count):
                    raise BenchError(f"{missing} of {count} keys are missing")
                costs.append((server.resident_bytes() - empty) / count - KEY_SIZE - value_size)
        yield (mean(costs),)
