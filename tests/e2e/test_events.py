"""SUBSCRIBE, PSUBSCRIBE and keyspace events."""

import importlib
import os
import pkgutil

import pytest

import families
from conversation import drain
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
    "RPUSH l a b c",
    "LTRIM l 0 1",
    "LTRIM l 1 0",
    "SELECT 5",
    "SET f 1",
]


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


def test_a_hash_whose_fields_die_is_announced(servers):
    server = servers.mayfly(notify_keyspace_events="Khg")
    subscriber = server.connect()
    subscriber.call("SUBSCRIBE", "__keyspace@0__:h")
    server.connect().call("HSETEX", "h", "PX", 1, "FIELDS", 1, "a", 1)
    assert [subscriber.read()[2] for _ in range(4)] == [b"hset", b"hexpire", b"hexpired", b"del"]


def test_misses_and_overwrites_are_announced(servers):
    server = servers.mayfly(notify_keyspace_events="Knocm")
    subscriber, writer = server.connect(), server.connect()
    subscriber.call("SUBSCRIBE", "__keyspace@0__:k")
    for line, events in {
        "MGET other k": [b"keymiss"],
        "GETSET k 1": [b"keymiss", b"new"],
        "INCR k": [],
        "SET k 1": [b"overwritten"],
        "RPUSH l 1": [],
        "SORT l STORE k": [b"overwritten", b"type_changed"],
        "SORT l DESC STORE k": [b"overwritten"],
    }.items():
        writer.call(*line.split())
        assert [frame.split()[-1] for frame in drain(subscriber)[:-1]] == events, line


class Listener:
    """Runs commands on one server, and tells which events each caused."""

    def __init__(self, server, letters):
        self.writer, self.subscriber = server.connect(), server.connect()
        assert self.writer.call("CONFIG", "SET", "notify-keyspace-events", letters) == "OK"
        self.subscriber.call("PSUBSCRIBE", "*")

    def events_of(self, commands):
        self.writer.send_bytes(b"".join(encode(*command) for command in commands))
        for _ in commands:
            self.writer.read_raw()
        self.subscriber.send("PING")
        return [message[2:] for message in iter(self.subscriber.read, [b"pong", b""])]


def differ_as_known(steps, ours, theirs):
    """Our events follow changes to the data, one for one."""

    def without(events, name):
        return [event for event in events if not event[0].endswith(b":" + name)]

    names = {name for name, _ in steps}
    return (
        ("MSETEX" in names and sorted(ours) == sorted(theirs))  # Redis has expire before set.
        or without(theirs, b"expired") != theirs  # Redis stored a key that was dead on arrival.
        or ("LTRIM" in names and ours == without(theirs, b"ltrim"))  # It removed nothing.
        or ("BITFIELD" in names and without(ours, b"setbit") == theirs)  # It only lengthened the string.
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("DIFFERENTIAL_SEEDS", "1"))))
@pytest.mark.parametrize("family", [module.name for module in pkgutil.iter_modules(families.__path__)])
def test_random_commands_cause_the_events_of_redis(server, oracle, family, seed):
    version = tuple(map(int, oracle.info("server")["redis_version"].split(".")))
    commands_type = importlib.import_module(f"families.{family}").Commands
    if version < commands_type.oldest_redis:
        pytest.skip("this Redis lacks these commands")
    commands = commands_type(seed, version)
    ours, theirs = (Listener(each, "EAnoc" if commands.is_current else "EAn") for each in (server, oracle))
    for _ in range(400):
        steps = list(commands.steps())
        our_events, their_events = (
            each.events_of([command for _, command in steps]) for each in (ours, theirs)
        )
        if our_events != their_events and not differ_as_known(steps, our_events, their_events):
            pytest.fail(f"{steps!r:.400}\nMayfly: {our_events!r:.400}\nRedis:  {their_events!r:.400}")
