"""`ttl-rule`, and the count of writes that lose a TTL."""

import pytest

from resp import Error
from servers import primary_among, wait_until
from workloads import fill, run_all

HOUR, DAY = 3600, 86400
SLACK = 200  # Seconds that a slow machine may take.


@pytest.fixture(scope="module")
def node(module_servers):
    return module_servers.mayfly()


@pytest.fixture
def run(node):
    """Takes commands parted by semicolons, and returns the last reply."""
    connection = node.connect()

    def run(script):
        for command in script.split(";"):
            reply = connection.call(*command.split())
            assert not isinstance(reply, Error), (command, reply)
        return reply

    assert connection.call("CONFIG", "SET", "ttl-rule", "", "expiry-stream", "") == "OK"
    run("FLUSHALL; CONFIG RESETSTAT")
    return run


def set_rules(node, text):
    return node.connect().call("CONFIG", "SET", "ttl-rule", text)


def rules(node):
    return node.connect().call("CONFIG", "GET", "ttl-rule")[1].decode()


@pytest.mark.parametrize(
    ("script", "ttl"),
    [
        ("SET k v", HOUR),
        ("SET k v EX 900; SET k w", HOUR),
        ("MSET a v k v", HOUR),
        ("INCR k", HOUR),
        ("APPEND k v", HOUR),
        ("PFADD k v", HOUR),
        ("HSET k f v", HOUR),
        ("RPUSH k v", HOUR),
        ("SADD k v", HOUR),
        ("ZADD k 1 v", HOUR),
        ("XADD k * f v", HOUR),
        ("SET a v; RENAME a k", HOUR),
        ("SADD a v; COPY a k", HOUR),
        ("SADD a v; SUNIONSTORE k a", HOUR),
        ("SET k v EX 900; PERSIST k", HOUR),
        ("SET k v EX 900; GETEX k PERSIST", HOUR),
        ("SET k v EX 900", 900),
        ("SET k v EX 900; SET k w KEEPTTL; APPEND k x", 900),
        ("SET k v EX 999999", DAY),
        ("SET k v; EXPIRE k 999999", DAY),
        ("SET k v; PEXPIREAT k 9223372036854770000", DAY),
        ("SET a v EX 999999; RENAME a k", DAY),
        ("SADD a v; EXPIRE a 999999; COPY a k", DAY),
        ("MULTI; INCR k; EXPIRE k 9000 NX; EXEC", 9000),
        ("EVAL redis.call('hset','k',1,1)redis.call('expire','k',9000) 0", 9000),
        ("EVAL redis.call('set','k',1) 0", HOUR),
        ("MULTI; SET k v; DEL k; RPUSH k v; EXEC", HOUR),
        ("SELECT 1; MULTI; SET k v; SWAPDB 0 1; EXEC; SELECT 0", HOUR),
    ],
)
def test_a_key_gets_its_ttl_however_it_is_written(node, run, script, ttl):
    assert set_rules(node, f"k default {HOUR} max {DAY}") == "OK"
    assert ttl - SLACK < run(script + "; TTL k") <= ttl


def test_the_first_matching_rule_wins_and_other_keys_are_left_alone(node, run):
    set_rules(node, f"a:lock:* jitter 0 a:* max {HOUR} gone default 5")
    node.connect().call("CONFIG", "SET", "expiry-stream", "gone 10")
    run("MSET a:lock:1 v a:1 v b v; XADD gone * f v")
    assert [run(f"TTL {key}") for key in ("a:lock:1", "b", "gone")] == [-1, -1, -1]
    assert HOUR - SLACK < run("TTL a:1") <= HOUR


def test_a_client_that_was_blocked_obeys_the_rules(node, run):
    set_rules(node, f"to default {HOUR}")
    mover = node.connect()
    mover.send("BLMOVE", "from", "to", "LEFT", "LEFT", 0)
    wait_until(lambda: node.info("clients")["blocked_clients"] == 1, "it blocks")
    run("RPUSH from v")
    assert mover.read() == b"v"
    assert run("TTL to") > 0


@pytest.mark.parametrize(("options", "most"), [((), DAY), (("EX", 50000), 50000), (("EX", 9 * DAY), 2 * DAY)])
def test_jitter_only_shortens_and_only_once(node, run, options, most):
    set_rules(node, f"* default {DAY} max {2 * DAY} jitter 20")
    fill(node, "k", 200, *options, size=1)
    keys = [f"k:{n}" for n in range(200)]
    lives = run_all(node, (("TTL", key) for key in keys))
    assert 0.8 * most - SLACK < min(lives) < 0.83 * most
    assert 0.96 * most < max(lives) <= most

    deadlines = run_all(node, (("PEXPIRETIME", key) for key in keys))
    for script in ("INCR {}", "SET {} 5 KEEPTTL", "COPY {0} c{0}", "RENAME c{0} {0}"):
        run_all(node, (script.format(key).split() for key in keys))
    later = run_all(node, (("PEXPIRETIME", key) for key in keys))
    assert max(abs(a - b) for a, b in zip(deadlines, later, strict=True)) < 1000


