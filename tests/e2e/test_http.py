"""http-port: health, who may read it, and clients that misbehave."""

import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from resp import PATIENCE
from servers import MAYFLY, is_free, peer_list, primary_among, wait_until
from web import HTTP_PORT_OFFSET, fetch, http_port, metrics

CONNECTIONS_MAX = 64
GUARDED = ["/metrics", "/status.json"]


def single(servers, **settings):
    [port] = servers.free_ports(1)
    return servers.mayfly(port=port, http_port=port + HTTP_PORT_OFFSET, **settings)


@pytest.fixture(scope="module")
def node(module_servers):
    return single(module_servers)


def readiness(node):
    page = fetch(http_port(node), "/readyz")
    assert page.status == (200 if page.text.startswith("ready") else 503)
    return page.text.strip()


def await_readiness(node, text):
    wait_until(lambda: readiness(node) == text, f"{node} says {text!r}")


def dial(node):
    return socket.create_connection(("127.0.0.1", http_port(node)), PATIENCE)


def rest_of(connection):
    received = b""
    with suppress(ConnectionError):
        while data := connection.recv(1 << 16):
            received += data
    return received


def test_a_single_server_opens_no_port_unless_asked(server):
    assert is_free(http_port(server))


def test_a_taken_port_stops_the_start_and_names_the_setting(servers, node, tmp_path):
    [port] = servers.free_ports(1)
    command = [MAYFLY, "--port", str(port), "--dir", tmp_path, "--http-port", str(http_port(node))]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1
    assert "see the setting http-port" in done.stderr


def test_a_member_starts_without_the_port_that_it_did_not_ask_for(servers):
    [port] = servers.free_ports(1)
    with socket.create_server(("127.0.0.1", port + HTTP_PORT_OFFSET)):
        member = servers.mayfly(port=port, peers=peer_list([port]))
        assert primary_among([member]).client().config_set("timeout", 100)
    assert "Serving no metrics" in member.log()


def test_the_port_only_reads(node):
    port = http_port(node)
    assert [fetch(port, "/metrics", method).status for method in ("POST", "PUT", "DELETE")] == [405] * 3
    assert [fetch(port, path).status for path in ("/other", "/../etc/passwd", "/metrics/")] == [404] * 3
    head = fetch(port, "/metrics?ignored=1", "HEAD")
    assert (head.status, head.text) == (200, "")


def test_readiness_follows_the_role(servers):
    ports = servers.free_ports(3)
    settings = {"peers": peer_list(ports), "failure_timeout": 500}
    first = servers.mayfly(port=ports[0], **settings)
    assert readiness(first) == "not ready: waiting to found or join a cluster"
    assert fetch(http_port(first), "/healthz").status == 200

    second = servers.mayfly(port=ports[1], **settings)
    voter = servers.mayfly(port=ports[2], vote_only="yes", **settings)
    primary = primary_among([first, second])
    replica = second if primary is first else first
    await_readiness(primary, "ready: serving as the primary")
    await_readiness(replica, "ready: serving as a replica")
    await_readiness(voter, "ready: voting")

    primary.client().config_set("min-replicas-to-write", 2)
    await_readiness(primary, "not ready: too few replicas for min-replicas-to-write")
    voter.kill()
    with replica.frozen():
        await_readiness(primary, "not ready: this primary has no lease")
        assert fetch(http_port(primary), "/healthz").status == 200
    primary.kill()
    wait_until(lambda: readiness(replica).startswith("not ready: this replica"), "the replica is not ready")
    replica.kill()


def test_a_long_script_makes_a_node_unready_but_leaves_it_healthy(servers):
    node = single(servers, busy_reply_threshold=10)
    runner = node.connect()
    runner.send("EVAL", "while true do end", 0)
    node.wait_for_log("busy-reply-threshold")
    assert fetch(http_port(node), "/healthz").status == 200
    page = fetch(http_port(node), "/readyz")
    assert (page.status, page.text) == (503, "The node is busy with one command or script.\n")
    assert node.cli("SCRIPT", "KILL") == "OK\n"
    await_readiness(node, "ready: serving as the primary")


