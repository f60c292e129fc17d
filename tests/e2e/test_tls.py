"""TLS between clients and one node."""

import copy
import os
import random
import shutil
import signal
import ssl
import subprocess
from pathlib import Path

import pytest

from resp import PATIENCE, Connection, encode
from servers import MAYFLY, flags, wait_until
from tls import Authority, TlsServer, openssl
from tool import mayfly

REFUSAL = (ssl.SSLError, ConnectionError)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("foreign"))


@pytest.fixture(scope="module")
def node(module_servers, authority):
    return TlsServer(module_servers, authority)


def is_served(node, context):
    try:
        return node.connect(context=context).call("PING") == "PONG"
    except REFUSAL:
        return False


def subject_shown(node):
    return node.connect().socket.getpeercert()["subject"][0][0][1]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_values_of_any_size_come_back_whole_from_a_pipeline(node, authority, version):
    context = authority.context(authority.client)
    context.maximum_version = version
    connection = node.connect(context=context)
    source = random.Random(1)
    values = [source.randbytes(size) for size in (0, 1, 16370, 16384, 65536, 70000, 8 << 20, 5)]
    connection.send_bytes(b"".join(encode("ECHO", value) for value in values))
    assert [connection.read() for _ in values] == values


def test_records_may_arrive_byte_by_byte_and_a_goodbye_loses_no_reply(node, authority):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = authority.context(authority.client).wrap_bio(incoming, outgoing, server_hostname="127.0.0.1")
    with Connection(node.port) as wire:

        def complete(step):
            while True:
                try:
                    return step()
                except ssl.SSLWantReadError:
                    for byte in outgoing.read():
                        wire.send_bytes(bytes([byte]))
                    assert incoming.write(wire.socket.recv(65536)) > 0

        complete(session.do_handshake)
        session.write(encode("ECHO", "last"))
        with pytest.raises(ssl.SSLWantReadError):
            session.unwrap()
        assert complete(session.read) == b"$4\r\nlast\r\n"
        wire.read_until_closed()


def test_redis_py_and_redis_cli_connect(node, authority):
    assert node.client().set("key", "value")
    assert node.cli(*authority.cli_options(), "GET", "key") == "value\n"
    assert node.info("server")["tcp_port"] == node.port


def test_tls_auth_clients_decides_who_is_served(servers, authority, foreign):
    node = TlsServer(servers, authority)
    admin = node.connect()
    contexts = [authority.context(identity) for identity in (authority.client, None, foreign.client)]
    assert [is_served(node, context) for context in contexts] == [True, False, False]
    node.wait_for_log("TLS failed: peer did not return a certificate")
    for choice, served in ("optional", [True, True, False]), ("no", [True, True, True]):
        assert admin.call("CONFIG", "SET", "tls-auth-clients", choice) == "OK"
        assert [is_served(node, context) for context in contexts] == served


def test_protocols_and_ciphers_are_those_set(servers, authority):
    suite, cipher = "TLS_CHACHA20_POLY1305_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"
    node = TlsServer(servers, authority, tls_protocols="TLSv1.3", tls_ciphersuites=suite, tls_ciphers=cipher)
    older = authority.context(authority.client)
    older.maximum_version = ssl.TLSVersion.TLSv1_2
    admin = node.connect()
    assert admin.socket.cipher()[0] == suite
    assert not is_served(node, older)
    assert admin.call("CONFIG", "SET", "tls-protocols", "TLSv1.2 TLSv1.3") == "OK"
    assert node.connect(context=older).socket.cipher()[0] == cipher


def test_a_key_may_have_a_passphrase_and_authorities_a_directory(servers, authority, tmp_path):
    key, passphrase, directory = tmp_path / "key", tmp_path / "passphrase", tmp_path / "authorities"
    openssl("pkey", "-in", authority.node[1], "-aes128", "-passout", "pass:sesame", "-out", key)
    passphrase.write_text("sesame\r\n")
    directory.mkdir()
    shutil.copy(authority.cert, directory)
    openssl("rehash", directory)
    files = {"tls_key_file": key, "tls_key_file_pass_file": passphrase, "tls_ca_cert_dir": directory}
    connection = TlsServer(servers, authority, tls_ca_cert_file="", **files).connect()
    assert connection.call("CONFIG", "GET", "tls-key-file-pass") == [b"tls-key-file-pass", b""]


@pytest.mark.parametrize("setting", ["tls_cert_file", "tls_ca_cert_file"])
def test_an_intermediate_authority_is_sent_from_either_file(servers, authority, tmp_path, setting):
    middle = copy.copy(authority)
    middle.cert, middle.key = authority.issue("middle", "basicConstraints=CA:TRUE")
    settings = authority.settings(middle.issue("leaf"))
    bundle = tmp_path / "bundle"
    bundle.write_text(Path(settings[setting]).read_text() + Path(middle.cert).read_text())
    assert subject_shown(TlsServer(servers, authority, **settings | {setting: bundle})) == "leaf"


