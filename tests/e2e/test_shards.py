"""What Redis Cluster clients see of three shards, each with a replica, that stay as they are."""

import re
import subprocess

import glide_sync
import pytest
import redis

from resp import PATIENCE, Error, encode
from servers import wait_until
from sharded import SLOTS, Sharded, ask, moved, slot_of

CROSSSLOT = Error("CROSSSLOT Keys in request don't hash to the same slot")


@pytest.fixture(scope="module")
def shards(module_servers):
    return Sharded.found(module_servers, shards=3, copies=2)


@pytest.fixture(scope="module")
def lone_pair(module_servers):
    """A cluster of one node, and the same of real Redis."""
    ours, theirs = module_servers.mayfly(cluster_enabled="yes"), module_servers.redis(cluster_enabled="yes")
    assert ask(theirs, "CLUSTER", "ADDSLOTSRANGE", 0, SLOTS - 1) == "OK"
    for node in ours, theirs:
        wait_until(lambda node=node: b"state:ok" in ask(node, "CLUSTER", "INFO"), f"{node} serves")
    return ours, theirs


def run(*command):
    return subprocess.run(
        list(map(str, command)), capture_output=True, timeout=PATIENCE, text=True, check=True
    )


def test_replies_equal_those_of_redis(lone_pair, protocol):
    requests = """
        FLUSHALL; MSET {a}1 1 {a}2 2; MSET a 1 b 2; RENAME {a}1 b; SET b 1; DBSIZE
        CLUSTER KEYSLOT 123456789; CLUSTER KEYSLOT {}a; CLUSTER KEYSLOT x{a}{b}; CLUSTER KEYSLOT {{a}}
        CLUSTER COUNTKEYSINSLOT 15495; CLUSTER COUNTKEYSINSLOT 16384; CLUSTER COUNTKEYSINSLOT x
        CLUSTER GETKEYSINSLOT 3300 9; CLUSTER GETKEYSINSLOT 3300 0; CLUSTER GETKEYSINSLOT 0 9
        CLUSTER GETKEYSINSLOT -1 1; CLUSTER GETKEYSINSLOT 1 -1; CLUSTER GETKEYSINSLOT 1 x
        CLUSTER REPLICAS nobody; CLUSTER FAILOVER; CLUSTER FAILOVER x; CLUSTER NOSUCH; CLUSTER SAVECONFIG
        SELECT 0; SELECT 1; SELECT 99; SELECT x; MOVE b 1; SWAPDB 0 1; READONLY; READWRITE; ASKING
        MULTI; GET a; GET b; EXEC; EXEC
        MULTI; MGET a b; GET a; EXEC
        MULTI; GET {a}1; PING; GET {a}2; EXEC
        SSUBSCRIBE a b; SPUBLISH a hello; SUNSUBSCRIBE a; EVAL return 2 a b; COMMAND GETKEYS SPUBLISH a b
    """

    def replies(node):
        connection = node.connect()
        connection.call("HELLO", protocol)
        for request in re.split("[;\n]", requests.strip()):
            connection.send(*request.split())
            yield request, connection.read_raw()

    ours, theirs = lone_pair
    assert list(replies(ours)) == list(replies(theirs))


def shape(reply):
    if isinstance(reply, dict):
        return {name: shape(value) for name, value in reply.items() if name != b"hostname"}
    return [shape(item) for item in reply] if isinstance(reply, list) else type(reply)


def test_the_topology_has_the_shape_of_that_of_redis(lone_pair):
    def described(node):
        me = ask(node, "CLUSTER", "MYID")
        assert re.fullmatch(b"[0-9a-f]{40}", me)
        line = rb"%b [\d.]*:%d@%d myself,master - 0 0 \d connected 0-16383\n"
        assert re.fullmatch(line % (me, node.port, node.port + 10000), ask(node, "CLUSTER", "NODES"))
        info = re.sub(rb"epoch:\d", b"", ask(node, "CLUSTER", "INFO")).split(b"\r\n")[:9]
        shapes = [shape(ask(node, "CLUSTER", *words)) for words in (["SLOTS"], ["SHARDS"], ["REPLICAS", me])]
        return info, shapes, ask(node, "HELLO")[b"mode"], node.info()["redis_mode"]

    ours, theirs = lone_pair
    assert described(ours) == described(theirs)


