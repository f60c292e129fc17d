"""Peers that go by name, as containers do. Each node gets its own view of /etc/hosts and of the resolver."""

import socket
import subprocess

import pytest

from servers import Cluster, primary_among

SILENT_RESOLVER = "127.77.0.53"


@pytest.fixture
def launcher(servers):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("needs the right to make a mount namespace")
    servers.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((SILENT_RESOLVER, 53))
    (servers.directory / "hosts").write_text("127.0.0.1 cache-0 cache-1 cache-2\n")
    # Far longer than any wait of the test.
    (servers.directory / "resolv.conf").write_text(
        f"nameserver {SILENT_RESOLVER}\noptions timeout:30 attempts:5\n"
    )
    script = 'for file in hosts resolv.conf; do mount --bind "$0/$file" "/etc/$file" || exit; done; exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, str(servers.directory)]


def test_a_resolver_that_hangs_holds_up_neither_a_failover_nor_a_stop(servers, launcher):
    ports = servers.free_ports(3)
    peers = ",".join(f"cache-{index}:{port}" for index, port in enumerate(ports))
    cluster = Cluster([servers.mayfly(port=port, launcher=launcher, peers=peers) for port in ports])
    assert cluster.primary.client().set("greeting", "hello")

    (servers.directory / "hosts").write_text("")
    cluster.primary.kill()
    successor = primary_among(cluster.replicas)
    assert successor.client().get("greeting") == b"hello"
    assert successor.info("replication")["in_sync_replicas"] == 1
