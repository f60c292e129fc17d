"""What Redis Cluster clients see while slots move, shards fail over, and the cluster grows or restarts."""

from contextlib import ExitStack

import pytest

from resp import Error, encode
from servers import wait_until
from sharded import SLOTS, Counting, Sharded, ask, hidden_keys, moved, slot_of
from workloads import deadline_in, fill, run_all

DOWN = Error("CLUSTERDOWN The cluster is down")


@pytest.fixture(scope="module")
def shared(module_servers):
    return Sharded.found(module_servers, shards=3, copies=2, expiry_stream="gone 1000")


@pytest.fixture
def shards(shared):
    """Whole and empty, but with its slots and its primaries wherever earlier tests left them."""
    for node in shared.nodes:
        if not node.running:
            node.start()
    wait_until(lambda: shared.has_copies(2), "every replica is in sync")
    for primary in shared.primaries:
        assert ask(primary, "FLUSHALL") == "OK"
    return shared


def resp3(node):
    connection = node.connect()
    connection.call("HELLO", 3)
    return connection


def test_whatever_is_under_way_when_a_slot_leaves_is_told(shards):
    (source, replica), target = shards.copies("{a}"), shards.stranger("{a}")
    staying = shards.key_on(source, "staying")
    ask(source, "SET", "{a}cached", 1)
    popper, queuer, watcher, bystander = (source.connect() for _ in range(4))
    popper.send("BLPOP", "{a}list", 0)
    bystander.send("BLPOP", staying, 0)
    assert [queuer.call("MULTI"), queuer.call("INCR", "{a}cached")] == ["OK", "QUEUED"]
    assert [watcher.call("WATCH", "{a}cached"), watcher.call("MULTI")] == ["OK", "OK"]
    listeners, trackers = [source.connect(), replica.connect()], [resp3(source), resp3(replica)]
    for listener, tracker in zip(listeners, trackers, strict=True):
        listener.call("SSUBSCRIBE", "{a}news")
        listener.call("SSUBSCRIBE", staying)
        tracker.call("READONLY")
        tracker.call("CLIENT", "TRACKING", "ON")
        assert tracker.call("GET", "{a}cached") == b"1"
    wait_until(lambda: source.info()["blocked_clients"] == 2, "both pops wait")

    shards.move("{a}", target)

    assert popper.read() == queuer.call("EXEC") == moved("{a}", target)
    assert queuer.call("EXEC") == Error("ERR EXEC without MULTI")
    assert watcher.call("EXEC") is None
    script = ("EVAL", "return redis.call('incr', KEYS[1])", 1, "{a}cached")
    assert (ask(source, *script), ask(target, *script)) == (moved("{a}", target), 2)
    assert [tracker.read() for tracker in trackers] == [[b"invalidate", None]] * 2
    ask(source, "SPUBLISH", staying, "still here")
    for listener in listeners:
        assert listener.read() == [b"sunsubscribe", b"{a}news", 1]
        assert listener.read() == [b"smessage", staying.encode(), b"still here"]
    ask(source, "RPUSH", staying, "served")
    assert bystander.read() == [staying.encode(), b"served"]


def test_a_move_under_load_shows_only_moved_and_keeps_values_and_deadlines(shards):
    source, target = shards.owner("{b}"), shards.stranger("{b}")
    run = shards.run_around("{b}")
    slots = range(max(run[0], slot_of("{b}") - 1000), slot_of("{b}") + 1)
    deadline = deadline_in(3600)
    fill(source, "{b}", 2000, "PXAT", deadline)
    ask(source, "HSET", "{b}hash", "field", 1)
    ask(source, "HPEXPIREAT", "{b}hash", deadline, "FIELDS", 1, "field")
    listener = target.connect()
    listener.call("SUBSCRIBE", "meanwhile")

    with Counting(shards, ["{b}counter", *(f"counter{n}" for n in range(20))]):
        shards.begin_move("{b}", target, slots)
        ask(source, "PUBLISH", "meanwhile", "hello")
        shards.await_owner("{b}", target)

    assert listener.read()[2] == b"hello"
    assert run_all(target, (("GET", f"{{b}}:{n}") for n in range(2000))) == [
        b"%016d" % n for n in range(2000)
    ]
    assert set(run_all(target, (("PEXPIRETIME", f"{{b}}:{n}") for n in range(2000)))) == {deadline}
    assert ask(target, "HPEXPIRETIME", "{b}hash", "FIELDS", 1, "field") == [deadline]
    counts = [ask(node, "CLUSTER", "COUNTKEYSINSLOT", slot_of("{b}")) for node in (source, target)]
    assert counts == [0, 2002]
    shards.await_no_strays()


