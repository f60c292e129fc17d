"""A clean stop is a pause, and never brings back what was deleted later."""

import lzma
import shutil
import signal
import stat
import time
from pathlib import Path

import pytest

from resp import Error
from servers import Cluster, Server, Servers, wait_until

FORMAT_1 = Path(__file__).with_name("stop-format-1.data.xz")
FAR_FUTURE = 9_000_000_000_000
WRITES = [
    ["SET", "string", "text", "PXAT", FAR_FUTURE],
    ["RPUSH", "list", *range(600)],
    ["SADD", "set", *range(200)],
    ["ZADD", "zset", 1.5, "a", "-inf", "b"],
    ["HSET", "hash", "kept", 1, "timed", 2],
    ["HPEXPIREAT", "hash", FAR_FUTURE, "FIELDS", 1, "timed"],
    ["PEXPIREAT", "hash", FAR_FUTURE + 1],
    ["XADD", "stream", "1-1", "f", "v"],
    ["XADD", "stream", "2-1", "g", "w"],
    ["XGROUP", "CREATE", "stream", "group", 0],
    ["XREADGROUP", "GROUP", "group", "reader", "COUNT", 1, "STREAMS", "stream", ">"],
    ["COPY", "string", "elsewhere", "DB", 3],
]


def fill(server: Server) -> None:
    connection = server.connect()
    for command in WRITES:
        assert not isinstance(connection.call(*command), Error)


def check_filled(server: Server) -> None:
    call = server.connect().call
    assert (call("GET", "string"), call("PEXPIRETIME", "string")) == (b"text", FAR_FUTURE)
    assert call("LRANGE", "list", 0, -1) == [b"%d" % i for i in range(600)]
    assert sorted(map(int, call("SMEMBERS", "set"))) == list(range(200))
    assert call("ZRANGE", "zset", 0, -1, "WITHSCORES") == [b"b", b"-inf", b"a", b"1.5"]
    assert call("HGETALL", "hash") == [b"kept", b"1", b"timed", b"2"]
    assert call("HPEXPIRETIME", "hash", "FIELDS", 2, "kept", "timed") == [-1, FAR_FUTURE]
    assert call("PEXPIRETIME", "hash") == FAR_FUTURE + 1
    assert call("XRANGE", "stream", "-", "+") == [[b"1-1", [b"f", b"v"]], [b"2-1", [b"g", b"w"]]]
    assert call("XPENDING", "stream", "group") == [1, b"1-1", b"1-1", [[b"reader", b"1"]]]
    assert (call("SELECT", 3), call("GET", "elsewhere")) == ("OK", b"text")


def stop_file(server: Server) -> Path:
    return server.directory / ("stop.data" if "--peers" in server.command else f"stop-{server.port}.data")


def stop_together(nodes: list[Server]) -> None:
    for node in nodes:
        node.process.send_signal(signal.SIGTERM)
    assert [node.wait() for node in nodes] == [0] * len(nodes)


def start_all(cluster: Cluster) -> None:
    for node in cluster.nodes:
        node.start()
    cluster.settle()


def test_a_server_comes_back_warm_once_and_without_the_keys_that_died(server: Server) -> None:
    fill(server)
    client = server.client()
    client.set("brief", "x", px=500)
    deadline = client.pexpiretime("brief")
    server.stop()
    assert stat.S_IMODE(stop_file(server).stat().st_mode) == 0o600
    wait_until(lambda: time.time() * 1000 > deadline + 5, "the key has died")
    server.start()
    check_filled(server)
    assert server.client().dbsize() == 6
    assert list(server.directory.iterdir()) == []

    server.kill()
    server.start()
    assert server.client().dbsize() == 0


def test_single_servers_that_share_a_directory_keep_their_own_data(servers: Servers, tmp_path: Path) -> None:
    both = [servers.mayfly(dir=str(tmp_path)) for _ in range(2)]
    for server in both:
        server.client().set("owner", server.port)
        server.stop()
    for server in both:
        server.start()
        assert server.client().get("owner") == b"%d" % server.port


