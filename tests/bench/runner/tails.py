"""How long a bystander waits while a server does something big for someone else.

The bystander reads one key five times a millisecond, and only while the event lasts. A late reply also counts
for each read that it kept from being sent, so a stall weighs as much as the time that it took.

Servers have both cores, for their threads and forks.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from . import sync
from .client import Command
from .cluster import await_replicas, cluster
from .common import CORES, LOAD_CORE, BenchError, Rounds, Trial, wait_for
from .load import background_load, fill
from .row import Figure, Row
from .server import Server, free_ports, launch

INTERVAL_US = 200
LIMIT_MS = 5

# Each makes the key `big`, with an element for each of the trial's keys.
COLLECTIONS = {
    "list": "RPUSH big" + 10 * " element:#",
    "set": "SADD big" + 10 * " element:#",
    "zset": "ZADD big" + 10 * " # element:@",
    "hash": "HSET big" + 10 * " element:# VALUE",
    "stream": "XADD big * element #",
}

FREEINGS: dict[str, Command] = {
    "del": ("DEL", "big"),
    "unlink": ("UNLINK", "big"),
    "overwrite": ("SET", "big", "small"),
    "expiry": ("PEXPIRE", "big", 1),
    "flushall": ("FLUSHALL",),
}


@contextmanager
def _server(trial: Trial) -> Iterator[Server]:
    with launch(trial, next(free_ports()), CORES, {}) as server:
        server.await_start()
        yield server


def _watch(trial: Trial, server: Server, event: Callable[[], object]) -> tuple[float, ...]:
    with background_load(
        trial, server, LOAD_CORE, keys=1, connections=1, interval_us=INTERVAL_US
    ) as bystander:
        start = time.monotonic()
        event()
        seconds = time.monotonic() - start
        report = bystander.stop()
    return report["latency_p999_ms"], report["latency_max_ms"], seconds


def _memory(server: Server, figure: str = "used_memory") -> int:
    return int(server.info("memory")[figure])


def _growth(trial: Trial) -> Rounds:
    while True:
        with _server(trial) as server:
            figures = _watch(trial, server, partial(fill, trial, server, keys=3 * trial.keys))
        yield figures


@contextmanager
def _filled_cluster(trial: Trial, workload: str) -> Iterator[list[Server]]:
    with cluster(trial) as nodes:
        fill(trial, nodes[0], workload=workload)
        await_replicas(nodes[0])
        yield nodes


def _sync(trial: Trial, workload: str) -> Rounds:
    with _filled_cluster(trial, workload) as (primary, replica, _):
        while True:
            sync.remove(primary, replica)
            yield _watch(trial, primary, partial(sync.bring_back, primary, replica, primary.key_count()))


def _copy_once(
    trial: Trial, primary: Server, watched: Server, settle: Callable[[], object]
) -> tuple[float, ...]:
    def copy() -> None:
        if primary.call("COPY", "big", "copy") != 1:
            raise BenchError("nothing was copied")
        settle()

    figures = _watch(trial, watched, copy)
    _free(primary, ("DEL", "copy"), down_to=0.75)
    return figures


def _copy(trial: Trial, workload: str) -> Rounds:
    with _server(trial) as server:
        fill(trial, server, workload=workload)
        while True:
            yield _copy_once(trial, server, server, lambda: None)


def _copy_on_replica(trial: Trial) -> Rounds:
    with _filled_cluster(trial, COLLECTIONS["hash"]) as (primary, replica, _):
        while True:
            yield _copy_once(trial, primary, replica, partial(await_replicas, primary))


def _free(server: Server, command: Command, down_to: float) -> None:
    """Waits until only that share of the dataset's memory is left."""
    goal = down_to * _memory(server, "used_memory_dataset")
    server.call(*command)
    wait_for("the memory to be freed", lambda: _memory(server, "used_memory_dataset") < goal)


def _freeing(trial: Trial, command: Command) -> Rounds:
    with _server(trial) as server:
        while True:
            server.call("DEL", "big")
            fill(trial, server, workload=COLLECTIONS["hash"])
            yield _watch(trial, server, partial(_free, server, command, down_to=0.2))


def _compact(server: Server) -> None:
    goal = _memory(server, "used_memory_rss") / 2
    server.call("MEMORY", "PURGE")
    wait_for("the memory to be given back", lambda: server.info("memory")["active_defrag_running"] == "0")
    if _memory(server, "used_memory_rss") > goal:
        raise BenchError("the compaction gave little back")


def _compaction(trial: Trial) -> Rounds:
    """A peer compacts only if it is told to and was built for it, so it sits this out."""
    while True:
        with _server(trial) as server:
            fill(trial, server, workload="SET key:# VALUE; SET a:@ VALUE; SET b:@ VALUE", value_size=200)
            fill(trial, server, workload="DEL a:# b:@")
            figures = _watch(trial, server, partial(_compact, server))
        yield figures


def _row(name: str, event: str, measure: Callable[[Trial], Rounds], mayfly_only: bool = False) -> Row:
    figures = [Figure("ms at p99.9", limit=LIMIT_MS), Figure("longest, ms"), Figure("it took, s")]
    return Row(f"tail-{name}", f"A bystander's wait: {event}", measure, figures, mayfly_only=mayfly_only)


ROWS = [
    _row("growth", "the table grows to 3M keys", _growth),
    _row("sync", "a replica syncs 1M keys", partial(_sync, workload="set")),
    _row("sync-big", "a replica syncs a hash of 1M", partial(_sync, workload=COLLECTIONS["hash"])),
    *(
        _row(f"copy-{name}", f"`COPY` of a {name} of 1M", partial(_copy, workload=workload))
        for name, workload in COLLECTIONS.items()
    ),
    _row("copy-replica", "on a replica, `COPY` of a hash of 1M", _copy_on_replica),
    *(
        _row(f"free-{name}", f"`{command[0]}` frees a hash of 1M", partial(_freeing, command=command))
        for name, command in FREEINGS.items()
    ),
    _row("compaction", "1M keys are compacted, after 2M went", _compaction, mayfly_only=True),
]
