"""Runs mayfly-load. Options are named as on its command line, with underscores."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from .common import LOAD_CORE, BenchError, Trial, flags, pinned, wait_for
from .server import Server

KEY_SIZE = 16

Report = dict[str, float]


class Load:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def await_report(self) -> Report:
        output, errors = self._process.communicate()
        if self._process.returncode != 0:
            raise BenchError(errors.strip() or f"mayfly-load exited with status {self._process.returncode}")
        report: Report = json.loads(output)
        return report

    def stop(self) -> Report:
        self._process.terminate()
        return self.await_report()

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise BenchError(f"mayfly-load ended early: {self.await_report()}")


@contextmanager
def _start(trial: Trial, server: Server, cores: list[int], options: dict[str, object]) -> Iterator[Load]:
    command = pinned(cores, trial.load_binary, *flags({"port": server.port, "keys": trial.keys} | options))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Load(process)
        finally:
            process.kill()


def run_load(trial: Trial, server: Server, cores: list[int], options: dict[str, object]) -> Report:
    with _start(trial, server, cores, options) as load:
        return load.await_report()


@contextmanager
def background_load(trial: Trial, server: Server, cores: list[int], **options: object) -> Iterator[Load]:
    """Gives the load once it has connected."""

    def has_connected() -> bool:
        load.check_running()
        return int(server.info("clients").get("connected_clients", 0)) > 1  # INFO itself is one.

    with _start(trial, server, cores, options) as load:
        wait_for("the load to connect", has_connected)
        yield load


def fill(trial: Trial, server: Server, **options: object) -> Report:
    """Sends one request for each key, in order: a SET, unless another workload is named."""
    defaults: dict[str, object] = {"workload": "set", "each_key_once": 1, "connections": 4, "pipeline": 64}
    return run_load(trial, server, LOAD_CORE, defaults | options)


def count_missing(trial: Trial, server: Server, **options: object) -> int:
    return int(fill(trial, server, workload="get", **options)["misses"])