def test_without_cluster_mode_the_errors_are_those_of_redis(server, oracle):
    for request in (
        "CLUSTER SLOTS",
        "CLUSTER INFO",
        "CLUSTER KEYSLOT a",
        "CLUSTER MEET a 1",
        "READONLY",
        "ASKING",
    ):
        assert ask(server, *request.split()) == ask(oracle, *request.split())


def test_changes_by_hand_are_refused_with_advice(shards):
    for request in ("MEET a 1", "SETSLOT 1 STABLE", "FORGET x", "ADDSLOTS 1", "RESET"):
        assert "`mayfly " in ask(shards.nodes[0], "CLUSTER", *request.split()).text


def test_every_view_names_the_same_members(shards):
    asked = shards.nodes[-1]
    ids = {node.port: ask(node, "CLUSTER", "MYID") for node in shards.nodes}
    lines = {line.split()[0]: line.split() for line in ask(asked, "CLUSTER", "NODES").splitlines()}
    assert lines.keys() == set(ids.values())
    assert [name for name, line in lines.items() if b"myself" in line[2]] == [ids[asked.port]]
    runs, described = ask(asked, "CLUSTER", "SLOTS"), ask(asked, "CLUSTER", "SHARDS")
    assert [run[:2] for run in runs] == [[0, 5460], [5461, 10922], [10923, 16383]]
    for (first, last, primary, replica), shard in zip(runs, described, strict=True):
        assert (primary[2], replica[2]) == (ids[primary[1]], ids[replica[1]])
        assert lines[primary[2]][8:] == [b"%d-%d" % (first, last)]
        assert lines[replica[2]][3] == primary[2]
        assert [line.split()[0] for line in ask(asked, "CLUSTER", "REPLICAS", primary[2])] == [replica[2]]
        assert ask(asked, "CLUSTER", "REPLICAS", replica[2]) == Error(
            "ERR The specified node is not a master"
        )
        assert shard[b"slots"] == [first, last]
        assert [(node[b"id"], node[b"role"], node[b"health"]) for node in shard[b"nodes"]] == [
            (primary[2], b"master", b"online"),
            (replica[2], b"replica", b"online"),
        ]
    assert len({ask(node, "CLUSTER", "MYSHARDID") for node in shards.nodes}) == 3


def test_a_replica_serves_reads_only_after_readonly(shards):
    primary, replica = shards.copies("read")
    assert ask(primary, "SET", "read", 1) == "OK"
    assert ask(shards.stranger("read"), "GET", "read") == moved("read", primary)
    call = replica.connect().call
    for undo in ("READWRITE", "RESET"):
        assert call("GET", "read") == moved("read", primary)
        assert call("READONLY") == "OK"
        assert (call("GET", "read"), call("DEL", "read")) == (b"1", moved("read", primary))
        assert b" flags=r " in call("CLIENT", "INFO")
        call(undo)
    assert call("GET", "read") == moved("read", primary)


def test_a_script_reaches_only_the_keys_of_its_node(shards):
    owner, foreign = shards.owner("mine"), shards.key_on(shards.stranger("mine"), "theirs")
    assert ask(owner, "EVAL", "return redis.call('incr', KEYS[1])", 1, "mine") == 1
    assert "non local key" in ask(owner, "EVAL", "return redis.call('get', ARGV[1])", 0, foreign).text


def test_redis_py(shards, protocol):
    keys = [f"py{protocol}:{n}" for n in range(100)]
    strategy = redis.cluster.LoadBalancingStrategy.ROUND_ROBIN
    with redis.RedisCluster(
        "127.0.0.1", shards.nodes[0].port, protocol=protocol, load_balancing_strategy=strategy
    ) as client:
        assert (len(client.get_primaries()), len(client.get_replicas())) == (3, 3)
        client.mset_nonatomic({key: key for key in keys})
        assert [client.get(key).decode() for key in keys] == keys
        assert sorted(key.decode() for key in client.scan_iter(f"py{protocol}:*")) == sorted(keys)
        with client.pipeline(transaction=True) as transaction:
            assert transaction.rpush("{py}a", 1).lmove("{py}a", "{py}b").execute() == [1, b"1"]
        assert client.register_script("return redis.call('strlen', KEYS[1])")(keys=[keys[0]]) == 5
        assert client.cluster_info()["cluster_state"] == "ok"
        assert len(client.cluster_nodes()) == 6
        assert len(client.cluster_shards()) == 3

        with client.pubsub() as listener:
            listener.ssubscribe("py-news")
            assert wait_until(listener.get_sharded_message, "it is subscribed")["type"] == "ssubscribe"
            client.spublish("py-news", "hello")
            assert wait_until(listener.get_sharded_message, "the message comes")["data"] == b"hello"
        assert client.delete(*keys) == len(keys)


