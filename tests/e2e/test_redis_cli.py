"""The modes of redis-cli."""

import subprocess

import pytest

from resp import encode
from workloads import fill, stored_keys


@pytest.mark.parametrize("protocol_flag", ["-2", "-3"])
def test_commands(server, protocol_flag):
    assert server.cli(protocol_flag, "SET", "greeting", "hello", "EX", "100") == "OK\n"
    assert (
        server.cli(protocol_flag, stdin=b"GET greeting\nPERSIST greeting\nTTL greeting\n") == "hello\n1\n-1\n"
    )


def test_pipe(server):
    commands = b"".join(encode("SET", f"key:{n}", n) for n in range(20_000))
    assert "errors: 0, replies: 20000" in server.cli("--pipe", stdin=commands)
    assert stored_keys(server) == 20_000


def test_scan(server):
    fill(server, "user", 1000)
    fill(server, "page", 1000)
    assert set(server.cli("--scan", "--pattern", "user:*").split()) == {f"user:{n}" for n in range(1000)}


@pytest.mark.parametrize("mode", ["--bigkeys", "--memkeys"])
def test_the_biggest_key_of_each_type(server, mode):
    call = server.connect().call
    for size, name in ((2, "small"), (40, "big")):
        words = [f"{n:04}" for n in range(size)]
        call("SET", f"{name}-string", "".join(words))
        for command in ("RPUSH", "SADD", "HSET", "ZADD"):
            call(command, f"{name}-{command}", *words)
        for word in words:
            call("XADD", f"{name}-stream", "*", "field", word)
    summary = server.cli(mode).split("summary")[1]
    assert "Sampled 12 keys" in summary
    assert (summary.count("big-"), summary.count("small-")) == (6, 0)


def test_stat(server):
    fill(server, "key", 123)
    command = ["timeout", "30", "stdbuf", "-oL", "redis-cli", "-p", str(server.port), "--stat", "-i", "0.05"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as stat:
        lines = [stat.stdout.readline() for _ in range(4)]
        stat.terminate()
    keys, memory, _, blocked, requests, *_ = lines[-1].split()
    assert (keys, blocked) == ("123", "0")
    assert float(memory[:-1]) > 0
    assert int(requests) > 123
