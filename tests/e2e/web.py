"""Asks a node's http-port, and runs the programs that do."""

import base64
import http.client
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from resp import PATIENCE, Argument
from servers import Server, Servers, peer_list, wait_until

HTTP_PORT_OFFSET = 2000


@dataclass
class Page:
    status: int
    headers: http.client.HTTPMessage
    text: str


def http_port(node: Server) -> int:
    return node.port + HTTP_PORT_OFFSET


def fetch(port: int, path: str, method: str = "GET", login: str | None = None, **headers: str) -> Page:
    if login is not None:
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return Page(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def metrics(node: Server) -> dict[str, float]:
    """From each sample's name, with its labels as they are written, to its value."""
    page = fetch(http_port(node), "/metrics")
    assert page.status == 200, page.text
    samples = [line.rsplit(" ", 1) for line in page.text.splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in samples}


@contextmanager
def program(command: list[str], log: Path) -> Iterator[None]:
    """Runs it, and whatever it starts, until the block ends."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(f"----- {command[0]}\n{log.read_text(errors='replace')[-2000:]}")


def sharded_cluster(servers: Servers, shards: int, size: int, **settings: Argument) -> list[Server]:
    """Waits until every node is ready, and returns them by shard, each primary first."""
    ports = servers.free_ports(size)
    settings |= {"peers": peer_list(ports), "cluster_enabled": "yes", "shards": shards}
    nodes = [servers.mayfly(port=port, **settings) for port in ports]
    wait_until(
        lambda: all(fetch(http_port(node), "/readyz").status == 200 for node in nodes), "all are ready"
    )

    def place(node: Server) -> tuple[str, float]:
        [(name, value)] = (item for item in metrics(node).items() if "serving_primary" in item[0])
        return name, -value

    return sorted(nodes, key=place)
