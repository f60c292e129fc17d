"""INFO, ROLE, WAIT and WAITAOF."""

import re

from resp import Error
from servers import wait_until


def test_info_has_the_fields_that_clients_and_tools_read(server, client):
    info = client.info()
    assert (info["tcp_port"], info["process_id"]) == (server.port, server.process.pid)
    assert (info["role"], info["redis_mode"], info["maxmemory_policy"]) == (
        "master",
        "standalone",
        "noeviction",
    )
    assert (info["loading"], info["connected_slaves"], info["cluster_enabled"]) == (0, 0, 0)
    assert int(info["redis_version"].split(".")[0]) >= 7
    assert info.keys() >= {"os", "run_id", "uptime_in_seconds", "used_memory", "master_repl_offset"}


def test_info_selects_sections(server):
    def headings(*sections):
        lines = server.connect().call("INFO", *sections).decode().split("\r\n")
        return [line[2:] for line in lines if line.startswith("# ")]

    assert headings("MEMORY", "server") == ["Server", "Memory"]
    assert headings("nosuch") == []
    assert headings("default") == headings()
    assert set(headings("all")) - set(headings()) == {"Commandstats", "Latencystats"}
    assert len(headings("everything", "cpu")) == 13


def test_fields_have_the_sections_and_forms_that_redis_gives_them(server, oracle):
    def forms(node):
        connection = node.connect()
        connection.call("SET", "key", 1)
        connection.call("NOSUCH")
        found = {}
        for section in connection.call("INFO", "all").decode().split("# ")[1:]:
            title, *lines = section.split()[:1] + section.splitlines()[1:]
            for name, value in (line.split(":", 1) for line in lines if line):
                found[name] = title, re.sub(r"(?<![\d.a-z])-?\d+|\d", "0", value)
        return found

    ours, theirs = forms(server), forms(oracle)
    free_form = re.compile("_human|_id|replid|_sha1|version|^mem_allocator|^db0|^cmdstat")
    shared = [name for name in ours if name in theirs and not free_form.search(name)]
    assert len(shared) > 70
    assert {name: ours[name] for name in shared} == {name: theirs[name] for name in shared}


def test_commands_and_errors_are_counted_until_resetstat(server):
    call = server.connect().call
    call("SET", "text", "a")
    for request in ("INCR n", "INCR text", "INCR", "NOSUCH", "MULTI", "INCR n", "LLEN n", "EXEC", "GET"):
        call(*request.split())
    info = server.info("all")

    def counts(name):
        return [info[f"cmdstat_{name}"][field] for field in ("calls", "rejected_calls", "failed_calls")]

    assert [counts(name) for name in ("incr", "llen", "exec", "get")] == [
        [3, 1, 1],
        [1, 0, 1],
        [1, 0, 0],
        [0, 1, 0],
    ]
    assert (info["errorstat_WRONGTYPE"]["count"], info["errorstat_ERR"]["count"]) == (
        1,
        info["total_error_replies"] - 1,
    )
    assert "latency_percentiles_usec_get" not in info
    assert info["latency_percentiles_usec_incr"]["p99"] >= info["cmdstat_incr"]["usec_per_call"] > 0

    assert call("CONFIG", "RESETSTAT") == "OK"
    text = call("INFO", "all").decode()
    assert re.findall(r"(?:cmd|error)stat_[^:]*", text) == ["cmdstat_config|resetstat"]
    assert "total_commands_processed:1\r\n" in text


def test_made_up_error_codes_take_bounded_space_and_stay_text(server):
    call = server.connect().call
    for code in ("A:B#C", "X" * 40, *(f"CODE{n}" for n in range(200))):
        call("EVAL", "return redis.error_reply(ARGV[1] .. ' text')", 0, code)
    counts = dict(re.findall(r"errorstat_(.*):count=(\d+)", call("INFO", "errorstats").decode()))
    assert (len(counts), counts["A_B_C"], counts["ERR"], counts["ERRORSTATS_OVERFLOW"]) == (
        129,
        "1",
        "1",
        "74",
    )


def test_the_peak_outlasts_the_data(server):
    client = server.client()
    client.set("large", "x" * 5_000_000)
    client.delete("large")
    info = client.info()
    assert info["used_memory_peak"] > 5_000_000 > info["used_memory_dataset"]


def test_rates_follow_the_traffic(server):
    client = server.client()
    wait_until(lambda: client.ping() and client.info()["instantaneous_ops_per_sec"] > 0, "there is a rate")
    wait_until(lambda: client.info()["instantaneous_output_kbps"] > 0, "output has one too")


