"""MONITOR."""

import re

from conversation import drain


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
        connection.call("AUTH", "default", "sesame")
        connection.call("HELLO", 2, "AUTH", "default", "sesame", "SETNAME", "web")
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
    connection.call("HELLO", 2, "AUTH", "setname", "sesame")
    connection.call("HELLO", "sesame", "sesame")
    connection.call("CONFIG", "SET", "requirepass", "sesame")
    connection.call("ECHO", "end")
    while "end" not in (line := watcher.read()):
        assert "sesame" not in line


def test_redis_py_parses_the_lines(server, client):
    writer = server.connect()
    with client.monitor() as watcher:
        writer.call("SET", "key", "value")
        assert watcher.next_command().items() >= {"command": "SET key value", "db": 0}.items()


def test_a_monitor_sees_its_own_transaction_after_the_reply(server):
    watcher = monitor(server)
    watcher.send_bytes(b"MULTI\r\nECHO a\r\nECHO b\r\nEXEC\r\n")
    frames = drain(watcher)
    after = frames[frames.index(b"*2\r\n$1\r\na\r\n$1\r\nb\r\n") + 1 : -1]
    assert [frame.split(b"] ")[1] for frame in after] == [b'"ECHO" "a"\r\n', b'"ECHO" "b"\r\n', b'"EXEC"\r\n']


AS_SHOWN = {
    "INCR n": "SET n 1",
    "APPEND n 0": "SETRANGE n 1 0",
    "RPUSH l a b c": None,
    "LPUSH l z": None,
    "LINSERT l BEFORE b x": "LSPLICE l 2 0 x",
    "LSET l 1 y": None,
    "LPOP l 2": None,
    "SADD s a b": None,
    "ZADD z 1.5 a -inf b": None,
    "HSET h a 1 b 2": None,
    "HPEXPIREAT h 9000000000000 FIELDS 2 a b": None,
    "HPERSIST h FIELDS 1 a": None,
    "HINCRBY h b 1": "HSETEX h KEEPTTL FIELDS 1 b 3",
    "XADD x 1-2 a b": None,
    "XGROUP CREATE x g 0": "XGROUP CREATE x g 0-0 ENTRIESREAD -1",
    "XGROUP CREATECONSUMER x g c": None,
    "XREADGROUP GROUP g c STREAMS x >": "XCLAIM x g c 1-2",
    "XACK x g 1-2": None,
    "XDEL x 1-2": None,
    "MOVE n 1": None,
    "SWAPDB 0 1": None,
    "PUBLISH c hello": None,
}


def test_a_replica_shows_each_record_as_a_command(cluster):
    watcher, writer = monitor(cluster.replicas[0]), cluster.primary.connect()
    for line, shown in AS_SHOWN.items():
        writer.call(*line.split())
        assert watcher.read().split("] ")[1].replace('"', "") == (shown or line)
