"""Asks a node's http-port."""

import base64
import http.client
from dataclasses import dataclass

from resp import PATIENCE
from servers import Server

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
