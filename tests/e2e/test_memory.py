"""maxmemory and its policies."""

import pytest

from resp import Error
from servers import wait_until
from workloads import contents, count_present, deadline_in, fill, run_all, sleep_past, stored_keys

OUT_OF_MEMORY = Error("OOM command not allowed when used memory > 'maxmemory'.")
LIMIT = 8 << 20
SIZE = 1000
ROOM = LIMIT // SIZE
"""Keys that would fit if nothing but their values took memory."""


def test_noeviction_refuses_to_grow_and_loses_nothing(servers):
    server = servers.mayfly(maxmemory=LIMIT)
    replies = run_all(server, (("SET", f"key:{n}", "x" * SIZE) for n in range(2 * ROOM)))
    assert set(replies) == {"OK", OUT_OF_MEMORY}
    assert ROOM / 2 < replies.count("OK") == count_present(server, "key", 2 * ROOM) <= ROOM

    connection = server.connect()
    assert connection.call("DEL", *(f"key:{n}" for n in range(1000))) == 1000
    assert connection.call("SET", "again", "x" * SIZE) == "OK"


def test_allkeys_lru_evicts_the_keys_that_nobody_reads(servers):
    server = servers.mayfly(maxmemory=LIMIT, maxmemory_policy="allkeys-lru")
    fill(server, "hot", 200, size=SIZE)
    fill(server, "cold", 200, size=SIZE)
    for batch in range(48):
        fill(server, f"batch{batch}", 500, size=SIZE)
        run_all(server, (("GET", f"hot:{n}") for n in range(200)))

    assert count_present(server, "hot", 200) > 150
    assert count_present(server, "cold", 200) < 50
    assert ROOM / 2 < stored_keys(server) <= ROOM
    assert server.info("stats")["evicted_keys"] == 400 + 48 * 500 - stored_keys(server)


def test_lowering_the_limit_evicts(servers):
    server = servers.mayfly(maxmemory_policy="allkeys-lru")
    fill(server, "key", 2 * ROOM, size=SIZE)
    assert server.client().config_set("maxmemory", LIMIT)
    wait_until(lambda: stored_keys(server) <= ROOM, "the keys fit")


@pytest.mark.parametrize("policy", ["noeviction", "allkeys-lru"])
def test_dead_keys_make_room_before_any_live_key_or_write_suffers(servers, policy):
    server = servers.mayfly(maxmemory=LIMIT, maxmemory_policy=policy)
    fill(server, "live", ROOM // 4, size=SIZE)
    deadline = deadline_in(1)
    fill(server, "dying", ROOM // 2, "PXAT", deadline, size=SIZE)

    # The writes are waiting when the server wakes, so it meets them with the dead keys still stored.
    writers = [server.connect() for _ in range(64)]
    assert {writer.call("PING") for writer in writers} == {"PONG"}
    with server.frozen():
        sleep_past(deadline)
        for n, writer in enumerate(writers):
            writer.send("SETRANGE", f"new:{n}", LIMIT // 2 // len(writers) - 1000, "x")
    assert not any(isinstance(writer.read(), Error) for writer in writers)
    assert count_present(server, "live", ROOM // 4) == ROOM // 4
    assert server.info("stats")["evicted_keys"] == 0


def test_replicas_lose_exactly_the_keys_that_the_primary_evicts(servers):
    cluster = servers.cluster(maxmemory=LIMIT, maxmemory_policy="allkeys-lru")
    fill(cluster.primary, "key", 2 * ROOM, size=SIZE)
    cluster.settle()
    kept = contents(cluster.primary).keys()
    assert len(kept) <= ROOM
    for replica in cluster.replicas:
        assert contents(replica).keys() == kept
