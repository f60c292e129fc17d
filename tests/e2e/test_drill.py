"""`mayfly drill`: it passes what is sound, fails what is not, and leaves nothing behind."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from resp import PATIENCE
from servers import MAYFLY, wait_until
from tool import TOOL, address, command, environment, mayfly, status_when
from workloads import contents, fill, stored_keys

FAULTS = ["kill", "quick restart", "freeze", "partition", "slow replica", "switchover"]
COUNTERS = ["lost_writes", "resurrected_keys", "stale_reads"]


def processes_in(directory):
    """The drill's servers run in its temporary directory."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "cwd").startswith(str(directory)):
                found.append(process)
    return found


def is_frozen(process):
    with suppress(OSError):
        return "State:\tT" in (process / "status").read_text()


@pytest.fixture
def scratch(tmp_path):
    """For $TMPDIR. It must be empty and unused again by the end of the test."""
    directory = tmp_path / "scratch"
    directory.mkdir()
    yield directory
    wait_until(lambda: not processes_in(directory) and not any(directory.iterdir()), "nothing is left")


@contextmanager
def drilling(*arguments, **variables):
    """In a process group of its own, as under a terminal."""
    with subprocess.Popen(
        ["env", "--default-signal", *command("drill", *arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment(**variables),
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_default_replication_passes_every_fault(scratch, tmp_path):
    report = tmp_path / "report.html"
    secrets = [f"--{name}=open sesame" for name in ["requirepass", "MasterAuth", "sentinel-password"]]
    done = mayfly("drill", "--json", "--report", report, *secrets, "--user=ali on >sesame", TMPDIR=scratch)
    result = json.loads(done.stdout)
    assert result["passed"]
    assert [fault["fault"] for fault in result["faults"]] == FAULTS
    for fault in result["faults"]:
        assert [fault[counter] for counter in COUNTERS] == [0, 0, 0]
        assert fault["recovered"]
        assert min(fault["writes"], fault["reads"]) > 0
        assert re.search(rf"{fault['fault']} .* ok\n", done.stderr)

    page = report.read_text()
    assert "sesame" not in page + done.stdout
    assert not re.search(r"\b(src|href)=|url\(", page), "the page needs another file"
    shown = json.loads(re.search(r'id="result">(.*?)</script>', page)[1])
    roles = {role for tick in shown.pop("timeline")["ticks"] for role in tick["roles"]}
    assert roles >= {"primary", "replica", "out of sync", "no answer"}
    assert shown == result


def test_shards_pass_every_fault_and_slot_moves(scratch):
    result = json.loads(mayfly("drill", "--shards", 2, "--json", TMPDIR=scratch).stdout)
    faults = {fault["fault"]: fault for fault in result["faults"]}
    assert list(faults) == [*FAULTS[:-1], "slot move", "broken move", "switchover"]
    assert result["passed"]
    assert all(min(fault["writes"], fault["reads"]) > 0 for fault in faults.values())


def test_async_replication_is_caught_losing_writes(scratch):
    # A longer lease keeps a cut-off primary taking writes however busy the machine is.
    # A cache that may evict, but is far from full, has no excuse.
    settings = ["--failure-timeout=600", "--maxmemory=1gb", "--maxmemory-policy=allkeys-lru"]
    table = mayfly("drill", "--write-ack", "async", *settings, expect=1, TMPDIR=scratch).stdout
    assert "evict" not in table
    lost, stale = re.search(
        r"FAILED: (\d+) lost writes, \d+ resurrected keys and (\d+) stale", table
    ).groups()
    assert min(int(lost), int(stale)) > 0
    assert all(re.search(rf"^{fault} +\d+ ms +\d+ ms( +\d+){{3}}$", table, re.MULTILINE) for fault in FAULTS)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "sigkill"])
def test_an_ended_drill_leaves_not_even_a_frozen_server(scratch, number):
    with drilling(TMPDIR=scratch) as drill:
        wait_until(lambda: any(map(is_frozen, processes_in(scratch))), "it freezes a node", 2 * PATIENCE)
        os.killpg(drill.pid, number)
        assert drill.wait(PATIENCE) == -number


def test_a_server_that_dies_by_itself_fails_the_drill(scratch):
    with drilling("--json", TMPDIR=scratch) as drill:
        assert drill.stderr.readline().startswith("Drilling")
        for server in processes_in(scratch):
            with suppress(ProcessLookupError):
                os.kill(int(server.name), signal.SIGKILL)
        output, _ = drill.communicate(timeout=PATIENCE)
    assert drill.returncode == 1
    assert "ended by itself, with signal 9" in json.loads(output)["verdict"]


def test_what_stops_it_from_starting_is_named(scratch, tmp_path):
    assert (
        "unknown setting 'write-akc'"
        in mayfly("drill", "--write-akc", "async", expect=3, TMPDIR=scratch).stderr
    )
    assert (
        "cannot write" in mayfly("drill", "--report", tmp_path / "no/such", expect=2, TMPDIR=scratch).stderr
    )

    assert "docker ps failed" in mayfly("drill", "--compose", expect=3, PATH=tmp_path).stderr
    assert "takes no address and no setting" in mayfly("drill", "--compose", "--shards=3", expect=2).stderr

    def complaint(path):
        alone = [shutil.copy(TOOL, tmp_path), "drill", "--maxmemory", "lots"]
        return subprocess.run(
            alone,
            capture_output=True,
            text=True,
            env=environment(PATH=path, TMPDIR=scratch),
            timeout=PATIENCE,
        ).stderr

    assert "neither beside this program nor on PATH" in complaint(tmp_path)
    assert "maxmemory" in complaint(f"{tmp_path}:{Path(MAYFLY).parent}")


def test_a_running_cluster_gets_only_a_switchover_and_keeps_only_its_own_keys(cluster):
    old = cluster.primary
    fill(old, "mine", 100)
    before = contents(old)
    result = json.loads(mayfly("drill", cluster.replicas[0], "--json").stdout)
    assert [(fault["fault"], fault["node"]) for fault in result["faults"]] == [("switchover", address(old))]
    assert result["total"]["writes"] > 0
    cluster.settle()
    assert cluster.primary is not old
    assert contents(cluster.primary) == before

    with drilling(old) as drill:
        wait_until(lambda: stored_keys(old) > len(before), "it writes")
        os.killpg(drill.pid, signal.SIGINT)
        drill.wait(PATIENCE)
    cluster.settle()
    assert contents(cluster.primary) == before

    cluster.replicas[0].kill()
    status_when(cluster.primary, "degraded")
    assert "needs a healthy cluster" in mayfly("drill", cluster.primary, expect=1).stderr
