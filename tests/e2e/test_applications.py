"""Frameworks and tools on a cluster, with nothing changed but the address."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import limits
import pytest
from celery import chord
from django.core.cache.backends.redis import RedisCache

from applications.tasks import make_app
from resp import PATIENCE
from servers import Cluster, Servers

APPLICATIONS = Path(__file__).with_name("applications")


@pytest.fixture(scope="module")
def shared_cluster(module_servers: Servers) -> Cluster:
    return module_servers.cluster(failure_timeout=5000)


@pytest.fixture
def port(shared_cluster: Cluster) -> Iterator[int]:
    """The primary's. Afterwards the replicas must hold what it does."""
    shared_cluster.primary.client().flushall()
    yield shared_cluster.primary.port
    assert len({node.connect().call("DEBUG", "DIGEST") for node in shared_cluster.nodes}) == 1


def test_djangos_cache(port: int, shared_cluster: Cluster) -> None:
    """It writes to the first address, and reads from the others."""
    cache = RedisCache([f"redis://127.0.0.1:{p}/1" for p in (port, shared_cluster.replicas[0].port)], {})
    assert cache.set_many({"a": {"nested": [1]}, "n": 41}, timeout=600) == []
    assert (cache.add("a", "other"), cache.incr("n"), cache.touch("a", None)) == (False, 42, True)
    assert cache.get_many(["a", "n", "missing"]) == {"a": {"nested": [1]}, "n": 42}
    cache.delete_many(["a"])
    assert (cache.has_key("a"), cache.get_or_set("b", "made")) == (False, "made")
    cache.clear()
    assert cache.get("n") is None


def test_celery_runs_tasks_and_a_chord(port: int) -> None:
    url = f"redis://127.0.0.1:{port}/0"
    command = [sys.executable, "-m", "celery", "-A", "tasks", "worker", "--pool", "solo", "--without-mingle"]
    environment = os.environ | {"CELERY_URL": url, "C_FORCE_ROOT": "1"}
    with subprocess.Popen(command, cwd=APPLICATIONS, env=environment) as worker, make_app(url) as app:
        try:
            assert app.signature("add", (1, 2)).delay().get(PATIENCE) == 3
            parts = [app.signature("add", (i, i)) for i in range(10)]
            assert chord(parts, app=app)(app.signature("total")).get(PATIENCE) == 90
            assert len(app.control.ping(timeout=PATIENCE, limit=1)) == 1
        finally:
            worker.kill()


@pytest.mark.parametrize("strategy", limits.strategies.STRATEGIES)
def test_limits_allows_just_the_rate(port: int, strategy: str) -> None:
    storage = limits.storage.storage_from_string(f"redis://127.0.0.1:{port}")
    limiter, rate = limits.strategies.STRATEGIES[strategy](storage), limits.parse("5/day")
    assert [limiter.hit(rate, "ann") for _ in range(7)] == [True] * 5 + [False] * 2
    assert limiter.get_window_stats(rate, "ben").remaining == 5
    assert storage.reset() > 0
    assert limiter.hit(rate, "ann")


def test_node_redis(port: int) -> None:
    environment = os.environ | {"NODE_PATH": "/usr/share/nodejs"}
    command = ["node", APPLICATIONS / "shop.js", str(port)]
    assert json.loads(subprocess.check_output(command, env=environment, timeout=PATIENCE)) == {
        "transaction": [2, True],
        "stock": 3,
        "item": {"name": "lamp", "stock": "3"},
        "best": [{"value": "desk", "score": 9}],
        "log": [{"name": "log", "messages": [{"id": "1-1", "message": {"sold": "lamp"}}]}],
        "job": {"key": "jobs", "element": "ship"},
        "message": "placed",
        "keys": ["item", "log", "sales"],
    }


def test_redis_benchmark_runs_its_whole_suite(port: int) -> None:
    command = ["redis-benchmark", "-p", str(port), "-n", "200", "-c", "4", "-P", "4", "-r", "100", "--csv"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
    assert done.stderr == ""
    assert {"SET", "ZPOPMIN", "MSET (10 keys)"} <= {line.split('"')[1] for line in done.stdout.splitlines()}
