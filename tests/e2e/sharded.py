"""A cluster of several shards, as its own nodes describe it, and ways to move its slots and to load it."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any, Self

from redis.crc import key_slot

from resp import Argument, Connection, Error
from servers import Server, Servers, peer_list, wait_until

SLOTS = 16384


def ask(node: Server, *command: Argument) -> Any:
    with Connection(node.port) as connection:
        connection.call("HELLO", 3)
        reply = connection.call(*command)
        return reply.removeprefix(b"txt:") if isinstance(reply, bytes) else reply


def slot_of(key: str) -> int:
    return int(key_slot(key.encode()))


def moved(key: str, node: Server) -> Error:
    return Error(f"MOVED {slot_of(key)} 127.0.0.1:{node.port}")


class Sharded:
    """Roles are as of the last `settle`."""

    def __init__(self, nodes: list[Server]) -> None:
        self.nodes = nodes
        self.settle()

    @classmethod
    def found(cls, servers: Servers, shards: int, copies: int, **settings: Argument) -> Self:
        ports = servers.free_ports(shards * copies)
        settings |= {"cluster_enabled": "yes", "shards": shards, "peers": peer_list(ports)}
        cluster = cls([servers.mayfly(port=port, launcher=(), **settings) for port in ports])
        wait_until(lambda: cluster.has_copies(copies), "every replica is in sync")
        return cluster

    def settle(self) -> None:
        """Waits until all the running nodes serve, are in sync, and tell clients the same."""
        self._runs = wait_until(self._agreed_runs, f"{self.nodes} agree on the slots")
        self.primaries = list(dict.fromkeys(copies[0] for _, copies in self._runs))

    def _agreed_runs(self) -> list[tuple[range, list[Server]]] | None:
        running = {node.port: node for node in self.nodes if node.running}
        first, *others = (ask(node, "CLUSTER", "SLOTS") for node in running.values())
        ports = {copy[1] for run in first for copy in run[2:]}
        if not first or any(other != first for other in others) or not ports <= running.keys():
            return None
        if not all(node.info("replication")["serving"] for node in running.values()):
            return None
        return [(range(run[0], run[1] + 1), [running[copy[1]] for copy in run[2:]]) for run in first]

    def has_copies(self, count: int) -> bool:
        self.settle()
        return all(len(copies) == count for _, copies in self._runs)

    def copies(self, key: str) -> list[Server]:
        """The primary comes first."""
        return next(copies for slots, copies in self._runs if slot_of(key) in slots)

    def owner(self, key: str) -> Server:
        return self.copies(key)[0]

    def stranger(self, key: str) -> Server:
        """The primary of another shard."""
        return next(node for node in self.primaries if node is not self.owner(key))

    def key_on(self, primary: Server, prefix: str) -> str:
        return next(key for n in count() if self.owner(key := f"{prefix}{n}") is primary)

    def run_around(self, key: str) -> range:
        return next(slots for slots, _ in self._runs if slot_of(key) in slots)

    def begin_move(self, key: str, target: Server, slots: range | None = None) -> None:
        """Of the key's slot, or of `slots`, which include it."""
        slots = slots or range(slot_of(key), slot_of(key) + 1)
        shard = int(ask(target, "CLUSTER", "MYSHARDID")[16:], 16)
        assert ask(self.owner(key), "MAYFLY", "MOVE-SLOTS", slots[0], slots[-1], shard) == "OK"

    def await_owner(self, key: str, target: Server) -> None:
        def has_arrived() -> bool:
            self.settle()
            return self.owner(key) is target

        wait_until(has_arrived, f"{target} owns {key}")

    def move(self, key: str, target: Server, slots: range | None = None) -> None:
        self.begin_move(key, target, slots)
        self.await_owner(key, target)

    def await_no_strays(self) -> None:
        for node in self.nodes:
            wait_until(lambda node=node: hidden_keys(node) == 0, f"{node} has no stray key")  # type: ignore[misc]

    @contextmanager
    def router(self) -> Iterator["Router"]:
        with Router(self.nodes[0].port) as router:
            yield router


def hidden_keys(node: Server) -> int:
    """Those that it stores, but of slots that it does not serve."""
    shown = sum(database["keys"] for database in node.info("keyspace").values())
    return int(ask(node, "MAYFLY", "STATUS")[b"keys"] - shown)


class Router(ExitStack):
    """The plainest cluster client: it follows MOVED, and hides no other error and no closed connection."""

    def __init__(self, port: int) -> None:
        super().__init__()
        self.redirections = 0
        self._seed = port
        self._ports: dict[int, int] = {}
        self._connections: dict[int, Connection] = {}

    def call(self, name: str, key: str, *rest: Argument) -> Any:
        while True:
            port = self._ports.get(slot_of(key), self._seed)
            if port not in self._connections:
                self._connections[port] = self.enter_context(Connection(port))
            reply = self._connections[port].call(name, key, *rest)
            if not (isinstance(reply, Error) and reply.text.startswith("MOVED ")):
                return reply
            self._ports[slot_of(key)] = int(reply.text.rpartition(":")[2])
            self.redirections += 1


class Counting(threading.Thread):
    """Counts on some keys, round and round. Any reply but MOVED or the very next number fails the test."""

    def __init__(self, cluster: Sharded, keys: list[str]) -> None:
        super().__init__()
        self.rounds = 0
        self._cluster = cluster
        self._keys = keys
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self.start()
        self.wait_for_progress()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.wait_for_progress()
        finally:
            self._done.set()
            self.join()

    def wait_for_progress(self) -> None:
        goal = self.rounds + 2
        wait_until(lambda: self.rounds >= goal or not self.is_alive(), "the counters advance")
        assert self.is_alive(), "a counter got a wrong reply"

    def run(self) -> None:
        with self._cluster.router() as router:
            while not self._done.wait(0.005):
                assert {router.call("INCR", key) for key in self._keys} == {self.rounds + 1}
                self.rounds += 1
