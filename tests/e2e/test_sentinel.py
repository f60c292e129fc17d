"""The Sentinel port: its replies beside a real Sentinel's, its events, and real clients that rely on it."""

import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import redis

from following import FAULTS, assert_clients_follow
from resp import PATIENCE, Error
from servers import SENTINEL_PORT_OFFSET, Cluster, is_free, peer_list, primary_among, wait_until

HOST = "127.0.0.1"
NOAUTH = Error("NOAUTH Authentication required.")


def sentinel_port(node):
    return node.port + SENTINEL_PORT_OFFSET


def connect(node):
    return node.connect(sentinel_port(node))


def ask(node, *words):
    connection = connect(node)
    connection.call("HELLO", 3)
    reply = connection.call("SENTINEL", *words)
    connection.close()
    return reply


def named_primary(node):
    return ask(node, "GET-MASTER-ADDR-BY-NAME", "mymaster")


def address(node):
    return [HOST.encode(), b"%d" % node.port]


def replica_flags(node):
    return {int(replica[b"port"]): replica[b"flags"] for replica in ask(node, "REPLICAS", "mymaster")}


def wait_until_all_agree(cluster):
    healthy = {node.port: b"slave" for node in cluster.replicas}
    for node in cluster.nodes:
        wait_until(lambda n=node: replica_flags(n) == healthy, f"{node} offers both replicas")


def listen(node):
    connection = connect(node)
    connection.call("PSUBSCRIBE", "*")
    return connection


def events_until(listener, last):
    events = []
    while last not in events:
        _, _, channel, message = listener.read()
        events.append(f"{channel.decode()} {message.decode()}")
    return events


def slave_event(channel, node, primary):
    return f"{channel} slave {HOST}:{node.port} {HOST} {node.port} @ mymaster {HOST} {primary.port}"


def switch_event(old, new):
    return f"+switch-master mymaster {HOST} {old.port} {HOST} {new.port}"


def redis_py(nodes, **options):
    seeds = [(HOST, sentinel_port(node)) for node in nodes]
    quick = {"socket_timeout": 0.5, "retry": None}
    return redis.Sentinel(seeds, sentinel_kwargs=quick, socket_timeout=0.5, **options)


