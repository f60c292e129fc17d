"""OBJECT, MEMORY, SLOWLOG, LATENCY and TIME."""

import time

import pytest

from resp import Error, encode
from servers import wait_until
from workloads import fill

SAME_AS_REDIS = """
    SET number 12; SET short text; OBJECT ENCODING number; OBJECT ENCODING short; OBJECT ENCODING none
    OBJECT REFCOUNT short; OBJECT REFCOUNT none; OBJECT IDLETIME none; OBJECT FREQ short; OBJECT FREQ none
    OBJECT; OBJECT ENCODING; OBJECT NOSUCH short
    MEMORY USAGE none; MEMORY USAGE short SAMPLES; MEMORY USAGE short SAMPLES -1; MEMORY USAGE short SAMPLES x
    MEMORY USAGE short OTHER 1; MEMORY PURGE
    SLOWLOG GET; SLOWLOG GET -2; SLOWLOG GET x; SLOWLOG GET 1 2; SLOWLOG LEN; SLOWLOG RESET
    LATENCY LATEST; LATENCY HISTORY none; LATENCY GRAPH none; LATENCY RESET; LATENCY HISTOGRAM none get
    MULTI; SHUTDOWN; EXEC
"""


def test_replies_and_errors_are_those_of_redis(server, servers, protocol):
    connections = [server.connect(), servers.redis(slowlog_log_slower_than=-1).connect()]
    server.client().config_set("slowlog-log-slower-than", -1)
    for connection in connections:
        connection.call("HELLO", protocol)
    for request in SAME_AS_REDIS.strip().replace("\n", ";").split(";"):
        for connection in connections:
            connection.send(*request.split())
        assert connections[0].read_raw() == connections[1].read_raw(), request


def test_time_is_the_hosts(server):
    before = time.time()
    seconds, microseconds = map(int, server.connect().call("TIME"))
    assert microseconds < 1e6
    assert before - 0.25 < seconds + microseconds / 1e6 < time.time() + 0.25


def test_asking_about_a_key_is_not_a_use(server):
    call = server.connect().call
    call("SET", "key", 1)
    wait_until(lambda: call("MEMORY", "USAGE", "key") and call("OBJECT", "IDLETIME", "key") > 0, "it is idle")
    idle = call("OBJECT", "IDLETIME", "key")
    pipeline = server.client().pipeline()
    assert pipeline.get("key").object("idletime", "key").execute()[1] < idle


def test_the_usage_of_the_keys_adds_up_to_the_dataset(server):
    client = server.client()
    empty = client.memory_stats()["dataset.bytes"]
    fill(server, "key", 5000)
    client.set("large", "x" * 100_000)
    pipeline = client.pipeline(transaction=False)
    for key in client.scan_iter(count=1000):
        pipeline.memory_usage(key)
    stats = client.memory_stats()
    assert sum(pipeline.execute()) == pytest.approx(stats["dataset.bytes"] - empty, rel=0.05)
    assert stats["keys.count"] == 5001
    assert stats["total.allocated"] == stats["dataset.bytes"] + stats["overhead.total"]


def test_the_memory_doctor_warns_of_the_limit(server):
    call = server.connect().call
    assert b"Nothing is amiss" in call("MEMORY", "DOCTOR")
    call("CONFIG", "SET", "maxmemory", server.info("memory")["used_memory_dataset"])
    assert b"100% of maxmemory" in call("MEMORY", "DOCTOR")


@pytest.fixture
def logged(servers):
    """Sends requests to a server that logs everything, and returns the arguments that it kept of each."""
    connection = servers.mayfly(slowlog_log_slower_than=0).connect()

    def run(*requests):
        connection.call("SLOWLOG", "RESET")
        for request in requests:
            connection.call(*request.split())
        return [b" ".join(entry[3]).decode() for entry in connection.call("SLOWLOG", "GET", -1)][-2::-1]

    return run


def test_slowlog_keeps_no_secret(logged):
    assert logged(
        "AUTH user hunter2",
        "HELLO 2 AUTH user hunter2",
        "CONFIG SET timeout 0 sentinel-password hunter2",
        "CONFIG SET requirepas hunter2",
        "CONFIG SET requirepass three hunter2 words",
    ) == [
        "AUTH (redacted) (redacted)",
        "HELLO (redacted) (redacted) (redacted) (redacted)",
        "CONFIG SET timeout 0 sentinel-password (redacted)",
        "CONFIG SET (redacted) (redacted)",
        "CONFIG SET requirepass (redacted) (redacted) (redacted)",
    ]


