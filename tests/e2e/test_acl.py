"""Users, and what they may do."""

import random
import re
from collections import defaultdict

import pytest

from resp import Error
from servers import SENTINEL_PORT_OFFSET, wait_until

RULES = """on off >a >b <a nopass resetpass reset ~* ~a* ~b? %R~a* %W~a* %R~b* %W~c %RW~d allkeys resetkeys
&* &a* &b resetchannels allchannels +@all -@all +@read -@read +@write -@write +@string -@dangerous +@pubsub
+@fast -@slow +@admin +@keyspace +get -get +SET -set +config -config +config|get -config|set +select|1 -select
(+get|~b*) (+@all|%R~*) (+publish|&c*) (+set|%W~a*) clearselectors"""
REQUESTS = """get a|get b1|set a 1|set a 1 get|set c 1|incr a|mget a b1|mset a 1 c 2|del a d|strlen c|exists c
|rename a c|append c x|getdel a|ttl a|expire a 1|keys *|flushall|config get x|config set x y|select 1|select 2
|publish a1 x|publish c x|subscribe a b|psubscribe a*|psubscribe a1*|ping|auth x|watch c|copy a c"""


def words(line):
    """In a selector, | stands for a space."""
    return [word.replace("|", " ") if word.startswith("(") else word for word in line.split()]


def logged_in(server, rules, name="app"):
    assert server.connect().call("ACL", "SETUSER", name, "on", ">pw", *words(rules)) == "OK"
    connection = server.connect()
    assert connection.call("AUTH", name, "pw") == "OK"
    return connection


def is_error(reply, pattern):
    return isinstance(reply, Error) and re.search(pattern, str(reply))


def test_random_rules_allow_what_they_do_in_redis(server, oracle):
    ours, theirs = server.connect(), oracle.connect()
    chance = random.Random(1)
    verdicts = set()
    for _ in range(250):
        rules = words(" ".join(chance.choices(RULES.split(), k=chance.randint(1, 4))))
        assert ours.call("ACL", "SETUSER", "u", *rules) == theirs.call("ACL", "SETUSER", "u", *rules), rules
        for request in chance.sample(REQUESTS.split("|"), 8):
            replies = [side.call("ACL", "DRYRUN", "u", *request.split()) for side in (ours, theirs)]
            # Redis 7.0 starts these sentences differently.
            mine, wanted = (str(reply).split("has no permissions")[-1] for reply in replies)
            assert mine == wanted, (request, ours.call("ACL", "LIST"))
            verdicts.add(mine.split()[-1].strip("\"'"))
    assert verdicts >= {"OK", "command", "key", "channel"}


def test_each_command_is_in_the_categories_that_it_has_in_redis(server, oracle):
    def categories(side):
        found = defaultdict(set)
        for category in server.connect().call("ACL", "CAT"):
            for command in side.call("ACL", "CAT", category):
                found[command].add(category)
        return found

    ours, theirs = categories(server.connect()), categories(oracle.connect())
    # The first two read a whole value, so here they are slow. Redis 7.0 does not count WAIT as blocking.
    shared = (ours.keys() & theirs.keys()) - {b"delex", b"digest", b"pubsub|help", b"wait"}
    assert len(shared) > 100
    assert not {name: ours[name] ^ theirs[name] for name in shared if ours[name] != theirs[name]}


def test_errors_are_redis_own(server, oracle):
    ours, theirs = server.connect(), oracle.connect()
    for line in [
        *(f"SETUSER u {rules}" for rules in ["+nosuch", "+@nosuch", "x", "~* ~a", "&* &a", "<x", "#abc"]),
        *(f"SETUSER u {rules}" for rules in ["(+get", "(on)", "-select|0", "+config|get|x", "%X~a"]),
        *["GETUSER u", "USERS", "WHOAMI", "DELUSER default", "DELUSER u", "CAT nosuch", "GENPASS 0", "LOG x"],
        *["DRYRUN u get a", "DRYRUN default nosuch", "DRYRUN default get"],
    ]:
        assert ours.call("ACL", *line.split()) == theirs.call("ACL", *line.split()), line