def test_the_figures_need_what_info_needs(servers):
    node = single(servers, requirepass="s3:cret")
    client, port = node.client(), http_port(node)
    client.execute_command("ACL SETUSER watcher on >eye +info")
    client.execute_command("ACL SETUSER writer on >pen ~* +@write")
    client.execute_command("ACL SETUSER former off >old +info")
    logins = {None: 401, "default:s3:cret": 200, ":s3:cret": 200, "watcher:eye": 200, "writer:pen": 403}
    logins |= dict.fromkeys(["default:", "watcher:s3:cret", "former:old", "nobody:eye"], 401)
    for path in GUARDED:
        assert {login: fetch(port, path, login=login).status for login in logins} == logins
    assert fetch(port, "/metrics").headers["WWW-Authenticate"].startswith("Basic")
    assert client.info("stats")["acl_access_denied_auth"] == 4 * len(GUARDED)
    assert [fetch(port, path).status for path in ("/", "/healthz", "/readyz")] == [200] * 3
    assert (
        fetch(port, "/metrics", login="watcher:eye", Host="a.example", Origin="http://b.example").status
        == 200
    )

    client.execute_command("ACL SETUSER watcher nopass")
    assert fetch(port, "/metrics", login="watcher:").status == 200
    assert fetch(port, "/metrics", login="watcher:", Host="a.example").status == 403


@pytest.mark.parametrize("path", GUARDED)
def test_without_a_password_other_sites_cannot_read_through_a_browser(node, path):
    hosts = dict.fromkeys(["localhost:1", "LOCALHOST", "[::1]:8379", "192.0.2.1:80"], 200)
    hosts |= dict.fromkeys(["a.example", "127.0.0.1.example", "localhost.example:1", "[", "x" * 999], 403)
    assert {host: fetch(http_port(node), path, Host=host).status for host in hosts} == hosts
    origins = dict.fromkeys(["http://localhost:9001", "http://127.0.0.1:9002"], 200)
    origins |= dict.fromkeys(["https://a.example", "http://192.0.2.1", "http://127.a.example", "null"], 403)
    assert {origin: fetch(http_port(node), path, Origin=origin).status for origin in origins} == origins


def test_without_protected_mode_any_name_will_do(servers):
    port = http_port(single(servers, protected_mode="no"))
    assert fetch(port, "/metrics", Host="cache.example").status == 200
    assert fetch(port, "/metrics", Origin="http://a.example").status == 403


def test_no_page_shows_a_key_or_a_value(node):
    client = node.client()
    client.config_set("slowlog-log-slower-than", 0)
    client.set("private-key", "private-value", ex=100)
    client.set("private-key", "private-value")
    for path in GUARDED:
        assert "private" not in fetch(http_port(node), path).text


@pytest.mark.parametrize(
    "junk",
    [
        b"\x16\x03\x01\x02\x00\x01\r\n\r\n",
        b"*1\r\n$4\r\nPING\r\n\r\n",
        b"GET /" + b"a" * 100_000 + b" HTTP/1.1\r\n\r\n",
        b"GET /metrics HTTP/1.1\r\n" + b"X: y\r\n" * 20_000 + b"\r\n",
        b"POST /metrics HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\nx",
    ],
    ids=["tls", "resp", "long-path", "many-headers", "huge-body"],
)
def test_junk_is_refused_and_its_connection_closed(node, junk):
    with dial(node) as connection:
        with suppress(ConnectionError):
            connection.sendall(junk)
        assert b" 200 " not in rest_of(connection)
    assert fetch(http_port(node), "/readyz").status == 200


def test_dawdlers_make_way_for_a_health_check(servers):
    node = single(servers)
    with ExitStack() as stack:
        dawdlers = [stack.enter_context(dial(node)) for _ in range(3 * CONNECTIONS_MAX)]
        dawdlers[-1].sendall(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\n")
        assert fetch(http_port(node), "/readyz").status == 200
        assert all(rest_of(connection) == b"" for connection in dawdlers[: 2 * CONNECTIONS_MAX])
        dawdlers[-1].sendall(b"\r\n")
        assert rest_of(dawdlers[-1]).endswith(b"ready: serving as the primary\n")
    assert node.log().count("closing the oldest") in (1, 2)


def test_a_request_that_never_ends_is_cut_off(node):
    with dial(node) as connection:
        connection.sendall(b"GET /metrics HTTP/1.1\r\nX: ")
        connection.settimeout(0.2)

        def is_closed():
            try:
                connection.sendall(b"y")
                return connection.recv(1) == b""
            except OSError as error:
                return not isinstance(error, TimeoutError)

        wait_until(is_closed, "the node hangs up")


def test_clients_that_hang_up_or_wait_do_not_upset_a_stop(servers):
    node = single(servers)
    with ExitStack() as stack:
        for n in range(4 * CONNECTIONS_MAX):
            connection = stack.enter_context(dial(node))
            with suppress(ConnectionError):
                connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
            if n % 2:
                connection.close()
        assert wait_until(lambda: metrics(node), "it answers")["mayfly_serving"] == 1
        for _ in range(CONNECTIONS_MAX // 2):
            stack.enter_context(dial(node)).sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        node.stop()
