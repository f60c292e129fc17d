"""The subcommands of CLIENT that look at other connections or hold them up, and RESET."""

import pytest

from conversation import drain
from resp import Error, encode
from servers import wait_until


def row_of(server, number):
    return next(iter(server.client().client_list(client_id=[str(number)])), None)


def wait_for_flag(server, number, flag):
    wait_until(lambda: flag in row_of(server, number)["flags"], f"client {number} has the flag {flag}")


def test_a_connection_is_described_as_redis_describes_it(server, oracle):
    def described(server):
        connection = server.connect()
        number = connection.call("CLIENT", "ID")
        connection.call("HELLO", 3, "SETNAME", "web")
        for line in [
            "SELECT 2",
            "CLIENT TRACKING ON BCAST",
            "CLIENT NO-EVICT ON",
            "SUBSCRIBE a",
            "MULTI",
            "GET a",
        ]:
            connection.call(*line.split())
        row = row_of(server, number)
        assert row["addr"] == "{}:{}".format(*connection.socket.getsockname())
        assert row["laddr"] == f"127.0.0.1:{server.port}"
        assert [row["id"] for row in server.client().client_list("pubsub")] == [str(number)]
        fields = ["name", "flags", "db", "sub", "psub", "ssub", "multi", "cmd", "user", "redir", "resp"]
        return [row[field] for field in fields]

    assert described(server) == described(oracle)


def test_redis_py_reads_its_own_description(client):
    assert client.client_info().items() >= {"id": client.client_id(), "cmd": "client|info"}.items()
    assert client.client_info()["lib-name"].startswith("redis-py")


@pytest.mark.parametrize(
    "condition", ["ID {id}", "ADDR {address}", "LADDR 127.0.0.1:{port}", "TYPE pubsub", "USER default"]
)
def test_kill_closes_those_that_fit_and_spares_the_caller(server, condition):
    victim, killer = server.connect(), server.connect()
    address = "{}:{}".format(*victim.socket.getsockname())
    words = condition.format(id=victim.call("CLIENT", "ID"), address=address, port=server.port).split()
    victim.call("SUBSCRIBE", "c")
    assert killer.call("CLIENT", "KILL", *words, "MAXAGE", 1000) == 0
    assert killer.call("CLIENT", "KILL", *words, "LADDR", "127.0.0.1:1") == 0
    assert killer.call("CLIENT", "KILL", *words) == 1
    assert victim.read_until_closed() == b""
    killer.send("CLIENT", "KILL", "TYPE", "normal", "SKIPME", "no")
    assert killer.read_until_closed() == b":1\r\n"


@pytest.mark.parametrize(
    ("reason", "reply"),
    [("TIMEOUT", None), ("ERROR", Error("UNBLOCKED client unblocked via CLIENT UNBLOCK"))],
)
def test_unblock(server, reason, reply):
    waiter, other = server.connect(), server.connect()
    number = waiter.call("CLIENT", "ID")
    waiter.send_bytes(encode("BLPOP", "list", 0) + encode("PING"))
    wait_for_flag(server, number, "b")
    assert other.call("CLIENT", "UNBLOCK", number, reason) == 1
    assert [waiter.read(), waiter.read()] == [reply, "PONG"]
    assert other.call("CLIENT", "UNBLOCK", number, reason) == 0


def test_reply_modes_are_redis_own(server, oracle):
    def frames(server):
        connection = server.connect()
        lines = (
            "CLIENT REPLY SKIP;INCR a;INCR a;CLIENT REPLY OFF;INCR a;NOSUCH;CLIENT REPLY SKIP;INCR a;INCR a;"
        )
        lines += "CLIENT REPLY ON;INCR a;CLIENT REPLY OFF;RESET;INCR a;"
        connection.send_bytes(lines.replace(";", "\r\n").encode())
        return drain(connection)

    assert frames(server) == frames(oracle)


@pytest.mark.parametrize("mode", ["SKIP", "OFF"])
@pytest.mark.parametrize(
    ("wait", "ending"),
    [
        ("BLPOP list 0", "RPUSH list x"),
        ("BLPOP list 0", "CLIENT UNBLOCK {}"),
        ("BLPOP list 0", "CLIENT UNBLOCK {} ERROR"),
        ("WAIT 1 0", "CLIENT UNBLOCK {}"),
    ],
)
def test_a_reply_that_comes_after_a_wait_is_silenced_too(server, mode, wait, ending):
    waiter = server.connect()
    number = waiter.call("CLIENT", "ID")
    waiter.send_bytes(f"CLIENT REPLY {mode}\r\n{wait}\r\nCLIENT REPLY ON\r\n".encode())
    wait_for_flag(server, number, "b")
    assert server.connect().call(*ending.format(number).split()) == 1
    assert waiter.read() == "OK"


@pytest.mark.parametrize("line", ["SET a 1", "PUBLISH c 1"])
def test_a_pause_holds_writes_until_it_is_ended(server, line):
    writer, admin = server.connect(), server.connect()
    number = writer.call("CLIENT", "ID")
    admin.call("CLIENT", "PAUSE", 60_000, "WRITE")
    admin.call("CLIENT", "PAUSE", 1, "WRITE")
    writer.send(*line.split())
    wait_for_flag(server, number, "b")
    assert admin.call("GET", "a") is None
    admin.call("CLIENT", "UNPAUSE")
    assert writer.read() in ("OK", 0)


def test_a_pause_of_everything_ends_by_itself(server):
    connection = server.connect()
    connection.call("SET", "a", 1, "PX", 50)
    connection.send_bytes(encode("CLIENT", "PAUSE", 60) + encode("GET", "a"))
    assert [connection.read(), connection.read()] == ["OK", None]


def test_in_a_pause_dead_keys_are_hidden_and_kept(server, client):
    pipeline = client.pipeline()
    pipeline.client_pause(60_000, all=False)
    for n in range(1000):
        pipeline.set(n, 1, px=1)
    pipeline.execute()
    wait_until(lambda: not client.exists(999), "the keys are dead")
    assert (client.randomkey(), client.dbsize()) == (None, 1000)
    client.client_unpause()
    wait_until(lambda: client.dbsize() == 0, "the keys are gone")


def test_no_touch_leaves_a_key_idle(server):
    connection = server.connect()
    connection.call("SET", "a", 1)
    connection.call("CLIENT", "NO-TOUCH", "ON")
    wait_until(
        lambda: connection.call("GET", "a") and connection.call("OBJECT", "IDLETIME", "a"), "it is idle"
    )
    connection.call("CLIENT", "NO-TOUCH", "OFF")
    wait_until(
        lambda: connection.call("GET", "a") and not connection.call("OBJECT", "IDLETIME", "a"), "it is used"
    )


def test_reset_makes_a_connection_new(servers):
    server = servers.mayfly(requirepass="sesame")
    connection = server.connect()
    number = connection.call("HELLO", 3, "AUTH", "default", "sesame", "SETNAME", "web")[b"id"]
    for line in ["SELECT 2", "CLIENT TRACKING ON", "CLIENT NO-TOUCH ON", "SSUBSCRIBE a", "WATCH a", "MULTI"]:
        connection.call(*line.split())
    assert connection.call("RESET") == "RESET"
    new = {"name": "", "flags": "N", "db": "0", "ssub": "0", "multi": "-1", "watch": "0", "resp": "2"}
    assert row_of(server, number).items() >= new.items()
    assert connection.call("GET", "a") == Error("NOAUTH Authentication required.")