def test_valkey_glide(shards):
    addresses = [glide_sync.NodeAddress("127.0.0.1", shards.nodes[0].port)]
    client = glide_sync.GlideClusterClient.create(
        glide_sync.GlideClusterClientConfiguration(
            addresses,
            read_from=glide_sync.ReadFrom.PREFER_REPLICA,
            request_timeout=int(PATIENCE * 1000),
            advanced_config=glide_sync.AdvancedGlideClusterClientConfiguration(int(PATIENCE * 1000)),
        )
    )
    try:
        values = {f"glide:{n}".encode(): b"%d" % n for n in range(100)}
        client.mset(values)
        assert client.mget(list(values)) == list(values.values())
        batch = glide_sync.ClusterBatch(is_atomic=True).set("{glide}a", "1").incr("{glide}a")
        assert client.exec(batch, raise_on_error=True) == ["OK", 2]
        assert (
            client.invoke_script(glide_sync.Script("return redis.call('get', KEYS[1])"), ["glide:7"]) == b"7"
        )
        cursor, found = glide_sync.ClusterScanCursor(), set()
        while not cursor.is_finished():
            cursor, keys = client.scan(cursor, match="glide:*")
            found.update(keys)
        assert found == values.keys()
    finally:
        client.close()


def test_the_tools_of_redis(shards):
    assert shards.stranger("cli").cli("-c", "SET", "cli", "followed") == "OK\n"
    assert ask(shards.owner("cli"), "GET", "cli") == b"followed"
    report = run("redis-cli", "--cluster", "check", f"127.0.0.1:{shards.nodes[-1].port}").stdout
    assert "All nodes agree about slots configuration" in report
    assert f"All {SLOTS} slots covered" in report
    assert report.count("1 additional replica") == 3

    def sets_served():
        return [
            node.info("commandstats").get("cmdstat_hset", {"calls": 0})["calls"] for node in shards.primaries
        ]

    run("redis-benchmark", "--cluster", "-p", shards.nodes[0].port, "-n", 300, "-c", 6, "-t", "hset", "-q")
    assert min(sets_served()) > 0


def test_a_message_reaches_every_node_once_and_in_order(shards):
    listeners = [node.connect() for node in shards.nodes]
    for listener in listeners:
        listener.call("SUBSCRIBE", "everyone")
    for node in shards.nodes:
        publisher = node.connect()
        publisher.send_bytes(b"".join(encode("PUBLISH", "everyone", f"{node.port} {n}") for n in range(50)))
        assert [publisher.read() for _ in range(50)] == [1] * 50
    for listener in listeners:
        heard = [tuple(map(int, listener.read()[2].split())) for _ in range(50 * len(shards.nodes))]
        assert sorted(heard, key=lambda message: message[0]) == [
            (node.port, n) for node in shards.nodes for n in range(50)
        ]
    # Larger than a courier's window. A repeat of anything earlier would come before one of these.
    for primary in shards.primaries:
        ask(primary, "PUBLISH", "everyone", b"x" * 3_000_000)
        assert {len(listener.read()[2]) for listener in listeners} == {3_000_000}


def test_a_shard_channel_stays_in_its_shard(shards):
    (primary, replica), stranger = shards.copies("local"), shards.stranger("local")
    assert ask(stranger, "SSUBSCRIBE", "local") == moved("local", primary)
    assert ask(stranger, "SPUBLISH", "local", "lost") == moved("local", primary)
    assert slot_of("local") != slot_of("other")
    assert ask(primary, "SSUBSCRIBE", "local", "other") == CROSSSLOT
    listeners = [primary.connect(), replica.connect()]
    for listener in listeners:
        assert listener.call("SSUBSCRIBE", "local") == [b"ssubscribe", b"local", 1]
    for node in primary, replica:
        assert ask(node, "SPUBLISH", "local", node.port) == 1
        assert [listener.read() for listener in listeners] == [[b"smessage", b"local", b"%d" % node.port]] * 2
