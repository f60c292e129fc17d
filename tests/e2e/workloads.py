"""Ways to fill a server, to keep it busy, and to read back what it holds."""

import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any, Self

from resp import Argument, Connection, Error, encode
from servers import Server, wait_until

BATCH = 500


def run_all(server: Server, commands: Iterable[Sequence[Argument]]) -> list[Any]:
    requests = [encode(*command) for command in commands]
    replies = []
    with server.connect() as connection:
        for start in range(0, len(requests), BATCH):
            batch = requests[start : start + BATCH]
            connection.send_bytes(b"".join(batch))
            replies += [connection.read() for _ in batch]
    return replies


def fill(server: Server, prefix: str, count: int, *options: Argument, size: int = 16) -> None:
    """Sets the keys prefix:0, prefix:1 and so on, each to its number padded to `size`."""
    commands = (("SET", f"{prefix}:{n}", str(n).zfill(size), *options) for n in range(count))
    assert set(run_all(server, commands)) == {"OK"}


def count_present(server: Server, prefix: str, count: int) -> int:
    return sum(run_all(server, (("EXISTS", f"{prefix}:{n}") for n in range(count))))


def stored_keys(server: Server) -> int:
    """Dead keys included. INFO touches no key, and answers without a lease."""
    return sum(database["keys"] for database in server.info("keyspace").values())


def contents(server: Server) -> dict[bytes, tuple[bytes, bool]]:
    """Each key's value, and whether it has a deadline."""
    [keys] = run_all(server, [("KEYS", "*")])
    values = run_all(server, (("GET", key) for key in keys))
    lives = run_all(server, (("PTTL", key) for key in keys))
    return {key: (value, life != -1) for key, value, life in zip(keys, values, lives, strict=True)}


def deadline_in(seconds: float) -> int:
    """For PXAT."""
    return int((time.time() + seconds) * 1000)


def sleep_past(deadline: int) -> None:
    time.sleep(max(0, deadline / 1000 + 0.1 - time.time()))


class Writers:
    """Threads that write to whichever node will let them, and remember what was acknowledged.

    Each sets keys of its own, deletes some of them again, and counts on one shared counter.
    """

    def __init__(self, nodes: list[Server]) -> None:
        self._nodes = nodes
        self._expected: dict[str, bytes | None] = {}
        self._counts: list[int] = []
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._write, args=(name,)) for name in "abc"]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def wait_for_progress(self) -> None:
        goal = len(self._counts) + 200
        wait_until(lambda: len(self._counts) >= goal, "more writes are acknowledged")

    def assert_nothing_lost(self, node: Server) -> None:
        assert len(set(self._counts)) == len(self._counts), "the counter gave the same number twice"
        counter, *values = run_all(node, (("GET", key) for key in ["counter", *self._expected]))
        assert int(counter) >= max(self._counts)
        assert dict(zip(self._expected, values, strict=True)) == self._expected

    def _write(self, name: str) -> None:
        serial = 0
        for node in cycle(self._nodes):
            with suppress(OSError), Connection(node.port) as connection:
                connection.socket.settimeout(0.5)  # Move on from a frozen node.
                while not self._done.is_set():
                    serial += 1
                    self._write_once(connection, f"{name}:{serial}", delete=serial % 3 == 0)
            if self._done.wait(0.01):
                return

    def _write_once(self, connection: Connection, key: str, delete: bool) -> None:
        def call(*command: Argument) -> Any:
            reply = connection.call(*command)
            if isinstance(reply, Error):
                assert reply.text.startswith(("READONLY ", "LOADING ")), reply
                raise ConnectionRefusedError(reply.text)
            return reply

        assert call("SET", key, key, "EX", 3600) == "OK"
        if delete:
            assert call("DEL", key) == 1
        self._expected[key] = None if delete else key.encode()
        self._counts.append(call("INCR", "counter"))