def test_slowlog_cuts_long_requests(logged):
    assert logged("ECHO " + "x" * 130, "DEL" + " k" * 31, "DEL" + " k" * 32) == [
        "ECHO " + "x" * 128 + "... (2 more bytes)",
        "DEL" + " k" * 31,
        "DEL" + " k" * 30 + " ... (2 more arguments)",
    ]


def test_slowlog_shows_the_commands_of_a_transaction_in_place_of_exec(logged):
    assert logged("MULTI", "INCR a", "EXEC", "NOSUCH") == ["MULTI", "INCR a"]


def test_slowlog_shows_a_blocking_command_once_it_is_served(servers):
    server = servers.mayfly(slowlog_log_slower_than=0)
    waiter, call = server.connect(), server.connect().call

    def pops():
        return sum(entry[3][0] == b"BLPOP" for entry in call("SLOWLOG", "GET", -1))

    waiter.send("BLPOP", "queue", 0)
    wait_until(lambda: b"blocked_clients:1" in call("INFO", "clients"), "BLPOP blocks")
    assert pops() == 0
    call("RPUSH", "queue", "job")
    assert (waiter.read(), pops()) == ([b"queue", b"job"], 1)


def test_slowlog_keeps_the_newest(servers):
    client = servers.mayfly(slowlog_log_slower_than=0, slowlog_max_len=3).client(client_name="me")
    for n in range(5):
        client.echo(n)
    entries = client.slowlog_get()
    assert [entry["command"] for entry in entries] == [b"ECHO 4", b"ECHO 3", b"ECHO 2"]
    assert (entries[0]["id"] - entries[2]["id"], entries[0]["client_name"]) == (2, b"me")
    assert entries[0]["start_time"] == pytest.approx(time.time(), abs=60)
    client.config_set("slowlog-log-slower-than", -1, "slowlog-max-len", 1)
    assert client.slowlog_len() == 1


def test_a_slow_command_is_logged_and_recorded_as_a_stall(servers):
    call = servers.mayfly(slowlog_log_slower_than=1000, latency_monitor_threshold=1).connect().call
    call("MSET", "a", "a" * 2_000_000, "b", "b")
    assert call("LCS", "a", "b", "LEN") == 0
    [microseconds] = [entry[2] for entry in call("SLOWLOG", "GET") if entry[3][0] == b"LCS"]
    call("CONFIG", "SET", "latency-monitor-threshold", 0)

    [worst] = [event[3] for event in call("LATENCY", "LATEST") if event[0] == b"command"]
    assert worst >= microseconds // 1000 >= 1
    assert max(milliseconds for _, milliseconds in call("LATENCY", "HISTORY", "command")) == worst
    assert call("LATENCY", "GRAPH", "command").startswith(b"command - high %d ms" % worst)
    assert b"SLOWLOG" in call("LATENCY", "DOCTOR")
    [_, [_, calls, _, [bound, count]]] = call("LATENCY", "HISTOGRAM", "lcs")
    assert (calls, count) == (1, 1)
    assert bound / 2 < microseconds <= bound

    assert call("LATENCY", "RESET", "command", "none") == 1
    assert call("LATENCY", "GRAPH", "command") == Error("ERR No samples available for event 'command'")


def test_a_histogram_counts_each_call_of_a_pipeline(server):
    connection = server.connect()
    connection.call("HELLO", 3)
    requests = [("GET", "a")] * 70 + [("SET", "a", 1), ("GET", "a")] * 15 + [("OBJECT", "REFCOUNT", "a")]
    connection.send_bytes(b"".join(encode(*request) for request in requests))
    for _ in requests:
        connection.read()
    histograms = connection.call("LATENCY", "HISTOGRAM", "get", "SET", "object")
    assert {name: (h[b"calls"], max(h[b"histogram_usec"].values())) for name, h in histograms.items()} == {
        b"get": (85, 85),
        b"set": (15, 15),
        b"object|refcount": (1, 1),
    }
