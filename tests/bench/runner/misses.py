"""Miss ratios of a look-aside cache, for recorded traces and for synthetic loads.

Each product gets the memory in which it holds the same number of keys, so only the choice of victims counts.
"""

import lzma
import random
from collections.abc import Callable, Iterable
from itertools import accumulate, count, islice
from pathlib import Path

from .client import Client
from .common import BenchError, Rounds, Trial
from .server import Server, single_server

VALUE = "x" * 1000
IN_FLIGHT = 16  # Reads that are sent together, as from so many clients.
KEYS_PER_SLOT = 10
REQUESTS_PER_SLOT = 150
PHASES = 6

Load = tuple[list[int], int]  # The keys that are asked for, and how many the cache has room for.


def recorded(path: Path, _: Trial) -> Load:
    """One key number a line, as text or compressed with xz."""
    try:
        text = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        requests = list(map(int, text.decode("utf-8-sig").split()))
    except (ValueError, lzma.LZMAError) as error:
        raise BenchError(f"{path} is not a list of key numbers: {error}") from error
    if (room := len(set(requests)) // KEYS_PER_SLOT) == 0:
        raise BenchError(f"{path} has too few keys")
    return requests, room


def _zipf(room: int, length: int, seed: int) -> list[int]:
    weights = list(accumulate(rank**-0.9 for rank in range(1, room * KEYS_PER_SLOT + 1)))
    return random.Random(seed).choices(range(len(weights)), cum_weights=weights, k=length)


def loop(room: int, length: int) -> Iterable[int]:
    return (at % (room * 3 // 2) for at in range(length))


def scans(room: int, length: int) -> Iterable[int]:
    """The last quarter of each stretch asks for keys that never come again."""
    fresh, stretch = count(room * KEYS_PER_SLOT), room * KEYS_PER_SLOT
    for at, key in enumerate(_zipf(room, length, seed=0)):
        yield key if at % stretch < stretch * 3 // 4 else next(fresh)


def shifts(room: int, length: int) -> Iterable[int]:
    """Each phase has popular keys of its own."""
    for phase in range(PHASES):
        yield from (key * PHASES + phase for key in _zipf(room, length // PHASES, seed=phase))


def synthetic(pattern: Callable[[int, int], Iterable[int]], trial: Trial) -> Load:
    room = max(trial.keys // 500, 200)
    return list(pattern(room, room * REQUESTS_PER_SLOT)), room


def _name(key: int) -> str:
    return f"key:{key:012}"


def _make_room(trial: Trial, server: Server, client: Client, room: int) -> None:
    for key in range(room):  # One by one, or a peer would count a grown input buffer.
        client.call("SET", _name(key), VALUE)
    used = server.info("memory")["used_memory_dataset" if trial.is_mayfly else "used_memory"]
    client.call_all([("FLUSHALL", "SYNC"), ("CONFIG", "SET", "maxmemory", used)])


def _replay(trial: Trial, load: Load, policy: str) -> tuple[float, int]:
    requests, room = load
    misses, remaining = 0, iter(requests)
    # A peer would take a histogram for each new command out of the room.
    settings = {} if trial.is_mayfly else {"latency_tracking": "no"}
    with single_server(trial, maxmemory_policy=policy, **settings) as server, Client(server.port) as client:
        _make_room(trial, server, client, room)
        while names := [_name(key) for key in islice(remaining, IN_FLIGHT)]:
            # GETRANGE counts as a use just as GET does, and spares us the value.
            replies = client.call_all([("GETRANGE", name, 0, 0) for name in names])
            missed = dict.fromkeys(name for name, reply in zip(names, replies, strict=True) if not reply)
            client.call_all([("SET", name, VALUE) for name in missed])
            misses += len(missed)
        return 100 * misses / len(requests), int(str(client.call("DBSIZE")))


def miss_ratios(trial: Trial, make_load: Callable[[Trial], Load]) -> Rounds:
    """The first figure is of `allkeys-adaptive` for Mayfly, and of the better of the other two for a peer."""
    load = make_load(trial)
    while True:
        lru, lfu = (_replay(trial, load, policy) for policy in ("allkeys-lru", "allkeys-lfu"))
        best, held = _replay(trial, load, "allkeys-adaptive") if trial.is_mayfly else min(lru, lfu)
        yield best, lru[0], lfu[0], held
