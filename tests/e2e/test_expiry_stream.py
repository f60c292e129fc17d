"""`expiry-stream`: each expired or evicted key is in the stream, once."""

import pytest

from servers import primary_among, wait_until
from workloads import deadline_in, fill, sleep_past, stored_keys


def events(client, after="-"):
    return [(fields[b"event"], fields[b"db"], fields[b"key"]) for _, fields in client.xrange("gone", after)]


def expired(prefix, count):
    return [(b"expired", b"0", f"{prefix}:{n}".encode()) for n in range(count)]


@pytest.fixture
def client(server):
    client = server.client(2)
    client.config_set("expiry-stream", "gone 1000")
    return client


def test_a_reader_that_is_away_through_a_failover_gets_every_event_once(servers):
    cluster = servers.cluster(failure_timeout=500)
    old = cluster.primary
    old.client().config_set("expiry-stream", "gone 10000")
    fill(old, "read", 10, "PX", 1)
    wait_until(lambda: old.client().xlen("gone") == 10, "the first keys have expired")
    [(last_read, _)] = old.client().xrevrange("gone", count=1)

    fill(old, "missed", 500, "PX", 1)
    deadline = deadline_in(1.5)
    fill(old, "swept", 500, "PXAT", deadline)
    first, second = cluster.replicas
    with first.frozen(), second.frozen():  # So that the keys die while there is no primary.
        old.kill()
        sleep_past(deadline)
    new = primary_among(cluster.replicas)
    assert new.wait_for_log(r"Promotion sweep removed (\d+) dead keys")[1] == "500"
    fill(new, "later", 10, "PX", 1)
    old.start()
    cluster.settle()
    wait_until(lambda: stored_keys(cluster.primary) == 1, "only the stream is left")

    expected = sorted(expired("missed", 500) + expired("swept", 500) + expired("later", 10))
    for node in cluster.nodes:
        assert sorted(events(node.client(2), b"(" + last_read)) == expected


def test_an_event_wakes_a_blocked_reader_and_names_its_database(server, client):
    with server.connect() as reader, server.connect() as writer:
        reader.send("XREAD", "BLOCK", 0, "STREAMS", "gone", 0)
        writer.call("SELECT", 3)
        writer.call("SET", b"\x00key", "value", "PX", 20)
        [[_, [[_, fields]]]] = reader.read()
    assert fields == [b"event", b"expired", b"db", b"3", b"key", b"\x00key"]


def test_the_stream_is_capped(server, client):
    fill(server, "key", 3000, "PX", 1)
    wait_until(lambda: stored_keys(server) == 1 and client.exists("gone"), "only the stream is left")
    description = client.xinfo_stream("gone")
    assert (description["length"], description["entries-added"]) == (1000, 3000)


def test_evicted_keys_are_recorded_and_the_stream_is_never_one_of_them(server, client):
    fill(server, "key", 500)
    client.config_set("maxmemory-policy", "allkeys-lru", "maxmemory", 1)
    wait_until(lambda: stored_keys(server) == 1, "only the stream is left")
    assert sorted(events(client)) == sorted((b"evicted", db, key) for _, db, key in expired("key", 500))
    assert server.cli("SET", "key", "value").startswith("OOM")


@pytest.mark.parametrize(
    "commands",
    [
        [("PEXPIRE", "gone", 1)],
        [("RENAME", "gone", "other"), ("PEXPIRE", "other", 1), ("RENAME", "other", "gone")],
        [("MOVE", "gone", 1), ("SELECT", 1), ("PEXPIRE", "gone", 1), ("SWAPDB", 0, 1)],
    ],
    ids=["expire", "rename", "swap"],
)
def test_a_ttl_on_the_stream_is_removed(server, client, commands):
    fill(server, "key", 1, "PX", 1)
    wait_until(lambda: client.exists("gone"), "the key has expired")
    with server.connect() as connection:
        for command in [("MULTI",), *commands, ("EXEC",)]:
            connection.call(*command)
    assert client.ttl("gone") == -1
    assert events(client) == expired("key", 1)
    server.wait_for_log("Removed a TTL from the expiry-stream key 'gone'")


@pytest.mark.parametrize(
    "command",
    [("SET", "gone", "mine"), ("XADD", "gone", f"{2**64 - 1}-{2**64 - 1}", "f", "v")],
    ids=["type", "id"],
)
def test_a_value_that_cannot_take_events_is_set_aside(server, client, command):
    client.execute_command(*command)
    digest = server.cli("DEBUG", "DIGEST-VALUE", "gone")
    fill(server, "key", 1, "PX", 1)
    name = server.wait_for_log(r"renamed it to '(gone:displaced:\d+)'")[1]
    assert server.cli("DEBUG", "DIGEST-VALUE", name) == digest
    assert events(client) == expired("key", 1)
