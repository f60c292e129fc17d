"""Sends the same random commands to a Mayfly primary and a real Redis, and compares the replies byte for
byte. Then compares each replica's digest with the primary's.

$REDIS_SERVER chooses the Redis; the newer it is, the more commands are compared. $DIFFERENTIAL_SEEDS sets how
many sequences of each family run.
"""

import importlib
import os
import pkgutil
import time

import pytest

import families
from random_commands import RandomCommands, Step
from resp import Connection, encode
from servers import Cluster, Server, Servers

SEEDS = int(os.environ.get("DIFFERENTIAL_SEEDS", "2"))
COMMANDS_PER_SEED = 2000
PIPELINE = 20


@pytest.fixture(scope="module")
def pair(module_servers: Servers) -> tuple[Cluster, Server]:
    return module_servers.cluster(failure_timeout=5000), module_servers.redis()


def run(connection: Connection, steps: list[Step]) -> list[bytes]:
    connection.send_bytes(b"".join(encode(*command) for _, command in steps))
    return [connection.read_raw() for _ in steps]


def digest_of(server: Server) -> str:
    with Connection(server.port) as connection:
        digest = connection.call("DEBUG", "DIGEST")
    assert isinstance(digest, str)
    return digest


def compare_replies(commands: RandomCommands, ours: Connection, theirs: Connection) -> None:
    started = time.monotonic()
    for _ in range(COMMANDS_PER_SEED // PIPELINE):
        steps = [step for _ in range(PIPELINE) for step in commands.steps()]
        replies = zip(steps, run(ours, steps), run(theirs, steps), strict=True)
        for index, (step, our_reply, their_reply) in enumerate(replies):
            if our_reply == their_reply or commands.agree(
                step, our_reply, their_reply, time.monotonic() - started
            ):
                continue
            history = "\n".join(f"{command!r:.300}" for _, command in steps[: index + 1][-12:])
            pytest.fail(f"{history}\nMayfly: {our_reply!r:.300}\nRedis:  {their_reply!r:.300}")


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("family", [module.name for module in pkgutil.iter_modules(families.__path__)])
def test_random_commands_get_the_replies_of_redis(
    pair: tuple[Cluster, Server], family: str, protocol: int, seed: int
) -> None:
    cluster, redis = pair
    version = tuple(map(int, redis.info("server")["redis_version"].split(".")))
    commands_type = importlib.import_module(f"families.{family}").Commands
    if version < commands_type.oldest_redis:
        pytest.skip("this Redis lacks these commands")
    with Connection(cluster.primary.port) as ours, Connection(redis.port) as theirs:
        for connection in (ours, theirs):
            connection.call("HELLO", protocol)
            assert connection.call("FLUSHALL") == "OK"
        compare_replies(commands_type(2 * seed + protocol, version), ours, theirs)
    assert [digest_of(replica) for replica in cluster.replicas] == [digest_of(cluster.primary)] * 2
