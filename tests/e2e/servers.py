"""Starts real server processes, Mayfly's and Redis's, and lets a test watch, freeze and kill them."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from resp import PATIENCE, Argument, Connection

ROOT = Path(__file__).resolve().parents[2]
MAYFLY = str(Path(os.environ.get("MAYFLY_SERVER", ROOT / "build/mayfly-server")).absolute())
REDIS = os.environ.get("REDIS_SERVER", "redis-server")

PEER_PORT_OFFSET = 10000
SENTINEL_PORT_OFFSET = 20000
PORT_OFFSETS = (0, 2000, PEER_PORT_OFFSET, SENTINEL_PORT_OFFSET)
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")

T = TypeVar("T")


def wait_until(condition: Callable[[], T | None], what: str, patience: float = PATIENCE) -> T:
    """Returns the first true value of `condition`. A server that is not answering counts as false."""
    deadline = time.monotonic() + patience
    while True:
        failure = None
        try:
            if value := condition():
                return value
        except (ConnectionError, redis.ConnectionError) as error:
            failure = error
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}") from failure
        time.sleep(0.01)


def flags(settings: dict[str, Argument]) -> list[str]:
    """{"write_ack": "async"} becomes --write-ack async."""
    return [word for name, value in settings.items() for word in ("--" + name.replace("_", "-"), str(value))]


def peer_list(ports: list[int], host: str = "127.0.0.1") -> str:
    return ",".join(f"{host}:{port}" for port in ports)


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


class Server:
    """One server's command line and log, and its current process."""

    def __init__(self, command: list[str], port: int, directory: Path, password: str | None = None) -> None:
        self.command = command
        self.port = port
        self.directory = directory
        self.password = password
        self.log_path = directory.with_suffix(".log")
        self.process: subprocess.Popen[bytes]
        self._log_start = 0
        self._exit_expected = True
        self._clients = ExitStack()

    def __repr__(self) -> str:
        return f"<{Path(self.command[0]).name} on {self.port}>"

    def start(self) -> None:
        self.directory.mkdir(exist_ok=True)
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._exit_expected = False
        ready = re.compile("Ready to accept connections|Sentinel ID is")
        wait_until(lambda: ready.search(self.log()) or not self.running, f"{self} listens")
        assert self.running, f"{self} did not start:\n{self.log()}"

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def wait(self) -> int:
        """Waits for an exit that the test has asked for, and returns its status."""
        self._exit_expected = True
        return self.process.wait(PATIENCE)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        status = self.wait()
        assert status == 0, f"{self} exited with status {status}"

    def kill(self) -> None:
        self.process.kill()
        assert self.wait() == -signal.SIGKILL, f"{self} had already exited"

    def wipe(self) -> None:
        shutil.rmtree(self.directory)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        """Stops the server, and fails if it crashed, hung, leaked or upset a sanitizer."""
        try:
            if not self._exit_expected:
                self.stop()
        finally:
            self.process.kill()
            self._clients.close()
            log = self.log_path.read_text(errors="replace")
            print(f"----- {self}\n{log[-8000:]}")  # pytest shows it if the test fails.
        assert not SANITIZER_REPORT.search(log), f"{self} has a sanitizer report in {self.log_path}"

    def log(self) -> str:
        """What the server has printed since it was last started."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        return wait_until(lambda: re.search(pattern, self.log()), f"{self} logs {pattern!r}")

    def connect(self, port: int | None = None) -> Connection:
        """A bare connection, on which nothing has been sent."""
        return self._clients.enter_context(Connection(port or self.port))

    def client(self, protocol: int = 3, **options: Any) -> Any:
        """A redis-py client. It never retries, because that would hide a closed connection."""
        return self._clients.enter_context(self._new_client(protocol=protocol, **options))

    def info(self, *sections: str) -> Any:
        with self._new_client() as client:
            return client.info(*sections)

    def cli(self, *arguments: str, stdin: bytes = b"") -> str:
        command = ["redis-cli", "-p", str(self.port), *arguments]
        done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, timeout=PATIENCE, check=True)
        return done.stdout.decode()

    def _new_client(self, **options: Any) -> Any:
        options = {"password": self.password, "socket_timeout": PATIENCE, **options}
        return redis.Redis(
            "127.0.0.1", self.port, socket_connect_timeout=PATIENCE, retry=Retry(NoBackoff(), 0), **options
        )


def primary_among(nodes: list[Server]) -> Server:
    """Waits until one of `nodes` serves as primary."""

    def leads(node: Server) -> bool:
        info = node.info("replication")
        return bool(info["role"] == "master" and info["serving"])

    return wait_until(lambda: next(filter(leads, nodes), None), f"one of {nodes} is the primary")


class Cluster:
    """`primary` and `replicas` are the roles as of the last `settle`."""

    def __init__(self, nodes: list[Server]) -> None:
        self.nodes = nodes
        self.settle()

    def settle(self) -> None:
        """Waits until every node serves, and every replica is in sync."""
        self.primary = wait_until(self._settled_primary, f"{self.nodes} are in sync")
        self.replicas = [node for node in self.nodes if node is not self.primary]

    def _settled_primary(self) -> Server | None:
        infos = {node: node.info("replication") for node in self.nodes}
        primaries = [node for node, info in infos.items() if info["role"] == "master"]
        if len(primaries) != 1 or not all(info["serving"] for info in infos.values()):
            return None
        return primaries[0] if infos[primaries[0]]["in_sync_replicas"] == len(self.nodes) - 1 else None


class Servers(ExitStack):
    """Starts servers under one directory, and closes them all on exit. Settings are keyword arguments."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.directory = directory

    def free_ports(self, count: int) -> list[int]:
        """Consecutive ports, free along with those that a node derives from them.

        All lie below the ephemeral range, so no outgoing connection takes one while its node is down.
        """
        while True:
            first = random.randrange(7100, 9000)
            ports = list(range(first, first + count))
            if all(self._reserve(port) and all(is_free(port + o) for o in PORT_OFFSETS) for port in ports):
                return ports

    def mayfly(
        self, *arguments: str, port: int | None = None, launcher: Sequence[str] = (), **settings: Argument
    ) -> Server:
        """`launcher` is a command that ends by executing its arguments."""
        return self._start([*launcher, MAYFLY, *arguments], port, settings)

    def redis(self, **settings: Argument) -> Server:
        """Real Redis, the oracle."""
        return self._start([REDIS], None, {"bind": "127.0.0.1", "save": "", **settings})

    def redis_sentinel(self, primary: Server) -> Server:
        """A real Sentinel, which calls `primary` mymaster."""
        [port] = self.free_ports(1)
        config = self.directory / f"sentinel-{port}.conf"
        config.write_text(f"sentinel monitor mymaster 127.0.0.1 {primary.port} 2\n")
        return self._start([REDIS, str(config), "--sentinel"], port, {"bind": "127.0.0.1"})

    def cluster(self, **settings: Argument) -> Cluster:
        ports = self.free_ports(3)
        settings["peers"] = peer_list(ports)
        return Cluster([self._start([MAYFLY], port, settings) for port in ports])

    def _start(self, program: list[str], port: int | None, settings: dict[str, Argument]) -> Server:
        port = port or self.free_ports(1)[0]
        directory = self.directory / str(port)
        command = program + flags({"port": port, "dir": str(directory), **settings})
        server = Server(command, port, directory, password=str(settings.get("requirepass", "")) or None)
        self.callback(server.close)
        server.start()
        return server

    def _reserve(self, port: int) -> bool:
        """Keeps parallel test runs apart: only one process at a time can bind an abstract socket name."""
        try:
            self.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0mayfly-test-port-{port}")
        except OSError:
            return False
        return True
