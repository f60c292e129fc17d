"""Checks that a client library, left to itself, follows the primary through each kind of failover."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress

import redis

from servers import Cluster, Server, primary_among, wait_until
from workloads import run_all

Write = Callable[[str], object]
"""Sets the key to its own name. Returning something true is an acknowledgement."""

Fault = Callable[[Server], AbstractContextManager[None]]


@contextmanager
def killed(primary):
    primary.kill()
    yield
    primary.start()


def frozen(primary):
    return primary.frozen()


@contextmanager
def switched_over(primary):
    assert primary.connect().call("FAILOVER") == "OK"
    yield


FAULTS = [killed, frozen, switched_over]


def assert_clients_follow(cluster: Cluster, fault: Fault, clients: dict[str, Write]) -> None:
    acknowledged: dict[str, list[str]] = {name: [] for name in clients}
    done = threading.Event()

    def keep_writing(name: str) -> None:
        for serial in itertools.count():
            with suppress(redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError):
                if clients[name](f"{name}:{serial}"):
                    acknowledged[name].append(f"{name}:{serial}")
                    if not done.is_set():
                        continue
            if done.wait(0.01):
                return

    def wait_for_progress() -> None:
        for writer, (name, keys) in zip(writers, acknowledged.items(), strict=True):
            goal = len(keys) + 100
            wait_until(lambda w=writer, k=keys, g=goal: w.done() or len(k) >= g, f"{name} writes more")

    with ThreadPoolExecutor(len(clients)) as pool:
        writers = [pool.submit(keep_writing, name) for name in clients]
        try:
            wait_for_progress()
            with fault(cluster.primary):
                primary_among(cluster.replicas)
                wait_for_progress()
            cluster.settle()
            wait_for_progress()
        finally:
            done.set()
            for writer in writers:
                writer.result()
    keys = [key for keys in acknowledged.values() for key in keys]
    values = run_all(cluster.primary, (("GET", key) for key in keys))
    assert [key for key, value in zip(keys, values, strict=True) if key.encode() not in (value or b"")] == []
