"""CLIENT TRACKING."""

import pytest
from redis.cache import CacheConfig

from conversation import converse, drain
from resp import encode
from servers import wait_until

CONVERSATIONS = {
    "reads": """
        t CLIENT TRACKING ON
        t MGET a b c d
        w SET a 1
        w SET a 2
        w RENAME a b
        w SELECT 1
        w SET c 1
        t SET d 1
        t GET d
        w FLUSHDB
        t GET d
        t CLIENT TRACKING OFF
        w SET d 2
    """,
    "transaction": """
        t CLIENT TRACKING ON
        t MULTI
        t GET a
        t SET a 1
        t GET a
        t EXEC
        w SET a 2
    """,
    "noloop": """
        t CLIENT TRACKING ON NOLOOP
        t MGET a b
        t SET a 1
        w SET b 1
        t CLIENT TRACKINGINFO
    """,
    "prefixes": """
        t CLIENT TRACKING ON BCAST PREFIX a: PREFIX b:
        u CLIENT TRACKING ON BCAST NOLOOP
        w MSET a:2 1 b:1 1 a:1 1 c 1 a:2 2 a 1
        u SET a:3 1
        t CLIENT TRACKING ON BCAST PREFIX a:1
        t CLIENT TRACKING ON BCAST PREFIX c PREFIX cc
        t CLIENT TRACKING ON
        t CLIENT TRACKINGINFO
        w FLUSHALL
    """,
    "opting": """
        t CLIENT CACHING YES
        t CLIENT TRACKING ON OPTIN
        t CLIENT CACHING NO
        t CLIENT CACHING X
        t CLIENT TRACKING ON OPTOUT
        t GET a
        u CLIENT TRACKING ON OPTOUT
        u GET a
        w SET a 1
        t CLIENT TRACKINGINFO
    """,
    "redirect": """
        r SUBSCRIBE __redis__:invalidate
        t CLIENT TRACKING ON REDIRECT {r}
        t GET a
        w SET a 1
        w FLUSHALL
        t RESET
        t CLIENT GETREDIR
    """,
    "errors": """
        t CLIENT TRACKING X
        t CLIENT TRACKING ON X
        t CLIENT TRACKING ON PREFIX
        t CLIENT TRACKING ON PREFIX a
        t CLIENT TRACKING ON BCAST OPTIN
        t CLIENT TRACKING ON OPTIN OPTOUT
        t CLIENT TRACKING ON REDIRECT 999
        t CLIENT TRACKING ON REDIRECT x
        t CLIENT TRACKING ON REDIRECT {t} REDIRECT {t}
        t CLIENT TRACKINGINFO
    """,
}
EVERYTHING = [b"invalidate", None]


def invalidation(key):
    return [b"invalidate", [key.encode()]]


def tracker(node, *options):
    connection = node.connect()
    connection.call("HELLO", 3)
    assert connection.call("CLIENT", "TRACKING", "ON", *options) == "OK"
    return connection


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_replies_and_invalidations_are_redis_own(server, oracle, protocol, name):
    def by_connection(server):  # Whether a push precedes a reply depends on the version of Redis.
        frames = {}
        for line, who, received in converse(server, CONVERSATIONS[name], protocol):
            frames.setdefault((line, who), []).extend(received)
        return {key: sorted(value) for key, value in frames.items()}

    assert by_connection(server) == by_connection(oracle)


@pytest.mark.parametrize(("mode", "answer", "tracked"), [("OPTIN", "YES", "ab"), ("OPTOUT", "NO", "c")])
def test_caching_covers_the_next_command_or_transaction(server, mode, answer, tracked):
    connection = tracker(server, mode)
    for line in [f"CLIENT CACHING {answer}", "MULTI", "GET a", "GET b", "EXEC", "GET c"]:
        connection.call(*line.split())
    server.client().mset(dict.fromkeys("abc", 1))
    assert [connection.read() for _ in tracked] == [invalidation(key) for key in tracked]
    assert len(drain(connection)) == 1


