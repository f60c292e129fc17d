"""Only the cluster's own nodes get anything from the peer port."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from resp import Connection, encode
from servers import PEER_PORT_OFFSET, wait_until
from workloads import count_present, fill, stored_keys

STRANGERS = [
    encode("PING"),
    encode("PSYNC", "?", -1),
    b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
    b"\xff" * 1000,
    b"\0" * 1000,
    random.Random(1).randbytes(1 << 20),
    b"x",
]


def test_strangers_are_closed_and_harm_nothing(cluster):
    fill(cluster.primary, "private", 100)
    visits = [(Connection(n.port + PEER_PORT_OFFSET), words) for n in cluster.nodes for words in STRANGERS]
    for connection, words in visits:
        with suppress(ConnectionError):
            connection.send_bytes(words)
    for connection, _ in visits:
        with connection:
            assert b"private" not in connection.read_until_closed()
    cluster.settle()
    assert [count_present(node, "private", 100) for node in cluster.nodes] == [100] * 3


@pytest.mark.parametrize("greeting", [b"", b"\xc7", b"\xd7"], ids=["nothing", "control", "replication"])
def test_silent_strangers_neither_pile_up_nor_keep_a_member_out(servers, greeting):
    cluster = servers.cluster()
    node = cluster.replicas[0]
    node.kill()
    port = cluster.primary.port + PEER_PORT_OFFSET
    for _ in range(300):
        servers.enter_context(Connection(port)).send_bytes(greeting)
    descriptors = Path(f"/proc/{cluster.primary.process.pid}/fd")
    assert cluster.primary.client().ping()
    assert len(list(descriptors.iterdir())) < 150
    node.start()
    cluster.settle()


def test_a_node_with_the_wrong_secret_is_kept_out_until_it_has_the_right_one(servers):
    cluster = servers.cluster(cluster_secret="sesame")
    fill(cluster.primary, "key", 100)
    node = cluster.replicas[0]
    command = node.command
    node.kill()
    node.command = [*command, "--cluster-secret", "barley"]
    node.start()

    node.wait_for_log("secret")
    wait_until(lambda: cluster.primary.info("replication")["in_sync_replicas"] == 1, "it is counted out")
    assert cluster.primary.client().set("more", "data")
    assert (stored_keys(node), node.info("replication")["serving"]) == (0, 0)
    assert not any(secret in n.log() for n in cluster.nodes for secret in ("sesame", "barley"))

    node.stop()
    node.command = command
    node.start()
    cluster.settle()
    assert stored_keys(node) == 101
