"""One server process: its life, what it says of itself, and what /proc says of it."""

import os
import random
import re
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .client import Client, Reply, ReplyError
from .common import SERVER_CORE, BenchError, Trial, flags, pinned, wait_for

PORTS = range(7000, 8000)
PORT_OFFSETS = (0, 2000, 10000, 20000)  # A Mayfly node in a cluster listens on all of these.
LOG_LINES_SHOWN = 10

# A peer at its best: no disk, no pause before a sync, and no replica dropped for lagging.
PEER_SETTINGS: dict[str, object] = {
    "bind": "127.0.0.1",
    "save": "",
    "appendonly": "no",
    "repl_diskless_sync_delay": 0,
    "repl_diskless_load": "swapdb",
    "client_output_buffer_limit": "replica 0 0 0",
}


def is_free(port: int) -> bool:
    with ExitStack() as stack, suppress(OSError):
        for offset in PORT_OFFSETS:
            stack.enter_context(socket.create_server(("127.0.0.1", port + offset)))
        return True
    return False


def free_ports() -> Iterator[int]:
    return filter(is_free, random.sample(PORTS, len(PORTS)))


class Server:
    """Starts when made. It leads a process group, so that its forks are counted and killed with it."""

    def __init__(self, command: list[str], port: int, log: Path) -> None:
        self.port = port
        self._command = command
        self._log = log
        self.start()

    def start(self) -> None:
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, start_new_session=True)

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
        if self._process.returncode is None:
            self.signal(signal.SIGKILL)
            self._process.wait()

    def signal(self, number: signal.Signals) -> None:
        os.killpg(self._process.pid, number)

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def log_tail(self) -> str:
        lines = self.log().splitlines()[-LOG_LINES_SHOWN:]
        return "\n    ".join([f"The log of port {self.port} ends:", *lines])

    def call(self, *command: object) -> Reply:
        with Client(self.port) as client:
            return client.call(*command)

    def info(self, section: str) -> dict[str, str]:
        """Empty while the server runs but cannot answer."""
        if (status := self._process.poll()) is not None:
            raise BenchError(f"the server on port {self.port} exited with status {status}")
        with suppress(ConnectionError, ReplyError):
            return dict(re.findall(r"^(\w+):(.*)\r$", str(self.call("INFO", section)), re.MULTILINE))
        return {}

    def await_start(self) -> None:
        """Checks the process id, since another program may have taken the port since we chose it."""
        pid = str(self._process.pid)
        wait_for(f"port {self.port} to answer", lambda: self.info("server").get("process_id") == pid)

    def key_count(self) -> int:
        return int(str(self.call("DBSIZE")))

    def resident_bytes(self) -> int:
        """Anonymous memory of the server and its forks. A page that they share counts once."""
        total = 0
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError, FileNotFoundError):
                if os.getpgid(int(process.name)) == self._process.pid:
                    sizes = re.findall(r"Pss_Anon:\s+(\d+) kB", (process / "smaps_rollup").read_text())
                    total += sum(map(int, sizes)) * 1024
        return total


@contextmanager
def launch(trial: Trial, port: int, cores: list[int], settings: dict[str, object]) -> Iterator[Server]:
    with TemporaryDirectory(prefix="mayfly-bench-") as folder:
        settings = {"port": port, "dir": folder} | ({} if trial.is_mayfly else PEER_SETTINGS) | settings
        server = Server(pinned(cores, trial.binary, *flags(settings)), port, Path(folder, "output.log"))
        try:
            yield server
        except (BenchError, OSError) as error:
            error.add_note(server.log_tail())
            raise
        finally:
            server.kill()


@contextmanager
def single_server(trial: Trial, **settings: object) -> Iterator[Server]:
    with launch(trial, next(free_ports()), SERVER_CORE, settings) as server:
        server.await_start()
        yield server
