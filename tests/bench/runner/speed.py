"""Throughput. Each round yields requests a second, requests a server CPU-second, and that CPU's load."""

from itertools import count

from .cluster import REPLICAS, await_replicas, cluster, replicas_in_sync
from .common import CORES, LOAD_CORE, LONG_TTL, BenchError, Rounds, Trial
from .load import fill, run_load
from .server import Server, single_server

MILLION = 1e6


def measure(
    trial: Trial, nodes: list[Server], load_cores: list[int], options: dict[str, object]
) -> tuple[float, ...]:
    timing = {
        "duration_ms": round(trial.seconds * 1000),
        "servers": ",".join(str(node.pid) for node in nodes),
    }
    report = run_load(trial, nodes[0], load_cores, options | timing)
    cpu = report["server_cpu_seconds"]
    if report["misses"]:
        raise BenchError(f"{report['misses']} reads missed keys that were written")
    millions = report["requests"] / MILLION
    return millions / report["seconds"], millions / cpu, 100 * cpu / report["seconds"]


def one_node(
    trial: Trial, workload: str, pipeline: int, value_size: int = 32, ttl: int = 0, key_share: float = 1
) -> Rounds:
    data: dict[str, object] = {"keys": round(trial.keys * key_share), "value_size": value_size, "ttl": ttl}
    with single_server(trial) as server:
        fill(trial, server, workload="incr" if workload == "incr" else "set", **data)
        while True:
            yield measure(trial, [server], LOAD_CORE, data | {"workload": workload, "pipeline": pipeline})


def evicting(trial: Trial, mayfly_policy: str) -> Rounds:
    """The limit is what the trial's keys take, and nearly every write is to a new key."""
    options: dict[str, object] = {"workload": "set", "pipeline": 32, "keys": 1000 * trial.keys}
    with single_server(trial, maxmemory_policy=mayfly_policy if trial.is_mayfly else "allkeys-lru") as server:
        fill(trial, server)
        server.call("CONFIG", "SET", "maxmemory", server.info("memory")["used_memory"])
        for seed in count():
            yield measure(trial, [server], LOAD_CORE, options | {"seed": seed})


def replicated(trial: Trial, pipeline: int, held: bool) -> Rounds:
    """`held` writes are acknowledged only when both replicas have them."""
    wait = REPLICAS if held and not trial.is_mayfly else 0
    options: dict[str, object] = {"workload": "set", "ttl": LONG_TTL, "pipeline": pipeline, "wait": wait}
    with cluster(trial, write_ack="replicas" if held else "async") as nodes:
        fill(trial, nodes[0], ttl=LONG_TTL)
        await_replicas(nodes[0])
        while True:
            figures = measure(trial, nodes, CORES, options)
            if replicas_in_sync(nodes[0]) != REPLICAS:
                raise BenchError("a replica fell out of sync, so the rate is not that of three nodes")
            await_replicas(nodes[0])  # Or they would catch up during another product's round.
            yield figures
