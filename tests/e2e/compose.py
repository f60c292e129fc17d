"""Finds Docker Compose, and names our files for it."""

import os
import subprocess
from contextlib import suppress
from functools import cache

import pytest

from servers import ROOT

PLAIN, SHARDED = ROOT / "deploy/compose.yaml", ROOT / "deploy/shards/compose.yaml"


def succeeds(*command: object) -> bool:
    with suppress(FileNotFoundError):
        return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0
    return False


@cache
def compose_program() -> list[str]:
    for program in (["docker", "compose"], ["docker-compose"]):
        if succeeds(*program, "version"):
            return program
    pytest.skip("Docker Compose is not installed")


def compose_environment(**variables: str) -> dict[str, str]:
    """Without the variables that steer the user's own cluster."""
    return {n: v for n, v in os.environ.items() if not n.startswith(("MAYFLY_", "COMPOSE_"))} | variables
