"""Hash fields die on time and stay dead, on every node. Scans and random draws of large dictionaries."""

import pytest

from resp import Error, encode
from servers import wait_until
from workloads import deadline_in, sleep_past, stored_keys

both_encodings = pytest.mark.parametrize("count", [4, 1000], ids=["packed", "large"])


def names(count, prefix="f"):
    return [b"%s%d" % (prefix.encode(), number) for number in range(count)]


def pairs(fields):
    return [word for field in fields for word in (field, 1)]


def set_until(connection, key, fields, deadline):
    assert connection.call("HSETEX", key, "PXAT", deadline, "FIELDS", len(fields), *pairs(fields)) == 1


def digests(cluster):
    return {node.connect().call("DEBUG", "DIGEST") for node in cluster.nodes}


@both_encodings
def test_untouched_fields_leave_and_take_their_key_with_the_last(server, count):
    connection = server.connect()
    connection.call("HSET", "kept", *pairs(names(count)))
    expected = connection.call("DEBUG", "DIGEST")
    set_until(connection, "kept", names(count, "dying"), deadline_in(0.1))
    connection.call("HSETEX", "gone", "PX", 50, "FIELDS", count, *pairs(names(count)))
    wait_until(lambda: connection.call("DEBUG", "DIGEST") == expected, "only the living fields are stored")
    assert stored_keys(server) == 1


def test_a_replica_hides_dead_fields_and_keeps_them_until_the_primary_deletes_them(servers):
    cluster = servers.cluster(replica_serve_stale_data="yes")
    replica, other = cluster.replicas
    primary, reader = cluster.primary.connect(), replica.connect()
    deadline = deadline_in(2)
    for key, count in [("packed", 4), ("large", 1000)]:
        primary.call("HSET", key, "living", "yes")
        set_until(primary, key, names(count), deadline)
        set_until(primary, f"all-{key}", names(count), deadline)
    stored = reader.call("DEBUG", "DIGEST")

    # With both frozen, the replica hears no HDEL, and has no majority to take over with.
    with cluster.primary.frozen(), other.frozen():
        sleep_past(deadline)
        assert sorted(reader.call("KEYS", "*")) == [b"large", b"packed"]
        for key in ("packed", "large"):
            assert reader.call("HGETALL", key) == [b"living", b"yes"]
            assert reader.call("HMGET", key, "f0", "living") == [None, b"yes"]
            assert reader.call("HSCAN", key, 0, "COUNT", 5000) == [b"0", [b"living", b"yes"]]
            assert reader.call("HRANDFIELD", key, -3) == [b"living"] * 3
            assert reader.call("HTTL", key, "FIELDS", 2, "f0", "living") == [-2, -1]
            assert (reader.call("HLEN", key), reader.call("EXISTS", f"all-{key}")) == (1, 0)
        assert (reader.call("DEBUG", "DIGEST"), reader.call("DBSIZE")) == (stored, 4)
    wait_until(lambda: stored_keys(replica) == 2 and len(digests(cluster)) == 1, "the deletions arrive")


@both_encodings
def test_no_write_revives_a_dead_field(server, count):
    writes = [
        (["HSET", "h", "f0", 5], 1),
        (["HSETNX", "h", "f1", 5], 1),
        (["HINCRBY", "h", "f2", 5], 5),
        (["HINCRBYFLOAT", "h", "f3", 5], b"5"),
        (["HSETEX", "h", "KEEPTTL", "FIELDS", 1, "f4", 5], 1),
        (["HSETEX", "h", "FXX", "FIELDS", 1, "f5", 5], 0),
        (["HDEL", "h", "f6"], 0),
        (["HPERSIST", "h", "FIELDS", 1, "f7"], [-2]),
        (["HEXPIRE", "h", 100, "FIELDS", 1, "f7"], [-2]),
        (["HGETEX", "h", "PERSIST", "FIELDS", 1, "f7"], [None]),
        (["HGETDEL", "h", "FIELDS", 1, "f7"], [None]),
        (["HTTL", "h", "FIELDS", 8, *names(8)], [-1] * 5 + [-2] * 3),
    ]
    connection = server.connect()
    connection.call("MSET", "a", "a" * 2_000_000, "b", "b")
    connection.call("HSET", "h", "living", 1, *pairs(names(8) + names(count, "other")))
    # The fields die during the slow command, and no sweep runs in the middle of a pipeline.
    start = [["HPEXPIRE", "h", 1, "FIELDS", 8, *names(8)], ["LCS", "a", "b"]]
    connection.send_bytes(b"".join(encode(*command) for command in start + [write for write, _ in writes]))
    assert [connection.read() for _ in start] == [[1] * 8, b""]
    assert [connection.read() for _ in writes] == [reply for _, reply in writes]


def test_deadlines_of_fields_survive_a_failover_and_a_full_sync(cluster):
    deadline = deadline_in(1000)
    old = cluster.primary
    for key, count in [("packed", 4), ("large", 10_000)]:
        set_until(old.connect(), key, names(count), deadline)
        assert old.connect().call("HPERSIST", key, "FIELDS", 1, "f1") == [1]
    old.kill()
    old.start()
    cluster.settle()
    assert len(digests(cluster)) == 1
    for key in ("packed", "large"):
        assert old.connect().call("HPEXPIRETIME", key, "FIELDS", 2, "f0", "f1") == [deadline, -1]


def test_a_scan_finds_every_lasting_field_while_the_hash_grows_and_shrinks(server):
    connection = server.connect()
    connection.call("HSET", "h", *pairs(names(1000)))
    found, cursor, calls = [], 0, 0
    while cursor != b"0":
        cursor, some = connection.call("HSCAN", "h", cursor, "MATCH", "f*", "NOVALUES")
        assert len(some) < 40
        found += some
        calls += 1
        if calls == 20:
            connection.call("HSET", "h", *pairs(names(5000, "passing")))
        if calls == 100:
            connection.call("HDEL", "h", *names(5000, "passing"))
    assert calls > 100
    assert sorted(found) == sorted(names(1000))


def test_a_draw_too_large_for_any_reply_is_refused(server):
    connection = server.connect()
    connection.call("HSET", "h", "f", 1)
    assert connection.call("HRANDFIELD", "h", -(2**62)) == Error("ERR value is out of range")
    assert connection.call("HRANDFIELD", "h", 2**62) == [b"f"]
