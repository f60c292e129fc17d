"""PUBLISH, SPUBLISH and PUBSUB, on one node and across a cluster."""

import random

import pytest

from conversation import converse, drain
from resp import PATIENCE, encode
from servers import wait_until

CONVERSATIONS = {
    "counts": """
        a SUBSCRIBE news sport news
        a PSUBSCRIBE n* ?ews s*
        b PSUBSCRIBE n*
        b SSUBSCRIBE news
        p PUBLISH news 1
        p PUBLISH sport 2
        p PUBLISH "" 3
        p SPUBLISH news 4
        p SPUBLISH sport 5
        a PUNSUBSCRIBE ?ews s* none
        p PUBLISH news 6
        p PUBSUB CHANNELS n*
        p PUBSUB NUMSUB news none
        p PUBSUB NUMSUB
        p PUBSUB NUMPAT
        p PUBSUB SHARDCHANNELS
        p PUBSUB SHARDNUMSUB news sport
        p PUBSUB CHANNELS a b
        b SUNSUBSCRIBE
        b SUNSUBSCRIBE
        b RESET
        p PUBLISH news 7
    """,
    "among-writes": """
        p CONFIG SET notify-keyspace-events K$
        a PSUBSCRIBE *
        p MULTI
        p PUBLISH c before
        p SET k v
        p PUBLISH c after
        p EXEC
    """,
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_replies_and_messages_are_redis_own(server, oracle, protocol, name):
    def heard(server):  # Patterns have no order.
        return [
            (line, who, sorted(frames))
            for line, who, frames in converse(server, CONVERSATIONS[name], protocol)
        ]

    assert heard(server) == heard(oracle)


def test_random_patterns_admit_the_channels_that_they_do_in_redis(server, oracle):
    chance = random.Random(1)
    patterns, channels = (
        ["".join(chance.choices(letters, k=chance.randint(1, 5))) for _ in range(300)]
        for letters in ("aabb**?[]^\\", "aaabbb]\\")
    )

    def counts(server):
        subscriber, publisher = server.connect(), server.connect()
        subscriber.send("PSUBSCRIBE", *patterns)
        drain(subscriber)
        return [publisher.call("PUBLISH", channel, "") for channel in channels]

    assert counts(server) == counts(oracle)


def test_a_subscriber_hears_itself_only_after_its_reply(server):
    connection = server.connect()
    connection.call("HELLO", 3)
    for line in ["SUBSCRIBE c", "MULTI", "PUBLISH c 1", "PING"]:
        connection.call(*line.split())
    assert connection.call("EXEC") == [1, "PONG"]
    assert connection.read() == [b"message", b"c", b"1"]


def test_a_client_that_wants_no_replies_still_gets_pushes(server):
    connection = server.connect()
    connection.call("HELLO", 3)
    connection.send("CLIENT", "REPLY", "OFF")
    assert connection.call("SUBSCRIBE", "c") == [b"subscribe", b"c", 1]
    assert connection.call("PUBLISH", "c", 1) == [b"message", b"c", b"1"]
    assert connection.call("CLIENT", "REPLY", "ON") == "OK"


def subscribe(node, channel="c"):
    connection = node.connect()
    connection.call("SUBSCRIBE", channel)
    return connection


def test_every_node_hears_every_node_once_and_in_one_order(cluster):
    subscribers = [subscribe(node) for node in cluster.nodes]
    publishers = [node.connect() for node in cluster.nodes]
    count = 300
    for first in range(0, count, 50):
        for who, publisher in enumerate(publishers):
            publisher.send_bytes(
                b"".join(encode("PUBLISH", "c", f"{who}:{n}") for n in range(first, first + 50))
            )
    assert all(publisher.read() == 1 for publisher in publishers for _ in range(count))

    heard = [[subscriber.read()[2].decode() for _ in range(3 * count)] for subscriber in subscribers]
    assert heard[0] == heard[1] == heard[2]
    for who in range(3):
        assert [text for text in heard[0] if text[0] == str(who)] == [f"{who}:{n}" for n in range(count)]
    assert all(len(drain(subscriber)) == 1 for subscriber in subscribers)


def test_a_replica_forwards_large_messages_shard_messages_and_transactions(servers):
    cluster = servers.cluster(failure_timeout=5000)
    with cluster.replicas[1].client().pubsub() as subscriber:
        subscriber.ssubscribe("c")
        assert subscriber.get_message(timeout=PATIENCE)["type"] == "ssubscribe"
        messages = [bytes([n]) * 1_500_000 for n in range(3)]
        for is_transaction in (False, True):
            pipeline = cluster.replicas[0].client().pipeline(transaction=is_transaction)
            for message in messages:
                pipeline.spublish("c", message)
            assert pipeline.execute() == [0, 0, 0]
            assert [subscriber.get_message(timeout=PATIENCE)["data"] for _ in messages] == messages


def test_a_replica_replies_only_once_the_primary_has_published(cluster):
    primary, replica = cluster.primary.connect(), cluster.replicas[0]
    subscriber, publisher = subscribe(replica), replica.connect()
    primary.call("CLIENT", "PAUSE", 60_000, "WRITE")
    publisher.send("PUBLISH", "c", "held")
    wait_until(
        lambda: any(row["cmd"] == "publish" and row["obl"] == "4" for row in replica.client().client_list()),
        "the reply is held",
    )
    assert len(drain(subscriber)) == 1
    primary.call("CLIENT", "UNPAUSE")
    assert publisher.read() == 1
    assert drain(subscriber)[0].endswith(b"held\r\n")


def test_a_publisher_is_closed_if_its_message_may_be_lost(servers):
    cluster = servers.cluster(failure_timeout=300)
    replica = cluster.replicas[0]
    publisher = replica.connect()
    cluster.primary.connect().call("CLIENT", "PAUSE", 60_000, "WRITE")
    publisher.send("PUBLISH", "c", "lost")
    wait_until(lambda: any(row["obl"] == "4" for row in replica.client().client_list()), "the reply is held")
    cluster.primary.kill()
    assert publisher.read_until_closed() == b""
    wait_until(lambda: replica.connect().call("PUBLISH", "c", "again") == 0, "publishing works again")


def test_a_script_publishes_from_a_replica(cluster):
    subscriber = subscribe(cluster.primary)
    script = "redis.call('PUBLISH', 'c', 'one') return redis.call('PUBLISH', 'c', 'two')"
    assert cluster.replicas[0].connect().call("EVAL", script, 0) == 0
    assert [subscriber.read()[2], subscriber.read()[2]] == [b"one", b"two"]
