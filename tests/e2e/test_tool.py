"""`mayfly status`, `switchover`, `remove` and `recover`."""

import os
import pty
import re
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

import relay
from resp import PATIENCE
from servers import PEER_PORT_OFFSET, Cluster, peer_list, primary_among, wait_until
from tool import address, command, environment, mayfly, status_when
from workloads import count_present, fill


def test_help_and_version():
    assert re.fullmatch(r"mayfly \d+\.\d+\.\d+\n", mayfly("--version").stdout)
    overview = mayfly("--help").stdout
    assert mayfly(expect=2).stderr == overview
    for name in ["status", "switchover", "remove", "recover", "drill"]:
        assert f"\n  {name} " in overview
        assert mayfly(name, "--help").stdout.startswith(f"Usage: mayfly {name} ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("stats", "unknown subcommand 'stats'"),
        ("status --yes", "unknown option --yes"),
        ("status --json=no", "--json takes no value"),
        ("status --node", "--node needs a value"),
        ("status 7001", "'7001' is not a HOST:PORT"),
        ("status --timeout 0", "--timeout takes milliseconds"),
        ("switchover 127.0.0.1:1 127.0.0.1:2", "too many arguments"),
        ("remove", "remove needs HOST:PORT"),
        ("drill --port 7001", "are chosen by the drill"),
        ("drill 127.0.0.1:1 --write-ack async", "settings are for a throwaway cluster"),
    ],
)
def test_bad_usage_is_named(arguments, message):
    assert message in mayfly(*arguments.split(), expect=2).stderr


def test_what_is_not_a_cluster_is_named(servers, server, oracle):
    closed, *founders = servers.free_ports(3)
    waiting = servers.mayfly(port=founders[0], peers=peer_list(founders))
    assert "Connection refused" in mayfly("status", f"127.0.0.1:{closed}", expect=3).stdout
    assert "this is a single server" in mayfly("status", server, expect=3).stdout
    assert "it is not a Mayfly node" in mayfly("recover", oracle, expect=3).stderr
    assert "waiting to found or join" in mayfly("status", waiting, expect=3).stdout
    with server.frozen():
        assert "no reply in time" in mayfly("status", server, "--timeout", 100, expect=3).stdout


def test_the_password_comes_from_a_flag_or_the_environment(servers):
    node = servers.cluster(requirepass="open sesame").primary
    assert "needs a password" in mayfly("status", node, expect=3).stdout
    assert "the password is wrong" in mayfly("status", node, REDISCLI_AUTH="guess", expect=3).stdout
    mayfly("status", node, REDISCLI_AUTH="open sesame")
    mayfly("status", node, "--password", "open sesame", REDISCLI_AUTH="guess")


def test_an_acl_user_can_do_what_its_rules_allow(servers):
    cluster = servers.cluster(requirepass="open sesame")
    for node in cluster.nodes:
        node.client().execute_command("ACL SETUSER watcher on >secret +mayfly|status +info")
        node.client().execute_command("ACL SETUSER operator on >secret +mayfly +info +failover")
    node = cluster.primary
    refusal = mayfly("status", node, "--user", "nobody", REDISCLI_AUTH="secret", expect=3)
    assert "the user or the password is wrong" in refusal.stdout
    mayfly("status", node, "--user", "watcher", REDISCLI_AUTH="secret")
    login = ("--node", node, "--password", "secret", "--user")
    assert "NOPERM" in mayfly("switchover", *login, "watcher", expect=1).stderr
    assert "is now the primary" in mayfly("switchover", *login, "operator").stdout


