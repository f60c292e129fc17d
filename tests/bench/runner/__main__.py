"""Measures Mayfly beside peer servers, in alternating rounds, and prints a Markdown table.

The exit status tells whether every row could be measured, not whether it met its target.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from . import report
from .common import CORES, LOAD_CORE, BenchError, Trial
from .row import Row
from .rows import ROWS, trace_rows

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
FEWEST_KEYS = 1000


def select_rows(known: list[Row], patterns: str) -> list[Row]:
    rows: list[Row] = []
    for pattern in patterns.split(","):
        if not (matches := [row for row in known if fnmatch(row.name, pattern)]):
            raise argparse.ArgumentTypeError(f"no row is called '{pattern}'")
        rows += matches
    return [row for row in known if row in rows]


def parse_arguments() -> argparse.Namespace:
    names = ", ".join(dict.fromkeys(re.sub(r"^(command-\w+)-.*", r"\1-*", row.name) for row in ROWS))
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__, epilog=f"Rows: {names}.")
    add = parser.add_argument
    add("peers", nargs="*", type=Path, metavar="PEER-BINARY", help="a redis-server or valkey-server")
    add("--rows", help="names or patterns, as in 'get,exp*' [all but soak, memory-sizes, command-*]")
    add("--traces", type=Path, metavar="DIR", help="adds a row misses-NAME for each NAME.txt or NAME.txt.xz")
    add("--quick", action="store_true", help="one short round with few keys, to check that it all runs")
    add("--keys", type=int, help="every row's size scales with it [1000000]")
    add("--seconds", type=float, help="the length of a throughput round; most rows take a share of it [1.5]")
    add("--rounds", type=int, help="[1 to 11, by row]")
    add("--mayfly", type=Path, metavar="PATH", help="use this mayfly-server instead of building one")
    add("--load", type=Path, metavar="PATH", help="use this mayfly-load instead of building one")
    if parser.parse_args().quick:
        parser.set_defaults(keys=20_000, seconds=0.2, rounds=1)
    else:
        parser.set_defaults(keys=1_000_000, seconds=1.5)
    arguments = parser.parse_args()
    too_few_rounds = arguments.rounds is not None and arguments.rounds < 1
    if arguments.keys < FEWEST_KEYS or arguments.seconds < 0.1 or too_few_rounds:
        parser.error(f"the least that can be measured is --keys {FEWEST_KEYS} --seconds 0.1 --rounds 1")
    traces = trace_rows(arguments.traces) if arguments.traces else []
    if arguments.traces and not traces:
        parser.error(f"{arguments.traces} holds no NAME.txt or NAME.txt.xz")
    known = ROWS + traces
    try:
        usual = [row for row in known if row.by_default]
        arguments.rows = select_rows(known, arguments.rows) if arguments.rows else usual
    except argparse.ArgumentTypeError as error:
        parser.error(str(error))
    return arguments


def build(targets: list[str]) -> None:
    options = ["-DMAYFLY_TESTS=ON", "-DCMAKE_BUILD_TYPE=Release", "-DMAYFLY_SANITIZE=OFF"]
    for command in (
        [str(ROOT / "deploy/install-packages"), "libcmocka-dev"],  # MAYFLY_TESTS needs it.
        ["cmake", "-S", str(ROOT), "-B", str(BUILD), *options],
        ["cmake", "--build", str(BUILD), "--parallel", str(os.cpu_count()), "--target", *targets],
    ):
        subprocess.run(command, stdout=sys.stderr, check=True)


def peer_name(binary: Path) -> str:
    banner = subprocess.run([binary, "--version"], capture_output=True, text=True, check=True).stdout
    match = re.match(r"(\w+) server v=(\S+)", banner)
    return f"{match[1]} {match[2]}" if match else binary.name


def prepare(arguments: argparse.Namespace) -> list[Trial]:
    products = [(peer_name(peer), peer, False) for peer in arguments.peers]
    given = {"mayfly-server": arguments.mayfly, "mayfly-load": arguments.load}
    if missing := [target for target, path in given.items() if not path]:
        build(missing)
    mayfly, load = ((path or BUILD / target).resolve(strict=True) for target, path in given.items())
    products.insert(0, ("Mayfly", mayfly, True))
    return [Trial(*product, load, arguments.keys, arguments.seconds) for product in products]


def measure(row: Row, trials: list[Trial], rounds: int) -> tuple[list[report.Samples], bool]:
    """Returns each product's samples, and whether any product failed. One that did has no samples."""
    results: list[report.Samples] = [[] for _ in trials]
    failed = False
    with ExitStack() as stack:
        running = {
            index: stack.enter_context(
                closing(row.measure(replace(trial, seconds=trial.seconds * row.round_share)))
            )
            for index, trial in enumerate(trials)
            if trial.is_mayfly or not row.mayfly_only
        }
        for _ in range(rounds):
            for index, measurement in list(running.items()):
                try:
                    results[index].append(next(measurement))
                except (BenchError, OSError) as error:
                    notes = getattr(error, "__notes__", [])
                    print(f"{row.name}: {trials[index].name}: {error}", *notes, sep="\n  ", file=sys.stderr)
                    results[index].clear()
                    del running[index]
                    failed = True
    return results, failed


def main() -> int:
    arguments = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))  # Unwinding stops the servers.
    try:
        trials = prepare(arguments)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"tests/bench/run: {error}")

    os.sched_setaffinity(0, LOAD_CORE)
    print(
        f"Medians unless marked, at --keys {arguments.keys} (rows name their sizes at 1M), cores {CORES}.\n"
    )
    print(report.header(trials), flush=True)
    any_failed = False
    for row in arguments.rows:
        results, failed = measure(row, trials, arguments.rounds or row.rounds)
        any_failed |= failed
        print(*report.lines(row, results), sep="\n", flush=True)
    return int(any_failed)


if __name__ == "__main__":
    sys.exit(main())