def test_a_file_of_format_1_always_opens(server: Server) -> None:
    """Released nodes have such files on disk: the sample must never change."""
    server.stop()
    stop_file(server).write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
    server.start()
    check_filled(server)


def test_nosave_and_the_setting_leave_no_file(server: Server) -> None:
    server.client().set("a", 1)
    server.connect().send("SHUTDOWN", "NOSAVE")
    assert server.wait() == 0
    server.start()
    server.client().set("a", 1)
    server.client().config_set("stop-file", "no")
    server.stop()
    assert list(server.directory.iterdir()) == []


def test_a_torn_or_foreign_file_is_set_aside_with_its_cause(server: Server, cluster: Cluster) -> None:
    fill(server)
    server.stop()
    whole = stop_file(server).read_bytes()
    cluster.replicas[0].stop()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for content, cause in [
        (whole[:-16], "cut short"),
        (whole[:3], "cut short"),
        (flipped, "damaged"),
        (b"REDIS0011" + whole, "not a Mayfly stop file"),
        (whole[:8] + b"\2" + whole[9:], "later release"),
        (stop_file(cluster.replicas[0]).read_bytes(), "a member of a cluster wrote it"),
    ]:
        stop_file(server).write_bytes(content)
        server.start()
        assert server.client().dbsize() == 0
        server.stop()
        assert cause in server.log()
        assert stop_file(server).with_suffix(".data.aside").read_bytes() == content

    cluster.replicas[1].stop()
    shutil.copy(stop_file(cluster.replicas[0]), stop_file(cluster.replicas[1]))
    cluster.replicas[1].start()
    wait_until(lambda: "another node wrote it" in cluster.replicas[1].log(), "it says why")


def test_a_disk_that_takes_no_more_is_reported(servers: Servers) -> None:
    server = servers.mayfly(launcher=["sh", "-c", "trap '' XFSZ; ulimit -f 64; exec \"$@\"", "sh"])
    server.client().set("large", "v" * 200_000)
    server.process.terminate()
    assert server.wait() == 1
    assert "cannot write the stop file" in server.log()
    assert list(server.directory.iterdir()) == []


@pytest.mark.parametrize("order", ["together", "primary first", "primary last"])
def test_a_whole_cluster_comes_back_warm(servers: Servers, order: str) -> None:
    cluster = servers.cluster(failure_timeout=300)
    fill(cluster.primary)
    for _ in range(2):
        nodes = [cluster.primary, *cluster.replicas]
        if order == "together":
            stop_together(nodes)
        else:
            for node in nodes if order == "primary first" else reversed(nodes):
                node.stop()
        start_all(cluster)
        for node in cluster.nodes:
            check_filled(node)
            assert "STARTS EMPTY" not in node.log()


def test_a_stale_file_never_brings_back_a_deleted_key(servers: Servers, tmp_path: Path) -> None:
    cluster = servers.cluster(failure_timeout=300)
    cluster.primary.client().set("token", "valid")
    stop_together(cluster.nodes)
    for node in cluster.nodes:
        shutil.copy(stop_file(node), tmp_path / f"backup-{node.port}")
    start_all(cluster)
    assert cluster.primary.client().delete("token") == 1

    for node in cluster.nodes:
        node.kill()
    for node in cluster.nodes:
        shutil.copy(tmp_path / f"backup-{node.port}", stop_file(node))
        node.start()
    wait_until(lambda: any("not serving until" in node.log() for node in cluster.nodes), "they wait")
    assert not any(node.info("replication")["serving"] for node in cluster.nodes)


def test_a_replica_resumes_from_its_file_without_a_full_sync(cluster: Cluster) -> None:
    primary, replica = cluster.primary.client(), cluster.replicas[0]
    primary.mset({"kept": 1, "deleted": 1})
    replica.stop()
    primary.delete("deleted")
    replica.start()
    cluster.settle()
    assert replica.client().keys() == [b"kept"]
    assert cluster.primary.info("stats")["sync_full"] == 0