def test_clients_are_counted_by_what_they_do(server):
    server.connect().call("SUBSCRIBE", "news")
    server.connect().call("WATCH", "a", "b")
    server.connect().send("BLPOP", "queue", 0)
    expected = {"pubsub_clients": 1, "watching_clients": 1, "total_watched_keys": 2, "total_blocking_keys": 1}
    wait_until(lambda: server.info("clients").items() >= expected.items(), f"INFO has {expected}")


def test_the_count_of_a_crowd_catches_up(server):
    crowd = [server.connect() for _ in range(300)]
    assert crowd[-1].call("PING") == "PONG"
    assert server.info("clients")["watching_clients"] == 0
    crowd[0].call("WATCH", "a")
    wait_until(lambda: server.info("clients")["watching_clients"] == 1, "INFO counts the watcher")


def test_info_counts_keys_hits_and_misses(client):
    client.mset({"a": 1, "b": 2})
    client.set("c", 3, ex=100)
    client.mget("a", "b", "none")
    info = client.info()
    assert (info["db0"]["keys"], info["db0"]["expires"]) == (3, 1)
    assert (info["keyspace_hits"], info["keyspace_misses"]) == (2, 1)


def test_a_single_node_is_a_primary_with_no_replicas(server):
    connection = server.connect()
    role, _, replicas = connection.call("ROLE")
    assert (role, replicas) == (b"master", [])
    assert connection.call("WAIT", 0, 0) == 0
    assert connection.call("WAIT", 1, 20) == 0


def test_waitaof_answers_as_a_redis_without_an_append_only_file(server):
    call = server.connect().call
    assert call("WAITAOF", 0, 0, 0) == call("WAITAOF", 0, 1, 20) == [0, 0]
    assert call("WAITAOF", 1, 0, 0) == Error(
        "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."
    )
    assert [call("MULTI"), call("WAITAOF", 0, 1, 0), call("EXEC")] == ["OK", "QUEUED", [[0, 0]]]


def test_info_and_role_describe_the_cluster(cluster):
    primary = cluster.primary.connect()
    assert primary.call("SET", "key", "value") == "OK"
    info = cluster.primary.info("replication")
    assert (info["connected_slaves"], info["in_sync_replicas"]) == (2, 2)
    assert info["master_repl_offset"] > 0
    expected = {("127.0.0.1", replica.port, "online", 1) for replica in cluster.replicas}
    assert {
        (r["ip"], r["port"], r["state"], r["in_sync"]) for r in (info["slave0"], info["slave1"])
    } == expected

    role, offset, replicas = primary.call("ROLE")
    assert (role, offset) == (b"master", info["master_repl_offset"])
    assert sorted(replicas) == [[b"127.0.0.1", b"%d" % r.port, b"%d" % offset] for r in cluster.replicas]

    for replica in cluster.replicas:
        connection = replica.connect()
        assert connection.call("ROLE") == [b"slave", b"127.0.0.1", cluster.primary.port, b"connected", offset]
        assert connection.call("HELLO", 3)[b"role"] == b"replica"
        expected = {
            "role": "slave",
            "master_host": "127.0.0.1",
            "master_port": cluster.primary.port,
            "master_link_status": "up",
            "master_sync_in_progress": 0,
            "slave_repl_offset": offset,
            "slave_read_only": 1,
            "epoch": info["epoch"],
        }
        assert replica.info("replication").items() >= expected.items()


def test_wait_counts_real_acknowledgements(servers):
    cluster = servers.cluster(write_ack="async")
    connection = cluster.primary.connect()
    assert connection.call("SET", "key", 1) == "OK"
    assert connection.call("WAIT", 2, 0) == 2
    assert connection.call("WAIT", 3, 20) == 2

    with cluster.replicas[0].frozen():
        assert connection.call("SET", "key", 2) == "OK"
        assert connection.call("WAIT", 1, 0) == 1
        assert connection.call("WAIT", 2, 20) == 1
        connection.send_bytes(b"WAIT 2 0\r\nPING\r\n")
        wait_until(lambda: cluster.primary.info("clients")["blocked_clients"] == 1, "WAIT blocks")
    assert [connection.read(), connection.read()] == [2, "PONG"]

    refusal = cluster.replicas[1].connect().call("WAIT", 0, 0)
    assert refusal.text.startswith("ERR WAIT cannot be used with replica instances")