def test_a_reader_of_every_shards_expiry_stream_gets_each_event_once_across_a_move(shards):
    """The stream's key is in no slot. So the reader asks each primary, and keeps a position for each."""
    positions, heard = dict.fromkeys(shards.primaries, b"0"), []

    def has_heard(count):
        for primary, position in positions.items():
            for entry, fields in (ask(primary, "XREAD", "STREAMS", "gone", position) or {}).get(b"gone", []):
                positions[primary] = entry
                heard.append((primary, fields[-1].decode()))
        return len(heard) >= count

    source, target = shards.owner("{c}"), shards.stranger("{c}")
    keys = [f"{{c}}{n}" for n in range(200)]
    ask(source, "SET", "{c}first", 1, "PX", 1)
    ask(source, "SET", "{c}last", 1)
    run_all(source, (("SET", key, 1, "PX", 1 + 10 * n) for n, key in enumerate(keys)))
    shards.move("{c}", target)
    ask(target, "PEXPIRE", "{c}last", 1)

    wait_until(lambda: has_heard(len(keys) + 2), "every key has expired")
    assert sorted(key for _, key in heard) == sorted([*keys, "{c}first", "{c}last"])
    assert {(source, "{c}first"), (target, "{c}last")} <= set(heard)


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_crash_during_a_move_leaves_one_owner_and_no_stray(shards, side):
    source, target = shards.owner("{d}"), shards.stranger("{d}")
    fill(source, "{d}", 1000)
    shards.begin_move("{d}", target)
    wait_until(lambda: ask(target, "MAYFLY", "STATUS")[b"keys"] > 0, "keys arrive")
    victim = source if side == "source" else target
    victim.kill()
    shards.settle()
    victim.start()
    shards.settle()

    counts = [ask(primary, "CLUSTER", "COUNTKEYSINSLOT", slot_of("{d}")) for primary in shards.primaries]
    assert sorted(counts) == [0, 0, 1000]
    assert ask(shards.owner("{d}"), "GET", "{d}:999") == b"%016d" % 999
    shards.await_no_strays()


def test_one_shard_fails_over_while_the_others_serve(shards):
    (old, new), other = shards.copies("{e}"), shards.stranger("{e}")
    ask(old, "SET", "{e}", "kept")
    listener = new.connect()
    listener.call("SUBSCRIBE", "meanwhile")
    old_id = ask(old, "CLUSTER", "MYID")
    seed_is_other = Sharded([other, *(node for node in shards.nodes if node is not other)])
    with Counting(seed_is_other, [shards.key_on(other, "counter")]):
        old.kill()
        ask(other, "PUBLISH", "meanwhile", "waited for the new primary")
        shards.await_owner("{e}", new)

    assert ask(new, "GET", "{e}") == b"kept"
    assert listener.read()[2] == b"waited for the new primary"
    assert shards.copies("{e}") == [new]
    [line] = ask(other, "CLUSTER", "REPLICAS", ask(new, "CLUSTER", "MYID"))
    assert (line.split()[0], line.split()[2], line.split()[7]) == (old_id, b"slave,fail", b"disconnected")


def test_a_shard_that_takes_no_messages_holds_up_no_publisher(shards):
    publisher, deaf, healthy = shards.primaries
    listeners = {node: node.connect() for node in (deaf, healthy)}
    for listener in listeners.values():
        listener.call("SUBSCRIBE", "after")
    assert ask(deaf, "CLIENT", "PAUSE", 60_000, "WRITE") == "OK"
    try:
        assert ask(publisher, "PUBLISH", "fills the window", b"x" * 3_000_000) == 0
        assert ask(publisher, "PUBLISH", "after", "stuck") == 0
        assert listeners[healthy].read()[2] == b"stuck"
        publisher.wait_for_log(f"Dropped published messages for shard ., at 127.0.0.1:{deaf.port}")
    finally:
        ask(deaf, "CLIENT", "UNPAUSE")
    ask(publisher, "PUBLISH", "after", "again")
    assert listeners[deaf].read()[2] == b"again"


