"""CONFIG GET and CONFIG SET, on one node and across a shard."""

import select

import pytest
import redis

from resp import Error
from servers import primary_among, wait_until

SHARD_SETTINGS = {
    "maxmemory": "104857600",
    "maxmemory-policy": "allkeys-lru",
    "write-ack": "async",
    "min-replicas-to-write": "1",
    "notify-keyspace-events": "xE",
}


def test_get_takes_patterns(client):
    assert client.config_get("maxmemory-p*", "DATA?ASES") == {
        "maxmemory-policy": "noeviction",
        "databases": "16",
    }
    assert client.config_get("nosuch") == {}
    assert client.config_get().keys() >= SHARD_SETTINGS.keys()


def test_replies_are_redis_own(server, oracle):
    ours, theirs = server.connect(), oracle.connect()
    for line in [
        "SET maxmemory 10mb",
        "GET maxmemory",
        "SET MAXMEMORY 10m maxmemory-policy ALLKEYS-LRU",
        "GET maxmemory-policy",
        "SET maxmemory lots",
        "SET maxmemory 1gb maxclients 0",
        "SET maxmemory 1gb maxmemory 2gb",
        "SET maxmemory 1gb nosuch 1",
        "GET maxmemory",
        "SET databases 4",
        "SET notify-keyspace-events KEA",
        "GET notify-keyspace-events",
        "SET notify-keyspace-events Egx",
        "GET notify-keyspace-events",
        "SET maxmemory",
        "GET",
        "NOSUCH",
    ]:
        assert ours.call("CONFIG", *line.split()) == theirs.call("CONFIG", *line.split()), line


def test_a_new_password_applies_to_new_connections(server):
    assert server.client().config_set("requirepass", "sesame")
    with pytest.raises(redis.AuthenticationError):
        server.client().ping()
    assert server.client(password="sesame").ping()


def shard_settings(node):
    return node.client().config_get(*SHARD_SETTINGS)


def test_shard_settings_reach_the_replicas_and_survive_a_failover(cluster):
    for name, value in SHARD_SETTINGS.items():
        assert cluster.primary.client().config_set(name, value)
    wait_until(lambda: all(shard_settings(n) == SHARD_SETTINGS for n in cluster.nodes), "all have them")

    cluster.primary.kill()
    assert shard_settings(primary_among(cluster.replicas)) == SHARD_SETTINGS
    cluster.primary.start()
    cluster.settle()
    assert [shard_settings(node) for node in cluster.nodes] == [SHARD_SETTINGS] * 3


def test_a_replica_sets_only_its_own_settings(cluster):
    replica = cluster.replicas[0]
    before = shard_settings(replica)
    for name, value in SHARD_SETTINGS.items():
        assert isinstance(replica.connect().call("CONFIG", "SET", name, value), Error)
    assert shard_settings(replica) == before

    assert replica.client().config_set("maxclients", 77)
    assert cluster.primary.client().config_get("maxclients") == {"maxclients": "10000"}


def test_a_shard_setting_is_acknowledged_only_once_the_replicas_have_it(servers):
    cluster = servers.cluster(failure_timeout=3000)
    setter, other = cluster.primary.connect(), cluster.primary.client()
    with cluster.replicas[0].frozen():
        setter.send("CONFIG", "SET", "maxmemory", "1g")
        wait_until(lambda: other.config_get("maxmemory")["maxmemory"] != "0", "the primary has it")
        assert other.config_set("maxclients", 77)
        assert not select.select([setter.socket], [], [], 0)[0]
    assert setter.read() == "OK"
    assert [shard_settings(node)["maxmemory"] for node in cluster.nodes] == ["1000000000"] * 3


def test_a_primary_without_a_lease_sets_only_its_own_settings(servers):
    cluster = servers.cluster(failure_timeout=500)
    for replica in cluster.replicas:
        replica.kill()
    wait_until(lambda: not cluster.primary.info("replication")["serving"], "the lease ends")
    connection = cluster.primary.connect()
    assert "not sure that it is still the primary" in str(connection.call("CONFIG", "SET", "maxmemory", 1))
    assert connection.call("CONFIG", "SET", "maxclients", 77) == "OK"


def test_a_rewritten_file_brings_the_settings_and_users_back(servers, tmp_path):
    real, link = tmp_path / "real.conf", tmp_path / "link.conf"
    real.write_text("# Ours.\nmaxmemory 1gb\nhz 20\n")
    real.chmod(0o640)
    link.symlink_to(real)
    server = servers.mayfly(str(link))
    client = server.client()
    client.config_set("maxmemory", "2gb", "requirepass", "a 'b\"", "expiry-stream", "gone 9")
    client.acl_setuser("app", enabled=True, passwords=["+x"], commands=["+get"], keys=['"*'])
    before = client.config_get(), client.acl_list()
    assert client.config_rewrite()
    assert real.read_text().startswith("# Ours.\nmaxmemory 2147483648\nhz 20\n")
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    server.stop()
    server.start()
    client = server.client(password="a 'b\"")
    assert (client.config_get(), client.acl_list()) == before


def test_a_rewrite_needs_a_file(server):
    assert server.connect().call("CONFIG", "REWRITE") == Error(
        "ERR The server is running without a config file"
    )


@pytest.mark.parametrize("limits", ["pubsub 1mb 0 0", "pubsub 0 1mb 0"], ids=["hard", "soft"])
def test_a_subscriber_that_does_not_read_is_closed_at_its_limit(server, limits):
    subscriber, client = server.connect(), server.client()
    subscriber.call("SUBSCRIBE", "news")
    client.config_set("client-output-buffer-limit", limits)
    assert not all(client.publish("news", bytes(500_000)) for _ in range(50))
