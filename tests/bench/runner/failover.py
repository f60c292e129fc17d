"""What clients lose when the primary dies: time, deletes, keys. Each round has a cluster of its own."""

import random
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import pairwise
from threading import Event

from .client import Client, ReplyError
from .cluster import await_primary, await_replicas, await_successor, cluster
from .common import CORES, LONG_TTL, BenchError, Rounds, Trial, wait_for
from .load import background_load, fill
from .server import Server

PROBE_PAUSE = 0.001
STALL = 0.08
VICTIMS = 20_000
FAILURE_TIMEOUT = 300


def _probe(node: Server, acknowledged: list[float], done: Event) -> None:
    while not done.wait(PROBE_PAUSE):
        with suppress(ConnectionError), Client(node.port) as client:
            while not done.wait(PROBE_PAUSE):
                with suppress(ReplyError):
                    client.call("SET", "probe", 1)
                    acknowledged.append(time.monotonic())


@contextmanager
def _probing(nodes: list[Server]) -> Iterator[list[list[float]]]:
    """Keeps writing to every node, and gives the times at which each one acknowledged."""
    times: list[list[float]] = [[] for _ in nodes]
    done = Event()
    with ThreadPoolExecutor(len(nodes)) as pool:
        probes = [pool.submit(_probe, *pair, done) for pair in zip(nodes, times, strict=True)]
        try:
            yield times
        finally:
            done.set()
            for node in nodes:
                node.kill()  # Frees the probes that wait for a reply.
    for probe in probes:
        probe.result()


def _pause_ms(trial: Trial, strike: Callable[[list[Server]], object], failure_timeout: int) -> float:
    """The longest time with no write acknowledged by any node, around the strike."""
    with cluster(trial, failure_timeout=failure_timeout) as nodes, _probing(nodes) as times:
        wait_for("the first write", lambda: times[0])
        time.sleep(random.uniform(1, 2) * failure_timeout / 1000)  # Strike at any phase of the heartbeat.
        if any(times[1:]):
            raise BenchError("a replica took writes before the primary failed")
        since = times[0][-1]
        strike(nodes)
        settled = time.monotonic() + 2 * failure_timeout / 1000
        wait_for("writes to resume", lambda: any(node and node[-1] > settled for node in times))
    acknowledged = sorted(moment for node in times for moment in node if moment >= since)
    return 1000 * max(later - earlier for earlier, later in pairwise(acknowledged))


def write_pause(trial: Trial, strike: Callable[[list[Server]], object], failure_timeout: int) -> Rounds:
    while True:
        pause = _pause_ms(trial, strike, failure_timeout)
        yield pause, pause  # The table gives the median of one and the worst of the other.


def switch_over(nodes: list[Server]) -> None:
    nodes[0].call("FAILOVER")
    wait_for("the switchover", lambda: nodes[0].info("replication").get("role") == "slave")


def _delete_until_cut_off(primary: Server, keys: list[str], deleted: list[str]) -> None:
    with suppress(ConnectionError), Client(primary.port) as client:
        for key in keys:
            client.call("DEL", key)
            deleted.append(key)


def _count_existing(node: Server, keys: list[str]) -> int:
    with Client(node.port) as client:
        return client.call_all([("EXISTS", key) for key in keys]).count(1)


def _stall_and_kill(trial: Trial, primary: Server, replicas: list[Server], victims: list[str]) -> list[str]:
    """Returns the victims whose DEL was acknowledged."""
    deleted: list[str] = []
    heavy_writes = background_load(
        trial, primary, CORES, workload="set", ttl=LONG_TTL, pipeline=32, value_size=300
    )
    with heavy_writes as load, ThreadPoolExecutor(1) as pool:
        deleter = pool.submit(_delete_until_cut_off, primary, victims, deleted)
        try:
            wait_for("the first DEL", lambda: deleted, interval=PROBE_PAUSE)
            time.sleep(STALL)
            for replica in replicas:
                replica.signal(signal.SIGSTOP)
            time.sleep(STALL)
            load.check_running()
        finally:
            primary.kill()
    deleter.result()
    for replica in replicas:
        replica.signal(signal.SIGCONT)
    return deleted


def undone_deletes(trial: Trial) -> Rounds:
    *victims, witness = (f"victim:{number}" for number in range(VICTIMS + 1))
    while True:
        with cluster(trial, failure_timeout=FAILURE_TIMEOUT) as (primary, *replicas):
            with Client(primary.port) as client:
                client.call_all([("SET", key, 1) for key in (*victims, witness)])
            await_replicas(primary)
            deleted = _stall_and_kill(trial, primary, replicas, victims)
            successor = await_successor(trial, replicas)
            if not _count_existing(successor, [witness]):
                raise BenchError("the new primary lost a key that nobody deleted")
            undone = _count_existing(successor, deleted)
        yield undone, len(deleted)


def quick_restart(trial: Trial) -> Rounds:
    keys = trial.keys // 10
    while True:
        with cluster(trial, failure_timeout=FAILURE_TIMEOUT) as nodes:
            fill(trial, nodes[0], keys=keys)
            await_replicas(nodes[0])
            nodes[0].kill()
            nodes[0].start()
            nodes[0].await_start()
            left = await_primary(nodes).key_count()
        yield (100 * left / keys,)
