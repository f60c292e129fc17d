"""How soon dead keys leave, and what their leaving costs the living. Each round has a server of its own."""

import math
import re
import select
import time
from bisect import bisect_left
from collections.abc import Callable

from .client import Client
from .common import LOAD_CORE, LONG_TTL, BenchError, Rounds, Trial, sleep_until, wait_for
from .load import background_load, count_missing, fill
from .server import Server, single_server

SPREAD_MS = 1000
SOON = 0.05
LATE = 10
MARGIN = 0.3  # Between the last write and the deadline, to get the observers in place.


def _write_ahead(write: Callable[[int], object], guess: float) -> float:
    """Calls `write` with a deadline in Unix milliseconds, again if it took longer than we `guess`ed.

    Returns the deadline in seconds.
    """
    for attempt in range(5):
        deadline_ms = round(1000 * (time.time() + guess * (1 << attempt) + 2 * MARGIN))
        write(deadline_ms)
        if time.time() + MARGIN < deadline_ms / 1000:
            return deadline_ms / 1000
    raise BenchError("could not write the keys before their deadline")


def _fill_to_die(trial: Trial, server: Server, keys: int, **options: object) -> float:
    return _write_ahead(lambda ms: fill(trial, server, keys=keys, deadline=ms, **options), keys / 600_000)


class _Recorder:
    """Notes when a subscriber's bytes arrive and parses them later, so as to keep up with any server."""

    def __init__(self, subscriber: Client) -> None:
        subscriber.call("SUBSCRIBE", "__keyevent@0__:expired")
        self._socket = subscriber.socket
        self._bytes = bytearray()
        self._ends: list[int] = []
        self._times: list[float] = []

    def record_until(self, unix_time: float) -> None:
        while (left := unix_time - time.time()) > 0 and select.select([self._socket], [], [], left)[0]:
            if not (chunk := self._socket.recv(1 << 18)):
                raise BenchError("the server closed the subscriber's connection")
            self._times.append(time.time())
            self._bytes += chunk
            self._ends.append(len(self._bytes))

    def arrivals(self) -> dict[int, float]:
        """When the event came for each `dying:NUMBER`."""
        events = re.finditer(rb"dying:(\d+)\r\n", self._bytes)
        return {int(event[1]): self._times[bisect_left(self._ends, event.end())] for event in events}


def _untouched(trial: Trial, server: Server) -> tuple[float, ...]:
    dying = trial.keys // 20
    delays_ms = [number * SPREAD_MS // dying for number in range(dying)]

    def write(first_ms: int) -> None:
        with Client(server.port) as client:
            client.call_all(
                [("SET", f"dying:{n:010}", "v" * 32, "PXAT", first_ms + ms) for n, ms in enumerate(delays_ms)]
            )

    def percent_held() -> float:
        return 100 * (server.key_count() - trial.keys) / dying

    fill(trial, server, ttl=LONG_TTL)
    first = _write_ahead(write, dying / 50_000)
    last = first + delays_ms[-1] / 1000
    with Client(server.port) as subscriber:
        recorder = _Recorder(subscriber)
        recorder.record_until(last + SOON)
        held_soon = percent_held()
        recorder.record_until(last + (LATE if held_soon else MARGIN))
        held_late = percent_held()
    arrivals = recorder.arrivals()
    lateness_ms = sorted(1000 * (arrivals.get(n, math.inf) - first) - ms for n, ms in enumerate(delays_ms))
    return held_soon, held_late, lateness_ms[dying * 99 // 100]


def untouched_keys(trial: Trial) -> Rounds:
    while True:
        with single_server(trial, notify_keyspace_events="Ex") as server:
            figures = _untouched(trial, server)
        yield figures


def _mass(trial: Trial, server: Server) -> tuple[float, ...]:
    fill(trial, server, keys=1)
    deadline = _fill_to_die(trial, server, 2 * trial.keys, first_key=1)
    sleep_until(deadline - MARGIN)
    with (
        background_load(trial, server, LOAD_CORE, keys=1, connections=1) as reader,
        Client(server.port) as client,
    ):
        wait_for("the keys to leave", lambda: client.call("DBSIZE") == 1)
        seconds = time.time() - deadline
        return seconds, reader.stop()["latency_max_ms"]


def shared_deadline(trial: Trial) -> Rounds:
    while True:
        with single_server(trial) as server:
            figures = _mass(trial, server)
        yield figures


def _evicted(trial: Trial, server: Server) -> int:
    # The peers' tables double at 2^20 keys, and that would evict for a reason of its own.
    living, dead, new = (trial.keys * percent // 100 for percent in (80, 4, 3))
    fill(trial, server, keys=living, value_size=300, ttl=LONG_TTL)
    deadline = _fill_to_die(trial, server, dead, first_key=living + new, value_size=300)
    full = server.info("memory")["used_memory"]
    sleep_until(deadline + SOON)
    server.call("CONFIG", "SET", "maxmemory", full)
    fill(trial, server, keys=new, first_key=living, value_size=300, ttl=LONG_TTL, connections=1)
    server.call("CONFIG", "SET", "maxmemory", 0)  # Counting must not evict.
    return count_missing(trial, server, keys=living + new)


def live_keys_evicted(trial: Trial) -> Rounds:
    while True:
        with single_server(trial, maxmemory_policy="allkeys-lru") as server:
            evicted = _evicted(trial, server)
        yield (evicted,)
