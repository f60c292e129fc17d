"""Handshakes, passwords and the other commands about a connection."""

import pytest
import redis

from resp import Error, encode
from servers import wait_until

CONVERSATIONS = {
    "ping": ["PING", "PING hello", "PING a b", "ECHO hello", "ECHO"],
    "select": ["SET k 0", "SELECT 15", "GET k", "SELECT 16", "SELECT -1", "SELECT x", "SELECT 0", "GET k"],
    "name": [
        "CLIENT GETNAME",
        "CLIENT SETNAME web-1",
        "CLIENT GETNAME",
        'CLIENT SETNAME "two words"',
        'CLIENT SETNAME "a\\nb"',
        "CLIENT GETNAME",
        'CLIENT SETNAME ""',
        "CLIENT GETNAME",
    ],
    "client-errors": ["CLIENT", "CLIENT NOSUCH", "CLIENT SETNAME", "CLIENT ID 1"],
    "admin-errors": [
        "CLIENT LIST X",
        "CLIENT LIST TYPE x",
        "CLIENT LIST ID x",
        "CLIENT KILL 1.2.3.4:5",
        "CLIENT KILL ID 0",
        "CLIENT KILL TYPE x",
        "CLIENT KILL USER x",
        "CLIENT KILL SKIPME x",
        "CLIENT KILL ID 1 x",
        "CLIENT PAUSE x",
        "CLIENT PAUSE -1",
        "CLIENT PAUSE 0 x",
        "CLIENT PAUSE 0",
        "CLIENT REPLY x",
        "CLIENT UNBLOCK x",
        "CLIENT UNBLOCK 1 x",
        "CLIENT UNBLOCK 999",
        "CLIENT NO-EVICT x",
    ],
    "no-cluster": ["READONLY", "READWRITE", "ASKING"],
    "hello-errors": ["HELLO 1", "HELLO 4", "HELLO x", "HELLO 3 NOSUCH", "HELLO 3 AUTH default", "GET none"],
    "auth-without-a-password": ["AUTH x", "AUTH default x", "AUTH other x", "AUTH a b c"],
}


def converse(server, lines):
    connection = server.connect()
    replies = []
    for line in lines:
        connection.send_bytes(line.encode() + b"\r\n")
        replies.append((line, connection.read_raw()))
    return replies


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_replies_are_redis_own(server, oracle, name):
    assert converse(server, CONVERSATIONS[name]) == converse(oracle, CONVERSATIONS[name])


def test_password_replies_are_redis_own(servers):
    lines = [
        "SET k v",
        "PING",
        "AUTH wrong",
        "AUTH sesam",
        "AUTH sesame!",
        "AUTH other sesame",
        "HELLO 3 AUTH default wrong",
        "MONITOR",
        "SHUTDOWN",
        "AUTH sesame",
        "GET k",
        "AUTH wrong",
        "GET k",
        "AUTH default sesame",
    ]
    ours, theirs = servers.mayfly(requirepass="sesame"), servers.redis(requirepass="sesame")
    assert converse(ours, lines) == converse(theirs, lines)
    # The rest of this text depends on the version of Redis.
    assert ours.connect().call("HELLO", 3).text.startswith("NOAUTH HELLO must be called with the client")


def test_hello_switches_the_protocol_both_ways(server, oracle):
    connection = server.connect()
    hello = connection.call("HELLO", 3, "SETNAME", "web-1")
    assert list(hello) == list(oracle.connect().call("HELLO", 3))
    assert (hello[b"proto"], hello[b"mode"], hello[b"role"]) == (3, b"standalone", b"master")
    assert hello[b"id"] == connection.call("CLIENT", "ID")
    assert connection.call("CLIENT", "GETNAME") == b"web-1"
    connection.send("GET", "none")
    assert connection.read_raw() == b"_\r\n"

    assert connection.call("HELLO", 2)[4:6] == [b"proto", 2]
    connection.send("GET", "none")
    assert connection.read_raw() == b"$-1\r\n"


def test_redis_py_connects_with_a_password_a_name_and_a_database(servers, protocol):
    server = servers.mayfly(requirepass="sesame")
    client = server.client(protocol, db=3, client_name="web-1")
    assert client.set("key", "value")
    assert client.client_getname() in ("web-1", b"web-1")  # redis-py decodes it only in RESP2.
    assert list(server.info("keyspace")) == ["db3"]
    for password in ("wrong", None):
        with pytest.raises(redis.AuthenticationError):
            server.client(protocol, password=password).get("key")
    assert "sesame" not in server.log()


def test_client_ids_grow(server):
    ids = [server.connect().call("CLIENT", "ID") for _ in range(3)]
    assert ids[0] < ids[1] < ids[2]


def test_client_setinfo(server):
    connection = server.connect()
    assert connection.call("CLIENT", "SETINFO", "LIB-NAME", "redis-py") == "OK"
    assert connection.call("CLIENT", "SETINFO", "lib-ver", "8.2.1") == "OK"
    assert connection.call("CLIENT", "SETINFO", "colour", "red") == Error("ERR Unrecognized option 'colour'")


def test_quit_answers_and_runs_nothing_more(server):
    connection = server.connect()
    connection.send_bytes(encode("SET", "before", 1) + encode("QUIT") + encode("SET", "after", 1))
    assert connection.read_until_closed() == b"+OK\r\n+OK\r\n"
    assert server.client().keys() == [b"before"]


def test_a_client_beyond_maxclients_is_told_and_closed(servers):
    server = servers.mayfly(maxclients=2)
    first, second = server.connect(), server.connect()
    assert first.call("PING") == second.call("PING") == "PONG"
    assert server.connect().read_until_closed() == b"-ERR max number of clients reached\r\n"
    first.close()
    wait_until(lambda: server.connect().call("PING") == "PONG", "the place is free again")
