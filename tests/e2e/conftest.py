"""Fixtures. $MAYFLY_SERVER names the binary under test, and $REDIS_SERVER the Redis it is compared with."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from servers import Cluster, Server, Servers


@pytest.fixture
def servers(tmp_path: Path) -> Iterator[Servers]:
    with Servers(tmp_path) as servers:
        yield servers


@pytest.fixture(scope="module")
def module_servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Servers]:
    """For servers that all the tests of a file share."""
    with Servers(tmp_path_factory.mktemp("shared")) as servers:
        yield servers


@pytest.fixture
def server(servers: Servers) -> Server:
    """A single Mayfly node."""
    return servers.mayfly()


@pytest.fixture
def oracle(servers: Servers) -> Server:
    """A real Redis."""
    return servers.redis()


@pytest.fixture
def cluster(servers: Servers) -> Cluster:
    """A primary and two replicas, on default settings."""
    return servers.cluster()


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def protocol(request: pytest.FixtureRequest) -> int:
    return int(request.param)


@pytest.fixture
def client(server: Server, protocol: int) -> Any:
    """redis-py, connected to `server`. The test runs once for each protocol."""
    return server.client(protocol)
