"""A large COPY works in slices, and still takes effect all at once."""

from servers import wait_until

ELEMENTS = 3000
PADDING = "x" * 300


def name(number):
    return f"{number}{PADDING}"


# For each type: a command that adds an element, and one that takes an old one out.
EDITS = {
    "list": lambda key, n: [("RPUSH", key, name(n)), ("LPOP", key)],
    "set": lambda key, n: [("SADD", key, name(n)), ("SREM", key, name(n - ELEMENTS))],
    "zset": lambda key, n: [("ZADD", key, n % 7, name(n)), ("ZPOPMIN", key)],
    "hash": lambda key, n: [("HSET", key, name(n), n), ("HDEL", key, name(n - ELEMENTS))],
    "stream": lambda key, n: [("XADD", key, f"{n + 1}-0", "f", name(n)), ("XTRIM", key, "MAXLEN", ELEMENTS)],
}
READS = {
    "list": lambda client, key: client.lrange(key, 0, -1),
    "set": lambda client, key: client.smembers(key),
    "zset": lambda client, key: client.zrange(key, 0, -1, withscores=True),
    "hash": lambda client, key: client.hgetall(key),
    "stream": lambda client, key: client.xrange(key),
}


def transact(connection, commands):
    for command in [("MULTI",), *commands, ("EXEC",)]:
        connection.send(*command)
    return [connection.read() for _ in range(len(commands) + 2)][-1]


def build(connection, kind, key):
    transact(connection, [EDITS[kind](key, n)[0] for n in range(ELEMENTS)])


def test_a_copy_is_its_source_as_of_one_moment_on_every_node(cluster):
    copier, writer = cluster.primary.connect(), cluster.primary.connect()
    for kind, edits in EDITS.items():
        source, copy, model = kind, f"{kind}-copy", f"{kind}-model"
        build(writer, kind, source)
        build(writer, kind, model)
        writer.call("EXPIRE", source, 1000)
        writer.call("SET", copy, "old")
        copier.send("COPY", source, copy, "REPLACE")
        number = ELEMENTS
        while transact(writer, [*edits(source, number), ("TYPE", copy)])[-1] == "string":
            transact(writer, edits(model, number))
            number += 1
        assert copier.read() == 1
        assert number > ELEMENTS + 2, "nobody else was served meanwhile"
        for client in (node.client() for node in cluster.nodes):
            assert READS[kind](client, copy) == READS[kind](client, model)
            assert client.pexpiretime(copy) == client.pexpiretime(source) > 0


def test_a_large_copy_wakes_waiters_spoils_watches_and_has_its_events(server):
    copier, waiter, watcher, listener = (server.connect() for _ in range(4))
    build(copier, "list", "source")
    copier.call("CONFIG", "SET", "notify-keyspace-events", "Kg")
    listener.call("SUBSCRIBE", "__keyspace@1__:copy")
    for connection in (waiter, watcher):
        connection.call("SELECT", 1)
    watcher.call("WATCH", "copy")
    waiter.send("BLPOP", "copy", 0)
    wait_until(lambda: server.info("clients")["blocked_clients"] == 1, "it blocks")
    assert copier.call("COPY", "source", "copy", "DB", 1) == 1
    assert waiter.read()[1] == name(0).encode()
    assert transact(watcher, [("PING",)]) is None
    assert listener.read()[2] == b"copy_to"


def test_a_copy_whose_client_is_killed_leaves_nothing_behind(servers):
    cluster = servers.cluster(failure_timeout=20_000)
    copier, admin = cluster.primary.connect(), cluster.primary.connect()
    build(copier, "hash", "source")
    copier_id = copier.call("CLIENT", "ID")

    def dataset():
        return [node.info("memory")["used_memory_dataset"] for node in cluster.nodes]

    before = dataset()
    with cluster.replicas[0].frozen():  # The second slice waits for it.
        copier.send("COPY", "source", "copy")
        wait_until(lambda: cluster.primary.info("memory")["used_memory_dataset"] > max(before), "it begins")
        assert admin.call("CLIENT", "KILL", "ID", copier_id) == 1
    wait_until(lambda: dataset() == before, "the memory is back")
    assert admin.call("EXISTS", "copy") == 0


def test_copies_that_do_not_fit_together_cost_nobody_else_a_write(servers):
    server = servers.mayfly(maxmemory="48mb")
    first, second, writer = (server.connect() for _ in range(3))
    for key in "ab":
        writer.call("RPUSH", key, *["x" * 1000] * 15_000)
    with server.frozen():  # So that each begins while there seems to be room.
        first.send("COPY", "a", "copy-a")
        second.send("COPY", "b", "copy-b")
    replies = [first.read(), second.read()]
    assert writer.call("SET", "key", "value") == "OK"
    assert replies.count(1) == 1


def test_a_large_copy_is_one_use_of_its_source(servers):
    copier = servers.mayfly(maxmemory_policy="allkeys-lfu", lfu_log_factor=0, lfu_decay_time=0).connect()
    copier.call("RPUSH", "source", *map(name, range(ELEMENTS)))
    before = copier.call("OBJECT", "FREQ", "source")
    assert copier.call("COPY", "source", "copy") == 1
    assert copier.call("OBJECT", "FREQ", "source") == before + 1
