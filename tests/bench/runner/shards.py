"""What slots cost, and what moving them does."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice

from .client import Client, ReplyError
from .cluster import replicas_in_sync
from .common import CORES, LOAD_CORE, LONG_TTL, SERVER_CORE, Rounds, Trial, wait_for
from .load import background_load, fill
from .server import Server, free_ports, launch
from .speed import measure

LAST_SLOT = 16383


def _await_serving(node: Server) -> None:
    wait_for("the node to serve", lambda: node.info("replication").get("serving") == "1")


@contextmanager
def _alone(trial: Trial, cluster_enabled: str) -> Iterator[Server]:
    port = next(free_ports())
    settings: dict[str, object] = {"peers": f"127.0.0.1:{port}", "cluster_enabled": cluster_enabled}
    with launch(trial, port, SERVER_CORE, settings) as node:
        _await_serving(node)
        yield node


def cost_of_slots(trial: Trial, workload: str) -> Rounds:
    """A cluster of one node with slots against one without, in requests a CPU-second."""
    options: dict[str, object] = {"workload": workload, "pipeline": 32, "ttl": LONG_TTL}
    with _alone(trial, "no") as plain, _alone(trial, "yes") as sharded:
        for server in (plain, sharded):
            fill(trial, server, ttl=LONG_TTL)
        while True:
            plain_rate, sharded_rate = (measure(trial, [s], LOAD_CORE, options)[1] for s in (plain, sharded))
            yield (100 * sharded_rate / plain_rate,)


@contextmanager
def _two_shards(trial: Trial) -> Iterator[list[Server]]:
    """The two primaries, each with a replica. The first has every slot."""
    ports = list(islice(free_ports(), 4))
    settings: dict[str, object] = {
        "peers": ",".join(f"127.0.0.1:{p}" for p in ports),
        "cluster_enabled": "yes",
    }
    with ExitStack() as stack:
        nodes = [stack.enter_context(launch(trial, port, CORES, settings)) for port in ports]
        for node in nodes:
            _await_serving(node)
        nodes[0].call("MAYFLY", "ADD-SHARD", "127.0.0.1", ports[2], "127.0.0.1", ports[3])
        primaries = [nodes[0], nodes[2]]
        wait_for("both shards", lambda: all(replicas_in_sync(node) == 1 for node in primaries))
        yield primaries


def _longest_wait_until_moved(source: Server, target: Server) -> float:
    """Writes about once a millisecond, until the source redirects a write and the target takes it."""
    longest, has_moved = 0.0, False
    with Client(source.port) as old, Client(target.port) as new:
        while not has_moved:
            time.sleep(0.001)
            began = time.monotonic()
            try:
                old.call("SET", "probe", 1)
            except ReplyError:
                has_moved = new.call("SET", "probe", 1) == "OK"
            longest = max(longest, time.monotonic() - began)
    return longest


def move(trial: Trial) -> Rounds:
    """All the keys go back and forth, under a load that ends at its first MOVED."""
    with _two_shards(trial) as (source, target):
        fill(trial, source, ttl=LONG_TTL)
        for target_shard in cycle((1, 0)):
            with background_load(trial, source, CORES, workload="mix", pipeline=16, connections=8):
                began = time.monotonic()
                source.call("MAYFLY", "MOVE-SLOTS", 0, LAST_SLOT, target_shard)
                longest = _longest_wait_until_moved(source, target)
                took = time.monotonic() - began
            time.sleep(1)  # The source deletes its copy.
            yield 1000 * longest, 1000 * longest, took
            source, target = target, source
