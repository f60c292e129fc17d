"""COMMAND, and through it every row of the command table, against real Redis."""

import pytest

from resp import Error

COMPARED_FLAGS = {
    "write",
    "readonly",
    "denyoom",
    "admin",
    "blocking",
    "movablekeys",
    "no_auth",
    "no_multi",
    "noscript",
}

ON_PURPOSE = {
    # These wait for the disk or the cluster, which a transaction cannot.
    **dict.fromkeys(
        ("acl|load", "acl|save", "config|rewrite", "failover", "replicaof", "slaveof"),
        frozenset({"no_multi"}),
    ),
    # They hash a value of any length.
    **dict.fromkeys(("delex", "digest"), frozenset({"@fast", "@slow"})),
    # A subscription counts against maxmemory-clients, not maxmemory.
    **dict.fromkeys(("subscribe", "psubscribe", "ssubscribe"), frozenset({"denyoom"})),
    # Like DBSIZE and KEYS, they show data.
    **dict.fromkeys(("cluster|countkeysinslot", "cluster|getkeysinslot"), frozenset({"readonly", "@read"})),
    "cluster|failover": {"no_multi", "noscript"},  # It replies once it is done.
    "debug": {"noscript"},  # Here its subcommands have that.
    "script|kill": {"arity 2", "arity -2"},  # It takes FORCE.
    "pubsub|help": {"@pubsub"},
    "sort_ro": {"movablekeys"},  # It has no STORE.
}
CHANGED_AFTER_REDIS_7_0 = {
    *("blmove", "blpop", "brpop", "brpoplpush", "bzpopmax", "bzpopmin", "wait", "zrank", "zrevrank"),
    *("command|getkeys", "command|getkeysandflags"),
}


@pytest.fixture(scope="module")
def ours(module_servers):
    return module_servers.mayfly()


@pytest.fixture(scope="module")
def theirs(module_servers):
    return module_servers.redis()


def rows_of(server):
    """Each command and subcommand, by its full name."""
    rows = server.connect().call("COMMAND")
    return {row[0].decode(): row for parent in rows for row in (parent, *parent[9])}


def facts_of(row):
    _, arity, flags, first, last, step, categories, *_ = row
    return {
        f"arity {arity}",
        f"keys {first} {last} {step}",
        *COMPARED_FLAGS.intersection(flags),
        *categories,
    }


def test_every_row_agrees_with_redis(ours, theirs):
    mine, real = rows_of(ours), rows_of(theirs)
    names = mine.keys() & real.keys()
    if theirs.info("server")["redis_version"].startswith("7.0."):
        names -= CHANGED_AFTER_REDIS_7_0
    assert len(names) > 200
    differences = [
        (name, fact)
        for name in sorted(names)
        for fact in (facts_of(mine[name]) ^ facts_of(real[name])) - ON_PURPOSE.get(name, set())
    ]
    assert differences == []


def test_a_row_has_the_shape_of_redis(ours, theirs, protocol):
    def described(server):
        connection = server.connect()
        connection.call("HELLO", protocol)
        connection.send(
            "COMMAND", "INFO", "GET", "nosuch", "get|key", "config|get|key", "zunion", "config|get"
        )
        return connection.read_raw()

    assert described(ours) == described(theirs)


@pytest.mark.parametrize(
    "request_",
    [
        "GET a",
        "MSET a 1 b 2",
        "BLPOP a b 0",
        "OBJECT ENCODING a",
        "MEMORY USAGE a SAMPLES 0",
        "XGROUP CREATE a group $",
        "EVAL script 2 a b argument",
        "EVAL script 0",
        "ZUNIONSTORE a 2 b c WEIGHTS 1 2",
        "ZINTERCARD 2 a b LIMIT 1",
        "SINTERCARD 2 a b",
        "LMPOP 2 a b LEFT",
        "BLMPOP 0 2 a b LEFT",
        "BZMPOP 0 1 a MIN",
        "XREAD COUNT 1 STREAMS a b 0 0",
        "XREADGROUP GROUP g c STREAMS a b > >",
        "SORT a",
        "SORT a LIMIT 0 1 STORE b",
        "ZUNION 3 a b",
        "ZUNIONSTORE a 3 b c",
        "XREAD COUNT 1 a",
        "GET a b",
        "PING a",
        "SPUBLISH channel message",
        "NOSUCH a",
        "OBJECT NOSUCH a",
    ],
)
def test_getkeys(ours, theirs, request_):
    words = ("COMMAND", "GETKEYS", *request_.split())
    assert ours.connect().call(*words) == theirs.connect().call(*words)


def test_getkeysandflags_tells_reading_from_writing(ours):
    def flags(request):
        return dict(ours.connect().call("COMMAND", "GETKEYSANDFLAGS", *request.split()))

    assert flags("SET a 1") == {b"a": ["RW", "update"]}
    assert flags("SET a 1 GET") == {b"a": ["RW", "access", "update"]}
    assert flags("EXISTS a") == {b"a": ["RO"]}
    assert flags("COPY a b") == {b"a": ["RO", "access"], b"b": ["RW", "update"]}


def test_count_and_list(ours):
    call = ours.connect().call
    names = {name.encode() for name in rows_of(ours)}
    assert set(call("COMMAND", "LIST")) == names
    assert call("COMMAND", "COUNT") == len([name for name in names if b"|" not in name])
    assert set(call("COMMAND", "LIST", "FILTERBY", "PATTERN", "SLOWLOG|?E*")) == {
        b"slowlog|get",
        b"slowlog|len",
        b"slowlog|reset",
        b"slowlog|help",
    }
    assert sorted(call("COMMAND", "LIST", "FILTERBY", "ACLCAT", "transaction")) == sorted(
        [b"discard", b"exec", b"multi", b"unwatch", b"watch"]
    )
    assert call("COMMAND", "LIST", "FILTERBY", "ACLCAT", "nosuch") == []
    assert call("COMMAND", "LIST", "FILTERBY", "MODULE", "any") == []
    assert call("COMMAND", "LIST", "FILTERBY", "COLOUR", "red") == Error("ERR syntax error")


def test_redis_py_reads_the_table(ours, protocol):
    assert ours.client(protocol).command()["mset"]["step_count"] == 2


def test_each_help_names_every_subcommand(ours):
    call = ours.connect().call
    parents = {
        name: row[9] for name, row in rows_of(ours).items() if row[9] and name not in ("cluster", "mayfly")
    }
    assert len(parents) > 10
    for parent, children in parents.items():
        starts = {line.split(" ")[0].lower() for line in call(parent, "HELP")}
        assert {row[0].decode().split("|")[1] for row in children} - starts <= {"docs"}, parent


def test_help_is_laid_out_as_in_redis(ours):
    assert ours.connect().call("MODULE", "HELP") == [
        "MODULE <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
        "LIST",
        "    The loaded modules: none, since Mayfly has no modules.",
        "HELP",
        "    Print this help.",
    ]
    assert ours.connect().call("SLOWLOG", "HELP")[1] == "GET [<count>]"


@pytest.mark.parametrize(
    "request_",
    ["COMMAND DOCS", "GEOADD a 0 0 b", "FCALL f 0", "MODULE LOAD x", "BGSAVE", "BGREWRITEAOF", "DUMP a"],
)
def test_what_is_out_of_scope_gets_an_ordinary_error(ours, request_):
    assert ours.connect().call(*request_.split()).text.startswith("ERR ")
