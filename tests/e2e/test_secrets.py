"""Secrets come from files and stay out of sight, and no client chooses where a node writes."""

import subprocess
from pathlib import Path

import pytest

from resp import PATIENCE, Error
from servers import MAYFLY, SENTINEL_PORT_OFFSET, peer_list
from tool import mayfly, status_when


def written(path, content):
    path.write_bytes(content)
    return str(path)


@pytest.mark.parametrize(
    "saved", [b"%b", b"%b\n", b"\xef\xbb\xbf%b\r\n\r\n"], ids=["bare", "unix", "windows"]
)
def test_a_secret_file_reads_the_same_however_it_was_saved(servers, tmp_path, saved):
    path = written(tmp_path / "password", saved % b"# open sesame ")
    server = servers.mayfly(requirepass_file=path)
    connection = server.connect()
    assert connection.call("PING").text.startswith("NOAUTH")
    assert connection.call("AUTH", "# open sesame ") == "OK"
    assert "needs a password" in mayfly("status", server, expect=3).stdout
    assert "a single server" in mayfly("status", server, "--password-file", path, expect=3).stdout


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "requirepass-file: cannot read"),
        (b"\r\n", [], "is empty"),
        (b"sesame\nbarley\n", [], "has more than one line"),
        ("sesame".encode("utf-16"), [], "save it as UTF-8"),
        (b"sesame" * 100, [], "512 bytes"),
        (b"sesame", ["--requirepass", "sesame"], "but not both"),
    ],
    ids=["missing", "empty", "lines", "utf-16", "long", "both"],
)
def test_a_bad_secret_file_stops_the_start(tmp_path, content, flags, cause):
    path = tmp_path / "password"
    if content:
        path.write_bytes(content)
    command = [MAYFLY, "--requirepass-file", str(path), *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, cause in done.stderr, "sesame" in done.stderr) == (1, True, False), done.stderr


def test_a_cluster_takes_all_its_secrets_from_files(servers, tmp_path):
    files = {
        f"{name}_file": written(tmp_path / name, f"{name}-sesame\n".encode())
        for name in ("requirepass", "cluster_secret", "sentinel_password")
    }
    ports = servers.free_ports(2)
    peers = peer_list(ports)
    first = servers.mayfly(port=ports[0], peers=peers, **files)
    second = servers.mayfly(
        port=ports[1],
        peers=peers,
        requirepass="requirepass-sesame",
        cluster_secret="cluster_secret-sesame",
    )
    status_when(first, "healthy", "--password-file", files["requirepass_file"])
    sentinel = first.connect(first.port + SENTINEL_PORT_OFFSET)
    assert sentinel.call("PING").text.startswith("NOAUTH")
    assert sentinel.call("AUTH", "sentinel_password-sesame") == "OK"
    assert "sesame" not in first.log() + second.log()


def test_a_rewrite_leaves_a_secret_in_its_own_file(servers, tmp_path):
    password, config = tmp_path / "password", tmp_path / "mayfly.conf"
    server = servers.mayfly(written(config, b""), requirepass_file=written(password, b"sesame\n"))
    connection = server.connect()
    assert connection.call("AUTH", "sesame") == connection.call("CONFIG", "REWRITE") == "OK"
    saved = config.read_text()
    assert f"requirepass-file {password}\n" in saved
    assert "sesame" not in saved

    assert connection.call("CONFIG", "SET", "requirepass", "barley") == "OK"
    assert "bring that file up to date" in connection.call("CONFIG", "REWRITE").text
    password.write_text("barley")
    assert connection.call("CONFIG", "REWRITE") == "OK"
    assert config.read_text() == saved


def test_no_secret_shows_in_the_process_title_the_log_monitor_or_slowlog(servers):
    server = servers.mayfly(
        "--masterauth=sesame1",
        "--cluster-secret sesame2",
        *("--sentinel-password", "--sesame3"),
        *("--user", "app", "on", ">sesame4"),
        requirepass="sesame5",
        slowlog_log_slower_than=0,
    )
    title = Path(f"/proc/{server.process.pid}/cmdline").read_bytes()
    assert b"\0--port\0%d\0" % server.port in title

    monitor, connection = server.connect(), server.connect()
    assert monitor.call("AUTH", "sesame5") == monitor.call("MONITOR") == "OK"
    secrets = ["requirepass", "masterauth", "cluster-secret", "sentinel-password", "requirepas"]
    for command in [
        ("AUTH", "sesame5"),
        ("AUTH", "app", "sesame6"),
        ("HELLO", 2, "AUTH", "default", "sesame5"),
        ("ACL", "SETUSER", "app", ">sesame7"),
        *(("CONFIG", "SET", name, "sesame8") for name in secrets),
        ("ECHO", "done"),
    ]:
        connection.call(*command)
    seen = [monitor.read()]
    while "done" not in seen[-1]:
        seen.append(monitor.read())
    slow = connection.call("SLOWLOG", "GET", -1)
    assert len(slow) > len(secrets)
    assert "sesame" not in repr([title, seen, slow, connection.call("ACL", "LOG"), server.log()])


def test_no_setting_lets_a_client_choose_where_the_node_writes(servers, tmp_path):
    target = tmp_path / "target"
    target.mkdir()
    config, users = written(tmp_path / "mayfly.conf", b""), written(tmp_path / "users.acl", b"")
    Path(config).chmod(0o600)
    server = servers.mayfly(config, aclfile=users)
    connection = server.connect()
    accepted = {
        name.decode()
        for name in connection.call("CONFIG", "GET", "*")[::2]
        for path in (target, target / "file")
        if connection.call("CONFIG", "SET", name, str(path)) == "OK"
    }
    assert "dbfilename" in accepted  # It has no effect.
    assert not accepted & {"dir", "aclfile", "logfile", "pidfile"}
    for command in [("ACL", "SAVE"), ("CONFIG", "REWRITE")]:
        assert connection.call(*command) == "OK"
        assert isinstance(connection.call(*command, str(target / "file")), Error)
    for command in [("SAVE",), ("BGSAVE",), ("BGREWRITEAOF",), ("DEBUG", "RELOAD")]:
        connection.call(*command)
    server.stop()
    assert list(target.iterdir()) == []