def test_a_message_leaves_its_shard_only_once_that_has_confirmed_it(shards):
    (primary, replica), other = shards.copies("{i}"), shards.stranger("{i}")
    publisher, listener = primary.connect(), other.connect()
    listener.call("SUBSCRIBE", "early")
    with replica.frozen():
        publisher.send("PUBLISH", "early", "hello")
        assert listener.read()[2] == b"hello"
        assert primary.info("replication")["in_sync_replicas"] == 0


def test_cluster_failover_promotes_the_replica_that_is_asked(shards):
    old, new = shards.copies("{f}")
    ask(old, "SET", "{f}", "kept")
    assert ask(new, "CLUSTER", "FAILOVER") == "OK"
    assert ask(new, "GET", "{f}") == b"kept"
    shards.await_owner("{f}", new)
    assert ask(old, "GET", "{f}") == moved("{f}", new)


def test_without_a_lease_what_never_ran_gets_clusterdown(shards):
    primary = shards.owner("{g}")
    connection, queuer = primary.connect(), primary.connect()
    assert [queuer.call("MULTI"), queuer.call("INCR", "{g}")] == ["OK", "QUEUED"]
    with ExitStack() as stack:
        for node in shards.nodes:
            if node is not primary:
                stack.enter_context(node.frozen())
        wait_until(lambda: b"state:fail" in ask(primary, "CLUSTER", "INFO"), "the lease ends")
        connection.send_bytes(encode("INCR", "{g}") * 100 + encode("PING"))
        assert queuer.call("EXEC") == DOWN
        assert [connection.read() for _ in range(101)] == [DOWN] * 100 + ["PONG"]
    shards.settle()
    assert ask(shards.owner("{g}"), "GET", "{g}") is None


def test_a_whole_cluster_stops_and_starts_with_its_keys_and_slots(shards):
    shards.move("{h}", shards.stranger("{h}"))
    keys, deadline = ["{h}", *(f"key{n}" for n in range(100))], deadline_in(3600)
    with shards.router() as router:
        assert {router.call("SET", key, key, "PXAT", deadline) for key in keys} == {"OK"}
    shard_of_h = ask(shards.owner("{h}"), "CLUSTER", "MYSHARDID")
    for node in shards.nodes:
        node.process.terminate()
    assert [node.wait() for node in shards.nodes] == [0] * len(shards.nodes)
    for node in shards.nodes:
        node.start()
    shards.settle()

    assert ask(shards.owner("{h}"), "CLUSTER", "MYSHARDID") == shard_of_h
    with shards.router() as router:
        assert [router.call("GET", key).decode() for key in keys] == keys
        assert all(abs(router.call("PEXPIRETIME", key) - deadline) < 1000 for key in keys)


def test_a_lone_node_grows_to_two_shards_without_a_restart(servers):
    first = servers.mayfly(cluster_enabled="yes")
    cluster = Sharded([first])
    fill(first, "key", 1000)
    with Counting(cluster, [f"counter{n}" for n in range(10)]):
        second = servers.mayfly(cluster_enabled="yes", join=f"127.0.0.1:{first.port}")
        cluster.nodes.append(second)
        wait_until(lambda: cluster.has_copies(2), "the second node is in sync")
        assert ask(first, "MAYFLY", "ADD-SHARD", "127.0.0.1", second.port) == "OK"
        wait_until(lambda: ask(second, "ROLE")[0] == b"master", "the second node has a shard")
        cluster.move("{a}", second, range(SLOTS // 2, SLOTS))

    cluster.await_no_strays()
    sizes = [ask(node, "DBSIZE") for node in cluster.nodes]
    assert (sum(sizes), min(sizes) > 400, hidden_keys(first)) == (1010, True, 0)
    with cluster.router() as router:
        assert [int(router.call("GET", f"key:{n}")) for n in range(1000)] == list(range(1000))