def test_expiry_and_eviction_invalidate_even_for_the_writer(servers):
    server = servers.mayfly(maxmemory="4mb", maxmemory_policy="allkeys-lru")
    connection = tracker(server, "NOLOOP")
    connection.send_bytes(
        encode("MULTI") + encode("SET", "brief", 1, "PX", 20) + encode("GET", "brief") + encode("EXEC")
    )
    assert [connection.read() for _ in range(5)][3:] == [["OK", b"1"], invalidation("brief")]
    connection.call("SET", "cold", 1)
    connection.call("GET", "cold")
    reply = next(reply for n in range(10_000) if (reply := connection.call("SET", n, "v" * 20_000)) != "OK")
    assert reply == invalidation("cold")


def test_the_expiry_of_a_field_invalidates_its_hash(server):
    connection = tracker(server, "NOLOOP")
    for line in ["HSET h brief 1 lasting 1", "MULTI", "HPEXPIRE h 20 FIELDS 1 brief", "HLEN h"]:
        connection.call(*line.split())
    assert connection.call("EXEC") == [[1], 2]
    assert connection.read() == invalidation("h")


def test_a_full_sync_invalidates_everything(servers):
    cluster = servers.cluster(failure_timeout=300, repl_backlog_size="1mb", replica_serve_stale_data="yes")
    replica, writer = cluster.replicas[0], cluster.primary.connect()
    connection = tracker(replica)  # Stale reads are allowed, so the loss of its lease invalidates nothing.
    connection.call("GET", "a")
    with replica.frozen():
        for n in range(30):
            assert writer.call("SET", "filler", str(n % 10) * 1_000_000) == "OK"
        writer.call("SET", "a", 1)
    assert connection.read() == EVERYTHING


def test_a_swap_of_databases_invalidates_everything(server):
    connection = tracker(server)
    server.client().swapdb(0, 1)
    assert connection.read() == EVERYTHING


def test_the_oldest_keys_are_invalidated_past_the_limit(servers):
    server = servers.mayfly(tracking_table_max_keys=3)
    connection = tracker(server)
    connection.call("MGET", *"abcd")
    assert connection.read() == invalidation("a")
    server.client().config_set("tracking-table-max-keys", 1)
    assert [connection.read(), connection.read()] == [invalidation("b"), invalidation("c")]
    assert len(drain(connection)) == 1


def test_a_tracker_is_told_that_its_recipient_has_gone(server):
    recipient, writer = server.connect(), server.connect()
    number = recipient.call("CLIENT", "ID")
    connection = tracker(server, "REDIRECT", number)
    connection.call("GET", "a")
    assert writer.call("CLIENT", "KILL", "ID", number) == 1
    writer.call("SET", "a", 1)
    assert connection.read() == [b"tracking-redir-broken", number]
    assert b"broken_redirect" in connection.call("CLIENT", "TRACKINGINFO")[b"flags"]


def test_a_replica_has_invalidated_by_the_time_a_write_is_acknowledged(cluster):
    connection, writer = tracker(cluster.replicas[0]), cluster.primary.connect()
    for _ in range(20):
        connection.call("GET", "a")
        writer.call("INCR", "a")
        assert connection.call("PING") == invalidation("a")
        assert connection.read() == "PONG"


@pytest.mark.parametrize("role", ["primary", "replica"])
def test_a_node_that_loses_its_lease_invalidates_everything(servers, role):
    cluster = servers.cluster(failure_timeout=300)
    node = cluster.primary if role == "primary" else cluster.replicas[0]
    connection = tracker(node)
    connection.call("GET", "a")
    first, second = (other for other in cluster.nodes if other is not node)
    with first.frozen(), second.frozen():
        assert connection.read() == EVERYTHING


def test_redis_py_caches_until_a_key_changes(server):
    writer, reader = server.client(), server.client(cache_config=CacheConfig())
    writer.set("key", "old")
    assert [reader.get("key") for _ in range(5)] == [b"old"] * 5
    assert server.info("stats")["keyspace_hits"] == 1
    writer.set("key", "new")
    wait_until(lambda: reader.get("key") == b"new", "the cached value is dropped")
