"""Framing: inline commands, split and malformed frames, with real Redis as the oracle."""

import socket

import pytest

from resp import Connection, encode

MALFORMED = {
    "count-not-a-number": b"*x\r\n",
    "count-too-large": b"*99999999999\r\n",
    "count-with-a-plus": b"*+1\r\n",
    "count-without-end": b"*" + b"1" * 70_000,
    "not-a-bulk": b"*1\r\n:1\r\n",
    "nested-array": b"*1\r\n*1\r\n",
    "length-not-a-number": b"*1\r\n$x\r\n",
    "length-empty": b"*1\r\n$\r\n",
    "length-negative": b"*1\r\n$-1\r\n",
    "length-just-too-large": b"*1\r\n$536870913\r\n",
    "length-overflows": b"*1\r\n$18446744073709551617\r\n",
    "length-without-end": b"*1\r\n$" + b"1" * 70_000,
    "inline-unbalanced": b'SET key "value\r\n',
    "inline-text-after-quote": b'ECHO "a"b\r\n',
    "inline-too-long": b"a" * 70_000,
}

UNUSUAL = {
    "inline": b"SET key value\r\nGET key\r\n",
    "inline-bare-newline": b"PING\nping hello\n",
    "inline-quotes": b'ECHO "a b\\x41\\n"\r\nECHO \'it\\\'s\'\r\nECHO ""\r\n',
    "inline-spaces": b" \t ECHO \t a  \r\n",
    "empty-requests": b"\r\n\n  \r\n*0\r\n*-1\r\nPING\r\n",
    "binary": encode("SET", b"\0\r\n\xff", b"\r\n\0") + encode("GET", b"\0\r\n\xff"),
    "empty-key": encode("SET", "", "") + encode("GET", ""),
    "unknown-command": encode("NOSUCH", "a", "b") + encode("", ""),
    "line-break-in-an-error": encode("NO\r\n+OK", "x\r\n+OK"),
    "long-unknown-command": encode("N" * 500, "a" * 500, "b"),
    "wrong-arity": encode("GET") + encode("get", "a", "b"),
}


@pytest.fixture(scope="module")
def server(module_servers):
    return module_servers.mayfly()


@pytest.fixture(scope="module")
def oracle(module_servers):
    return module_servers.redis()


def answer(server, request):
    with Connection(server.port) as connection:
        connection.send_bytes(request)
        return connection.read_until_closed()


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_frame_gets_redis_error_and_closes_only_its_connection(server, oracle, name):
    bystander = server.connect()
    request = encode("ECHO", "before") + MALFORMED[name]
    expected = answer(oracle, request)
    assert expected.startswith(b"$6\r\nbefore\r\n-ERR Protocol error: ")
    assert answer(server, request) == expected
    assert bystander.call("PING") == "PONG"


def test_nothing_runs_after_a_malformed_frame(server):
    answer(server, b"*1\r\n:1\r\n" + encode("SET", "after", 1))
    assert server.client().get("after") is None


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_input_is_answered_as_redis_does(server, oracle, name):
    request = UNUSUAL[name] + encode("QUIT")
    assert answer(server, request) == answer(oracle, request)


@pytest.mark.parametrize("frame", [b"*11\r\n", b"*1\r\n$20000\r\n"])
def test_large_frames_are_refused_before_authentication(servers, frame):
    expected = answer(servers.redis(requirepass="sesame"), frame)
    assert b"unauthenticated" in expected
    assert answer(servers.mayfly(requirepass="sesame"), frame) == expected


def test_a_web_page_cannot_post_commands(server):
    answer(server, b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSET posted 1\r\nQUIT\r\n")
    assert server.client().get("posted") is None


def test_a_request_may_arrive_a_byte_at_a_time(server):
    connection, other = server.connect(), server.connect()
    for byte in encode("SET", "slow", "a\r\nb") + b"GET slow\r\n":
        connection.send_bytes(bytes([byte]))
        other.call("PING")  # Gives the server a turn, so that it reads the byte alone.
    assert [connection.read(), connection.read()] == ["OK", b"a\r\nb"]


def test_a_client_that_closes_its_sending_side_still_gets_its_replies(server):
    connection = server.connect()
    connection.send_bytes(encode("ECHO", "last") + encode("SET", "cut", "short")[:-4])
    connection.socket.shutdown(socket.SHUT_WR)
    assert connection.read_until_closed() == b"$4\r\nlast\r\n"
    assert server.client().get("cut") is None