@contextmanager
def redis_rb(nodes):
    script = Path(__file__).with_name("sentinel_client.rb")
    command = ["ruby", script, *(str(sentinel_port(node)) for node in nodes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ruby:

        def write(key):
            print(key, file=ruby.stdin, flush=True)
            return ruby.stdout.readline() == "OK\n"

        yield write


@pytest.fixture(scope="module")
def calm(module_servers):
    """A cluster that no test disturbs."""
    cluster = module_servers.cluster(failure_timeout=10000, requirepass="data")
    wait_until_all_agree(cluster)
    return cluster


@pytest.fixture(scope="module")
def real_sentinel(module_servers):
    primary = module_servers.redis(repl_diskless_sync_delay=0)
    module_servers.redis(replicaof=f"{HOST} {primary.port}")
    wait_until(lambda: primary.info()["connected_slaves"], "the replica connects")
    first, _ = (module_servers.redis_sentinel(primary) for _ in range(2))
    for kind in ("REPLICAS", "SENTINELS"):
        wait_until(lambda k=kind: first.connect().call("SENTINEL", k, "mymaster"), f"it finds its {kind}")
    return first


def shape(reply):
    """The types, the names of the fields, and which values are numbers."""
    if isinstance(reply, dict):
        return {name: shape(value) for name, value in reply.items()}
    if isinstance(reply, list):
        return [shape(item) for item in reply]
    return "digits" if isinstance(reply, bytes) and reply.isdigit() and len(reply) < 40 else type(reply)


def test_replies_are_shaped_as_a_real_sentinels(calm, real_sentinel, protocol):
    ours, real = connect(calm.primary), real_sentinel.connect()

    def both(command):
        return ours.call(*command.split()), real.call(*command.split())

    for command in (
        f"HELLO {protocol}",
        "SENTINEL MASTERS",
        "SENTINEL MASTER mymaster",
        "SENTINEL GET-MASTER-ADDR-BY-NAME mymaster",
        "SENTINEL MYID",
        "SENTINEL CKQUORUM mymaster",
    ):
        our_reply, real_reply = both(command)
        assert shape(our_reply) == shape(real_reply), command
    for kind in ("REPLICAS", "SLAVES", "SENTINELS"):
        our_reply, real_reply = both(f"SENTINEL {kind} mymaster")
        assert shape(our_reply) == 2 * shape(real_reply), kind
    for command in (
        "PING",
        "ROLE",
        "SENTINEL",
        "SENTINEL MASTER",
        "SENTINEL NONSENSE",
        "SENTINEL MASTER other",
        "SENTINEL REPLICAS other",
        "SENTINEL SENTINELS other",
        "SENTINEL CKQUORUM other",
        "SENTINEL GET-MASTER-ADDR-BY-NAME MYMASTER",
        "SUBSCRIBE +switch-master",
    ):
        for connection in (ours, real):
            connection.send(*command.split())
        assert ours.read_raw() == real.read_raw(), command


def test_every_node_describes_the_same_cluster(calm):
    ids = {node: ask(node, "MYID") for node in calm.nodes}
    for node in calm.nodes:
        assert named_primary(node) == address(calm.primary)
        others = {int(other[b"port"]): other[b"runid"] for other in ask(node, "SENTINELS", "mymaster")}
        assert others == {sentinel_port(other): ids[other] for other in calm.nodes if other is not node}
        assert ask(node, "CKQUORUM", "mymaster").startswith("OK 3 usable Sentinels.")
        info = connect(node).call("INFO").decode().splitlines()
        assert {
            "redis_mode:sentinel",
            f"tcp_port:{sentinel_port(node)}",
            "# Sentinel",
            f"master0:name=mymaster,status=ok,address={HOST}:{calm.primary.port},slaves=2,sentinels=3",
        } <= set(info)
    assert len(set(ids.values())) == 3


def test_without_the_password_one_may_look_but_not_touch(calm):
    stranger = connect(calm.primary)
    assert stranger.call("SENTINEL", "FAILOVER", "mymaster") == NOAUTH
    assert stranger.call("AUTH", "wrong").text.startswith("WRONGPASS")
    assert stranger.call("AUTH", "data") == "OK"
    for command in ("GET key", "CONFIG GET *", "SHUTDOWN", "FAILOVER", "MONITOR", "MAYFLY STATUS"):
        assert stranger.call(*command.split()).text.startswith("ERR unknown command")
    assert "not supported" in stranger.call("SENTINEL", "REMOVE", "mymaster").text
    with pytest.raises(redis.ResponseError, match="unknown command"):
        calm.primary.client().execute_command("SENTINEL", "MASTERS")

    sentinel = redis_py(calm.nodes, password="data")
    assert sentinel.master_for("mymaster", socket_timeout=None).set("key", "value")
    assert sentinel.slave_for("mymaster", socket_timeout=None).get("key") == b"value"


def test_a_name_and_a_password_of_its_own(servers):
    cluster = servers.cluster(requirepass="data", sentinel_password="own", sentinel_master_name="cache")
    stranger = connect(cluster.primary)
    for command in ("PING", "INFO", "SENTINEL MASTERS", "SUBSCRIBE +sdown"):
        assert stranger.call(*command.split()) == NOAUTH
    assert stranger.call("HELLO", 3).text.startswith("NOAUTH")
    assert stranger.call("AUTH", "data").text.startswith("WRONGPASS")
    assert cluster.primary.connect().call("AUTH", "own").text.startswith("WRONGPASS")
    assert stranger.call("AUTH", "own") == "OK"
    assert stranger.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster") is None
    assert stranger.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "cache") == address(cluster.primary)
    wait_until(lambda: stranger.call("SENTINEL", "FAILOVER", "cache") == "OK", "it has heard from the others")
    primary_among(cluster.replicas)


def test_strangers_take_no_places_or_memory_from_data_clients(servers):
    [port] = servers.free_ports(1)
    node = servers.mayfly(port=port, peers=peer_list([port]), requirepass="data", maxclients=3)
    strangers = [connect(node) for _ in range(3)]
    assert [stranger.call("PING") for stranger in strangers] == ["PONG"] * 3
    assert connect(node).read() == Error("ERR max number of clients reached")
    client = node.client()
    assert client.set("key", "value")

    strangers[0].send_bytes(b"*2\r\n$4\r\nPING\r\n$100000000\r\n")
    assert strangers[0].read() == Error("ERR Protocol error: unauthenticated bulk length")
    with suppress(ConnectionError):
        for serial in range(4000):
            strangers[1].call("SUBSCRIBE", str(serial).zfill(16000))
    node.wait_for_log("its share of the Sentinel port's memory")
    assert strangers[2].call("PING") == "PONG"
    assert client.info()["connected_clients"] == 1


def test_a_switchover_is_announced_everywhere_and_closes_only_data_connections(servers):
    cluster = servers.cluster(failure_timeout=10000, notify_keyspace_events="KEA")
    wait_until_all_agree(cluster)
    old, asker = cluster.primary, connect(cluster.primary)
    listeners = [listen(node) for node in cluster.nodes]
    application = old.connect()
    application.call("PSUBSCRIBE", "*")
    assert old.client().set("key", "value")

    assert connect(cluster.replicas[0]).call("SENTINEL", "FAILOVER", "mymaster") == "OK"
    deadline = time.monotonic() + PATIENCE
    # Asked without rest, so that some questions fall into the pause.
    while (answer := asker.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")) == address(old):
        assert time.monotonic() < deadline
    new = primary_among(cluster.replicas)
    assert answer == address(new)
    heard = application.read_until_closed()
    assert b"__keyspace@0__:key" in heard
    assert b"switch-master" not in heard
    for listener in listeners:
        events = events_until(listener, slave_event("+slave", old, new))
        assert events[0] == switch_event(old, new)


def test_a_failover_is_announced_and_so_is_the_old_primarys_return(cluster):
    wait_until_all_agree(cluster)
    old = cluster.primary
    listeners = [listen(node) for node in cluster.replicas]
    old.kill()
    new = primary_among(cluster.replicas)
    for listener in listeners:
        events = events_until(listener, slave_event("+sdown", old, new))
        assert switch_event(old, new) in events
    assert replica_flags(new)[old.port] == b"s_down,slave,disconnected"
    old.start()
    for listener in listeners:
        events_until(listener, slave_event("-sdown", old, new))
    assert named_primary(old) == address(new)


@pytest.mark.parametrize("role", ["primary", "replica"])
def test_a_node_that_is_cut_off_names_no_primary_and_no_replica(servers, role):
    cluster = servers.cluster(failure_timeout=500)
    wait_until_all_agree(cluster)
    alone = cluster.primary if role == "primary" else cluster.replicas[0]
    first, second = (node for node in cluster.nodes if node is not alone)
    listener = listen(alone)
    with first.frozen(), second.frozen():
        events_until(listener, f"+sdown master mymaster {HOST} {cluster.primary.port}")
        assert "no primary" in named_primary(alone).text
        assert ask(alone, "MASTERS")[0][b"flags"].startswith(b"s_down,master")
        assert [flags[:6] for flags in replica_flags(alone).values()] == [b"s_down"] * 2
        assert ask(alone, "CKQUORUM", "mymaster").text.startswith("NOQUORUM 1 usable")
        assert isinstance(ask(alone, "FAILOVER", "mymaster"), Error)
    wait_until(lambda: isinstance(named_primary(alone), list), "it names a primary again")


def test_a_primary_that_wakes_from_a_freeze_does_not_name_itself(cluster):
    asker = connect(cluster.primary)
    assert asker.call("PING") == "PONG"
    with cluster.primary.frozen():
        primary_among(cluster.replicas)
        asker.send("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
    assert asker.read() != address(cluster.primary)


def test_only_replicas_that_are_in_sync_are_offered(servers):
    ports = servers.free_ports(3)
    peers = peer_list(ports)
    nodes = [servers.mayfly(port=port, peers=peers) for port in ports[:2]]
    voter = servers.mayfly(port=ports[2], peers=peers, vote_only="yes", sentinel_port="off")
    cluster = Cluster(nodes)
    primary, [replica] = cluster.primary, cluster.replicas
    wait_until_all_agree(cluster)
    assert is_free(sentinel_port(voter))
    assert [int(other[b"port"]) for other in ask(primary, "SENTINELS", "mymaster")] == [
        sentinel_port(replica)
    ]

    listener = listen(primary)
    with replica.frozen():
        wait_until(lambda: primary.info()["in_sync_replicas"] == 0, "it leaves the in-sync set")
        events_until(listener, slave_event("+sdown", replica, primary))
        assert replica_flags(primary)[replica.port].startswith(b"s_down")
        assert redis_py([primary]).discover_slaves("mymaster") == []
        assert ask(primary, "FAILOVER", "mymaster") == Error("NOGOODSLAVE No suitable replica to promote")
    events_until(listener, slave_event("-sdown", replica, primary))


@pytest.mark.parametrize("fault", FAULTS)
def test_sentinel_clients_follow_the_primary_and_lose_nothing(cluster, fault):
    seeds = [cluster.primary, *cluster.replicas]
    resp2, resp3 = (redis_py(seeds, protocol=protocol).master_for("mymaster") for protocol in (2, 3))
    with resp2, resp3, redis_rb(seeds) as ruby:
        clients = {"resp2": lambda key: resp2.set(key, key), "resp3": lambda key: resp3.set(key, key)}
        assert_clients_follow(cluster, fault, {**clients, "ruby": ruby})
