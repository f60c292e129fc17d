"""Compose projects of the tests' own, on a real engine."""

import json
import os
import random
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
import redis

from compose import compose_environment, compose_program, succeeds
from servers import is_free, wait_until

HERE = Path(__file__).parent
DEBIAN, BOOTSTRAPPED, TOOLS = "debian:bookworm-slim", "mayfly-test-base", "mayfly-test-tools"
START_PATIENCE = 120


def run(*command: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout.strip()


def find_base(scratch: Path) -> str:
    """$MAYFLY_BASE, or an image that is here, or one from debootstrap, or one from the registry."""
    if not succeeds("docker", "info"):
        pytest.skip("no Docker engine answers")
    if named := os.environ.get("MAYFLY_BASE"):
        return named
    for image in (DEBIAN, BOOTSTRAPPED):
        if succeeds("docker", "image", "inspect", image):
            return image
    if succeeds("debootstrap", "--variant=minbase", "bookworm", scratch / "root"):
        run("tar", "-C", scratch / "root", "--exclude=*.deb", "-cf", scratch / "root.tar", ".")
        run("docker", "import", scratch / "root.tar", BOOTSTRAPPED)
        shutil.rmtree(scratch)
        return BOOTSTRAPPED
    if succeeds("docker", "pull", DEBIAN):
        return DEBIAN
    pytest.skip(f"no base image: {DEBIAN} cannot be pulled, and debootstrap (which needs root) did not work")


def free_port_digits() -> str:
    while True:
        digits = f"{random.randrange(20, 100)}"
        if all(is_free(int(f"{head}{digits}{last}")) for head in (7, 9, 27) for last in range(7)):
            return digits


class Project(ExitStack):
    """Its nodes are numbered from 1. On exit it is removed, with its volumes and images."""

    def __init__(self, file: Path, base: str, size: int, **variables: str) -> None:
        super().__init__()
        self.file, self.nodes = file, range(1, size + 1)
        self.name = f"mayfly-test-{secrets.token_hex(4)}"
        self.digits = free_port_digits()
        self.variables = {
            "MAYFLY_BASE": base,
            "MAYFLY_PORTS": self.digits,
            "MAYFLY_PROMETHEUS_IMAGE": TOOLS,
            **variables,
        }
        compose_program()
        self.callback(self._remove)

    def _remove(self) -> None:
        print(self.compose("logs", "--no-color", "--tail=40"))  # pytest shows it if a test fails.
        self.compose("--profile", "prometheus", "down", "--volumes")
        # Without their parents, which are the next run's cache.
        for image in run("docker", "images", "--format={{.Repository}}", f"{self.name}*").split():
            run("docker", "rmi", "--no-prune", image)

    def compose(self, *arguments: object) -> str:
        environment = compose_environment(**self.variables)
        return run(*compose_program(), "-p", self.name, *arguments, cwd=self.file.parent, env=environment)

    def up(self) -> None:
        self.compose("up", "--detach")
        self.password = self.compose("exec", "-T", "node1", "cat", "/secrets/password")
        self.settle()

    def settle(self) -> None:
        def is_healthy() -> bool:
            return all(self.inspect(node)["State"]["Health"]["Status"] == "healthy" for node in self.nodes)

        wait_until(is_healthy, "Docker finds every node healthy", START_PATIENCE)
        wait_until(lambda: all(self.client(node).info()["serving"] for node in self.nodes), "all serve")

    def container(self, node: int) -> str:
        labels = [f"project={self.name}", f"service=node{node}"]
        return run("docker", "ps", "-aq", *(f"--filter=label=com.docker.compose.{label}" for label in labels))

    def inspect(self, node: int) -> Any:
        return json.loads(run("docker", "inspect", self.container(node)))[0]

    def port(self, node: int, head: int = 7) -> int:
        return int(f"{head}{self.digits}{node}")

    def client(self, node: int) -> Any:
        return redis.Redis("127.0.0.1", self.port(node), password=self.password, socket_timeout=10)

    def primaries(self) -> list[int]:
        return [node for node in self.nodes if self.client(node).info()["role"] == "master"]

    def application(self, place: str, *arguments: str) -> Callable[[str], int]:
        """Starts application.py on the "host" or in a "container". The result counts a key up."""
        command = [sys.executable, HERE / "application.py"]
        if place == "container":
            mounts = [
                f"{Path(redis.__file__).parent}:/app/redis:ro",
                f"{HERE}/application.py:/app/main.py:ro",
            ]
            command = ["docker", "run", "--rm", "-i", f"--network={self.name}_cluster", "--dns=127.0.0.1"]
            command += [
                *(f"--volume={mount}" for mount in mounts),
                "--env=REDISCLI_AUTH",
                "--entrypoint=python3",
                TOOLS,
                "/app/main.py",
            ]
        environment = os.environ | {"REDISCLI_AUTH": self.password}
        process = self.enter_context(
            subprocess.Popen(
                [*command, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=environment,
            )
        )

        def count_up(key: str) -> int:
            print(key, file=process.stdin, flush=True)
            return int(process.stdout.readline())

        return count_up
