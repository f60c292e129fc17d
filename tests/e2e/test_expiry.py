"""Keys die on time and stay dead, on every node."""

import re

from resp import encode
from servers import wait_until
from workloads import deadline_in, fill, sleep_past, stored_keys


def test_untouched_keys_leave_from_among_the_living(server):
    fill(server, "live", 20_000, "EX", 3600)
    fill(server, "dying", 1000, "PX", 100)
    wait_until(lambda: stored_keys(server) == 20_000, "the dead keys are gone")
    assert server.info("stats")["expired_keys"] == 1000


def test_a_key_is_readable_on_the_replicas_and_then_vanishes_everywhere(cluster, protocol):
    primary = cluster.primary.client(protocol)
    assert primary.set("session", "alice", ex=100)
    for replica in cluster.replicas:
        assert replica.client(protocol).get("session") == b"alice"
        assert 0 < replica.client(protocol).ttl("session") <= 100

    watcher = cluster.replicas[0].connect()
    assert watcher.call("MONITOR") == "OK"
    assert primary.pexpire("session", 100)
    while not re.search(r'\] "DEL" "session"$', watcher.read()):
        pass
    wait_until(lambda: not any(map(stored_keys, cluster.nodes)), "no node stores the key")
    assert [node.cli("EXISTS", "session") for node in cluster.nodes] == ["0\n"] * 3


def test_a_replica_hides_a_dead_key_and_keeps_it_until_the_primary_deletes_it(servers):
    cluster = servers.cluster(replica_serve_stale_data="yes")
    replica, other = cluster.replicas
    client = replica.client()
    deadline = deadline_in(2)
    assert cluster.primary.client().set("key", "value", pxat=deadline)

    # With both frozen, the replica hears no DEL, and has no majority to take over with.
    with cluster.primary.frozen(), other.frozen():
        sleep_past(deadline)
        assert (client.get("key"), client.mget("key"), client.randomkey()) == (None, [None], None)
        assert (client.exists("key"), client.strlen("key"), client.pttl("key")) == (0, 0, -2)
        assert client.type("key") == b"none"
        assert client.keys() == list(client.scan_iter()) == []
        assert client.dbsize() == 1
    wait_until(lambda: not any(map(stored_keys, cluster.nodes)), "the DEL arrives")


def test_a_slow_command_does_not_stop_the_clock_for_the_rest_of_its_pipeline(server):
    connection = server.connect()
    connection.call("MSET", "a", "a" * 2_000_000, "b", "bbbbbbbb")
    connection.send_bytes(encode("SET", "k", 1, "PX", 2) + encode("LCS", "a", "b") + encode("GET", "k"))
    assert [connection.read() for _ in range(3)] == ["OK", b"", None]


def test_dead_keys_do_not_pile_up_under_commands_that_write_many(server):
    def batch(first):
        pairs = [word for number in range(first, first + 1000) for word in (b"%0100d" % number, b"")]
        return encode("MSETEX", 1000, *pairs, "PX", 1)

    connection = server.connect()
    connection.send_bytes(b"".join(map(batch, range(0, 600_000, 1000))) + encode("DBSIZE"))
    *_, stored = (connection.read() for _ in range(601))
    assert stored < 250_000  # A loop turn reads 8 MB at most, which is 75,000 of these keys.
