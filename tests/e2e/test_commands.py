"""What the differential test cannot check: commands newer than its Redis, whole scans, and limits."""

import shlex
from typing import Any

import pytest

from resp import Connection, Error
from servers import Server, Servers

MAX = 2**63 - 1
MIN = -(2**63)
LATER = 9_000_000_000
DIGEST_OF_A = "e6c632b61e964e1f"
SYNTAX = Error("ERR syntax error")
BAD_DIGEST = Error("ERR must be exactly 16 hexadecimal characters")

# As Redis 8.8 answers: commands, the last one's reply, and then k's value and EXPIRETIME.
REDIS_8_REPLIES: list[tuple[str, Any, bytes | None, int]] = [
    ("SET k a; DIGEST k", DIGEST_OF_A.encode(), b"a", -1),
    ("DIGEST k", None, None, -2),
    ("SET k a; SET k b IFEQ a", "OK", b"b", -1),
    ("SET k a; SET k b IFEQ x", None, b"a", -1),
    ("SET k a; SET k b IFEQ x GET", b"a", b"a", -1),
    (f"SET k a; SET k b IFNE x EXAT {LATER}", "OK", b"b", LATER),
    ("SET k a; SET k b IFNE a", None, b"a", -1),
    ("SET k b IFEQ ''", None, None, -2),
    ("SET k b IFNE ''", "OK", b"b", -1),
    (f"SET k a; SET k b IFDEQ {DIGEST_OF_A.upper()}", "OK", b"b", -1),
    (f"SET k a; SET k b IFDNE {DIGEST_OF_A}", None, b"a", -1),
    ("SET k a; SET k b IFDEQ e6c6", BAD_DIGEST, b"a", -1),
    ("SET k b IFDNE e6c6", "OK", b"b", -1),
    ("SET k a; SET k b IFEQ a IFNE x", SYNTAX, b"a", -1),
    ("SET k a; SET k b XX IFEQ a", SYNTAX, b"a", -1),
    ("SET k b IFNE a XX", None, None, -2),
    ("RPUSH j a; SET j b IFEQ a NX", None, None, -2),
    ("SET k a; DELEX k", 1, None, -2),
    ("SET k a; DELEX k IFEQ a", 1, None, -2),
    ("SET k a; DELEX k IFNE a", 0, b"a", -1),
    (f"SET k a; DELEX k IFDEQ {DIGEST_OF_A}", 1, None, -2),
    ("SET k a; DELEX k IFDNE e6c6", BAD_DIGEST, b"a", -1),
    ("SET k a; DELEX k IF a", Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"), b"a", -1),
    ("DELEX k IF a", 0, None, -2),
    ("DELEX k IFEQ", Error("ERR wrong number of arguments for 'delex' command"), None, -2),
    (f"MSETEX 2 j a k b NX EXAT {LATER}", 1, b"b", LATER),
    ("SET j a; MSETEX 2 k b j b NX", 0, None, -2),
    ("SET k a; MSETEX 2 k b j b XX", 0, b"a", -1),
    (f"SET k a EXAT {LATER}; MSETEX 1 k b KEEPTTL", 1, b"b", LATER),
    (f"SET k a EXAT {LATER}; MSETEX 1 k b", 1, b"b", -1),
    ("SET k a; MSETEX 1 k b EXAT 1", 1, None, -2),
    ("MSETEX 0 k a", Error("ERR invalid numkeys value"), None, -2),
    ("MSETEX 2 k a j", Error("ERR wrong number of key-value pairs"), None, -2),
    ("MSETEX 1 k a EX 0", Error("ERR invalid expire time in 'msetex' command"), None, -2),
    ("MSETEX 1 k a GET", SYNTAX, None, -2),
    ("INCREX k", [1, 1], b"1", -1),
    (f"SET k 5 EXAT {LATER}; INCREX k BYINT -7", [-2, -7], b"-2", LATER),
    ("SET k 0.1; INCREX k BYFLOAT 0.2", [b"0.3", b"0.2"], b"0.3", -1),
    ("HELLO 3; INCREX k BYFLOAT 1.5", [1.5, 1.5], b"1.5", -1),
    (f"SET k 5; INCREX k UBOUND 5 EXAT {LATER}", [5, 0], b"5", -1),
    (f"SET k 5; INCREX k UBOUND 2 SATURATE EXAT {LATER}", [2, -3], b"2", LATER),
    ("INCREX k LBOUND 5", [0, 0], None, -2),
    (f"SET k {MAX}; INCREX k", [MAX, 0], b"%d" % MAX, -1),
    (f"SET k -5; INCREX k BYINT {MIN} SATURATE", [MIN, MIN + 5], b"%d" % MIN, -1),
    (f"SET k -1; INCREX k LBOUND {MAX} SATURATE", Error("ERR applied increment would overflow"), b"-1", -1),
    (
        "INCREX k BYFLOAT 1 LBOUND inf UBOUND inf SATURATE",
        Error("ERR applied increment would be Infinity"),
        None,
        -2,
    ),
    (f"SET k 5; INCREX k EXAT {LATER} ENX", [6, 1], b"6", LATER),
    (f"SET k 5 EXAT {LATER}; INCREX k EXAT 1 ENX", [6, 1], b"6", LATER),
    (f"SET k 5 EXAT {LATER}; INCREX k PERSIST", [6, 1], b"6", -1),
    ("SET k 5; INCREX k EXAT 1", [6, 1], None, -2),
    ("SET k 1.5; INCREX k", Error("ERR value is not an integer or out of range"), b"1.5", -1),
    ("SET k inf; INCREX k BYFLOAT 1", Error("ERR value cannot be Infinity"), b"inf", -1),
    ("INCREX k BYFLOAT inf", Error("ERR BYFLOAT increment cannot be Infinity"), None, -2),
    ("INCREX k BYINT x", Error("ERR Increment is not an integer or out of range"), None, -2),
    ("INCREX k UBOUND x BYFLOAT 1", Error("ERR UBOUND is not a valid float"), None, -2),
    ("INCREX k LBOUND 5 UBOUND 4", Error("ERR LBOUND can't be greater than UBOUND"), None, -2),
    ("INCREX k ENX", Error("ERR ENX flag requires an expiration"), None, -2),
    ("INCREX k EX 5 EX 5", SYNTAX, None, -2),
    ("SCAN -1", Error("ERR invalid cursor"), None, -2),
    ("SCAN 0 NOVALUES", Error("ERR NOVALUES option can only be used in HSCAN"), None, -2),
    (f"SET k a PXAT {MAX}; PEXPIRETIME k", MAX, b"a", MAX // 1000 + 1),
]


@pytest.fixture(scope="module")
def shared_server(module_servers: Servers) -> Server:
    return module_servers.mayfly()


@pytest.fixture
def connection(shared_server: Server) -> Connection:
    connection = shared_server.connect()
    assert connection.call("FLUSHALL") == "OK"
    return connection


def store(connection: Connection, prefix: str, count: int) -> set[bytes]:
    keys = {f"{prefix}{i}".encode() for i in range(count)}
    assert connection.call("MSET", *(word for key in keys for word in (key, "v"))) == "OK"
    return keys


@pytest.mark.parametrize(
    ("script", "reply", "value", "deadline"), REDIS_8_REPLIES, ids=[row[0] for row in REDIS_8_REPLIES]
)
def test_newer_commands_answer_as_redis_8_does(
    connection: Connection, script: str, reply: Any, value: bytes | None, deadline: int
) -> None:
    replies = [connection.call(*shlex.split(command)) for command in script.split(";")]
    assert replies[-1] == reply
    assert (connection.call("GET", "k"), connection.call("EXPIRETIME", "k")) == (value, deadline)


def test_set_with_get_and_a_bad_digest_gets_one_reply(connection: Connection) -> None:
    """Redis 8.8 sends both the value and the error, which puts its client out of step."""
    connection.call("SET", "k", "a")
    assert connection.call("SET", "k", "b", "IFDEQ", "e6c6", "GET") == BAD_DIGEST
    assert connection.call("PING") == "PONG"


def test_a_default_scan_finishes_a_few_keys_at_once(connection: Connection) -> None:
    keys = store(connection, "k", 5)
    cursor, found = connection.call("SCAN", 0)
    assert (cursor, set(found)) == (b"0", keys)


@pytest.mark.parametrize("count", [1, 10, 300])
def test_a_scan_shows_each_lasting_key_once_while_the_table_grows_and_shrinks(
    connection: Connection, count: int
) -> None:
    lasting = store(connection, "lasting", 3000)
    passing: set[bytes] = set()
    cursor, seen, calls = b"0", [], 0
    while calls == 0 or cursor != b"0":
        cursor, found = connection.call("SCAN", cursor, "MATCH", "l*", "COUNT", count)
        assert int(cursor) < 2**53
        assert len(found) <= 2 * count + 30
        seen += found
        calls += 1
        if calls == 2:
            passing = store(connection, "passing", 20_000)
        if calls == 8:
            assert connection.call("DEL", *passing) == len(passing)
    assert calls > 8
    assert sorted(seen) == sorted(lasting)


def test_keys_crosses_a_large_table(connection: Connection) -> None:
    wanted = store(connection, "wanted", 5000)
    store(connection, "other", 5000)
    assert sorted(connection.call("KEYS", "w*")) == sorted(wanted)


def test_randomkey_reaches_every_key(connection: Connection) -> None:
    keys = store(connection, "k", 5)
    assert {connection.call("RANDOMKEY") for _ in range(500)} == keys


def test_lcs_refuses_strings_past_the_limit_of_redis(connection: Connection) -> None:
    connection.call("MSET", "a", "a" * 11_585, "b", "b" * 11_585)
    refusal = Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
    assert connection.call("LCS", "a", "b") == refusal
