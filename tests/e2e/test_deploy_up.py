"""`mayfly up`, used as its own output says, and deploy/up, which builds the release and then runs it."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress

import pytest
import redis

from resp import PATIENCE, Connection
from servers import PORT_OFFSETS, ROOT, is_free, wait_until
from tool import TOOL, mayfly

BUILD_PATIENCE = 600


class Up:
    """One run, in a process group of its own as under a terminal."""

    def __init__(self, directory, *arguments, program=(TOOL, "up"), scratch="user's scratch"):
        self.scratch = directory / scratch
        self.scratch.mkdir(exist_ok=True)
        self._output = directory / "output"
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [
                    "env",
                    "--default-signal",
                    f"TMPDIR={self.scratch}",
                    *program,
                    *map(str, arguments),
                ],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        print(self.output())

    def output(self):
        return self._output.read_text()

    def wait_for(self, pattern, patience=PATIENCE):
        def found():
            return re.search(pattern, self.output())

        wait_until(lambda: found() or self.process.poll() is not None, f"it prints {pattern!r}", patience)
        assert found()
        return found()

    def wait_until_up(self):
        self.wait_for("start it again", BUILD_PATIENCE)

    def follow_advice(self, label):
        subprocess.run(self.wait_for(f"{label}: +(.*)")[1], shell=True, check=True, timeout=PATIENCE)

    def assert_ends_cleanly(self, status):
        assert self.process.wait(BUILD_PATIENCE) == status
        with pytest.raises(ProcessLookupError):
            os.killpg(self.process.pid, 0)
        assert list(self.scratch.iterdir()) == []


@pytest.fixture
def ports(servers):
    return servers.free_ports(3)


def call(port, *command):
    with Connection(port) as connection:
        return connection.call(*command)


def test_a_failover_a_restart_ctrl_c_and_a_fresh_second_run(tmp_path, ports):
    primary, *replicas = ports
    with Up(tmp_path, "--port", primary) as up:
        up.wait_until_up()
        for port, role in zip(ports, ["primary", "replica", "replica"], strict=True):
            pid = up.wait_for(rf"{role} +redis-cli -p {port} +\(pid (\d+)\)")[1]
            assert f"process_id:{pid}\r\n".encode() in call(port, "INFO", "server")
            up.wait_for(rf"\[{port}\] .*Ready to accept connections")
        assert call(primary, "SET", "key", "value") == "OK"
        assert [call(port, "GET", "key") for port in replicas] == [b"value", b"value"]

        up.follow_advice("see the members")
        up.follow_advice("kill the primary")
        up.wait_for(rf"\[{primary}\] Exited")
        successor = int(up.wait_for(rf"\[({replicas[0]}|{replicas[1]})\] .*Promotion sweep")[1])
        wait_until(lambda: call(successor, "SET", "key", "newer") == "OK", "it takes writes")
        up.follow_advice("start it again")
        wait_until(lambda: call(primary, "GET", "key") == b"newer", "the old primary has rejoined")
        assert call(primary, "ROLE")[0] == b"slave"

        os.killpg(up.process.pid, signal.SIGINT)
        up.assert_ends_cleanly(0)
        assert up.output().count("Exited") == 4, "each log is shown to its end"
    assert all(map(is_free, ports))

    with Up(tmp_path, "--port", primary) as up:
        up.wait_until_up()
        assert call(primary, "DBSIZE") == 0
        up.process.terminate()
        up.assert_ends_cleanly(0)


def test_the_script_builds_the_release_and_runs_it(tmp_path, ports):
    # The linker cannot bear a quote in $TMPDIR.
    with Up(tmp_path, "--port", ports[0], program=[ROOT / "deploy/up"], scratch="scratch") as up:
        up.wait_until_up()
        up.follow_advice("see the members")
        os.killpg(up.process.pid, signal.SIGINT)
        up.assert_ends_cleanly(0)


def test_settings_pass_through_and_sigterm_stops_even_a_frozen_node(tmp_path, ports):
    with Up(tmp_path, "--maxclients", 77, "--port", ports[0], "--requirepass", "open sesame") as up:
        up.wait_until_up()
        for port in ports:
            with Connection(port) as connection:
                assert connection.call("AUTH", "open sesame") == "OK"
                assert connection.call("CONFIG", "GET", "maxclients") == [b"maxclients", b"77"]
        os.kill(int(up.wait_for(r"replica .*pid (\d+)")[1]), signal.SIGSTOP)
        up.process.terminate()
        up.assert_ends_cleanly(0)


def test_three_shards_serve_a_cluster_client(tmp_path, servers):
    ports = servers.free_ports(9)
    with Up(tmp_path, "--shards", 3, "--port", ports[0]) as up:
        up.wait_for("run the drill: .* drill --shards 3\n")
        roles = re.findall(r"shard (\d) +(\w+) +redis-cli -c", up.output())
        assert roles == [(shard, role) for shard in "012" for role in ["primary", "replica", "replica"]]
        with redis.RedisCluster("127.0.0.1", ports[0]) as client:
            assert all(client.set(f"key{i}", i) for i in range(30))
        assert all(call(port, "DBSIZE") > 0 for port in ports)
        up.process.terminate()
        up.assert_ends_cleanly(0)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--shards 0", "--shards takes a number from 1 to 21"),
        ("--port 45534", "--port takes a number from 1 to 45533"),
        ("--dir /", "--dir is chosen here"),
        ("127.0.0.1:7001", "takes no address"),
    ],
)
def test_bad_usage_is_named(arguments, complaint):
    assert complaint in mayfly("up", *arguments.split(), expect=2).stderr


def test_a_bad_setting_is_shown(tmp_path, ports):
    with Up(tmp_path, "--port", ports[0], "--maxmemroy", "1gb") as up:
        up.assert_ends_cleanly(3)
        assert "unknown setting 'maxmemroy'" in up.output()


@pytest.mark.parametrize("offset", PORT_OFFSETS)
def test_a_port_in_use_is_named(tmp_path, ports, offset):
    taken = ports[1] + offset
    with socket.create_server(("127.0.0.1", taken)), Up(tmp_path, "--port", ports[0]) as up:
        up.assert_ends_cleanly(3)
        assert f"port {taken} is in use" in up.output()
