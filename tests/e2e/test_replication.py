"""Replicas follow the primary, fall behind, and catch up."""

import random
import select
import time

import pytest

import relay
from resp import Error
from servers import PEER_PORT_OFFSET, Cluster, peer_list, primary_among, wait_until
from workloads import Writers, contents, count_present, fill, run_all, stored_keys

PATIENT = 20_000
"""A failure-timeout that a test does not reach, so that a frozen replica stays in the in-sync set."""


def assert_all_equal(cluster):
    cluster.settle()
    expected = contents(cluster.primary)
    assert expected
    for replica in cluster.replicas:
        assert contents(replica) == expected


def relayed_cluster(servers, **settings):
    """A cluster, and for each node the relay through which its peers reach it."""
    ports = servers.free_ports(3)
    relays = [servers.enter_context(relay.Relay(port + PEER_PORT_OFFSET)) for port in ports]
    nodes = [servers.mayfly(port=port, peers=peer_list(ports, relay.HOST), **settings) for port in ports]
    return Cluster(nodes), dict(zip(nodes, relays, strict=True))


def syncs(cluster, kind):
    return sum(node.info("stats")[f"sync_{kind}"] for node in cluster.nodes)


def primary_view_of(cluster, replica):
    info = cluster.primary.info("replication")
    return next(info[name] for name in ("slave0", "slave1") if info[name]["port"] == replica.port)


def wait_for_in_sync(cluster, count):
    wait_until(
        lambda: cluster.primary.info("replication")["in_sync_replicas"] == count, f"{count} are in sync"
    )


def test_an_acknowledged_write_is_on_both_replicas(cluster, protocol):
    primary, *replicas = (node.client(protocol) for node in [cluster.primary, *cluster.replicas])
    for n in range(1, 200):
        assert primary.incr("counter") == n
        assert [int(replica.get("counter")) for replica in replicas] == [n, n]


def test_every_kind_of_write_is_replicated(cluster):
    lines = """SET flushed 1, FLUSHALL, MSET a 1 b 2 c 3 d 4 e 5, SETEX f 100 6, SET g 7 EX 100,
        SET g 8 KEEPTTL, GETSET f 9, INCRBY a 5, INCRBYFLOAT b 0.1, APPEND c x, SETRANGE c 10 y,
        EXPIRE d 100, RENAME d h, GETDEL e, GETEX a EX 100, PERSIST g, SELECT 3, SET i 1, FLUSHDB, SET j 1"""
    replies = run_all(cluster.primary, (line.split() for line in lines.split(",")))
    assert not any(isinstance(reply, Error) for reply in replies)
    assert_all_equal(cluster)
    assert [replica.client(db=3).keys() for replica in cluster.replicas] == [[b"j"], [b"j"]]


def test_a_value_larger_than_the_backlog_is_replicated(servers):
    cluster = servers.cluster(repl_backlog_size="1mb")
    value = random.Random(1).randbytes(10 << 20)
    assert cluster.primary.client().set("big", value)
    cluster.settle()
    assert [replica.client().get("big") == value for replica in cluster.replicas] == [True, True]


def test_a_replica_refuses_writes(cluster):
    connection = cluster.replicas[0].connect()
    for line in ["SET key 1", "DEL key", "INCR key", "EXPIRE key 1", "GETEX key", "GETDEL key", "FLUSHALL"]:
        assert connection.call(*line.split()) == Error(
            "READONLY You can't write against a read only replica."
        )


def test_a_reply_waits_for_a_frozen_replica_and_so_does_a_read_of_that_key(servers):
    cluster = servers.cluster(failure_timeout=PATIENT)
    writer, reader = cluster.primary.connect(), cluster.primary.connect()
    frozen, awake = cluster.replicas
    with frozen.frozen():
        writer.send("SET", "key", "value")
        wait_until(lambda: awake.info("keyspace"), "the other replica has the write")
        reader.send("GET", "key")
        assert select.select([writer.socket, reader.socket], [], [], 0.3) == ([], [], [])
    assert (writer.read(), reader.read()) == ("OK", b"value")


