"""CONFIG GET and CONFIG SET, on one node and across a shard."""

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
