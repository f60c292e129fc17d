"""primary-port: one address that always leads to the primary."""

import socket
import time
from contextlib import suppress

import pytest
from django.core.cache.backends.redis import RedisCache

from following import FAULTS, assert_clients_follow
from resp import Error, encode
from servers import Cluster, peer_list, wait_until

MIB = 1024 * 1024


def primary_port(node):
    return node.port + 3


def start_cluster(servers, **settings):
    ports = servers.free_ports(6)[:3]
    peers = peer_list(ports)
    return Cluster([servers.mayfly(port=p, peers=peers, primary_port=p + 3, **settings) for p in ports])


def connect(node):
    return node.connect(primary_port(node))


def wait_for_relays(node, count):
    wait_until(lambda: node.info("clients")["relayed_clients"] == count, f"{node} relays {count} clients")


@pytest.fixture
def cluster(servers):
    return start_cluster(servers)


@pytest.fixture(scope="module")
def calm(module_servers):
    """A cluster that no test makes fail over."""
    return start_cluster(module_servers, failure_timeout=20000)


def test_each_node_leads_to_the_primary_which_relays_nothing(calm):
    primary = b"tcp_port:%d\r\n" % calm.primary.port
    connections = [connect(node) for node in calm.nodes]
    for node, connection in zip(calm.nodes, connections, strict=True):
        assert primary in connection.call("INFO", "server")
        wait_for_relays(node, node is not calm.primary)
        connection.close()
        wait_for_relays(node, 0)


def test_on_a_single_server_it_is_one_more_port(servers):
    port, other = servers.free_ports(2)
    assert servers.mayfly(port=port, primary_port=other).connect(other).call("SET", "key", "value") == "OK"


def test_a_client_that_has_finished_sending_gets_every_reply(calm):
    replica = calm.replicas[0]
    value = bytes(range(256)) * (4 * MIB // 256)
    connection = connect(replica)
    connection.send_bytes(encode("SET", "big", value) + encode("GET", "big") * 5)
    connection.socket.shutdown(socket.SHUT_WR)
    assert connection.read_until_closed() == b"+OK\r\n" + b"$%d\r\n%b\r\n" % (len(value), value) * 5

    silent, quitter = connect(replica), connect(replica)
    silent.socket.shutdown(socket.SHUT_WR)
    quitter.send("QUIT")
    assert (silent.read_until_closed(), quitter.read_until_closed()) == (b"", b"+OK\r\n")
    wait_for_relays(replica, 0)


def test_replies_that_are_not_read_do_not_pile_up_in_the_relay(calm):
    replica = calm.replicas[0]
    connection = connect(replica)
    assert connection.call("SET", "big", bytes(MIB)) == "OK"
    connection.send_bytes(encode("GET", "big") * 100 + encode("INCR", "after"))
    time.sleep(1)  # Enough for a relay without a bound to swallow them all.
    assert calm.primary.client().get("after") is None
    assert [len(connection.read()) for _ in range(100)] == [MIB] * 100
    assert connection.read() == 1
    connection.close()


def test_requests_that_are_not_read_do_not_pile_up_in_the_relay(calm):
    replica = calm.replicas[0]
    connection = connect(replica)
    assert connection.call("PING") == "PONG"
    request, sent = encode("EXISTS", bytes(MIB)), 0
    connection.socket.settimeout(0.5)
    with calm.primary.frozen(), suppress(TimeoutError):
        while sent < 100:
            connection.send_bytes(request)
            sent += 1
    assert sent < 100
    connection.close()
    wait_for_relays(replica, 0)


def test_relayed_clients_count_against_maxclients_and_need_the_password(servers):
    replica = start_cluster(servers, requirepass="secret").replicas[0]
    admin = replica.client()
    assert admin.config_set("maxclients", 2)
    wait_until(lambda: admin.info()["connected_clients"] == 1, "earlier clients have left")
    assert connect(replica).call("GET", "key") == Error("NOAUTH Authentication required.")
    assert connect(replica).read() == Error("ERR max number of clients reached")


def test_when_the_primary_is_frozen_an_idle_connection_closes(cluster):
    idle = [connect(node) for node in cluster.replicas]
    assert [connection.call("PING") for connection in idle] == ["PONG"] * 2
    with cluster.primary.frozen():
        assert [connection.read_until_closed() for connection in idle] == [b""] * 2


def test_a_connection_is_held_until_there_is_a_primary(servers):
    ports = servers.free_ports(6)[:2]
    first = servers.mayfly(port=ports[0], peers=peer_list(ports), primary_port=ports[0] + 3)
    assert connect(first).read_until_closed() == b"", "the hold is short"

    second = servers.mayfly(port=ports[1], peers=peer_list(ports), primary_port=ports[1] + 3)
    cluster = Cluster([first, second])
    with cluster.replicas[0].frozen():
        wait_until(lambda: not cluster.primary.info()["serving"], "its lease ends")
        held = connect(cluster.primary)
        held.send("INCR", "counter")
        wait_for_relays(cluster.primary, 1)
    assert held.read() == 1


def test_a_node_that_is_cut_off_closes_what_it_relays(cluster):
    alone, other = cluster.replicas
    idle = connect(alone)
    assert idle.call("PING") == "PONG"
    with cluster.primary.frozen(), other.frozen():
        assert idle.read_until_closed() == b""


@pytest.mark.parametrize("fault", FAULTS)
def test_djangos_cache_follows_the_primary_and_loses_nothing(cluster, fault):
    """With Django's defaults there is no timeout, so only the relay can free it from a frozen primary."""

    def through(node):
        params = {"KEY_FUNCTION": lambda key, *_: key}
        cache = RedisCache(f"redis://127.0.0.1:{primary_port(node)}", params)

        def write(key):
            cache.set(key, key)
            assert cache.get(key) == key
            return True

        return write

    assert_clients_follow(cluster, fault, {f"django-{n.port}": through(n) for n in cluster.replicas})
