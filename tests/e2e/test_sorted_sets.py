"""What the comparison with Redis cannot show of sets and sorted sets: waiting, chance and long removals."""

from collections import Counter

from resp import Connection
from servers import Cluster, Server, wait_until


def wait_for_blocked(server: Server, count: int) -> None:
    wait_until(lambda: server.info("clients")["blocked_clients"] == count, f"{count} blocked clients")


def scored(numbers: range) -> list[int]:
    return [word for number in numbers for word in (number, number)]


def test_blocked_pops_are_served_in_order_of_arrival(server: Server) -> None:
    with server.connect() as first, server.connect() as second, server.connect() as writer:
        first.send("BZPOPMAX", "other", "jobs", 0)
        wait_for_blocked(server, 1)
        second.send("BZMPOP", 0, 1, "jobs", "MIN", "COUNT", 5)
        wait_for_blocked(server, 2)
        assert writer.call("SADD", "other", "of the wrong type") == 1
        assert writer.call("DEL", "other") == 1
        assert writer.call("ZADD", "jobs", 1, "a", 2.5, "b", 3, "c") == 3
        assert first.read() == [b"jobs", b"c", b"3"]
        assert second.read() == [b"jobs", [[b"a", b"1"], [b"b", b"2.5"]]]
        assert writer.call("EXISTS", "jobs") == 0


def test_a_stored_result_wakes_a_blocked_pop(server: Server) -> None:
    with server.connect() as waiter, server.connect() as writer:
        waiter.send("BZPOPMIN", "target", 0)
        wait_for_blocked(server, 1)
        writer.call("SADD", "source", "a")
        assert writer.call("ZUNIONSTORE", "target", 1, "source", "WEIGHTS", 7) == 1
        assert waiter.read() == [b"target", b"a", b"7"]


def test_spop_takes_each_member_once_and_favours_none(server: Server) -> None:
    with server.connect() as connection:
        firsts: Counter[bytes] = Counter()
        for _ in range(300):
            connection.call("SADD", "small", "a", "b", "c")
            firsts[connection.call("SPOP", "small")] += 1
        assert min(firsts[name] for name in (b"a", b"b", b"c")) > 40

        connection.call("SADD", "large", *range(2000))
        taken = [name for count in (1, 100, 1000, 9999) for name in connection.call("SPOP", "large", count)]
        assert sorted(map(int, taken)) == list(range(2000))
        assert connection.call("SPOP", "large") is None


def test_a_small_set_of_integers_is_listed_in_order_however_it_was_made(server: Server) -> None:
    with server.connect() as connection:
        connection.call("SADD", "a", 10, -3, 9, -20, 9, 100, 0)
        connection.call("SADD", "b", 11, -4, 10)
        assert connection.call("SUNIONSTORE", "both", "a", "b") == 8
        assert list(map(int, connection.call("SMEMBERS", "a"))) == [-20, -3, 0, 9, 10, 100]
        assert list(map(int, connection.call("SMEMBERS", "both"))) == [-20, -4, -3, 0, 9, 10, 11, 100]


def test_a_long_removal_fires_one_event(server: Server) -> None:
    with server.connect() as listener, server.connect() as writer:
        writer.call("ZADD", "z", *scored(range(3000)))
        writer.call("CONFIG", "SET", "notify-keyspace-events", "KA")
        listener.call("SUBSCRIBE", "__keyspace@0__:z")
        assert writer.call("ZREMRANGEBYRANK", "z", 0, -1) == 3000
        assert [listener.read()[2] for _ in range(2)] == [b"zremrangebyrank", b"del"]


def test_replicas_lose_the_same_members(cluster: Cluster) -> None:
    def contents(connection: Connection) -> list[list[bytes]]:
        return [connection.call("ZRANGE", "z", 0, -1), sorted(connection.call("SMEMBERS", "s"))]

    with cluster.primary.connect() as writer:
        writer.call("ZADD", "z", *scored(range(5000)), 7, "a" * 600_000, 8, "b" * 600_000)
        writer.call("SADD", "s", *range(500))
        assert writer.call("ZREMRANGEBYSCORE", "z", "(0", 4997) == 4999
        assert writer.call("ZPOPMAX", "z") == [b"4999", b"4999"]
        kept = {b"%d" % number for number in range(500)} - set(writer.call("SPOP", "s", 400))
    for node in cluster.nodes:
        with node.connect() as reader:
            assert contents(reader) == [[b"0", b"4998"], sorted(kept)]