def test_status_follows_a_cluster_as_it_loses_members(servers, cluster):
    old, (first, second) = cluster.primary, cluster.replicas
    fill(old, "key", 10)
    status = status_when(first, "healthy")
    assert status["primary"] == address(old)
    offset = old.info("replication")["master_repl_offset"]
    for node in cluster.nodes:
        member = status["members"][node.port]
        assert (member["in_sync"], member["answers"], member["keys"], member["offset"]) == (
            True,
            True,
            10,
            offset,
        )
        assert (member["role"], member["lag_bytes"]) == (("primary", None) if node is old else ("replica", 0))
    table = mayfly("status", second).stdout
    assert re.search(rf"^{address(old)} +primary +yes +yes +yes +{offset} +- +10$", table, re.MULTILINE)
    assert f"Healthy: {address(old)} serves, and any 1 of the 3 members can fail." in table

    with old.frozen():
        new = primary_among(cluster.replicas)
        status = status_when(first, "degraded", "--timeout", 1000)
        assert status["primary"] == address(new)
        assert status["members"][old.port]["problem"] == "no reply in time"
        assert not status["members"][old.port]["in_sync"]
    old.kill()
    assert "Degraded" in mayfly("status", "--node", peer_list([old.port, first.port])).stdout

    stranger = servers.mayfly()
    assert "Degraded" in mayfly("status", "--node", peer_list([stranger.port, first.port])).stdout
    first.kill()
    assert "mayfly recover" in status_when(second, "majority-lost")["advice"]
    assert "Not serving" in mayfly("switchover", "--node", second, expect=1).stderr


def test_members_that_run_but_are_cut_off_are_not_recovered(servers):
    ports = servers.free_ports(3)
    with ExitStack() as network:
        for port in ports:
            network.enter_context(relay.Relay(port + PEER_PORT_OFFSET))
        cluster = Cluster([servers.mayfly(port=port, peers=peer_list(ports, relay.HOST)) for port in ports])
        # The members are listed at addresses where clients cannot reach them.
        members = status_when(cluster.replicas[0], "healthy")["members"]
        assert (members[cluster.primary.port]["running"], members[cluster.primary.port]["answers"]) == (
            True,
            False,
        )
    assert "network" in status_when(peer_list(ports), "split")["advice"]
    assert "would not help" in mayfly("recover", peer_list(ports), "--yes", expect=1).stderr


def test_switchover(cluster):
    old, (first, second) = cluster.primary, cluster.replicas
    assert mayfly("switchover", second, "--node", first).stdout == f"{address(second)} is now the primary.\n"
    assert second.client().set("key", "value")
    assert "already the primary" in mayfly("switchover", second, "--node", old).stdout
    assert "is not a member" in mayfly("switchover", "127.0.0.1:1", "--node", old, expect=1).stderr

    cluster.settle()
    first.kill()
    wait_until(lambda: second.info("replication")["in_sync_replicas"] == 1, "it leaves the in-sync set")
    assert "cannot take over" in mayfly("switchover", first, "--node", old, expect=1).stderr
    assert mayfly("switchover", "--node", old).stdout == f"{address(old)} is now the primary.\n"
    assert old.client().get("key") == b"value"


def test_removing_the_primary_switches_over_first_and_it_stays_out(cluster):
    old, rest = cluster.primary, cluster.replicas
    fill(old, "key", 100)
    done = mayfly("remove", old, "--node", old)
    assert "is now the primary" in done.stdout
    assert "one more failure can now stop the cluster" in done.stderr
    assert count_present(Cluster(rest).primary, "key", 100) == 100

    old.stop()
    old.start()
    old.wait_for_log("This node was removed")
    assert old.connect().call("GET", "key:0").text.startswith("MASTERDOWN ")
    assert set(status_when(old, "healthy")["members"]) == {node.port for node in rest}
    assert f"{address(old)} was removed" in mayfly("status", old).stdout


def test_a_dead_member_is_replaced_and_a_needed_one_is_kept(servers, cluster):
    primary, (dead, alive) = cluster.primary, cluster.replicas
    dead.kill()
    wait_until(lambda: primary.info("replication")["in_sync_replicas"] == 1, "it leaves the in-sync set")
    status_when(primary, "degraded")
    assert "no majority" in mayfly("remove", alive, "--node", primary, expect=1).stderr
    fresh = servers.mayfly(join=address(alive))
    Cluster([primary, alive, fresh])
    assert mayfly("remove", dead, "--node", fresh).stderr == ""
    assert set(status_when(primary, "healthy")["members"]) == {primary.port, alive.port, fresh.port}


