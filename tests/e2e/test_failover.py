"""The primary dies or freezes, a replica takes over, and the old primary returns."""

import pytest

from servers import primary_among, wait_until
from workloads import Writers, count_present, deadline_in, fill, sleep_past, stored_keys


def assert_no_node_lost_anything(cluster, writers):
    cluster.settle()
    for node in cluster.nodes:
        writers.assert_nothing_lost(node)


@pytest.mark.parametrize("wiped", [False, True], ids=["same-directory", "empty-directory"])
def test_a_killed_primary_is_replaced_and_rejoins_as_a_replica(cluster, wiped):
    old = cluster.primary
    epoch = old.info("replication")["epoch"]
    with Writers(cluster.nodes) as writers:
        writers.wait_for_progress()
        old.kill()
        new = primary_among(cluster.replicas)
        writers.wait_for_progress()
        if wiped:
            old.wipe()
        old.start()
        cluster.settle()
    assert old in cluster.replicas
    assert new.info("replication")["epoch"] > epoch
    assert_no_node_lost_anything(cluster, writers)


def test_a_frozen_primary_is_replaced_and_answers_nothing_stale_when_it_wakes(cluster):
    old = cluster.primary
    reader, writer = old.connect(), old.connect()
    assert writer.call("SET", "key", "old") == "OK"
    with Writers(cluster.nodes) as writers:
        writers.wait_for_progress()
        with old.frozen():
            assert primary_among(cluster.replicas).client().set("key", "new")
            writers.wait_for_progress()
            reader.send_bytes(b"GET key\r\nQUIT\r\n")
            writer.send_bytes(b"INCR late\r\nQUIT\r\n")
        assert b"old" not in reader.read_until_closed()
        assert not writer.read_until_closed().startswith(b":")
        cluster.settle()
    assert old in cluster.replicas
    assert_no_node_lost_anything(cluster, writers)
    assert [node.client().mget("key", "late") for node in cluster.nodes] == [[b"new", None]] * 3


@pytest.mark.parametrize("wiped", [False, True], ids=["same-directory", "empty-directory"])
def test_a_primary_that_restarts_at_once_wipes_nobody(cluster, wiped):
    with Writers(cluster.nodes) as writers:
        writers.wait_for_progress()
        cluster.primary.kill()
        if wiped:
            cluster.primary.wipe()
        cluster.primary.start()
        writers.wait_for_progress()
    assert_no_node_lost_anything(cluster, writers)


def test_primaries_fail_one_after_another(servers):
    cluster = servers.cluster(failure_timeout=500)
    with Writers(cluster.nodes) as writers:
        for _ in range(3):
            writers.wait_for_progress()
            cluster.primary.kill()
            primary_among(cluster.replicas)
            cluster.primary.start()
            cluster.settle()
    assert_no_node_lost_anything(cluster, writers)


def test_promotion_sweeps_the_keys_that_died_meanwhile(cluster):
    fill(cluster.primary, "live", 100, "EX", 3600)
    deadline = deadline_in(2)
    fill(cluster.primary, "dying", 50, "PXAT", deadline)
    first, second = cluster.replicas
    with first.frozen(), second.frozen():  # So that the keys die while there is no primary.
        cluster.primary.kill()
        sleep_past(deadline)

    new = primary_among(cluster.replicas)
    assert new.wait_for_log(r"Promotion sweep removed (\d+) dead keys")[1] == "50"
    assert stored_keys(new) == 100
    wait_until(lambda: stored_keys(first) == stored_keys(second) == 100, "the DELs are replicated")
    assert 3500 < new.client().ttl("live:0") < 3599
    assert new.cli("SET", "key", "value") == "OK\n"


def test_a_replica_that_missed_writes_is_not_promoted(cluster):
    stale, current = cluster.replicas
    with stale.frozen():
        fill(cluster.primary, "key", 100)
        cluster.primary.kill()
    assert primary_among(cluster.replicas) is current
    assert count_present(current, "key", 100) == 100


def test_a_node_without_a_majority_runs_no_data_command(cluster):
    assert cluster.primary.client().set("key", "old")
    first, second = cluster.replicas
    with first.frozen(), second.frozen():
        wait_until(lambda: not cluster.primary.info("replication")["serving"], "its lease ends")
        reader, writer = cluster.primary.connect(), cluster.primary.connect()
        assert reader.call("PING") == "PONG"
        reader.send("GET", "key")
        writer.send("SET", "key", "new")
        assert reader.read_until_closed() == writer.read_until_closed() == b""
    cluster.settle()
    assert cluster.primary.client().get("key") == b"old"


def test_with_every_copy_gone_the_cluster_starts_empty_and_says_so(cluster):
    fill(cluster.primary, "key", 100)
    for node in cluster.nodes:
        node.kill()
    for node in cluster.nodes:
        node.start()
    cluster.settle()
    assert [stored_keys(node) for node in cluster.nodes] == [0, 0, 0]
    wait_until(lambda: any("STARTS EMPTY" in node.log() for node in cluster.nodes), "one says so")
    assert cluster.primary.client().set("key", "value")
