"""The eviction policies, and what OBJECT tells of a key's use."""

import pytest

from resp import Error
from servers import wait_until
from workloads import count_present, fill, run_all

REDIS_POLICIES = [
    *(f"{keys}-{order}" for keys in ("allkeys", "volatile") for order in ("lru", "lfu", "random")),
    "volatile-ttl",
]
EVERY_USE_COUNTS = {"maxmemory_policy": "allkeys-lfu", "lfu_log_factor": 0, "lfu_decay_time": 0}
USES = {
    "SET k 1": "GET k, SET k 2, SET k 3 GET, SET k 4 XX EX 99, INCR k, APPEND k 0, GETEX k EX 99, MSET k 1, "
    "EXPIRE k 99, PERSIST k, SETRANGE k 0 1, SETBIT k 0 1, TOUCH k, GETSET k 1, BITFIELD k SET u8 0 1",
    "HSET k f 1": "HGET k f, HSET k g 1, HINCRBY k f 1, HDEL k g",
    "RPUSH k a b c": "LPUSH k a, RPOP k, LRANGE k 0 1, LSET k 0 a, BLPOP k 0, LMOVE k other LEFT LEFT",
    "XADD k 1 f v": "XADD k 2 f v, XRANGE k - +, XREAD STREAMS k 0",
}


def test_each_policy_evicts_only_what_it_may(servers):
    server = servers.mayfly(maxmemory="2mb")
    connection = server.connect()
    for policy in [*REDIS_POLICIES, "allkeys-adaptive", "volatile-adaptive"]:
        assert connection.call("CONFIG", "SET", "maxmemory-policy", policy) == connection.call("FLUSHALL")
        fill(server, "lasting", 100, size=4000)
        fill(server, "passing", 700, "EX", 1000, size=4000)
        replies = set(run_all(server, (("SET", n, "x" * 4000) for n in range(500))))
        if policy.startswith("volatile"):
            assert (count_present(server, "lasting", 100), count_present(server, "passing", 700)) == (100, 0)
            assert any(isinstance(reply, Error) for reply in replies), policy
        else:
            assert replies == {"OK"}, policy


def test_object_refuses_under_the_same_policies_as_redis(servers):
    def refusals(server):
        connection = server.connect()
        connection.call("SET", "k", "v")
        for policy in ["noeviction", *REDIS_POLICIES]:
            connection.call("CONFIG", "SET", "maxmemory-policy", policy)
            for question in ("FREQ", "IDLETIME"):
                reply = connection.call("OBJECT", question, "k")
                yield reply if isinstance(reply, Error) else None, connection.call("OBJECT", question, "none")

    assert list(refusals(servers.mayfly())) == list(refusals(servers.redis()))


def test_one_command_is_one_use(servers):
    connection = servers.mayfly(**EVERY_USE_COUNTS).connect()
    for creation, commands in USES.items():
        connection.call("DEL", "k")
        connection.call(*creation.split())
        for count, command in enumerate(["EXISTS k", *commands.split(", ")], start=5):
            assert not isinstance(connection.call(*command.split()), Error)
            assert connection.call("OBJECT", "FREQ", "k") == count, command


@pytest.mark.parametrize("policy", ["allkeys-lfu", "allkeys-adaptive"])
def test_redis_cli_finds_the_hot_key(servers, policy):
    server = servers.mayfly(maxmemory_policy=policy)
    fill(server, "key", 100)
    run_all(server, [("GET", "key:42")] * 2000)
    assert "key:42" in server.cli("--hotkeys").partition("hot key found")[2].splitlines()[0]


def test_replicas_count_writes_and_report_reads(servers):
    cluster = servers.cluster()
    primary, replica = cluster.primary.connect(), cluster.replicas[0].connect()
    for name, value in EVERY_USE_COUNTS.items():
        assert primary.call("CONFIG", "SET", name.replace("_", "-"), value) == "OK"
    run_all(cluster.primary, [("INCR", "k")] * 21)
    assert replica.call("OBJECT", "FREQ", "k") == 25
    wait_until(lambda: replica.call("GET", "k") and primary.call("OBJECT", "FREQ", "k") > 25, "a read counts")