@contextmanager
def asked_to_recover(node):
    """Runs it on a terminal up to its question. Yields a function that answers, and returns how it ended."""
    keyboard, terminal = pty.openpty()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command("recover", node), stdin=terminal, env=environment(), **pipes) as process:
        try:
            output = b""
            while not output.endswith(b"Type yes to go ahead: "):
                output += (more := os.read(process.stdout.fileno(), 4096))
                assert more, output

            def answer(text):
                os.write(keyboard, text.encode() + b"\n")
                rest, _ = process.communicate(timeout=PATIENCE)
                return process.returncode, (output + rest).decode()

            yield answer
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def test_recovering_from_a_lost_majority(servers, cluster):
    survivor, *lost = [*cluster.replicas, cluster.primary]
    fill(cluster.primary, "key", 100)
    assert "nothing to recover" in mayfly("recover", survivor).stdout
    for node in lost:
        node.kill()
    before = status_when(survivor, "majority-lost")

    refused = mayfly("recover", survivor, expect=1)
    assert "add --yes" in refused.stderr
    assert f"The best copy left is on {address(survivor)}: 100 keys" in refused.stdout
    assert all(address(node) in refused.stdout.partition("must be stopped")[2] for node in lost)
    with asked_to_recover(survivor) as answer:
        assert answer("y")[0] == 1
    assert status_when(survivor, "majority-lost")["cluster"] == before["cluster"]
    with asked_to_recover(survivor) as answer:
        assert answer("yes")[0] == 0
    assert count_present(survivor, "key", 100) == 100
    assert survivor.client().set("later", "write")

    returning = lost[0]
    returning.start()
    returning.wait_for_log("This node was removed")
    assert list(status_when(returning, "healthy")["members"]) == [survivor.port]
    returning.stop()
    returning.wipe()
    rejoined = servers.mayfly(port=returning.port, join=address(survivor))
    Cluster([survivor, rejoined])
    assert rejoined.client().get("later") == b"write"


def test_a_recovery_is_dropped_if_the_members_return_during_the_question(cluster):
    for node in cluster.replicas:
        node.kill()
    before = status_when(cluster.primary, "majority-lost")
    with asked_to_recover(cluster.primary) as answer:
        for node in cluster.replicas:
            node.start()
        cluster.settle()
        status, output = answer("yes")
    assert (status, "no longer as described" in output) == (1, True)
    assert status_when(cluster.primary, "healthy")["cluster"] == before["cluster"]


def test_recovering_from_the_best_stale_copy(servers):
    ports = servers.free_ports(5)  # The voters keep a majority while both replicas are frozen.
    nodes = [
        servers.mayfly(port=port, peers=peer_list(ports), vote_only="no" if port in ports[:3] else "yes")
        for port in ports
    ]
    cluster = Cluster(nodes[:3])
    primary, (staler, fresher) = cluster.primary, cluster.replicas
    fill(primary, "early", 10)
    with staler.frozen():
        fill(primary, "middle", 2000, size=10_000)  # More than its sockets hold for it.
        with fresher.frozen():
            fill(primary, "late", 1)
            primary.kill()
    assert "mayfly recover" in status_when(staler, "copy-lost")["advice"]

    output = mayfly("recover", staler, "--yes").stdout
    assert "The last in-sync copy is lost" in output
    assert "this copy is stale" in output
    assert f"Recovered: {address(fresher)} is the primary" in output
    primary.start()
    cluster.settle()
    for node in cluster.nodes:
        assert (count_present(node, "early", 10), count_present(node, "middle", 2000)) == (10, 2000)
