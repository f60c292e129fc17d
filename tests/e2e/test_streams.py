"""What the differential test cannot show of streams: blocking, time, approximate trims and failovers."""

import time

import pytest

from servers import primary_among, wait_until
from workloads import run_all


def block(server, *command):
    connection = server.connect()
    before = server.info("clients")["blocked_clients"]
    connection.send(*command)
    wait_until(lambda: server.info("clients")["blocked_clients"] > before, "the reader is blocked")
    return connection


def add(server, count):
    run_all(server, (("XADD", "s", f"{n + 1}-0", "n", n) for n in range(count)))


def test_automatic_ids_are_unix_time_and_never_go_back(server):
    with server.connect() as connection:
        ms, _ = connection.call("XADD", "s", "*", "f", "v").split(b"-")
        assert abs(int(ms) / 1000 - time.time()) < 60
        connection.call("XADD", "s", f"{2**63}-{2**64 - 1}", "f", "v")
        assert connection.call("XADD", "s", "*", "f", "v") == b"%d-0" % (2**63 + 1)


@pytest.mark.parametrize(
    ("trim", "removed"),
    [
        (["MAXLEN", "~", 150], 300),
        (["MAXLEN", "~", 0, "LIMIT", 299], 200),
        (["MAXLEN", "~", 0, "LIMIT", 0], 500),
        (["MINID", "~", 200], 100),
        (["MINID", "~", 201], 200),
        (["MINID", "~", 501, "LIMIT", 1], 0),
    ],
)
def test_an_approximate_trim_takes_whole_blocks(server, trim, removed):
    add(server, 500)
    with server.connect() as connection:
        assert connection.call("XTRIM", "s", *trim) == removed
        assert connection.call("XLEN", "s") == 500 - removed


def test_a_blocked_read_gets_all_that_came_after_it_began(server):
    add(server, 1)
    with block(server, "XREAD", "BLOCK", 0, "STREAMS", "missing", "s", "$", "$") as reader:
        batch = [("XADD", "s", 2, "f", "a"), ("XADD", "s", 3, "f", "b")]
        run_all(server, [("XDEL", "s", 1), ("MULTI",), *batch, ("EXEC",)])
        assert reader.read() == [[b"s", [[b"2-0", [b"f", b"a"]], [b"3-0", [b"f", b"b"]]]]]
        assert reader.call("XREAD", "BLOCK", 1, "STREAMS", "s", "$") is None


def test_blocked_consumers_take_turns_and_hear_of_a_loss(server):
    run_all(server, [("XGROUP", "CREATE", "s", group, "$", "MKSTREAM") for group in "gh"])

    def consume(group, name):
        return block(server, "XREADGROUP", "GROUP", group, name, "BLOCK", 0, "STREAMS", "s", ">")

    with consume("g", "first") as first, consume("g", "second") as second:
        add(server, 1)
        assert first.read() == [[b"s", [[b"1-0", [b"n", b"0"]]]]]
        run_all(server, [("XGROUP", "DESTROY", "s", "g"), ("XGROUP", "SETID", "s", "h", "$")])
        assert second.read_raw().startswith(b"-NOGROUP")
    with consume("h", "third") as third:
        run_all(server, [("DEL", "s")])
        assert third.read_raw().startswith(b"-NOGROUP")


def test_a_replica_serves_blocked_reads_and_a_failover_keeps_the_groups(servers):
    cluster = servers.cluster(failure_timeout=500)
    old = cluster.primary
    with block(cluster.replicas[0], "XREAD", "COUNT", 1, "BLOCK", 0, "STREAMS", "s", "$") as reader:
        add(old, 3000)
        assert reader.read() == [[b"s", [[b"1-0", [b"n", b"0"]]]]]
    run_all(
        old,
        [
            ("XGROUP", "CREATE", "s", "g", 0),
            ("XREADGROUP", "GROUP", "g", "reader", "COUNT", 2500, "STREAMS", "s", ">"),
            ("XCLAIM", "s", "g", "thief", 0, 5, 6, "TIME", 12345, "RETRYCOUNT", 9),
            ("XREADGROUP", "GROUP", "g", "idler", "STREAMS", "s", 0),
            ("XACK", "s", "g", 1),
            ("XDEL", "s", 2),
        ],
    )
    describe = [("XINFO", "STREAM", "s", "FULL", "COUNT", 0), ("DEBUG", "DIGEST")]
    before = run_all(old, describe)
    old.kill()
    new = primary_among(cluster.replicas)
    old.start()
    cluster.settle()
    for node in cluster.nodes:  # The old primary has had a full sync.
        assert run_all(node, describe) == before
    assert run_all(new, [("XAUTOCLAIM", "s", "g", "heir", 10**9, 0, "JUSTID", "COUNT", 3)]) == [
        [b"7-0", [b"5-0", b"6-0"], [b"2-0"]]
    ]
