"""Sends the same random commands to Mayfly and to a real Redis, and compares the replies byte for byte.

$REDIS_SERVER chooses the Redis; from 8.8 on, its newer commands are compared too. $DIFFERENTIAL_SEEDS sets
how many sequences run.
"""

import os
import time
from collections.abc import Iterator

import pytest

from random_commands import FIXED_DEADLINES_FROM, KEYS, Command, RandomCommands
from resp import Connection, encode
from servers import Server, Servers

SEEDS = int(os.environ.get("DIFFERENTIAL_SEEDS", "10"))
COMMANDS_PER_SEED = 2500
PIPELINE = 20

Step = tuple[str, Command]


@pytest.fixture(scope="module")
def pair(module_servers: Servers) -> tuple[Server, Server]:
    return module_servers.mayfly(), module_servers.redis()


def with_checks(name: str, command: Command) -> Iterator[Step]:
    """Surrounds a command with the reads that show what it did."""
    if name == "DBSIZE":  # Redis may store a key that is dead on arrival, and counts it until it is visited.
        yield "SCAN", ["SCAN", 0, "COUNT", 1000]
    yield name, command
    for key in dict.fromkeys(word for word in command if word in KEYS):
        yield "GET", ["GET", key]
        yield "PEXPIRETIME", ["PEXPIRETIME", key]


def times_agree(name: str, ours: int, theirs: int, elapsed: float) -> bool:
    per_second = 1000 if name.startswith("P") else 1
    is_fixed = name.endswith("EXPIRETIME") and theirs >= FIXED_DEADLINES_FROM * per_second
    return theirs >= 0 and ours >= 0 and not is_fixed and abs(ours - theirs) <= (elapsed + 2) * per_second


def lines_in_order(reply: bytes) -> list[bytes]:
    return sorted(reply.split(b"\r\n"))


def replies_agree(step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
    """Allows only for order, chance and the passing of time."""
    name, command = step
    if ours == theirs:
        return True
    match name, ours[:1] + theirs[:1]:
        case "TTL" | "PTTL" | "EXPIRETIME" | "PEXPIRETIME", b"::":
            return times_agree(name, int(ours[1:]), int(theirs[1:]), elapsed)
        case "SCAN", b"**" if command[1] != 0 or command[-2:] != ["COUNT", 1000]:
            return True  # What part of a scan holds depends on the table.
        case "KEYS" | "SCAN", b"**":
            return lines_in_order(ours) == lines_in_order(theirs)
        case "RANDOMKEY", b"$$":
            return b"$-1\r\n" not in (ours, theirs)
    return False


def run(connection: Connection, steps: list[Step]) -> list[bytes]:
    connection.send_bytes(b"".join(encode(*command) for _, command in steps))
    return [connection.read_raw() for _ in steps]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_commands_get_the_replies_of_redis(
    pair: tuple[Server, Server], protocol: int, seed: int
) -> None:
    mayfly, redis = pair
    version = tuple(map(int, redis.info("server")["redis_version"].split(".")))
    commands = RandomCommands(2 * seed + protocol, version)
    started = time.monotonic()
    with Connection(mayfly.port) as ours, Connection(redis.port) as theirs:
        for connection in (ours, theirs):
            connection.call("HELLO", protocol)
            assert connection.call("FLUSHALL") == "OK"
        for _ in range(COMMANDS_PER_SEED // PIPELINE):
            steps = [step for _ in range(PIPELINE) for step in with_checks(*commands.draw())]
            replies = zip(steps, run(ours, steps), run(theirs, steps), strict=True)
            for index, (step, our_reply, their_reply) in enumerate(replies):
                if not replies_agree(step, our_reply, their_reply, time.monotonic() - started):
                    history = "\n".join(f"{command!r:.300}" for _, command in steps[: index + 1][-12:])
                    pytest.fail(f"{history}\nMayfly: {our_reply!r:.300}\nRedis:  {their_reply!r:.300}")
