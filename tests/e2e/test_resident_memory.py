"""The process keeps to its limit: compaction, commands that make much of little, and containers."""

import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from resp import Error, encode
from servers import MAYFLY, Cluster, peer_list, wait_until
from workloads import count_present, fill, run_all, stored_keys

MIB = 1 << 20
SLACK = 6 * MIB
"""What the heap may take beyond a small limit."""
OUT_OF_MEMORY = Error("OOM command not allowed when used memory > 'maxmemory'.")
IS_SANITIZED = b"__asan_init" in Path(MAYFLY).read_bytes()


def memory(server, field):
    return server.info("memory")[field]


def peak_resident(server):
    return (
        int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{server.process.pid}/status").read_text())[1]) << 10
    )


def scatter(server, prefix, total, size):
    """Writes in batches small enough that the clients' buffers do not matter."""
    value = bytes(size)
    with server.connect() as connection:
        batch = max(1, 100_000 // size)
        for first in range(0, total // size, batch):
            connection.send_bytes(
                b"".join(encode("SET", f"{prefix}:{first + n}", value) for n in range(batch))
            )
            assert {connection.read() for _ in range(batch)} == {"OK"}


@pytest.mark.parametrize("policy", ["allkeys-random", "allkeys-adaptive"])
def test_resident_memory_follows_the_limit_as_sizes_shift(servers, policy):
    limit = 16 * MIB
    server = servers.mayfly(maxmemory=limit, maxmemory_policy=policy)
    empty = memory(server, "used_memory_rss")
    for size in [400, 3000, 100_000, 20_000, 480]:
        scatter(server, size, limit, size)
        wait_until(lambda: not memory(server, "active_defrag_running"), "compaction has ended")
        assert memory(server, "allocator_active") <= limit + SLACK + size
    assert server.info("stats")["active_defrag_hits"] > 0
    if not IS_SANITIZED:  # Whose own memory is several times ours.
        assert peak_resident(server) - empty <= limit + SLACK + MIB


def test_replicas_compact_too(servers):
    limit = 12 * MIB
    cluster = servers.cluster(maxmemory=limit, maxmemory_policy="allkeys-random")
    for size in [480, 20_000, 100_000]:
        scatter(cluster.primary, size, limit, size)
    for replica in cluster.replicas:
        wait_until(lambda r=replica: memory(r, "allocator_active") <= limit + SLACK, "the replica fits")
        assert replica.info("stats")["active_defrag_hits"] > 0
        assert stored_keys(replica) == stored_keys(cluster.primary)


@pytest.mark.parametrize("is_asked", [True, False])
def test_memory_goes_back_after_deletions(server, is_asked):
    count = 4000 if is_asked else 12_000  # The first is too few for the node to act by itself.
    fill(server, "key", count, size=2000)
    full = memory(server, "allocator_active")
    run_all(server, (("DEL", f"key:{n}") for n in range(count) if n % 10))
    if is_asked:
        assert run_all(server, [("MEMORY", "PURGE")]) == ["OK"]
    wait_until(lambda: memory(server, "allocator_active") <= full / 2, "the memory is back")
    wait_until(lambda: not memory(server, "active_defrag_running"), "compaction has ended")
    values = run_all(server, (("GET", f"key:{n}") for n in range(0, count, 10)))
    assert [int(value) for value in values] == list(range(0, count, 10))


def test_a_command_that_would_go_far_past_the_limit_is_refused(servers):
    connection = servers.mayfly(maxmemory="24mb").connect()
    assert connection.call("SETRANGE", "string", 10 * MIB, "x") == 10 * MIB + 1
    for first in range(0, 100, 10):
        assert connection.call("SADD", "set", *(b"%100000d" % n for n in range(first, first + 10))) == 10
    for command in [
        ("SETRANGE", "new", 500 * MIB, "x"),
        ("SETBIT", "new", 2**32 - 1, 1),
        ("BITFIELD", "new", "SET", "u8", 2**31, 1),
        ("SETRANGE", "string", 11 * MIB, "x"),
        ("BITOP", "NOT", "new", "string"),
        ("COPY", "string", "new"),
        ("COPY", "set", "new"),
        ("SUNIONSTORE", "new", "set"),
        ("ZUNIONSTORE", "new", 1, "set"),
        ("SORT", "set", "ALPHA", "STORE", "new"),
    ]:
        assert connection.call(*command) == OUT_OF_MEMORY, command
    assert [connection.call(*words) for words in [["MULTI"], ["COPY", "set", "new"], ["EXEC"]]][2] == [
        OUT_OF_MEMORY
    ]
    assert (connection.call("DBSIZE"), connection.call("STRLEN", "string")) == (2, 10 * MIB + 1)


def test_a_transaction_passes_the_limit_by_no_more_than_the_clients_budget(servers):
    server = servers.mayfly(maxmemory="8mb", maxmemory_clients="8mb", maxmemory_policy="allkeys-lru")
    growth = [("SETRANGE", f"key:{n}", MIB // 8, "x") for n in range(1000)]
    replies = run_all(server, [("MULTI",), *growth, ("DEL", "key:0"), growth[0], ("EXEC",)])[-1]
    assert replies[:100] == [MIB // 8 + 1] * 100
    assert replies[150:1000] == [OUT_OF_MEMORY] * 850
    assert replies[1000:] == [1, MIB // 8 + 1]
    assert memory(server, "used_memory_peak") < 18 * MIB


def test_a_cache_makes_room_for_a_big_command_before_it_runs(servers):
    limit = 24 * MIB
    server = servers.mayfly(maxmemory=limit, maxmemory_policy="allkeys-random")
    scatter(server, "key", limit, 4000)
    connection, kept = server.connect(), stored_keys(server)
    assert connection.call("SETRANGE", "hopeless", limit, "x") == OUT_OF_MEMORY
    assert stored_keys(server) >= kept - 1
    assert connection.call("SETRANGE", "big", 10 * MIB, "x") == 10 * MIB + 1
    assert memory(server, "used_memory_peak") < limit + 2 * MIB
    assert server.info("commandstats")["cmdstat_setrange"]["calls"] == 2


def test_slow_readers_push_no_key_out(servers):
    server = servers.mayfly(maxmemory="8mb", maxmemory_policy="allkeys-lru", maxmemory_clients="8mb")
    scatter(server, "key", 9 * MIB, 50_000)
    names = run_all(server, [("KEYS", "*")])[0]
    run_all(server, [("DEL", names.pop())])
    for _ in range(20):
        with suppress(ConnectionError):
            server.connect().send_bytes(encode("MGET", *names[:50]) * 10)
    wait_until(lambda: server.info("stats")["evicted_clients"], "some are dropped")
    wait_until(lambda: memory(server, "mem_clients_normal") <= 8 * MIB, "the rest fit")
    assert stored_keys(server) == len(names)


def test_a_backlog_for_stalled_replicas_pushes_no_key_out(servers):
    cluster = servers.cluster(
        maxmemory="4mb", maxmemory_policy="allkeys-lru", write_ack="async", failure_timeout=20_000
    )
    scatter(cluster.primary, "key", 3 * MIB, 10_000)
    with cluster.replicas[0].frozen():
        for _ in range(3):
            scatter(cluster.primary, "key", 3 * MIB, 10_000)
        assert memory(cluster.primary, "mem_replication_backlog") > 8 * MIB
        assert cluster.primary.info("stats")["evicted_keys"] == 0


def test_the_table_grows_at_the_limit_without_a_wave_of_evictions(servers):
    server = servers.mayfly(maxmemory="1mb", maxmemory_policy="allkeys-lru")
    fill(server, "large", 1000, size=1000)
    counts = []
    for batch in range(30):
        fill(server, f"small{batch}", 500, size=1)
        counts.append(stored_keys(server))
    assert counts == sorted(counts)
    assert counts[-1] > 10_000


def test_a_full_sync_ends_under_overwrites_near_the_limit(servers):
    limit, count = 16 * MIB, 3500
    cluster = servers.cluster(maxmemory=limit, repl_backlog_size="1mb")
    replica = cluster.replicas[0]
    replica.kill()
    fill(cluster.primary, "key", count, size=4000)
    assert memory(cluster.primary, "used_memory_dataset") > 0.85 * limit
    replica.start()

    def overwrite_and_look():
        fill(cluster.primary, "key", 500, size=4000)
        return cluster.primary.info("replication")["in_sync_replicas"] == 2

    wait_until(overwrite_and_look, "the replica is back")
    assert stored_keys(replica) == count


@pytest.fixture
def pretend_container(servers):
    """Makes a launcher that shows a server a limit, in files of our own, without the kernel enforcing it."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("needs the right to make a mount namespace")

    def launcher(limit, groups="0::/pod/cache", file="pod/memory.max"):
        root = servers.directory / f"cgroup-{limit}"
        (root / "pod/cache").mkdir(parents=True)
        (root / "pod/cache/memory.max").write_text("max\n")
        (root / file).parent.mkdir(exist_ok=True)
        (root / file).write_text(f"{limit}\n")
        (root / "self").write_text(groups + "\n")
        script = 'mount --bind "$0" /sys/fs/cgroup && mount --bind "$0/self" /proc/$$/cgroup && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, str(root)]

    return launcher


@pytest.mark.parametrize(
    "layout", [(), ("5:cpu:/\n4:memory:/docker/1f2e\n0::/", "memory/memory.limit_in_bytes")], ids=["v2", "v1"]
)
def test_the_limit_and_the_budgets_fit_in_the_container(servers, pretend_container, layout):
    container = 512 * MIB
    server = servers.mayfly(launcher=pretend_container(container, *layout))
    client = server.client()
    budgets = client.config_get("maxmemory-clients", "maxmemory-scripts", "repl-backlog-size")
    assert memory(server, "container_memory") == container
    assert container / 2 < memory(server, "maxmemory") < (container - sum(map(int, budgets.values()))) / 1.1

    client.config_set("maxmemory", "100mb")
    assert (memory(server, "maxmemory"), memory(server, "maxmemory_mismatch")) == (100 * MIB, 0)
    client.config_set("maxmemory", "1gb")
    server.wait_for_log("maxmemory is 1024 MB, but this container of 512 MB")
    assert memory(server, "maxmemory") < container / 1.1


def test_a_replica_in_a_small_container_leaves_and_returns_once_the_data_fits(servers, pretend_container):
    ports = servers.free_ports(3)
    settings = {"peers": peer_list(ports), "maxmemory": "40mb", "failure_timeout": 300}
    large = [servers.mayfly(port=port, **settings) for port in ports[:2]]
    small = servers.mayfly(port=ports[2], launcher=pretend_container(56 * MIB), **settings)
    cluster = Cluster([*large, small])
    if cluster.primary is small:
        small.stop()
        small.start()
        cluster.settle()
    primary = cluster.primary
    small.wait_for_log("less than the primary may hold")
    assert (memory(small, "maxmemory"), memory(small, "maxmemory_mismatch")) == (40 * MIB, 1)

    syncs = primary.info("stats")["sync_full"]
    scatter(primary, "key", 30 * MIB, 50_000)
    small.wait_for_log("outgrown this node's container")
    wait_until(lambda: primary.info("replication")["in_sync_replicas"] == 1, "it has left")
    primary.wait_for_log("needs a full sync")
    fill(primary, "more", 1000)
    assert memory(small, "used_memory_dataset") < 20 * MIB
    assert (primary.info("stats")["sync_full"], small.info("stats")["evicted_keys"]) == (syncs, 0)

    run_all(primary, (("DEL", f"key:{n}") for n in range(500)))
    cluster.settle()
    assert stored_keys(small) == stored_keys(primary)
    assert count_present(small, "more", 1000) == 1000
    assert primary.info("stats")["sync_full"] == syncs + 1


@pytest.fixture
def container(servers):
    """A launcher into a real container of 64 MB, made of this machine's own files."""
    if IS_SANITIZED:
        pytest.skip("needs a build without sanitizers, whose own memory would not fit")
    image = f"mayfly-test-empty-{socket.gethostname()}-{servers.free_ports(1)[0]}".lower()
    try:
        subprocess.run(["docker", "import", "-", image], input=bytes(1024), capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs Docker")
    servers.callback(subprocess.run, ["docker", "rmi", "--force", image], capture_output=True, check=False)
    shared = [
        f"--volume={path}:{path}:ro" for path in ["/usr", "/lib", "/lib64", MAYFLY] if Path(path).exists()
    ]
    limits = ["--memory=64m", "--memory-swap=64m"]
    own_files = f"--volume={servers.directory}:{servers.directory}"
    return ["docker", "run", "--rm", "--network=host", *limits, *shared, own_files, image]


def test_a_sorted_set_that_outgrows_its_container_gets_an_error_and_no_kill(servers, container):
    server = servers.mayfly(launcher=container, stop_file="no")
    connection = server.connect()
    count = 0
    while (
        reply := connection.call("ZADD", "huge", *(n // 2 for n in range(2 * count, 2 * count + 2000)))
    ) == 1000:
        count += 1000
    assert reply == OUT_OF_MEMORY
    assert memory(server, "used_memory_dataset") > 24 * MIB

    assert connection.call("ZREMRANGEBYRANK", "huge", 0, 9999) == 10_000
    for command in [
        ("COPY", "huge", "new"),
        ("ZUNIONSTORE", "new", 2, "huge", "huge"),
        ("ZUNION", 1, "huge"),
    ]:
        assert "OOM" in repr(connection.call(*command)), command
    assert connection.call("ZCARD", "huge") == count - 10_000


def test_a_huge_value_is_not_copied_for_each_replica(servers):
    size = 32 * MIB
    cluster = servers.cluster()
    before = peak_resident(cluster.primary)
    value = bytes(range(256)) * (size // 256)
    assert run_all(cluster.primary, [("SET", "huge", value), ("SET", "next", 1)]) == ["OK", "OK"]
    if not IS_SANITIZED:
        assert peak_resident(cluster.primary) - before < 3.5 * size  # The input, the entry and the backlog.
    for replica in cluster.replicas:
        is_intact = run_all(replica, [("GET", "huge")]) == [value]  # Apart, so that a failure prints little.
        assert is_intact
