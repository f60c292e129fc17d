"""What a connection may cost before it has proved anything."""

import socket
import ssl
import struct

import pytest

from resp import PATIENCE, Connection, encode
from servers import PEER_PORT_OFFSET, SENTINEL_PORT_OFFSET, peer_list, wait_until
from tls import Authority, TlsServer, tls_cluster

HALF_A_HELLO = b"\x16\x03\x01\x02\x00\x01"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


def is_closed_after_a_reset(connection):
    try:
        return connection.call("RESET") != "RESET"
    except ConnectionError:
        return True


def test_a_client_that_does_not_log_in_is_closed_on_every_port(servers):
    port, primary_port = servers.free_ports(2)
    secrets = {"requirepass": "sesame", "sentinel_password": "sesame"}
    node = servers.mayfly(
        port=port, peers=peer_list([port]), primary_port=primary_port, auth_timeout=2, **secrets
    )
    member, lapsed = node.connect(), node.connect()
    assert member.call("AUTH", "sesame") == lapsed.call("AUTH", "sesame") == "OK"
    assert lapsed.call("RESET") == "RESET"
    ports = (port, primary_port, port + SENTINEL_PORT_OFFSET, port + PEER_PORT_OFFSET)
    silent = [node.connect(each) for each in ports]
    restless = node.connect()
    wait_until(lambda: is_closed_after_a_reset(restless), "RESET has won it no time")
    assert [connection.read_until_closed() for connection in (*silent, lapsed)] == [b""] * 5
    assert member.call("PING") == "PONG"
    node.wait_for_log("passed auth-timeout")


def test_a_login_that_a_pause_holds_back_is_not_late(servers):
    node = servers.mayfly(requirepass="sesame", auth_timeout=2)
    assert node.client().client_pause(2500)
    assert node.connect().call("AUTH", "sesame") == "OK"


def test_a_handshake_that_stalls_is_closed_on_every_port(servers, authority):
    node = tls_cluster(servers, authority, auth_timeout=2).replicas[0]
    idle = [node.connect(node.port + offset) for offset in (0, 3, SENTINEL_PORT_OFFSET)]
    visits = [(offset, start) for offset in (0, 3, SENTINEL_PORT_OFFSET) for start in (b"", HALF_A_HELLO)]
    visits += [(PEER_PORT_OFFSET, channel + HALF_A_HELLO) for channel in (b"\xc7", b"\xd7")]
    stalled = [servers.enter_context(Connection(node.port + offset)) for offset, _ in visits]
    for connection, (_, start) in zip(stalled, visits, strict=True):
        connection.send_bytes(start)
    assert all(connection.read_until_closed() == b"" for connection in stalled)
    assert all(connection.call("PING") == "PONG" for connection in idle)
    node.wait_for_log("longer than auth-timeout")


@pytest.mark.parametrize("offset", [0, 1, SENTINEL_PORT_OFFSET], ids=["clients", "primary", "sentinel"])
def test_only_small_requests_are_read_before_a_login(servers, offset):
    port, primary_port = servers.free_ports(2)
    secrets = {"requirepass": "sesame", "sentinel_password": "sesame"}
    node = servers.mayfly(port=port, peers=peer_list([port]), primary_port=primary_port, **secrets)
    wait_until(lambda: node.info("replication")["serving"], "it serves")
    for request, verdict in [
        (encode("AUTH", "x" * 16384), "WRONGPASS"),
        (b"*2\r\n$4\r\nAUTH\r\n$16385\r\n", "unauthenticated bulk length"),
        (b"*11\r\n", "unauthenticated multibulk length"),
    ]:
        connection = node.connect(port + offset)
        connection.send_bytes(request)
        assert verdict in connection.read().text


def test_handshakes_count_against_maxclients(servers, authority):
    node = TlsServer(servers, authority, maxclients=2)
    admin = node.connect()
    with Connection(node.port), pytest.raises((ssl.SSLError, ConnectionError)):
        node.connect()
    assert b"rejected_connections:1\r\n" in admin.call("INFO", "stats")


def frame(message):
    return struct.pack("<II", len(message), 0) + message


def hello(version):
    """The message Hello of wire.proto, which is the same in every version so far."""
    number = bytes(8)
    return frame(b"\x08%c\x11%b\x19%b\x21%b\x2a\x10%b\x31%b" % (version, *[number] * 3, bytes(16), number))


@pytest.mark.parametrize("node_dials", [False, True], ids=["called", "calling"])
@pytest.mark.parametrize(("version", "advice"), [(1, "that node"), (127, "this node")])
def test_a_peer_of_another_version_is_told_ours_and_logged(servers, node_dials, version, advice):
    ports = servers.free_ports(2)
    node = servers.mayfly(port=ports[0], peers=peer_list(ports))
    if node_dials:
        with socket.create_server(("127.0.0.1", ports[1] + PEER_PORT_OFFSET)) as listener:
            listener.settimeout(PATIENCE)
            peer = listener.accept()[0]
        peer.settimeout(PATIENCE)
        assert peer.recv(1) == b"\xc7"
    else:
        peer = socket.create_connection(("127.0.0.1", node.port + PEER_PORT_OFFSET), PATIENCE)
        peer.sendall(b"\xc7")
    with peer, peer.makefile("rb") as answer:
        peer.sendall(hello(version))
        ours = answer.read()[9]
    node.wait_for_log(
        rf"127.0.0.1:\d+: it speaks another version.*\({version}, and this node {ours}\). Upgrade {advice}"
    )
