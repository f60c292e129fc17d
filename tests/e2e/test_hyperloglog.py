"""HyperLogLogs as strings: they travel to and from Redis, may be damaged, and are counted on replicas."""

import pytest

from resp import Connection, Error
from servers import Cluster, Servers

STALE_SPARSE = b"HYLL\x01" + bytes(10) + b"\x80"
CORRUPT = Error("INVALIDOBJ Corrupted HLL object detected")


@pytest.fixture(scope="module")
def pair(module_servers: Servers) -> tuple[Connection, Connection]:
    return module_servers.mayfly().connect(), module_servers.redis().connect()


@pytest.mark.parametrize("size", [0, 20, 1500, 3000, 100_000])
def test_a_value_carries_on_in_the_other_server(pair: tuple[Connection, Connection], size: int) -> None:
    for server in pair:
        server.call("DEL", "own")
        server.call("PFADD", "own", *range(size))
    ours, theirs = (server.call("GET", "own") for server in pair)
    assert ours == theirs or (size == 1500 and len(ours) < 1.05 * len(theirs))
    counts = []
    for server, copy in zip(pair, (theirs, ours), strict=True):
        server.call("SET", "copy", copy)
        counts += [server.call("PFCOUNT", "own"), server.call("PFCOUNT", "copy")]
        for key in ("own", "copy"):
            server.call("PFADD", key, *range(-50, 0))
            counts += [server.call("PFCOUNT", key)]
    assert counts == [counts[0], counts[0], counts[2], counts[2]] * 2
    assert counts[2] == pytest.approx(size + 50, rel=0.03)


@pytest.mark.parametrize(
    "runs", [b"", b"\x7f\xfe", b"\x7f\xff\x80", b"\x7f\xfe\x83", b"\x7f\xff" * 300_000], ids=len
)
def test_runs_that_do_not_add_up_are_refused(pair: tuple[Connection, Connection], runs: bytes) -> None:
    ours, _ = pair
    ours.call("MSET", "bad", STALE_SPARSE + runs, "good", STALE_SPARSE + b"\x7f\xff")
    assert ours.call("PFCOUNT", "bad") == ours.call("PFCOUNT", "good", "bad") == CORRUPT
    assert ours.call("PFMERGE", "good", "bad") == ours.call("PFADD", "bad", *range(3000)) == CORRUPT
    assert ours.call("MGET", "bad", "good") == [STALE_SPARSE + runs, STALE_SPARSE + b"\x7f\xff"]


def test_a_sketch_that_shrinks_keeps_its_deadline(pair: tuple[Connection, Connection]) -> None:
    ours, _ = pair
    ours.call("SET", "wordy", STALE_SPARSE + b"\x3f" * 256, "EX", 1000)
    assert ours.call("PFMERGE", "wordy") == "OK"
    assert ours.call("GET", "wordy") == STALE_SPARSE + b"\x7f\xff"
    assert ours.call("TTL", "wordy") > 0


def test_a_replica_counts_without_writing_and_forgets_what_changes(cluster: Cluster) -> None:
    primary, replica = cluster.primary.connect(), cluster.replicas[0].connect()
    for commands, count in [
        (["PFADD h a"], 1),
        (["PFADD h b"], 2),
        (["PFADD other a b c", "RENAME other h"], 3),
        (["SELECT 1", "PFADD h a b c d", "SWAPDB 0 1", "SELECT 0"], 4),
    ]:
        for command in commands:
            primary.call(*command.split())
        assert [replica.call("PFCOUNT", "h") for _ in range(2)] == [count, count]
        assert replica.call("DEBUG", "DIGEST") == primary.call("DEBUG", "DIGEST")
    assert primary.call("PFCOUNT", "h") == 4
    assert replica.call("GETRANGE", "h", 8, 15) == (4).to_bytes(8, "little")