def test_a_bad_setting_or_file_stops_the_start_with_its_cause(servers, authority, tmp_path):
    locked, pipe = tmp_path / "locked", tmp_path / "pipe"
    openssl("pkey", "-in", authority.node[1], "-aes128", "-passout", "pass:sesame", "-out", locked)
    os.mkfifo(pipe)
    [port] = servers.free_ports(1)
    for settings, cause in [
        ({"tls_port": 0}, "port 0 needs tls-port"),
        ({"port": port}, "tls-port must differ from port"),
        ({"tls_key_file": ""}, "TLS needs tls-cert-file and tls-key-file"),
        ({"tls_ca_cert_file": ""}, "tls-auth-clients no"),
        ({"tls_cert_file": "absent"}, "tls-cert-file: cannot use ./absent: No such file"),
        ({"tls_cert_file": pipe}, "not a regular file"),
        ({"tls_cert_file": locked}, "no certificate in PEM format"),
        ({"tls_cert_file": authority.issue("old", days=-1)[0]}, "has expired"),
        ({"tls_key_file": authority.client[1]}, "does not belong to the certificate"),
        ({"tls_key_file": locked}, "passphrase is missing or wrong"),
        ({"tls_ca_cert_file": locked}, "tls-ca-cert-file: cannot use"),
        ({"tls_ca_cert_dir": tmp_path}, "openssl rehash"),
        ({"tls_protocols": "TLSv1.1"}, "must name TLSv1.2 or TLSv1.3"),
        ({"tls_ciphers": "none-such"}, "tls-ciphers: no cipher match"),
    ]:
        command = [MAYFLY, *flags({"port": 0, "tls_port": port} | authority.settings() | settings)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_certificates_are_replaced_without_a_restart(servers, authority):
    cert, key = authority.issue("first")
    node = TlsServer(servers, authority, tls_cert_file=cert, tls_key_file=key)
    admin = node.connect()
    second = authority.issue("second")

    shutil.copy(second[0], cert)
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("kept the old certificates.*does not belong")
    assert subject_shown(node) == "first"
    shutil.copy(second[1], key)
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("read the certificates again")
    assert subject_shown(node) == "second"

    third = authority.issue("third")
    assert "does not belong" in admin.call("CONFIG", "SET", "timeout", 99, "tls-cert-file", third[0]).text
    assert admin.call("CONFIG", "GET", "timeout") == [b"timeout", b"0"]
    assert subject_shown(node) == "second"
    assert admin.call("CONFIG", "SET", "tls-cert-file", third[0], "tls-key-file", third[1]) == "OK"
    assert subject_shown(node) == "third"


def test_plain_text_on_the_tls_port_is_closed_and_logged_once(servers, authority):
    node = TlsServer(servers, authority)
    for _ in range(20):
        with Connection(node.port) as connection:
            connection.send("AUTH", "sesame")
            assert connection.read_until_closed() == b""
    node.wait_for_log(f"{node.port}: it does not speak TLS")
    assert node.log().count("Dropped") <= 2
    assert "--tls" in mayfly("status", node, expect=3).stdout


def test_tls_on_the_plain_port_is_closed_and_logged(servers, authority):
    [plain] = servers.free_ports(1)
    node = TlsServer(servers, authority)
    node.stop()
    node.command += ["--port", str(plain)]
    node.start()
    with pytest.raises(REFUSAL):
        node.connect(plain)
    node.wait_for_log(f"{plain}: it speaks TLS, and this port does not")
    assert servers.enter_context(Connection(plain)).call("SET", "key", "value") == "OK"
    assert node.connect().call("GET", "key") == b"value"


def test_garbage_in_a_handshake_or_after_it_closes_only_that_connection(node):
    source = random.Random(2)
    for header in (b"\x16\x03\x01\x00\x40", b"\x16\x03\x01\xff\xff", b"\x16\x03\x01\x00\x40\x01\xff\xff\xff"):
        with Connection(node.port) as connection:
            connection.send_bytes(header + source.randbytes(100))
            connection.read_until_closed()
    connection = node.connect()
    os.write(connection.socket.fileno(), b"\x17\x03\x03\x00\x40" + source.randbytes(64))
    with pytest.raises(REFUSAL):
        connection.read()
    assert node.connect().call("PING") == "PONG"


def test_a_script_that_overruns_can_be_killed_over_tls(servers, authority):
    node = TlsServer(servers, authority, busy_reply_threshold=10)
    runner, earlier = node.connect(), node.connect()
    runner.send("EVAL", "while true do end", 0)
    wait_until(lambda: "BUSY" in str(earlier.call("PING")), "the node is busy")
    later = node.connect()
    assert later.call("ECHO", "x" * 100_000).text.startswith("BUSY")
    assert later.call("SCRIPT", "KILL") == "OK"
    assert "killed" in runner.read().text
    assert earlier.call("PING") == later.call("PING") == "PONG"


def test_the_tool_checks_the_nodes_certificate(node, authority, foreign):
    identity = ["--cert", authority.client[0], "--key", authority.client[1]]
    for options, outcome in [
        (authority.cli_options(), "a single server"),
        (["--cacert", foreign.cert, *identity], "TLS failed: unable to get local issuer"),
        (["--insecure", *identity], "a single server"),
        ([*authority.cli_options(), "--sni", "other.example"], "TLS failed: hostname mismatch"),
    ]:
        assert outcome in mayfly("status", node, *options, expect=3).stdout
    assert "No such file" in mayfly("status", node, "--cacert", "absent", expect=2).stderr
