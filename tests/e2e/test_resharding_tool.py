"""mayfly add-shard, remove-shard and rebalance, and the other subcommands across shards."""

import json
import os
import pty
import signal
import subprocess
from typing import Any

from resp import Error
from servers import Server, Servers, peer_list, wait_until
from tool import address, command, environment, mayfly, status_when

KEYS = 300
SETTINGS = {"cluster_enabled": "yes", "failure_timeout": 500}


def found(servers: Servers, count: int, shards: int) -> list[Server]:
    ports = servers.free_ports(count)
    nodes = [servers.mayfly(port=port, peers=peer_list(ports), shards=shards, **SETTINGS) for port in ports]
    status_when(nodes[0], "healthy")
    return nodes


def ask_owner(nodes: list[Server], commands: list[list[Any]]) -> list[Any]:
    """Follows MOVED."""
    connections = {node.port: node.connect() for node in nodes if node.running}

    def ask(port: int, words: list[Any]) -> Any:
        reply = connections[port].call(*words)
        is_moved = isinstance(reply, Error) and reply.text.startswith("MOVED")
        return ask(int(reply.text.rpartition(":")[2]), words) if is_moved else reply

    return [ask(next(iter(connections)), words) for words in commands]


def check_keys(nodes: list[Server], slots: list[int]) -> None:
    status = status_when(nodes[0], "healthy")
    assert [shard["slots"] for shard in status["shards"]] == slots
    assert sum(m["keys"] for m in status["members"].values() if m["role"] == "primary") == KEYS
    assert ask_owner(nodes, [["GET", i] for i in range(KEYS)]) == [b"%d" % i for i in range(KEYS)]


def on_terminal(*arguments: object) -> str:
    ours, theirs = pty.openpty()
    subprocess.run(command(*arguments), stdout=theirs, env=environment(), timeout=180, check=True)
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    return shown


def test_a_cluster_of_one_shard_grows_and_shrinks(servers: Servers) -> None:
    old = found(servers, 3, shards=1)
    ask_owner(old, [["SET", i, i] for i in range(KEYS)])
    new = [servers.mayfly(join=address(old[0]), **SETTINGS) for _ in range(2)]

    assert (
        "Would move slots 8192-16383 from shard 0 to shard 1" in mayfly("add-shard", *new, "--dry-run").stdout
    )
    check_keys(old + new, [16384])
    assert "switch over first" in mayfly("add-shard", old[0], expect=1).stderr
    shown = on_terminal("add-shard", *new)
    assert "Added shard 1" in shown
    assert "%" in shown
    check_keys(old + new, [8192, 8192])
    assert "Balanced" in mayfly("add-shard", *new).stdout

    assert "name the new primary" in mayfly("switchover", "--node", old[0], expect=1).stderr
    assert f"{address(new[1])} is now the primary" in mayfly("switchover", new[1]).stdout
    status_when(old[0], "healthy")
    assert "Shard 1: healthy, 8192 slots" in mayfly("status", old[0]).stdout

    assert "there is no shard 7" in mayfly("remove-shard", 7, "--node", old[0], expect=1).stderr
    assert "Removed shard 1" in mayfly("remove-shard", new[0]).stdout
    check_keys(old, [16384])
    assert "the only shard" in mayfly("remove-shard", 0, "--node", old[0], expect=1).stderr


def test_a_shard_is_added_while_its_members_are_still_joining(servers: Servers) -> None:
    (first,) = found(servers, 1, shards=1)
    ports = servers.free_ports(4)
    recruits = [f"127.0.0.1:{port}" for port in ports]
    with subprocess.Popen(command("add-shard", *recruits, "--node", first), env=environment()) as tool:
        for port in ports:
            servers.mayfly(port=port, join=address(first), **SETTINGS)
    assert tool.returncode == 0


def test_a_tool_that_is_killed_leaves_one_owner_and_rebalance_finishes(servers: Servers) -> None:
    nodes = found(servers, 4, shards=2)
    ask_owner(nodes, [["SET", i, i] for i in range(KEYS)])
    with subprocess.Popen(command("remove-shard", 1, "--node", nodes[0]), env=environment()) as tool:
        wait_until(lambda: "Moving slots" in nodes[1].log(), "the move has begun")
        tool.kill()
    assert "Balanced" in mayfly("rebalance", nodes[0]).stdout
    check_keys(nodes, [8192, 8192])


def test_status_watches_a_failover_and_names_the_shard_that_is_down(servers: Servers) -> None:
    nodes = found(servers, 6, shards=2)
    watch = command("status", nodes[0], "--watch")
    with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True, env=environment()) as tool:
        assert any(line.startswith("Evictions/s") for line in tool.stdout)
        nodes[1].kill()
        assert any("took over shard 1" in line for line in tool.stdout)
        tool.send_signal(signal.SIGINT)

    nodes[3].kill()
    nodes[5].kill()
    status = status_when(nodes[0], "copy-lost")
    assert status["verdict"].startswith("Shard 1: Not serving")
    assert [shard["serving"] for shard in status["shards"]] == [True, False]
    assert json.loads(mayfly("status", nodes[2], "--json", expect=1).stdout)["serving"] is False
