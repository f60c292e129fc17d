"""MONITOR."""

import re


def monitor(server):
    connection = server.connect()
    assert connection.call("MONITOR") == "OK"
    return connection


def test_lines_are_redis_own(server, oracle):
    def lines(server):
        watcher, connection = monitor(server), server.connect()
        connection.call("set", "key", b'a "b"\\\r\n\t\0\xff', "EX", 100)
        connection.call("SELECT", 2)
        connection.call("NOSUCH")
        connection.call("GET", "")
        connection.call("ECHO", "end")
        address = "{}:{}".format(*connection.socket.getsockname())
        seen = [watcher.read()]
        while "end" not in seen[-1]:
            seen.append(watcher.read())
        return [re.sub(r"^\d+\.\d{6} ", "TIME ", line).replace(address, "CLIENT") for line in seen]

    assert lines(server) == lines(oracle)


def test_passwords_are_not_shown(server):
    watcher, connection = monitor(server), server.connect()
    connection.call("AUTH", "default", "sesame")
    connection.call("HELLO", 2, "AUTH", "default", "sesame")
    connection.call("CONFIG", "SET", "requirepass", "sesame")
    connection.call("ECHO", "end")
    while "end" not in (line := watcher.read()):
        assert "sesame" not in line


def test_redis_py_parses_the_lines(server, client):
    writer = server.connect()
    with client.monitor() as watcher:
        writer.call("SET", "key", "value")
        assert watcher.next_command().items() >= {"command": "SET key value", "db": 0}.items()
