"""SUBSCRIBE, PSUBSCRIBE and keyspace events."""

import pytest

from resp import PATIENCE, encode
from workloads import fill

WRITES = [
    "SET a 1",
    "SET a 2 EX 100",
    "SET a 3 NX",
    "SETEX b 100 1",
    "INCR a",
    "DECRBY a 2",
    "INCRBYFLOAT a 0.5",
    "APPEND a 0",
    "SETRANGE a 0 9",
    "GETSET a 1",
    "EXPIRE a 100",
    "PERSIST a",
    "GETEX a EX 100",
    "GETEX a PERSIST",
    "RENAME a c",
    "MSET d 1 e 2",
    "GETDEL d",
    "EXPIRE e -1",
    "DEL b none",
    "UNLINK c",
    "SELECT 5",
    "SET f 1",
]


def drain(subscriber):
    """The frames that the subscriber has coming, as they were sent."""
    subscriber.send("PING", "drained")
    frames = [subscriber.read_raw()]
    while b"drained" not in frames[-1]:
        frames.append(subscriber.read_raw())
    return frames


def test_subscription_replies_are_redis_own(server, oracle, protocol):
    def frames(server):
        connection = server.connect()
        connection.call("HELLO", protocol)
        for line in [
            "UNSUBSCRIBE",
            "SUBSCRIBE a b a",
            "PSUBSCRIBE a*",
            "PING",
            "GET key",
            "UNSUBSCRIBE b none",
            "PUNSUBSCRIBE",
            "UNSUBSCRIBE",
            "GET key",
        ]:
            connection.send_bytes(encode(*line.split()))
        return drain(connection)

    assert frames(server) == frames(oracle)


@pytest.mark.parametrize("letters", ["KEA", "Eg", "K$", "A"])
def test_events_are_redis_own(servers, protocol, letters):
    def frames(server):
        subscriber, writer = server.connect(), server.connect()
        subscriber.call("HELLO", protocol)
        subscriber.call("PSUBSCRIBE", "__key*__:*")
        subscriber.call("SUBSCRIBE", "__keyevent@0__:del")
        for line in WRITES:
            writer.call(*line.split())
        return drain(subscriber)

    settings = {"notify_keyspace_events": letters}
    assert frames(servers.mayfly(**settings)) == frames(servers.redis(**settings))


def test_redis_py_hears_of_each_untouched_key_that_dies(server, client):
    client.config_set("notify-keyspace-events", "Ex")
    with client.pubsub() as subscriber:
        subscriber.subscribe("__keyevent@0__:expired")
        assert subscriber.get_message(timeout=PATIENCE)["type"] == "subscribe"
        fill(server, "key", 500, "PX", 50)
        heard = [subscriber.get_message(timeout=PATIENCE)["data"] for _ in range(500)]
    assert set(heard) == {b"key:%d" % n for n in range(500)}


def test_an_eviction_is_announced(servers):
    server = servers.mayfly(maxmemory="4mb", maxmemory_policy="allkeys-lru", notify_keyspace_events="Ee")
    subscriber = server.connect()
    subscriber.call("SUBSCRIBE", "__keyevent@0__:evicted")
    fill(server, "key", 6000, size=1000)
    _, _, key = subscriber.read()
    assert key.startswith(b"key:")
    assert not server.client().exists(key)


def test_a_replica_announces_what_it_applies(servers):
    cluster = servers.cluster(notify_keyspace_events="KA")
    subscribers = [node.connect() for node in (cluster.primary, cluster.replicas[0])]
    for subscriber in subscribers:
        subscriber.call("SUBSCRIBE", "__keyspace@0__:key")
    cluster.primary.client().set("key", "value", px=50)
    on_primary, on_replica = ([subscriber.read()[2] for _ in range(3)] for subscriber in subscribers)
    assert on_primary == [b"set", b"expire", b"expired"]
    assert on_replica in (on_primary, [b"set", b"expire", b"del"])
