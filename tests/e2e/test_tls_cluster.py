"""TLS between nodes, and clients that follow a failover over TLS."""

import random
import ssl

import pytest
import redis

from following import assert_clients_follow, killed
from servers import PEER_PORT_OFFSET, SENTINEL_PORT_OFFSET, peer_list, wait_until
from tls import Authority, TlsConnection, TlsServer, tls_cluster
from tool import mayfly, status_when

CHANNELS = [b"\xc7", b"\xd7"]


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def cluster(module_servers, authority):
    return tls_cluster(module_servers, authority, tls_auth_clients="optional")


def test_a_sentinel_client_follows_a_failover(cluster, authority):
    options = authority.redis_py_options() | {"socket_timeout": 5}
    sentinels = [("127.0.0.1", node.port + SENTINEL_PORT_OFFSET) for node in cluster.nodes]
    sentinel = redis.Sentinel(sentinels, sentinel_kwargs=options, **options)
    with sentinel.master_for("mymaster") as client:
        assert_clients_follow(cluster, killed, {"sentinel": lambda key: client.set(key, key)})
    for connection in sentinel.sentinels:
        connection.close()


def test_primary_port_relays_over_tls_and_a_full_sync_arrives_whole(cluster):
    value = random.Random(1).randbytes(3 << 20)
    for node in cluster.nodes:
        connection = node.connect(node.port + 3)
        assert connection.call("SET", node.port, value) == "OK"
        assert connection.call("GET", node.port) == value
    replica = cluster.replicas[0]
    replica.kill()
    replica.start()
    cluster.settle()
    assert all(replica.connect().call("GET", node.port) == value for node in cluster.nodes)


def test_the_tool_switches_over(cluster, authority):
    heir = cluster.replicas[0]
    status_when(heir, "healthy", *authority.cli_options())
    mayfly("switchover", heir, *authority.cli_options())
    cluster.settle()
    assert cluster.primary is heir


@pytest.mark.parametrize("channel", CHANNELS, ids=["control", "replication"])
def test_the_peer_port_needs_a_certificate_even_of_a_resumed_session(cluster, authority, channel):
    node, context = cluster.primary, authority.context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # In which the handshake itself fails.
    guest = node.connect(context=context)
    assert guest.call("PING") == "PONG"
    with TlsConnection(node.port, context, session=guest.socket.session) as resumed:
        assert resumed.socket.session_reused
    for session in (None, guest.socket.session):
        with pytest.raises(ssl.SSLError, match="HANDSHAKE_FAILURE"):
            TlsConnection(node.port + PEER_PORT_OFFSET, context, channel, session)
    context.load_cert_chain(*authority.node)
    TlsConnection(node.port + PEER_PORT_OFFSET, context, channel).close()


def start_pair(servers, first, second):
    """Two founders, whose client ports are plain."""
    ports = servers.free_ports(2)
    return [
        servers.mayfly(port=p, peers=peer_list(ports), **s)
        for p, s in zip(ports, (first, second), strict=True)
    ]


def encrypted(authority, identity=None):
    return authority.settings(identity) | {"tls_replication": "yes"}


def wait_for_a_shard(node):
    wait_until(lambda: node.info("replication")["serving"], "the two form a cluster")


def test_nodes_with_and_without_tls_both_say_so(servers, authority):
    secure, plain = start_pair(servers, encrypted(authority), {})
    plain.wait_for_log("it speaks TLS, and this node does not")
    secure.wait_for_log("it does not speak TLS|do both nodes have tls-replication")


def test_a_node_from_another_authority_is_kept_out(servers, authority, tmp_path):
    nodes = start_pair(servers, encrypted(authority), encrypted(authority, Authority(tmp_path).node))
    nodes[0].wait_for_log("certificate verify failed")
    assert not any(node.info("replication")["serving"] for node in nodes)


def test_a_nodes_certificate_must_name_its_host(servers, authority):
    settings = encrypted(authority, authority.issue("elsewhere", host="DNS:elsewhere.example"))
    nodes = start_pair(servers, settings, settings)
    wait_until(lambda: any("IP address mismatch" in node.log() for node in nodes), "one logs the cause")
    for node in nodes:
        assert node.connect().call("CONFIG", "SET", "tls-check-peer-name", "no") == "OK"
    wait_for_a_shard(nodes[0])


def test_a_node_may_dial_with_a_certificate_of_its_own(servers, authority):
    settings = encrypted(authority, authority.issue("listener", "extendedKeyUsage=serverAuth"))
    settings |= {"tls_client_cert_file": authority.client[0], "tls_client_key_file": authority.client[1]}
    wait_for_a_shard(start_pair(servers, settings, settings)[0])


def test_a_node_with_only_a_tls_port_joins_by_it(servers, authority):
    [port] = servers.free_ports(1)
    founder = TlsServer(servers, authority, port, peers=peer_list([port]))
    joiner = TlsServer(servers, authority, join=peer_list([port]))
    assert set(status_when(founder, "healthy", *authority.cli_options())["members"]) >= {joiner.port}
