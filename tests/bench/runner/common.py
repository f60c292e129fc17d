"""What every measurement shares: the plan of the run, the shape of a result, and waiting."""

import os
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# A measurement sets up once, then yields one value for each of its figures in each round.
Rounds = Generator[tuple[float, ...], None, None]

CORES = sorted(os.sched_getaffinity(0))[:2]
SERVER_CORE = CORES[:1]
LOAD_CORE = CORES[-1:]
LONG_TTL = 3600  # Seconds: longer than any row.


class BenchError(Exception):
    """A measurement could not be taken. A slow result is not an error."""


@dataclass(frozen=True)
class Trial:
    """One product, and the sizes at which to measure it."""

    name: str
    binary: Path
    is_mayfly: bool
    load_binary: Path
    keys: int
    seconds: float


def pinned(cores: list[int], *command: object) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]


def flags(settings: dict[str, object]) -> list[str]:
    """Turns {"write_ack": "async"} into ["--write-ack", "async"]."""
    return [word for name, value in settings.items() for word in ("--" + name.replace("_", "-"), str(value))]


def wait_for(what: str, probe: Callable[[], T | None], interval: float = 0.01, patience: float = 60) -> T:
    """Returns the first true value that `probe` gives."""
    give_up = time.monotonic() + patience
    while time.monotonic() < give_up:
        if value := probe():
            return value
        time.sleep(interval)
    raise BenchError(f"waited {patience} s for {what}")


def sleep_until(unix_time: float) -> None:
    time.sleep(max(0, unix_time - time.time()))