def test_async_writes_do_not_wait_and_the_lag_shows_in_bytes_and_milliseconds(servers):
    cluster = servers.cluster(write_ack="async", failure_timeout=PATIENT)
    frozen, awake = cluster.replicas

    def lag(replica):
        view = primary_view_of(cluster, replica)
        return view["lag_bytes"], view["lag_ms"]

    with frozen.frozen():
        started = time.monotonic()
        fill(cluster.primary, "key", 100, size=1000)
        wait_until(lambda: lag(awake) == (0, 0), "the other replica has it all")
        time.sleep(0.3)
        lag_bytes, lag_ms = lag(frozen)
        assert 100_000 <= lag_bytes < 120_000
        assert 290 <= lag_ms <= (time.monotonic() - started) * 1000 + 10
    wait_until(lambda: lag(frozen) == (0, 0), "it catches up")
    assert_all_equal(cluster)


def test_a_frozen_replica_leaves_the_in_sync_set_and_returns_without_a_full_sync(cluster):
    full_syncs = syncs(cluster, "full")
    replica = cluster.replicas[0]
    reader = replica.connect()
    with replica.frozen():
        fill(cluster.primary, "key", 1000)
        wait_for_in_sync(cluster, 1)
        reader.send_bytes(b"EXISTS key:999\r\nQUIT\r\n")
    assert not reader.read_until_closed().startswith(b":0"), "it served a stale read"
    assert_all_equal(cluster)
    assert syncs(cluster, "full") == full_syncs


def test_replicas_resume_after_their_links_are_cut(servers):
    cluster, relays = relayed_cluster(servers)
    full_syncs, partial_syncs = syncs(cluster, "full"), syncs(cluster, "partial_ok")

    with Writers(cluster.nodes) as writers:
        writers.wait_for_progress()
        for link in relays.values():
            link.cut()
        wait_until(lambda: syncs(cluster, "partial_ok") >= partial_syncs + 2, "both have resumed")
        writers.wait_for_progress()
    assert_all_equal(cluster)
    writers.assert_nothing_lost(cluster.primary)
    assert syncs(cluster, "full") == full_syncs


def test_a_replica_that_the_backlog_has_passed_gets_a_full_sync(servers):
    cluster = servers.cluster(repl_backlog_size="1mb")
    fill(cluster.primary, "old", 100)
    full_syncs = syncs(cluster, "full")
    with cluster.replicas[0].frozen():
        assert cluster.primary.client().flushall()
        fill(cluster.primary, "new", 3000, size=10_000)
    cluster.settle()
    assert syncs(cluster, "full") > full_syncs
    assert count_present(cluster.replicas[0], "old", 100) == 0
    assert count_present(cluster.replicas[0], "new", 3000) == 3000


@pytest.mark.parametrize("wiped", [False, True], ids=["same-directory", "empty-directory"])
def test_a_restarted_replica_gets_a_full_sync_under_writes(servers, wiped):
    cluster = servers.cluster(repl_backlog_size="1mb")
    fill(cluster.primary, "plain", 10_000, size=300)
    fill(cluster.primary, "mortal", 10_000, "EX", 3600)
    full_syncs = syncs(cluster, "full")
    replica = cluster.replicas[0]
    replica.kill()
    if wiped:
        replica.wipe()

    with Writers([cluster.primary]) as writers:
        writers.wait_for_progress()
        replica.start()
        cluster.settle()
        writers.wait_for_progress()
    assert_all_equal(cluster)
    writers.assert_nothing_lost(replica)
    assert syncs(cluster, "full") > full_syncs


def test_a_half_synced_replica_answers_loading_and_does_not_take_over(servers):
    cluster, relays = relayed_cluster(servers, repl_backlog_size="1mb")
    fill(cluster.primary, "key", 5000, size=1000)
    cluster.settle()
    loading, whole = cluster.replicas
    loading.kill()
    with relays[cluster.primary].bulk_stalled():
        loading.start()
        wait_until(lambda: stored_keys(loading), "the sync has begun")
        reply = wait_until(lambda: [loading.connect().call("GET", "key:0")], "it answers")
        assert reply == [Error("LOADING Redis is loading the dataset in memory")]
        cluster.primary.kill()
    assert primary_among(cluster.replicas) is whole
    wait_until(lambda: loading.info("replication")["serving"], "it has synced from the new primary")
    assert count_present(loading, "key", 5000) == 5000


def test_min_replicas_to_write_counts_in_sync_replicas(servers):
    cluster = servers.cluster(min_replicas_to_write=2)
    connection = cluster.primary.connect()
    assert connection.call("SET", "key", 1) == "OK"
    with cluster.replicas[0].frozen():
        wait_for_in_sync(cluster, 1)
        assert connection.call("SET", "key", 2) == Error("NOREPLICAS Not enough good replicas to write.")
        assert connection.call("GET", "key") == b"1"
    cluster.settle()
    assert connection.call("SET", "key", 3) == "OK"
