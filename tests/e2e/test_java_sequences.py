"""The commands that Spring Session and Redisson's lock send, in their order, through a failover."""

from resp import Connection, Error
from servers import Cluster, primary_among

ACQUIRE = """
local holder, ttl = ARGV[2], ARGV[1]
if redis.call('exists', KEYS[1]) == 1 and redis.call('hexists', KEYS[1], holder) == 0 then
    return redis.call('pttl', KEYS[1])
end
redis.call('hincrby', KEYS[1], holder, 1)
redis.call('pexpire', KEYS[1], ttl)
"""
RELEASE = """
if redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return nil end
if redis.call('hincrby', KEYS[1], ARGV[1], -1) > 0 then return 0 end
redis.call('del', KEYS[1])
redis.call('publish', KEYS[2], 0)
return 1
"""


def fail_over(cluster: Cluster) -> Connection:
    cluster.primary.kill()
    return primary_among(cluster.replicas).connect()


def test_a_redisson_lock_is_held_through_a_failover(cluster: Cluster) -> None:
    holder = cluster.primary.connect()
    assert holder.call("WAIT", 0, 0) >= 0
    assert holder.call("WAITAOF", 0, 0, 0) == [0, 0]
    assert b"connected_slaves:2\r\n" in holder.call("INFO", "ALL")
    acquire = holder.call("SCRIPT", "LOAD", ACQUIRE)
    for _ in range(2):  # It is reentrant.
        holder.send("EVALSHA", acquire, 1, "lock", 600_000, "first")
        holder.send("WAIT", 2, 30_000)
        assert (holder.read(), holder.read()) == (None, 2)

    holder = fail_over(cluster)
    assert holder.call("EVALSHA", acquire, 1, "lock", 600_000, "second").text.startswith("NOSCRIPT")
    assert 0 < holder.call("EVAL", ACQUIRE, 1, "lock", 600_000, "second") <= 600_000
    waiters = [node.connect() for node in cluster.replicas]
    for waiter in waiters:
        waiter.call("SUBSCRIBE", "channel")
    assert [holder.call("EVAL", RELEASE, 2, "lock", "channel", "first") for _ in range(3)] == [0, 1, None]
    assert [waiter.read() for waiter in waiters] == [[b"message", b"channel", b"0"]] * 2
    assert holder.call("EVALSHA", acquire, 1, "lock", 600_000, "second") is None


def test_spring_session_hears_of_expiry_and_deletion_after_a_failover(cluster: Cluster) -> None:
    call = cluster.primary.connect().call
    assert call("CONFIG", "GET", "notify-keyspace-events") == [b"notify-keyspace-events", b""]
    assert call("CONFIG", "SET", "notify-keyspace-events", "Egx") == "OK"
    for session in ("old", "other"):
        assert call("HMSET", f"sessions:{session}", "creationTime", b"\xac\xed\x00", "attr", "ann") == "OK"
        assert call("SADD", "expirations:1", f"expires:{session}") == 1
        assert call("APPEND", f"expires:{session}", "") == 0
        assert call("PEXPIRE", f"expires:{session}", 600_000) == 1
    assert (
        call("RENAME", "sessions:old", "sessions:new") == call("RENAME", "expires:old", "expires:new") == "OK"
    )
    assert call("RENAME", "sessions:old", "sessions:new") == Error("ERR no such key")

    call = fail_over(cluster).call
    listener = primary_among(cluster.replicas).connect()
    for event in ("del", "expired"):
        listener.call("SUBSCRIBE", f"__keyevent@0__:{event}")
    assert call("HGETALL", "sessions:new") == [b"creationTime", b"\xac\xed\x00", b"attr", b"ann"]
    assert sorted(call("SMEMBERS", "expirations:1")) == [b"expires:old", b"expires:other"]
    assert (call("DEL", "expires:other"), call("PEXPIRE", "expires:new", 1)) == (1, 1)
    assert listener.read() == [b"message", b"__keyevent@0__:del", b"expires:other"]
    assert listener.read() == [b"message", b"__keyevent@0__:expired", b"expires:new"]
    assert call("EXISTS", "expires:new") == 0
