"""The image, the package in it and both Compose files, on a real engine: tests/run docker."""

import json
import urllib.request

import pytest
import redis

from compose import PLAIN, SHARDED
from projects import HERE, START_PATIENCE, TOOLS, Project, find_base, run
from servers import wait_until
from tool import mayfly

CHOSEN_PASSWORD = "open $e$ame \"'"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    base = find_base(tmp_path_factory.mktemp("base"))
    run("docker", "build", "--build-arg", f"BASE={base}", "--tag", TOOLS, HERE)
    return base


@pytest.fixture(scope="module")
def plain(base):
    with Project(PLAIN, base, 3) as project:
        project.up()
        yield project


@pytest.fixture(scope="module")
def sharded(base):
    with Project(SHARDED, base, 6, MAYFLY_PASSWORD=CHOSEN_PASSWORD) as project:
        project.up()
        yield project


def follow_failovers(project, applications, keys):
    """Each count must go on from where it was, so each client has found the one true primary."""
    counts = dict.fromkeys(keys, 0)

    def all_count_up():
        for count_up in applications:
            for key in keys:
                count = count_up(key)
                assert count > counts[key]  # A client that resends may count twice.
                counts[key] = count

    all_count_up()
    for fault, remedy in [("kill", "start"), ("pause", "unpause")]:
        victim = project.container(project.primaries()[0])
        run("docker", fault, victim)
        try:
            all_count_up()
        finally:
            run("docker", remedy, victim)
        project.settle()


def test_a_node_is_confined_and_limited_and_wants_the_password(plain):
    assert plain.compose("exec", "-T", "node1", "id", "-u") == "6379"
    assert plain.inspect(1)["HostConfig"]["Memory"] == 2**30
    assert plain.client(1).config_get("maxmemory-policy") == {"maxmemory-policy": "allkeys-adaptive"}
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", plain.port(1)).get("key")
    assert plain.password not in json.dumps(plain.inspect(1)) + plain.compose("logs")
    inside = plain.compose("exec", "-T", "node1", "mayfly", "status", f"127.0.0.1:{plain.port(1)}")
    assert f"mayfly3:{plain.port(3)}" in inside
    outside = mayfly("status", f"127.0.0.1:{plain.port(1)}", REDISCLI_AUTH=plain.password).stdout
    assert f"127.0.0.1:{plain.port(3)}" in outside


def test_each_installation_has_its_own_secrets_and_a_password_can_be_chosen(plain, sharded):
    assert len(plain.password) == 48
    assert sharded.password == CHOSEN_PASSWORD
    secrets = [p.compose("exec", "-T", "node2", "cat", "/secrets/cluster-secret") for p in (plain, sharded)]
    assert len({*secrets, plain.password}) == 3
    assert (
        run(
            "docker",
            "run",
            "--rm",
            "--network=none",
            "--entrypoint=ls",
            plain.inspect(1)["Image"],
            "-A",
            "/secrets",
        )
        == ""
    )


def test_sentinel_and_plain_clients_follow_failovers(plain):
    applications = [
        plain.application("host", "sentinel", *(f"127.0.0.1:{plain.port(n, 27)}" for n in plain.nodes)),
        plain.application("container", "sentinel", *(f"mayfly{n}:{plain.port(n, 27)}" for n in plain.nodes)),
        plain.application("container", "plain", "mayfly:6379"),
    ]
    follow_failovers(plain, applications, ["count"])


def test_cluster_clients_follow_failovers(sharded):
    assert len(sharded.primaries()) == 3
    applications = [
        sharded.application("host", "cluster", f"127.0.0.1:{sharded.port(1)}"),
        sharded.application("container", "cluster", "mayfly:6379"),
    ]
    follow_failovers(sharded, applications, ["a", "b", "c"])  # One for each shard.
    assert [sharded.client(node).dbsize() for node in sharded.nodes] == [1] * 6


@pytest.mark.parametrize(("drilled", "spared"), [("plain", "sharded"), ("sharded", "plain")])
def test_the_drill_passes_and_touches_nothing_else(request, drilled, spared):
    drilled, spared = request.getfixturevalue(drilled), request.getfixturevalue(spared)

    def what_must_stay():
        neighbours = [(spared.container(n), spared.inspect(n)["State"]["StartedAt"]) for n in spared.nodes]
        configs = [sorted(drilled.inspect(n)["Config"]["Env"]) for n in drilled.nodes]
        keys = sorted(key for n in drilled.primaries() for key in drilled.client(n).scan_iter())
        return (
            neighbours,
            configs,
            keys,
            run("docker", "ps", "-aq", f"--filter=network={drilled.name}_cluster").count("\n"),
        )

    before, containers = what_must_stay(), {drilled.container(node) for node in drilled.nodes}
    result = json.loads(mayfly("drill", "--compose", "--project", drilled.name, "--json").stdout)
    assert [fault["fault"] for fault in result["faults"]] == [
        "kill",
        "pause",
        "disconnect",
        "re-create",
        "switchover",
    ]
    assert all(fault["writes"] > 0 for fault in result["faults"])
    assert "evict" not in result["verdict"]
    drilled.settle()
    assert what_must_stay() == before
    assert len(containers - {drilled.container(node) for node in drilled.nodes}) == 1


def test_the_drill_names_a_project_that_does_not_run(plain):
    assert (
        "runs no Mayfly node" in mayfly("drill", "--compose", "--project", plain.name[:-1], expect=3).stderr
    )


def test_prometheus_scrapes_every_node_and_loads_the_rules(plain):
    plain.compose("--profile", "prometheus", "up", "--detach")

    def ask(path):
        try:
            with urllib.request.urlopen(
                f"http://127.0.0.1:{plain.port(0, 9)}/api/v1/{path}", timeout=10
            ) as reply:
                return json.load(reply)["data"]
        except OSError:
            return None

    def scrapes_all():
        return [target["health"] for target in (ask("targets") or {}).get("activeTargets", [])] == ["up"] * 3

    wait_until(scrapes_all, "Prometheus scrapes three nodes", START_PATIENCE)
    assert any(rule["type"] == "alerting" for group in ask("rules")["groups"] for rule in group["rules"])
    plain.compose("--profile", "prometheus", "rm", "--stop", "--force", "prometheus")


def test_down_and_up_keeps_the_data_and_the_password(base):
    with Project(PLAIN, base, 3) as project:
        project.up()
        password, keys = project.password, {f"warm{i}": "x" * 100 for i in range(100_000)}
        project.client(project.primaries()[0]).mset(keys)
        project.compose("down")
        project.up()
        assert project.password == password
        assert [project.client(node).dbsize() for node in project.nodes] == [len(keys)] * 3


def test_the_package_installs_runs_and_is_purged_on_a_bare_system(plain):
    """The image is the base and the package, with no more than the package asks for."""
    script = """
        test "$(stat -c %U:%a /etc/mayfly/mayfly.conf)" = mayfly:640
        timeout --preserve-status 60 /usr/bin/mayfly up --shards 3 >/tmp/log &
        until grep -q 'Mayfly is up' /tmp/log; do kill -0 $!; sleep 0.1; done
        /usr/bin/mayfly status
        kill $!; wait $!
        dpkg --purge mayfly
        test ! -e /etc/mayfly
    """
    command = ["docker", "run", "--rm", "--network=none", "--user=root", "--entrypoint=bash"]
    assert "all 3 shards serve" in run(*command, plain.inspect(1)["Image"], "-ec", script)
