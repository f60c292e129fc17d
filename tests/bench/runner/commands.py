"""Every data command, on values from a few elements to a million. The tables are in command_table.py.

The figure is commands for each second of the server's CPU, so that work which it puts off, such as freeing a
replaced value, counts too. A peer that lacks a command scores 0.
"""

import atexit
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from .client import Client
from .command_table import FAMILIES, Family
from .common import LOAD_CORE, BenchError, Rounds, Trial, wait_for
from .load import fill, run_load
from .row import Figure, Row
from .server import Server, single_server

SMALL_SIZES = {"few": 8, "pack": 120, "medium": 500}  # Mayfly packs up to 128 elements, peers up to 512.
COPIES = 200  # Of a small value. All fit in the cache, where fetching ahead gains nothing.
ROUND_SHARE = 1 / 75  # Of --seconds: there are hundreds of rows.
PIPELINE = 48  # A multiple of every workload's length, so that a batch undoes what it does.


@dataclass(frozen=True)
class Data:
    """What a family's rows of one size work on."""

    family: Family
    size: str

    @property
    def is_large(self) -> bool:
        return self.size == "million"

    def length(self, trial: Trial) -> int:
        return trial.keys if self.is_large else SMALL_SIZES[self.size]

    def pattern(self, trial: Trial, workload: str) -> str:
        """The load picks either an element of the one large value, or one of the small values."""
        length = self.length(trial)
        copy, number = ("", "@") if self.is_large else (":@", length // 2)
        keys = {"key": f"key{copy}", "other": f"other{copy}"}
        return workload.format(**keys, n=number, middle=length // 2, length=length).replace("@", "#", 1)

    def build(self, trial: Trial, server: Server, key: str, first: int) -> None:
        length, element = self.length(trial), self.family.element
        commands = [command.format(key=key).split() for command in self.family.then]
        if self.is_large:
            workload = element.format(key=key, n="@").replace("@", "#", 1)
            fill(trial, server, workload=workload, first_key=first, connections=1, pipeline=1000)
        else:
            commands[:0] = [element.format(key=key, n=n).split() for n in range(first, first + length)]
            commands += [["COPY", key, f"{key}:{copy:012}"] for copy in range(COPIES)]
        with Client(server.port) as client:
            client.call_all(commands)


class Bench:
    """A product's server. Rows share it for as long as they need the same data."""

    server: Server

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self._running = ExitStack()
        self._data: Data | None = None
        self._keys: set[str] = set()
        atexit.register(self._running.close)

    def prepare(self, data: Data, workload: str) -> None:
        if data != self._data:
            self._running.close()
            self.server = self._running.enter_context(single_server(self.trial))
            self._data, self._keys = data, set()
        for key, first in (("key", 0), ("other", data.length(self.trial) // 2)):
            if key not in self._keys and (key == "key" or "{other}" in workload):
                data.build(self.trial, self.server, key, first)
                self._keys.add(key)

    def knows(self, workload: str) -> bool:
        names = [command.split()[0] for command in workload.split(";")]
        return all(self.server.call("COMMAND", "INFO", name) != [None] for name in names)

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.server.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def cpu_seconds_at_rest(self) -> float:
        def if_resting() -> float | None:
            before = self.cpu_seconds()
            time.sleep(0.005)
            return before if self.cpu_seconds() - before < 0.0002 else None

        return wait_for("the server to come to rest", if_resting, interval=0)


_bench_of = cache(Bench)


def _measure(trial: Trial, data: Data, workload: str, is_slow: bool) -> Rounds:
    bench = _bench_of(trial)
    bench.prepare(data, workload)
    while not trial.is_mayfly and not bench.knows(workload):
        yield (0,)
    options: dict[str, object] = {
        "workload": data.pattern(trial, workload),
        "keys": trial.keys if data.is_large else COPIES,
        "connections": 1 if is_slow else 4,
        "pipeline": workload.count(";") + 1 if is_slow else PIPELINE,
        "duration_ms": max(1, round(trial.seconds * 1000)),
    }
    while True:
        before = bench.cpu_seconds_at_rest()
        report = run_load(trial, bench.server, LOAD_CORE, options)
        if report["misses"]:
            raise BenchError("a reply was null, so the data is not what the row needs")
        yield (report["requests"] / (bench.cpu_seconds_at_rest() - before),)


def _row(data: Data, label: str, workload: str) -> Row:
    name = f"command-{data.family.name}-{data.size}-{label.rstrip('!')}"
    is_slow = data.is_large and label.endswith("!")
    measure = partial(_measure, data=data, workload=workload, is_slow=is_slow)
    figure = Figure("commands/CPU-s", more_is_better=True, ratio=1)
    return Row(
        name,
        f"`{name}`",
        measure,
        [figure],
        rounds=1 if is_slow else 3,
        by_default=False,
        round_share=ROUND_SHARE,
    )


ROWS = [
    _row(Data(family, size), *line.split(maxsplit=1))
    for family in FAMILIES
    for size in family.sizes.split()
    for line in family.workloads.strip().splitlines()
]
