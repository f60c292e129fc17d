"""Runs `mayfly`, the operator's tool: the one beside the server under test."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from servers import MAYFLY, SANITIZER_REPORT, Server, wait_until

TOOL = str(Path(MAYFLY).with_name("mayfly"))
TOOL_PATIENCE = 180


def address(node: Server) -> str:
    return f"127.0.0.1:{node.port}"


def environment(**variables: object) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name != "REDISCLI_AUTH"}
    return inherited | {name: str(value) for name, value in variables.items()}


def command(*arguments: object) -> list[str]:
    """A server stands for its address."""
    return [TOOL, *(address(a) if isinstance(a, Server) else str(a) for a in arguments)]


def mayfly(
    *arguments: object, expect: int | None = 0, **variables: object
) -> subprocess.CompletedProcess[str]:
    """Runs it without a terminal, with these environment variables, and checks its exit status."""
    done = subprocess.run(
        command(*arguments),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=environment(**variables),
        timeout=TOOL_PATIENCE,
    )
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    assert expect in (None, done.returncode), f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def status_when(node: Server, condition: str, *options: object) -> Any:
    """Waits until `mayfly status` finds this condition, and returns its JSON, with the members by port."""

    def found() -> Any:
        done = mayfly("status", node, "--json", *options, expect=None)
        status = json.loads(done.stdout)
        assert (done.returncode == 0) == status["serving"]
        return status if status["condition"] == condition else None

    status = wait_until(found, f"the cluster is {condition}")
    return status | {"members": {int(m["address"].rpartition(":")[2]): m for m in status["members"]}}
