"""What the differential test cannot show of MULTI and WATCH: other clients, time, limits and replicas."""

import threading
from typing import Any

from resp import Connection, Error
from servers import Cluster, Server, Servers, wait_until


def run_transaction(connection: Connection, *command: str) -> Any:
    assert connection.call("MULTI") == "OK"
    assert connection.call(*command) == "QUEUED"
    return connection.call("EXEC")


def test_the_default_pipeline_of_redis_py_works(client: Any) -> None:
    assert client.pipeline().set("a", 1).incr("a").get("a").execute() == [True, 2, b"2"]


def test_watching_clients_lose_no_increment(server: Server) -> None:
    def increment(pipeline: Any) -> None:
        value = int(pipeline.get("count") or 0)
        pipeline.multi()
        pipeline.set("count", value + 1)

    def work(client: Any) -> None:
        for _ in range(50):
            client.transaction(increment, "count")

    workers = [threading.Thread(target=work, args=[server.client()]) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert server.client().get("count") == b"200"


def test_a_watched_key_that_dies_spoils_the_transaction_though_it_is_still_stored(server: Server) -> None:
    with Connection(server.port) as watcher, Connection(server.port) as other:
        other.call("SET", "lock", "mine")
        watcher.call("WATCH", "lock")
        assert run_transaction(watcher, "GET", "lock") == [b"mine"]

        def watch_it_alive() -> bool:
            watcher.call("UNWATCH")
            other.call("CLIENT", "UNPAUSE")
            other.call("SET", "lock", "mine", "PX", 300)
            other.call("CLIENT", "PAUSE", 60000, "WRITE")
            watcher.call("WATCH", "lock")
            return bool(watcher.call("EXISTS", "lock"))

        wait_until(watch_it_alive, "the key is watched in time")
        wait_until(lambda: not other.call("EXISTS", "lock"), "the key is dead")
        assert other.call("DBSIZE") == 1
        assert run_transaction(watcher, "GET", "lock") is None

        watcher.call("WATCH", "lock")  # Dead already, so its removal is no change.
        other.call("CLIENT", "UNPAUSE")
        wait_until(lambda: other.call("DBSIZE") == 0, "the key is swept")
        assert run_transaction(watcher, "GET", "lock") == [None]


def test_a_transaction_that_would_grow_past_the_limit_is_discarded_whole(server: Server) -> None:
    with Connection(server.port) as connection, Connection(server.port) as other:
        connection.call("MULTI")
        connection.call("SET", "a", 1)
        other.call("CONFIG", "SET", "maxmemory", 1)
        assert connection.call("EXEC").text.startswith("EXECABORT Transaction discarded because of: OOM ")
        assert connection.call("EXEC") == Error("ERR EXEC without MULTI")
        assert run_transaction(connection, "GET", "a") == [None]


def test_an_endless_queue_closes_its_client(servers: Servers) -> None:
    server = servers.mayfly(client_query_buffer_limit="1mb")
    with Connection(server.port) as connection:
        connection.call("MULTI")
        for _ in range(10):
            assert connection.call("SET", "a", "v" * 100_000) == "QUEUED"
        connection.send("SET", "a", "v" * 100_000)
        assert connection.read_until_closed() == b""
    assert server.client().get("a") is None


def test_a_replica_refuses_writes_watches_its_primary_and_never_shows_half(cluster: Cluster) -> None:
    primary = cluster.primary.client()
    with Connection(cluster.replicas[0].port) as replica:
        replica.call("MULTI")
        assert replica.call("SET", "a", 1).text.startswith("READONLY ")
        assert replica.call("EXEC").text.startswith("EXECABORT ")

        replica.call("WATCH", "a")
        primary.set("a", 0)
        assert run_transaction(replica, "GET", "a") is None

        def transfer() -> None:
            for _ in range(50):  # The filler makes each unit longer than a block of the backlog.
                primary.pipeline().incr("a").set("filler", "v" * 200_000).decr("b").execute()

        primary.set("b", 0)
        writer = threading.Thread(target=transfer)
        writer.start()
        while writer.is_alive():
            assert sum(map(int, replica.call("MGET", "a", "b"))) == 0
        assert replica.call("GET", "a") == b"50"
