"""Long values are sent from where they are stored, so a reply must outlive whatever happens to its key."""

import random

import pytest

from resp import Error, encode
from servers import wait_until

MIB = 1024 * 1024
VALUE = random.Random(1).randbytes(24 * MIB)  # More than the sockets' buffers take.

CHANGES = [
    ("DEL", "key"),
    ("SET", "key", bytes(len(VALUE))),
    ("SET", "key", "short"),
    ("SETRANGE", "key", len(VALUE) - 10, "overwritten, and longer"),
    ("SETRANGE", "key", len(VALUE) - 100, "overwritten"),
    ("BITFIELD", "key", "INCRBY", "u8", f"#{len(VALUE) - 1}", 1),
    ("PEXPIRE", "key", 1),
    ("RENAME", "key", "other"),
    ("FLUSHALL",),
]


def begin_reading(server, count):
    """Returns connections whose replies to GET are under way."""
    before = server.info("stats")["keyspace_hits"]
    readers = [server.connect() for _ in range(count)]
    for reader in readers:
        reader.send("GET", "key")
    wait_until(lambda: server.info("stats")["keyspace_hits"] == before + count, "the replies have begun")
    return readers


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[0])
def test_a_reply_under_way_keeps_the_old_value(server, change):
    writer = server.connect()
    writer.call("SET", "key", VALUE)
    first, leaver, last = begin_reading(server, 3)
    leaver.close()
    assert not isinstance(writer.call(*change), Error)
    writer.call("SET", "other", bytes(len(VALUE)))
    intact = [first.read() == VALUE, last.read() == VALUE]  # Apart, so that a failure does not print it.
    assert intact == [True, True]


def test_a_reply_under_way_holds_none_of_the_dataset(server):
    writer = server.connect()
    writer.call("SET", "key", VALUE)
    begin_reading(server, 1)
    writer.call("DEL", "key")
    assert server.info("memory")["used_memory_dataset"] < MIB


def test_a_reply_that_overflows_between_long_values_closes_only_its_client(servers):
    server = servers.mayfly(maxmemory_clients="8mb")
    writer, reader = server.connect(), server.connect()
    writer.call("SET", "key", VALUE[:MIB])
    reader.send("MGET", *["key"] * 20)
    assert reader.read_until_closed() == b""
    assert writer.call("DEL", "key") == 1


def random_step(dice, stored):
    """Returns some commands and their replies, and brings `stored` up to date."""
    key, other = dice.choice("abc"), dice.choice("abc")
    old, start = stored.get(key), dice.randrange(MIB)
    value = VALUE[start : start + dice.choice([10, 65_535, 65_536, 140_000, 300_000, 1_500_000])]
    match dice.randrange(9):
        case 0:
            stored[key] = value
            return [("SET", key, value, "GET")], [old]
        case 1:
            stored.pop(key, None)
            return [("GETDEL", key)], [old]
        case 2:
            stored[key] = value + (old or b"")[len(value) :]
            return [("SETRANGE", key, 0, value)], [len(stored[key])]
        case 3:
            return [("MGET", key, other, key)], [[old, stored.get(other), old]]
        case 4:
            return [("MULTI",), ("GET", key), ("EXEC",)], ["OK", "QUEUED", [old]]
        case 5:
            return [("CLIENT", "REPLY", "SKIP"), ("GET", key)], []
        case 6:
            return [("EVAL", "return redis.call('GET', KEYS[1])", 1, key)], [old]
    return [("GET", key)], [old]


@pytest.mark.parametrize("seed", range(2))
def test_pipelines_of_long_values_match_a_model_while_replies_are_held(cluster, seed):
    dice, stored, connection = random.Random(seed), {}, cluster.primary.connect()
    for _ in range(8):
        steps = [random_step(dice, stored) for _ in range(30)]
        connection.send_bytes(b"".join(encode(*command) for commands, _ in steps for command in commands))
        matches = [connection.read() == reply for _, replies in steps for reply in replies]
        assert all(matches)
