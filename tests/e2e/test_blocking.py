"""Clients that wait for a list: who is served, in what order, and what happens when they or the node go."""

import resource
import socket
import time
from typing import Any

import pytest

from resp import Argument, Connection, Error, encode
from servers import Server, Servers, primary_among, wait_until


class Scene:
    """A node, and a connection from which to feed and watch its waiters."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.control = server.connect()
        self.call = self.control.call

    def blocked(self) -> int:
        return int(self.call("INFO", "clients").split(b"blocked_clients:")[1].split()[0])

    def expect_blocked(self, count: int) -> None:
        wait_until(lambda: self.blocked() == count, f"{count} clients are blocked")

    def waiter(self, *commands: str, connection: Connection | None = None) -> Connection:
        """Sends the commands in one piece, and returns once one of them has blocked."""
        before = self.blocked()
        connection = connection or self.server.connect()
        connection.send_bytes(b"".join(encode(*command.split()) for command in commands))
        self.expect_blocked(before + 1)
        return connection

    def transaction(self, *commands: str) -> Any:
        assert self.call("MULTI") == "OK"
        for command in commands:
            assert self.call(*command.split()) == "QUEUED"
        return self.call("EXEC")

    def elements(self, key: Argument) -> Any:
        return self.call("LRANGE", key, 0, -1)


@pytest.fixture(scope="module")
def shared(module_servers: Servers) -> Server:
    return module_servers.mayfly()


@pytest.fixture
def scene(shared: Server) -> Scene:
    scene = Scene(shared)
    scene.call("CLIENT", "KILL", "TYPE", "normal")
    scene.call("FLUSHALL")
    return scene


def test_the_longest_waiting_client_is_served_first(scene: Scene) -> None:
    first, second = scene.waiter("BLPOP q 0"), scene.waiter("BRPOP other q q 0")
    third, fourth = scene.waiter("BLMPOP 0 1 q LEFT COUNT 5"), scene.waiter("BLPOP q 0")
    assert scene.call("RPUSH", "q", "a", "b", "c", "d") == 4
    assert [first.read(), second.read(), third.read()] == [[b"q", b"a"], [b"q", b"d"], [b"q", [b"b", b"c"]]]
    scene.waiter("BLPOP q 0", connection=first)
    scene.call("RPUSH", "q", "e")
    assert fourth.read() == [b"q", b"e"]
    assert scene.blocked() == 1


def test_a_waiter_comes_before_the_next_command_of_the_pusher(scene: Scene) -> None:
    waiter = scene.waiter("BLPOP q 0")
    scene.control.send_bytes(encode("RPUSH", "q", "a") + encode("LPOP", "q"))
    assert [scene.control.read(), scene.control.read(), waiter.read()] == [1, None, [b"q", b"a"]]


def test_a_client_that_waits_on_two_keys_takes_from_one(scene: Scene) -> None:
    waiter = scene.waiter("BLPOP a b 0")
    scene.transaction("RPUSH b 1", "RPUSH a 2")
    assert waiter.read() == [b"a", b"2"]
    assert scene.elements("b") == [b"1"]


def test_timeouts_come_in_order_and_never_early(scene: Scene) -> None:
    endless, late = scene.waiter("BLPOP q 0"), scene.waiter("BLPOP q 1000")
    for command in ("BLPOP q 0.05", "BLMOVE q r LEFT LEFT 0.05", "BLMPOP 0.05 1 q LEFT"):
        started = time.monotonic()
        scene.control.send(*command.split())
        assert scene.control.read_raw() == b"*-1\r\n"
        assert time.monotonic() - started >= 0.05
    scene.call("RPUSH", "q", "a", "b")
    assert [endless.read(), late.read()] == [[b"q", b"a"], [b"q", b"b"]]


def test_an_element_travels_down_a_chain_of_moves_in_one_step(scene: Scene) -> None:
    links = [scene.waiter(f"BLMOVE {i} {i + 1} LEFT RIGHT 0") for i in reversed(range(20))]
    scene.control.send_bytes(encode("RPUSH", 0, "x") + encode("LRANGE", 20, 0, -1) + encode("DBSIZE"))
    assert [scene.control.read() for _ in range(3)] == [1, [b"x"], 1]
    assert all(link.read() == b"x" for link in links)


def test_a_circle_of_moves_ends(scene: Scene) -> None:
    waiters = [scene.waiter(f"BRPOPLPUSH {keys} 0") for keys in ("a a", "a b", "b a")]
    scene.call("RPUSH", "a", "x")
    assert [waiter.read() for waiter in waiters] == [b"x"] * 3
    assert scene.elements("a") == [b"x"]


def test_a_move_to_the_wrong_type_leaves_the_element_for_the_next(scene: Scene) -> None:
    mover, popper = scene.waiter("BLMOVE q text LEFT LEFT 0"), scene.waiter("BLPOP q 0")
    scene.call("SET", "text", "t")
    scene.call("RPUSH", "q", "a")
    assert mover.read().text.startswith("WRONGTYPE")
    assert popper.read() == [b"q", b"a"]


def test_only_a_list_that_outlasts_the_transaction_wakes_a_waiter(scene: Scene) -> None:
    waiter = scene.waiter("BLPOP q 0")
    scene.transaction("RPUSH q a", "DEL q")
    scene.transaction("RPUSH q b", "SET q text")
    scene.transaction("DEL q", "RPUSH q c", "PEXPIREAT q 1")
    assert scene.transaction("RPUSH q d", "LPUSH q e", "LLEN q") == [1, 2, 2]
    assert waiter.read() == [b"q", b"e"]


def test_nothing_blocks_inside_a_transaction(scene: Scene) -> None:
    assert scene.transaction("BLPOP q 0", "BLMOVE q r LEFT LEFT 0", "BLMPOP 0 1 q LEFT") == [None] * 3


@pytest.mark.parametrize(
    "commands",
    [
        ["RPUSH r a", "RENAME r q"],
        ["RPUSH r a", "COPY r q"],
        ["SELECT 1", "RPUSH q a", "MOVE q 0"],
        ["SELECT 1", "RPUSH q a", "SWAPDB 0 1"],
    ],
    ids=lambda commands: commands[-1].split()[0],
)
def test_a_list_may_arrive_whole(scene: Scene, commands: list[str]) -> None:
    waiter = scene.waiter("BLPOP q 0")
    for command in commands:
        assert scene.blocked() == 1
        scene.call(*command.split())
    assert waiter.read() == [b"q", b"a"]


def test_a_pipeline_waits_behind_its_blocked_command(scene: Scene) -> None:
    waiter = scene.waiter("BLPOP q 0", "INCR n", "BLPOP q 0.001", "BLPOP q 0")
    waiter.send("INCR", "n")
    assert scene.call("GET", "n") is None
    scene.call("RPUSH", "q", "a")
    assert [waiter.read() for _ in range(3)] == [[b"q", b"a"], 1, None]
    scene.call("RPUSH", "q", "b")
    assert [waiter.read() for _ in range(2)] == [[b"q", b"b"], 2]


def test_nothing_is_popped_for_a_client_that_has_gone(scene: Scene) -> None:
    scene.call("RPUSH", "kept", "k")
    gone, leaving = scene.waiter("BLPOP q 0", "LPOP kept"), scene.waiter("PING", "BLPOP q 0", "LPOP kept")
    staying = scene.waiter("BLPOP q 0")
    gone.close()
    leaving.socket.shutdown(socket.SHUT_WR)
    assert leaving.read_until_closed() == b"+PONG\r\n"
    scene.expect_blocked(1)
    scene.call("RPUSH", "q", "a", "b")
    assert staying.read() == [b"q", b"a"]
    assert (scene.elements("q"), scene.elements("kept")) == ([b"b"], [b"k"])


def test_a_killed_or_unblocked_client_gives_up_its_place(scene: Scene) -> None:
    waiters = [scene.server.connect() for _ in range(4)]
    killed, timed_out, refused, _ = (waiter.call("CLIENT", "ID") for waiter in waiters)
    for waiter in waiters:
        scene.waiter("BLPOP q 1000", connection=waiter)
    scene.transaction(
        "RPUSH q a",
        f"CLIENT KILL ID {killed}",
        f"CLIENT UNBLOCK {timed_out}",
        f"CLIENT UNBLOCK {refused} ERROR",
    )
    assert waiters[0].read_until_closed() == b""
    assert [waiter.read() for waiter in waiters[1:]] == [
        None,
        Error("UNBLOCKED client unblocked via CLIENT UNBLOCK"),
        [b"q", b"a"],
    ]
    assert scene.blocked() == 0


def test_a_client_without_replies_gets_none(scene: Scene) -> None:
    waiter = scene.waiter("CLIENT REPLY OFF", "BLPOP q 0", "BLPOP q 0.001", "CLIENT REPLY ON")
    scene.call("RPUSH", "q", "a")
    assert waiter.read() == "OK"


def test_a_pause_holds_back_a_pop(scene: Scene) -> None:
    waiter = scene.waiter("BLPOP q 0")
    scene.transaction("RPUSH q a", "CLIENT PAUSE 100000 WRITE")
    during = scene.elements("q")
    scene.call("CLIENT", "UNPAUSE")
    assert (during, waiter.read()) == ([b"a"], [b"q", b"a"])


def test_a_deletion_reaches_a_waiter_behind_one_that_ignores_it(scene: Scene) -> None:
    scene.call("XGROUP", "CREATE", "s", "g", "$", "MKSTREAM")
    scene.waiter("XREAD BLOCK 0 STREAMS s $")
    member = scene.waiter("XREADGROUP GROUP g c BLOCK 0 STREAMS s >")
    scene.call("DEL", "s")
    assert isinstance(member.read(), Error)
    assert scene.blocked() == 1


def test_waiting_is_not_idling(servers: Servers) -> None:
    scene = Scene(servers.mayfly(timeout=2))
    waiter, earlier = scene.waiter("BLPOP q 0"), scene.server.connect()
    earlier.call("PING")
    wait_until(lambda: scene.call("CLIENT", "LIST").count(b"\n") == 2, "an idle client is closed")
    scene.call("RPUSH", "q", "a")
    assert waiter.read() == [b"q", b"a"]
    [line] = (line for line in scene.call("CLIENT", "LIST").splitlines() if b"cmd=blpop" in line)
    client = dict(field.split(b"=") for field in line.split())
    assert int(client[b"age"]) - int(client[b"idle"]) >= 2


def test_thousands_of_waiters_get_one_element_each(scene: Scene) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    waiters = [scene.server.connect() for _ in range(2000)]
    for number, waiter in enumerate(waiters):
        waiter.send("BLPOP", f"own{number}", "q", 1000 + number % 7)
    scene.expect_blocked(len(waiters))
    for waiter in waiters[::2]:
        waiter.close()
    scene.expect_blocked(1000)
    assert scene.call("RPUSH", "q", *range(1001)) == 1001
    assert sorted(int(waiter.read()[1]) for waiter in waiters[1::2]) == list(range(1000))
    assert scene.elements("q") == [b"1000"]


def test_a_served_pop_is_confirmed_before_its_reply_and_a_failover_frees_the_rest(servers: Servers) -> None:
    cluster = servers.cluster(failure_timeout=1000)
    scene = Scene(cluster.primary)
    assert cluster.replicas[0].connect().call("BLPOP", "q", 0).text.startswith("READONLY")
    served, stranded = scene.waiter("BLMOVE q taken LEFT LEFT 0"), scene.waiter("BLPOP other 0")
    scene.control.send("RPUSH", "q", "a", "b")
    assert served.read() == b"a"
    with cluster.primary.frozen():
        successor = Scene(primary_among(cluster.replicas))
        assert (successor.elements("q"), successor.elements("taken")) == ([b"b"], [b"a"])
        successor.call("RPUSH", "other", "c")
    assert stranded.read_until_closed() == b""
    assert successor.call("BLPOP", "other", 0) == [b"other", b"c"]
