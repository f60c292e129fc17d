"""The command line, the settings file, and the ways to stop."""

import fcntl
import os
import re
import signal
import socket
import subprocess

import pytest

from resp import PATIENCE, Connection, Error
from servers import MAYFLY, PEER_PORT_OFFSET, SANITIZER_REPORT, peer_list, wait_until


def run(*arguments):
    done = subprocess.run([MAYFLY, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


@pytest.fixture
def port(servers):
    return servers.free_ports(1)[0]


@pytest.fixture
def refusal(port, tmp_path):
    """Runs a server that must refuse to start, and returns its message."""

    def refusal(*arguments):
        done = run(*arguments, "--port", port, "--dir", tmp_path)
        assert done.returncode == 1
        assert "Ready to accept connections" not in done.stdout
        return done.stderr

    return refusal


def test_version():
    done = run("--version")
    assert done.returncode == 0
    assert re.search(r"(?i)mayfly.*\d+\.\d+\.\d+", done.stdout)


def test_help_lists_the_settings():
    done = run("--help")
    assert done.returncode == 0
    for setting in ("port", "peers", "maxmemory", "write-ack", "failure-timeout"):
        assert f"--{setting} " in done.stdout


@pytest.mark.parametrize(
    "text",
    [
        "# A comment\nmaxmemory 64mb\nmaxclients 50\n",
        "\ufeffmaxmemory 64mb\r\n\r\nmaxclients 50",
        '  MaxMemory\t"64MB"  \n\n\nMAXCLIENTS 50\n',
    ],
    ids=["clean", "bom-and-crlf", "case-and-spacing"],
)
def test_a_file_is_read_and_flags_override_it(servers, tmp_path, text):
    file = tmp_path / "mayfly.conf"
    file.write_bytes(text.encode())
    client = servers.mayfly(str(file), maxclients=60).client()
    assert client.config_get("maxmemory", "maxclients") == {"maxmemory": str(64 << 20), "maxclients": "60"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("maxmemroy 1gb", "maxmemroy"),
        ("maxmemory lots", "maxmemory"),
        ("maxmemory", "maxmemory"),
        ("port 70000", "port"),
        ("write-ack sometimes", "async"),
        ('requirepass "unclosed', "quotes"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(refusal, tmp_path, line, cause):
    file = tmp_path / "mayfly.conf"
    file.write_text(f"# A comment\n\nmaxclients 50\n{line}\ndatabases 4\n")
    _, place, reason = refusal(file).partition(f"{file}:4: ")
    assert place
    assert cause in reason


def test_a_bad_flag_is_named(refusal):
    assert "maxmemroy" in refusal("--maxmemroy", "1gb")


def test_a_missing_file_is_named(refusal, tmp_path):
    assert "absent.conf" in refusal(tmp_path / "absent.conf")


def test_a_port_in_use_is_named(servers, refusal, port):
    holder = servers.mayfly(port=port)
    assert re.search(rf"{port}.*in use", refusal())
    assert holder.client().ping()


def test_a_peer_port_in_use_is_named(servers, tmp_path):
    ports = servers.free_ports(3)
    port = ports[0]
    with socket.create_server(("127.0.0.1", port + PEER_PORT_OFFSET)):
        done = run("--port", port, "--dir", tmp_path, "--peers", peer_list(ports))
    assert done.returncode == 1
    assert re.search(rf"{port + PEER_PORT_OFFSET}.*in use", done.stderr)


def test_a_damaged_state_file_is_named_and_left_alone(cluster):
    node = cluster.replicas[0]
    node.stop()
    file = node.directory / "cluster.state"
    damaged = file.read_bytes()[:-3]
    file.write_bytes(damaged)
    done = run(*node.command[1:])
    assert done.returncode == 1
    assert "cluster.state" in done.stderr
    assert file.read_bytes() == damaged


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_server_with_clients(server, number):
    connection = server.connect()
    assert connection.call("SET", "key", "value") == "OK"
    connection.send_bytes(b"*2\r\n$3\r\nGET\r\n")
    server.process.send_signal(number)
    assert server.wait() == 0


@pytest.mark.parametrize("options", [(), ("NOSAVE",), ("NOSAVE", "NOW")])
def test_shutdown_exits_without_a_reply(server, options):
    connection = server.connect()
    connection.send("SHUTDOWN", *options)
    assert connection.read_until_closed() == b""
    assert server.wait() == 0


def test_shutdown_with_a_bad_option_does_nothing(server):
    connection = server.connect()
    assert connection.call("SHUTDOWN", "LATER") == Error("ERR syntax error")
    assert connection.call("PING") == "PONG"


def launch(servers, **options):
    [port] = servers.free_ports(1)
    process = servers.enter_context(subprocess.Popen([MAYFLY, "--port", str(port)], **options))
    servers.callback(process.kill)
    connection = servers.enter_context(wait_until(lambda: Connection(port), "it listens"))
    assert connection.call("PING") == "PONG"
    process.terminate()
    return process.wait(PATIENCE)


def test_a_log_that_nobody_reads_stops_nothing(servers):
    read_end, write_end = os.pipe()
    servers.callback(os.close, read_end)
    servers.callback(os.close, write_end)
    os.write(write_end, bytes(fcntl.fcntl(write_end, fcntl.F_GETPIPE_SZ)))
    assert launch(servers, stdout=write_end) == 0


def test_the_standard_streams_may_be_closed(servers):
    assert launch(servers, preexec_fn=lambda: os.closerange(0, 2)) == 0


def test_a_file_written_for_redis_gets_one_notice_and_a_word_on_snapshots(servers, tmp_path):
    file = tmp_path / "redis.conf"
    file.write_text("hz 10\nio-threads 4\nappendonly no\ndbfilename dump.rdb\nslave-serve-stale-data yes\n")
    log = servers.mayfly(str(file)).log()
    assert re.findall("no effect here: (.*)", log) == ["hz, io-threads, dbfilename"]
    assert "Redis would save snapshots" in log
    assert "snapshots" not in servers.mayfly(str(file), save="").log()
    assert "hz" not in servers.mayfly().log()


def test_includes_take_wildcards(servers, tmp_path):
    (tmp_path / "1.part").write_text("timeout 100\nmaxclients 50")
    (tmp_path / "2.part").write_text("timeout 200")
    file = tmp_path / "mayfly.conf"
    file.write_text(f"include {tmp_path}/*.part\ninclude {tmp_path}/*.none\n")
    client = servers.mayfly(str(file)).client()
    assert client.config_get("timeout", "maxclients") == {"timeout": "200", "maxclients": "50"}


def test_a_daemon_is_ready_when_its_command_returns_and_its_log_may_be_rotated(servers, port, tmp_path):
    pidfile, log = tmp_path / "pid", tmp_path / "log"
    command = ["--port", port, "--dir", tmp_path, "--daemonize=yes", "--pidfile=pid", "--logfile=log"]
    assert run(*command).returncode == 0
    pid = int(pidfile.read_text())
    try:
        assert servers.enter_context(Connection(port)).call("PING") == "PONG"
        second = run(*command)
        assert second.returncode == 1
        assert "in use" in second.stderr
        assert int(pidfile.read_text()) == pid
        wait_until(lambda: "Ready to accept" in log.read_text(), "it logs")
        log.rename(tmp_path / "log.1")
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not pidfile.exists(), "it stops")
    assert "Stopped" in log.read_text()


def test_a_logfile_that_cannot_be_written_is_named(refusal):
    assert "absent/log" in refusal("--logfile", "absent/log")


def test_systemd_is_told_when_the_node_is_ready(servers, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind(str(tmp_path / "notify"))
        supervisor.settimeout(PATIENCE)
        launcher = ["env", f"NOTIFY_SOCKET={tmp_path}/notify"]
        servers.mayfly(launcher=launcher, supervised="systemd", daemonize="yes")
        assert supervisor.recv(100) == b"READY=1\n"


def test_loglevel_leaves_out_notices(server):
    server.client().config_set("loglevel", "warning")
    server.stop()
    assert "Stopped" not in server.log()