def test_redis_py_manages_users(client):
    assert client.acl_setuser("u", enabled=True, passwords=["+x"], commands=["+get"], keys=["a*"])
    user = client.acl_getuser("u")
    assert user["enabled"]
    assert user["keys"] == ["~a*"]
    assert "+get" in user["commands"]
    assert b"get" in client.acl_cat("read") or "get" in client.acl_cat("read")
    assert len({client.acl_genpass() for _ in range(3)}) == 3
    assert client.acl_deluser("u", "v") == 1


def test_rules_may_name_commands_that_only_redis_has(server):
    assert server.connect().call("ACL", "SETUSER", "u", "-bgsave", "+cluster|slots", "-@geo") == "OK"


def test_a_login_needs_a_user_that_is_on_and_one_of_its_passwords(server):
    admin, other = server.connect(), server.connect()
    admin.call("ACL", "SETUSER", "u", ">a", ">b", "+acl")
    assert is_error(other.call("AUTH", "u", "a"), "WRONGPASS")
    admin.call("ACL", "SETUSER", "u", "on")
    for name, password in [("u", "c"), ("u", ""), ("U", "a"), ("v", "a")]:
        assert is_error(other.call("AUTH", name, password), "WRONGPASS")
    assert other.call("AUTH", "u", "b") == "OK"
    assert other.call("ACL", "WHOAMI") == b"u"
    admin.call("ACL", "SETUSER", "default", "off")
    other.call("RESET")
    assert is_error(other.call("PING"), "NOAUTH")


def test_denials_hold_in_transactions_and_are_logged(server):
    app, admin = logged_in(server, "+@all -incr ~a*"), server.client(decode_responses=True)
    assert is_error(app.call("INCR", "a"), "NOPERM User app has no permissions to run the 'incr' command")
    assert is_error(app.call("INCR", "a"), "NOPERM")
    assert [app.call("MULTI"), app.call("SET", "a", 1)] == ["OK", "QUEUED"]
    admin.execute_command("ACL", "SETUSER", "app", "resetkeys")
    assert is_error(app.call("EXEC")[0], "NOPERM")
    assert admin.dbsize() == 0
    log = [(entry["count"], entry["context"], entry["object"]) for entry in admin.acl_log()]
    assert log == [(1, "multi", "a"), (2, "toplevel", "incr")]
    admin.config_set("acllog-max-len", 1)
    assert len(admin.acl_log()) == 1


def test_denials_hold_in_scripts(server):
    app, admin = logged_in(server, "+@all ~a*"), server.client(decode_responses=True)
    assert is_error(app.call("EVAL", "return redis.call('SET', 'b', 1)", 0), "ACL failure in script")
    assert admin.dbsize() == 0
    assert [(entry["context"], entry["object"]) for entry in admin.acl_log()] == [("lua", "b")]


def test_a_blocked_command_is_checked_again(server):
    app, admin = logged_in(server, "+@all ~*"), server.connect()
    app.send("BLPOP", "jobs", 0)
    wait_until(lambda: server.info("clients")["blocked_clients"], "it blocks")
    admin.call("ACL", "SETUSER", "app", "resetkeys")
    admin.call("RPUSH", "jobs", "x")
    assert is_error(app.read(), "NOPERM")
    assert admin.call("LLEN", "jobs") == 1


def test_connections_close_when_their_user_or_channel_goes(server):
    admin = server.connect()
    keeps, loses = logged_in(server, "+@all &a &b"), logged_in(server, "")
    keeps.call("SUBSCRIBE", "a")
    loses.call("SUBSCRIBE", "b")
    admin.call("ACL", "SETUSER", "app", "resetchannels", "&a")
    assert loses.read_until_closed() == b""
    assert admin.call("PUBLISH", "a", "x") == 1
    assert keeps.read()[-1] == b"x"

    itself = logged_in(server, "")
    itself.send_bytes(b"ACL DELUSER app\r\nPING\r\n")
    assert itself.read_until_closed() == b":1\r\n"
    assert keeps.read_until_closed() == b""


