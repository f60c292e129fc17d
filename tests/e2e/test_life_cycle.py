"""Members join, only vote, hand over and restart, while clients carry on."""

import threading
from contextlib import suppress
from itertools import cycle

import pytest

from resp import Connection, Error
from servers import Cluster, peer_list, primary_among, wait_until
from tool import address, mayfly, status_when
from workloads import Writers, contents, count_present, fill


class Counter:
    """One client that increments a key on whichever node will let it, and keeps the replies."""

    def __init__(self, nodes):
        self._nodes = nodes
        self._values = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._count)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        assert self._values == sorted(set(self._values)), "the counter went back"

    def wait_for_progress(self):
        goal = len(self._values) + 100
        wait_until(lambda: len(self._values) >= goal, "the counter rises")

    def _count(self):
        for node in cycle(self._nodes):
            with suppress(OSError), Connection(node.port) as connection:
                while not self._done.is_set() and isinstance(value := connection.call("INCR", "n"), int):
                    self._values.append(value)
            if self._done.wait(0.005):
                return


def full_syncs(nodes):
    return sum(node.info("stats")["sync_full"] for node in nodes)


@pytest.mark.parametrize("setting", ["join", "replicaof"])
def test_a_node_joins_through_any_member_and_can_take_over(servers, cluster, setting):
    fill(cluster.primary, "key", 1000, "EX", 3600)
    member = cluster.replicas[0]
    with Writers(cluster.nodes) as writers:
        writers.wait_for_progress()
        newcomer = servers.mayfly(
            **{setting: address(member) if setting == "join" else f"127.0.0.1 {member.port}"}
        )
        Cluster([*cluster.nodes, newcomer])
    assert contents(newcomer) == contents(cluster.primary)
    mayfly("switchover", newcomer, "--node", member)
    assert newcomer.client().set("key", "value")
    writers.assert_nothing_lost(newcomer)


def test_replicaof_says_what_to_use_instead(cluster, server):
    primary, (replica, other) = cluster.primary, cluster.replicas

    def replicaof(node, port):
        return node.connect().call("REPLICAOF", "127.0.0.1", port)

    assert replicaof(replica, primary.port) == "OK Already connected to specified master"
    assert "use `mayfly switchover`" in replicaof(replica, other.port).text
    assert "use `mayfly switchover`" in replicaof(primary, replica.port).text
    assert f"--join {address(server)}" in replicaof(replica, server.port).text
    assert f"--join {address(primary)}" in replicaof(server, primary.port).text
    assert replicaof(replica, "port") == Error("ERR Invalid master port")


def test_a_vote_only_member_lets_two_data_nodes_fail_over(servers):
    ports = servers.free_ports(3)
    witness = servers.mayfly(port=ports[0], peers=peer_list(ports), vote_only="yes")
    pair = Cluster([servers.mayfly(port=port, peers=peer_list(ports)) for port in ports[1:]])
    fill(pair.primary, "key", 100)
    assert status_when(witness, "healthy")["members"][witness.port]["role"] == "vote-only"
    assert witness.connect().call("GET", "key:0").text.startswith("MASTERDOWN ")
    assert "it only votes" in mayfly("switchover", witness, "--node", witness, expect=1).stderr

    pair.primary.kill()
    survivor = primary_among(pair.replicas)
    assert count_present(survivor, "key", 100) == 100
    assert survivor.client().set("key", "value")
    assert "no replica can take over" in mayfly("switchover", "--node", witness, expect=1).stderr
    assert witness.info("keyspace") == {}


@pytest.mark.parametrize("how", ["FAILOVER", "FAILOVER TO", "REPLICAOF NO ONE", "SIGTERM"])
def test_a_switchover_loses_nothing_and_needs_no_full_sync(servers, how):
    cluster = servers.cluster(failure_timeout=5000)  # So that no timeout can do the work instead.
    old, chosen = cluster.primary, cluster.replicas[1]
    staying = cluster.replicas if how == "SIGTERM" else cluster.nodes
    fill(old, "key", 1000)
    before = full_syncs(staying)
    with Counter(cluster.nodes) as counter:
        counter.wait_for_progress()
        if how == "SIGTERM":
            old.stop()
        elif how == "REPLICAOF NO ONE":
            assert chosen.connect().call(*how.split()) == "OK"
        else:
            target = ["TO", "127.0.0.1", chosen.port] if how == "FAILOVER TO" else []
            assert old.connect().call("FAILOVER", *target) == "OK"
        new = primary_among(cluster.replicas)
        counter.wait_for_progress()
    assert new is chosen or how in ("FAILOVER", "SIGTERM")
    old.wait_for_log("Pausing for a switchover")
    assert Cluster(staying).primary is new
    assert full_syncs(staying) == before
    assert count_present(new, "key", 1000) == 1000


def test_a_rolling_restart_under_load_loses_nothing(cluster):
    with Writers(cluster.nodes) as writers, Counter(cluster.nodes) as counter:
        for node in [cluster.primary, *cluster.replicas]:
            writers.wait_for_progress()
            node.stop()
            counter.wait_for_progress()
            node.start()
            cluster.settle()
    for node in cluster.nodes:
        writers.assert_nothing_lost(node)
