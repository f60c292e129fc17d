"""The log says what happened and why, and cannot be flooded."""

import re
import time
from contextlib import ExitStack

from resp import Connection
from servers import wait_until


def test_a_primary_tells_of_losing_its_peers_and_of_their_return(servers):
    cluster = servers.cluster(repl_backlog_size="64kb")
    primary, (first, second) = cluster.primary, cluster.replicas
    client = primary.client()
    for key in range(10):
        client.set(key, "x" * 100_000)
    with first.frozen():
        primary.wait_for_log(f"warning Member 127.0.0.1:{first.port} does not answer")
        primary.wait_for_log(f"Replica 127.0.0.1:{first.port} left the in-sync set: it")
        second.kill()
        primary.wait_for_log("warning No majority of the voters answers")
        primary.wait_for_log("warning Not ready: this primary has no lease")
        second.start()
        primary.wait_for_log(f"Member 127.0.0.1:{second.port} answers again")
        primary.wait_for_log("A majority of the voters answers again")
        primary.wait_for_log("Ready again: serving as the primary")
        primary.wait_for_log(f"Replica 127.0.0.1:{second.port} needs a full sync: it holds no data")
        primary.wait_for_log(f"Sent a full sync of [0-9]+ bytes to 127.0.0.1:{second.port}")
        assert primary.log().count(f"{first.port} does not answer") == 1


def test_a_failover_names_the_primary_that_fell_silent(cluster):
    cluster.primary.kill()
    for node in cluster.replicas:
        node.wait_for_log(
            f"Epoch 2: .* in place of 127.0.0.1:{cluster.primary.port}, last heard [0-9]+ ms ago"
        )


def test_a_flood_of_bad_clients_is_counted_in_a_few_lines(servers):
    began = time.monotonic()
    server = servers.mayfly(requirepass="sesame", maxclients=1)
    guesser = server.connect()
    for _ in range(300):
        guesser.call("AUTH", "guess")
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(Connection(server.port))

    def counts(what):
        return [int(count) for count in re.findall(what + r".*: (\d+) more", server.log())]

    wait_until(lambda: sum(counts("Logins refused")) == 300, "every login is counted")
    wait_until(lambda: sum(counts("Connections refused")) == 200, "every connection is counted")
    assert server.log().count("refused") <= 2 * (1 + (time.monotonic() - began) / 5)
    assert "guess" not in server.log()
