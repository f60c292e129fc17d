"""Clients that send much, read late, or never read."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from resp import encode
from servers import wait_until

MIB = 1 << 20


def resident_bytes(server):
    return server.info("memory")["used_memory_rss"]


def test_a_big_value_comes_back_whole(client):
    value = random.Random(1).randbytes(40 * MIB)
    assert client.set("big", value)
    assert client.append("big", b"!") == len(value) + 1
    intact = client.get("big") == value + b"!"  # Apart, so that a failure does not print it.
    assert intact


def test_a_big_value_is_overwritten_whole_and_its_buffers_go_soon_after(servers):
    client = (server := servers.mayfly()).client()
    for spare, ttl in ((2000, None), (1000, 100), (1500, None), (3000, 100)):
        value = random.Random(spare).randbytes(5 * MIB + spare)
        assert client.set("big", value, ex=ttl)
        intact = client.get("big") == value
        assert intact
        assert (client.ttl("big") > 0) == bool(ttl)
    wait_until(lambda: server.info("memory")["mem_clients_normal"] < MIB, "the buffers are released")


def test_a_command_may_have_very_many_arguments(client):
    pairs = {b"key:%d" % n: b"%d" % n for n in range(50_000)}
    assert client.mset(pairs)
    assert client.mget(list(pairs)) == list(pairs.values())


def test_a_redis_py_pipeline(client):
    pipeline = client.pipeline(transaction=False)
    for _ in range(10_000):
        pipeline.incr("counter")
    assert pipeline.execute() == list(range(1, 10_001))


def test_a_huge_pipeline_may_be_sent_before_any_reply_is_read(server):
    """Requests and replies both outgrow the sockets' buffers, so a server that stops reading deadlocks."""
    padding = b"x" * 400
    connection = server.connect()
    connection.send_bytes((encode("ECHO", padding) + encode("INCR", "counter")) * 100_000 + encode("QUIT"))
    expected = b"".join(b"$400\r\n%b\r\n:%d\r\n" % (padding, n + 1) for n in range(100_000)) + b"+OK\r\n"
    in_order = connection.read_until_closed() == expected
    assert in_order


def test_a_client_that_does_not_read_is_paused_until_it_does(server):
    other, slow = server.client(), server.connect()
    other.set("big", b"x" * MIB)
    slow.send_bytes((encode("INCR", "progress") + encode("GET", "big")) * 200)
    wait_until(lambda: other.get("progress"), "its first commands have run")
    for _ in range(500):
        assert int(other.get("progress")) < 100

    for n in range(200):
        assert (slow.read(), len(slow.read())) == (n + 1, MIB)


@pytest.mark.parametrize("limit", ["client_query_buffer_limit", "maxmemory_clients"])
def test_a_client_that_never_reads_is_closed_at_the_limit(servers, limit):
    server = servers.mayfly(**{limit: "16mb"})
    other, deaf = server.client(), server.connect()
    other.set("key", b"x" * 100)
    with pytest.raises(ConnectionError):
        deaf.send_bytes(encode("GET", "key") * 4_000_000)
    assert other.strlen("key") == 100


def test_a_subscriber_that_never_reads_is_closed_at_the_limit(servers):
    server = servers.mayfly(maxmemory_clients="8mb", notify_keyspace_events="EA")
    other, deaf = server.client(), server.connect()
    deaf.call("PSUBSCRIBE", "*")
    for _ in range(500):
        assert other.set("k" * 100_000, "value")
    assert len(deaf.read_until_closed()) < 500 * 100_000


def test_a_value_beyond_the_input_limit_is_not_stored(servers):
    server = servers.mayfly(client_query_buffer_limit="1mb")
    connection = server.connect()
    with suppress(ConnectionError):
        connection.send("SET", "big", b"x" * 20 * MIB)
    assert b"+OK" not in connection.read_until_closed()
    assert server.client().dbsize() == 0


@pytest.mark.parametrize("header", [b"*2000000000\r\n", b"*2\r\n$4\r\nECHO\r\n$500000000\r\nx"])
def test_announcing_a_huge_request_takes_no_memory(server, header):
    before = resident_bytes(server)
    for _ in range(20):
        connection = server.connect()
        connection.send_bytes(encode("PING") + header)
        assert connection.read() == "PONG"
    assert resident_bytes(server) - before < 100 * MIB


def test_clients_that_vanish_with_replies_pending_are_forgotten(server):
    server.client().set("big", b"x" * MIB)
    before = server.info("clients")["connected_clients"]
    for _ in range(20):
        with server.connect() as connection:
            connection.send_bytes(encode("GET", "big") * 50)
    wait_until(lambda: server.info("clients")["connected_clients"] <= before, "they are gone")


def test_a_reply_past_the_clients_budget_closes_only_that_client(servers):
    server = servers.mayfly(maxmemory_clients="8mb")
    assert server.client().set("big", bytes(MIB))
    greedy = server.connect()
    greedy.send("MGET", *["big"] * 200_000)
    assert greedy.read_until_closed() == b""
    assert server.client().strlen("big") == MIB
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 < 200 * MIB


def test_a_writer_may_be_closed_by_the_events_of_its_own_evictions(servers):
    server = servers.mayfly(maxmemory_policy="allkeys-lru", notify_keyspace_events="Ee")
    client = server.client()
    for number in range(100):
        client.set(b"%d" % number + bytes(MIB), 1)
    writer = server.connect()
    writer.call("HELLO", 3)
    writer.call("SUBSCRIBE", "__keyevent@0__:evicted")
    writer.send_bytes(encode("CONFIG", "SET", "maxmemory", "1mb") + encode("SET", "a", "b"))
    writer.read_until_closed()
    assert client.set("c", "d")