def test_sort_follows_patterns_only_for_a_user_who_may_read_every_key(server):
    server.connect().call("RPUSH", "a", "1")
    assert is_error(logged_in(server, "+@all ~a*").call("SORT", "a", "GET", "b*"), "ACL")
    assert logged_in(server, "%R~*").call("SORT", "a", "GET", "b*") == [None]


def test_requirepass_is_the_default_users_password(server):
    admin = server.connect()
    admin.call("ACL", "SETUSER", "default", ">old")
    admin.call("CONFIG", "SET", "requirepass", "new")
    assert is_error(server.connect().call("AUTH", "old"), "WRONGPASS")
    assert server.connect().call("AUTH", "new") == "OK"
    admin.call("ACL", "SETUSER", "default", "resetpass", ">newer")
    assert admin.call("CONFIG", "GET", "requirepass") == [b"requirepass", b""]
    admin.call("CONFIG", "SET", "maxclients", 99)
    assert is_error(server.connect().call("PING"), "NOAUTH")


def test_the_acl_file_is_loaded_whole_or_not_at_all_and_saved(servers, tmp_path):
    path = tmp_path / "users.acl"
    path.write_bytes(
        b'\xef\xbb\xbf# Ours.\r\n\r\nuser a on >"x +@all (+get ~k)\r\nuser b on nopass +ping\r\n'
    )
    path.chmod(0o640)
    server = servers.mayfly(aclfile=str(path), requirepass="pw")
    admin, a, b = server.connect(), server.connect(), server.connect()
    assert is_error(admin.call("PING"), "NOAUTH")
    assert [admin.call("AUTH", "pw"), a.call("AUTH", "a", '"x'), b.call("AUTH", "b", "")] == ["OK"] * 3

    path.write_text("user a on nopass\nuser c on hunter2\n")
    refusal = admin.call("ACL", "LOAD")
    assert is_error(refusal, "users.acl:2: rule 2: Syntax error")
    assert "hunter2" not in str(refusal)
    assert a.call("PING") == "PONG"

    path.write_text("user a on nopass +acl\n")
    assert admin.call("ACL", "LOAD") == "OK"
    assert is_error(a.call("PING"), "NOPERM")
    assert b.read_until_closed() == b""
    assert is_error(server.connect().call("PING"), "NOAUTH")

    a.send_bytes(b"ACL SETUSER z >y %R~q*\r\nACL SAVE\r\nACL WHOAMI\r\n")
    assert [a.read(), a.read(), a.read()] == ["OK", "OK", b"a"]
    assert path.read_bytes().splitlines() == admin.call("ACL", "LIST")
    assert path.stat().st_mode & 0o777 == 0o640

    path.write_text("")
    assert a.call("ACL", "LOAD") == "OK"
    assert a.read_until_closed() == b""


@pytest.mark.parametrize(("rules", "may"), [("+@all", True), ("+@all -@admin", False)])
def test_sentinel_failover_needs_a_user_who_may_fail_over(servers, rules, may):
    [port] = servers.free_ports(1)
    node = servers.mayfly(port=port, peers=f"127.0.0.1:{port}")
    logged_in(node, rules)
    node.connect().call("CONFIG", "SET", "requirepass", "other")
    sentinel = node.connect(port + SENTINEL_PORT_OFFSET)
    assert sentinel.call("AUTH", "app", "pw") == "OK"
    assert sentinel.call("PING") == "PONG"
    assert bool(is_error(sentinel.call("SENTINEL", "FAILOVER", "nosuch"), "NOAUTH")) != may