def test_replicas_get_the_deadline_and_a_new_primary_the_rules(servers):
    cluster = servers.cluster(failure_timeout=500)
    old = cluster.primary
    set_rules(old, f"gone default 1 k:* default {DAY} jitter 50")
    fill(old, "k", 100)
    assert len({node.connect().call("DEBUG", "DIGEST") for node in cluster.nodes}) == 1
    old.kill()
    new = primary_among(cluster.replicas)
    assert rules(new) == f"gone default 1 k:* default {DAY} jitter 50"
    fill(new, "k:new", 10)
    assert new.info("keyspace")["db0"]["expires"] == 110


def test_rules_come_from_lines_and_go_back_to_them_and_spare_the_stop_file(servers, tmp_path):
    (tmp_path / "more.conf").write_text("ttl-rule included max 5\n")
    config = tmp_path / "mayfly.conf"
    lines = ["ttl-rule a:* default 60", "TTL-RULE 'b c' MAX 9 jitter 5%", f"include {tmp_path}/more.conf", ""]
    config.write_bytes("\r\n".join(lines).encode())
    node = servers.mayfly(str(config))
    assert rules(node) == 'a:* default 60 "b c" max 9 jitter 5 included max 5'

    node.connect().call("SET", "old", "v")
    wanted = '"\\x00\\x22*" jitter 3 old default 900'
    assert set_rules(node, wanted) == node.connect().call("CONFIG", "REWRITE") == "OK"
    text = config.read_bytes()
    assert text.count(b"\n") == text.count(b"\r\n")
    assert node.connect().call("CONFIG", "REWRITE") == "OK"
    assert config.read_bytes() == text
    node.stop()
    node.start()
    assert rules(node) == wanted
    assert node.connect().call("TTL", "old") == -1


@pytest.mark.parametrize(
    ("before", "added", "after"),
    [
        ("a:* max 5", "b:* max 6", "a:* max 5 b:* max 6"),
        ("a:* max 5", "a:* jitter 6", "a:* max 5 jitter 6"),
        ("a:b:* max 1 * max 50", "a:* default 60", "a:b:* max 1 a:* default 50 max 50 * max 50"),
    ],
)
def test_add_puts_a_rule_where_it_takes_effect(node, before, added, after):
    assert set_rules(node, before) == set_rules(node, "add " + added) == "OK"
    assert rules(node) == after


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a*", "at least one of the three"),
        ("default 5", "each rule must be PATTERN"),
        ("a* max 5 jiter 5", "each rule must be PATTERN"),
        ("a* default", "default takes whole seconds"),
        ("a* max 0", "max takes whole seconds"),
        ("a* jitter 101", "from 0 to 100"),
        ("a* max 5 max 6", "max twice"),
        ("a* default 6 max 5", "above its max"),
        ("'a* max 5", "unbalanced quotes"),
        ("add", "needs a rule"),
        pytest.param("x" * 129 + " max 5", "1 to 128 bytes", id="long"),
        pytest.param("a max 5 " * 65, "at most 64 rules", id="many"),
    ],
)
def test_a_bad_rule_is_refused_and_changes_nothing(node, text, reason):
    set_rules(node, "kept max 5")
    assert reason in set_rules(node, text).text
    assert rules(node) == "kept max 5"


@pytest.mark.parametrize(
    ("script", "lost"),
    [
        ("SET k w", 1),
        ("GETSET k w", 1),
        ("MSET k w", 1),
        ("RENAME text k", 1),
        ("COPY text k REPLACE", 1),
        ("COPY set k REPLACE", 1),
        ("SUNIONSTORE k set", 1),
        ("ZUNIONSTORE k 1 set", 1),
        ("SORT set STORE k", 1),
        ("BITOP NOT k text", 1),
        ("SETBIT text 999999 1; BITOP NOT k text", 1),
        ("SET k w; SET k x", 1),
        ("SET k w KEEPTTL; SET k w EX 900; INCR text; APPEND k x", 0),
        ("PERSIST k", 0),
        ("DEL k; SET k w", 0),
        ("SUNIONSTORE k nothing", 0),
        ("MULTI; SET k w; EXPIRE k 900; EXEC", 0),
        ("EXPIRE set 900; COPY set k REPLACE", 0),
        ("SET k w; CONFIG RESETSTAT", 0),
    ],
)
def test_writes_that_silently_remove_a_ttl_are_counted(node, run, script, lost):
    run("SET k v EX 900; SET text 1; SADD set 1; " + script)
    assert node.info("stats")["lost_ttls"] == lost
    assert [row[:2] for row in run("MAYFLY LOST-TTLS")] == [[b"k", 1]] * lost


def test_a_ttl_that_a_rule_puts_back_is_not_lost(node, run):
    set_rules(node, "k default 900")
    run("SET k v; SET k w")
    assert node.info("stats")["lost_ttls"] == 0
