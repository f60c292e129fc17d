"""Scripts: their limits, what replicas get, and how a runaway is ended. See also families/scripts.py."""

import random
from typing import Any

import pytest

from resp import Connection, Error, encode
from servers import Cluster, Server, Servers, primary_among, wait_until

BUSY = Error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
OUT_OF_MEMORY = "OOM command not allowed when used memory > 'maxmemory'."
FOR_EVER = "while true do end"


@pytest.fixture(scope="module")
def shared(module_servers: Servers) -> Server:
    return module_servers.mayfly(busy_reply_threshold=20)


@pytest.fixture(scope="module")
def harmed(module_servers: Servers) -> Server:
    return module_servers.mayfly(maxmemory_scripts="16mb")


@pytest.fixture(scope="module")
def shared_cluster(module_servers: Servers) -> Cluster:
    return module_servers.cluster(failure_timeout=2000, maxmemory_scripts="8mb")


def run(connection: Connection, script: str, *values: str | int) -> Any:
    return connection.call("EVAL", script, 0, *values)


def error_of(reply: Any) -> str:
    assert isinstance(reply, Error), reply
    return reply.text


def start_runaway(server: Server, request: bytes) -> tuple[Connection, Connection]:
    """Returns the connection that waits for the script, and another, which has seen BUSY."""
    owner, other = server.connect(), server.connect()
    owner.send_bytes(request)
    wait_until(lambda: other.call("PING") == BUSY, "the script overruns")
    return owner, other


def test_a_clean_up_script_deletes_the_keys_without_a_ttl(server: Server) -> None:
    client = server.client()
    with client.pipeline(transaction=False) as pipeline:
        for i in range(2000):
            pipeline.set(f"session:{i}", "x", ex=1000 if i % 4 == 0 else None)
        pipeline.set("other", "x").execute()
    clean_up = client.register_script("""
        local cursor, deleted = '0', 0
        repeat
            local page = redis.call('SCAN', cursor, 'MATCH', ARGV[1], 'COUNT', 100)
            cursor = page[1]
            for _, key in ipairs(page[2]) do
                if redis.call('TTL', key) == -1 then deleted = deleted + redis.call('DEL', key) end
            end
        until cursor == '0'
        return deleted""")
    assert clean_up(args=["session:*"]) == 1500
    assert client.dbsize() == 501


def test_select_and_setresp_last_only_for_the_script(shared: Server) -> None:
    connection = shared.connect()
    assert run(connection, "server.setresp(3) server.call('select', 5) return server.call('incr', 'db')") == 1
    assert connection.call("GET", "db") is None
    assert run(connection, "return type(redis.call('get', 'db'))") == b"boolean"


def test_a_deadline_that_falls_between_two_reads_is_not_seen(shared_cluster: Cluster) -> None:
    connection = shared_cluster.primary.connect()
    script = """
        redis.call('set', 'brief', 1, 'px', 5)
        local first, start = redis.call('get', 'brief'), os.clock()
        while os.clock() - start < 0.05 do end
        redis.call('set', 'witness', redis.call('incr', 'brief'))
        return {first, redis.call('get', 'brief'), redis.call('pttl', 'brief')}"""
    assert run(connection, script) == [b"1", b"2", 5]
    assert connection.call("GET", "brief") is None
    digest = connection.call("DEBUG", "DIGEST")
    for replica in shared_cluster.replicas:
        assert replica.connect().call("MGET", "brief", "witness") == [None, b"2"]
        assert replica.connect().call("DEBUG", "DIGEST") == digest


def test_replicas_get_effects_but_not_scripts(shared_cluster: Cluster) -> None:
    primary, replica = shared_cluster.primary.connect(), shared_cluster.replicas[0].connect()
    name = primary.call("SCRIPT", "LOAD", "redis.call('set', 'drawn', math.random()) error('late')")
    assert "late" in error_of(primary.call("EVALSHA", name, 0))
    assert run(replica, "return redis.call('get', 'drawn')") == primary.call("GET", "drawn") is not None
    assert replica.call("SCRIPT", "EXISTS", name) == [0]
    assert error_of(run(replica, "redis.call('del', 'drawn')")).startswith("READONLY")
    assert error_of(run(replica, "#!lua\nreturn 1")).startswith("READONLY")
    assert run(replica, "#!lua flags=no-writes\nreturn 1") == 1


def test_the_changes_of_one_script_are_bounded(shared_cluster: Cluster) -> None:
    connection = shared_cluster.primary.connect()
    script = "local value = ('x'):rep(1e6) while true do redis.call('set', 'same', value) end"
    assert error_of(run(connection, script)).startswith("OOM the script has made more changes")
    assert shared_cluster.replicas[0].connect().call("STRLEN", "same") == 1_000_000


@pytest.mark.parametrize(
    ("mine", "theirs", "step"),
    [
        ("PING", "SUBSCRIBE __keyevent@0__:keymiss", "redis.call('get', key)"),
        ("CLIENT TRACKING ON", "PING", "redis.call('get', key .. i)"),
        ("PING", "PING", "redis.call('set', key, 1, 'ex', 100) redis.call('set', key, 1)"),
        ("PING", f"BLPOP {'k' * 2000} 0", "redis.call('set', key, 1)"),
    ],
    ids=["misses", "tracked keys", "lost TTLs", "an awaited key"],
)
def test_what_a_script_leaves_for_its_end_is_bounded(
    servers: Servers, mine: str, theirs: str, step: str
) -> None:
    server = servers.mayfly(maxmemory_scripts="4mb", notify_keyspace_events="Em")
    connection, other = server.connect(), server.connect()
    other.send_bytes(encode("PING") + encode(*theirs.split()))
    assert other.read() == "PONG"
    connection.call(*mine.split())
    script = f"local key = ('k'):rep(2000) for i = 1, 5000 do {step} end"
    assert error_of(run(connection, script)).startswith("OOM the script has made more changes")


def test_a_pause_of_writes_lets_a_no_writes_script_through(server: Server) -> None:
    connection, script = server.connect(), "#!lua flags=no-writes\nreturn 7"
    name = connection.call("SCRIPT", "LOAD", script)
    connection.call("CLIENT", "PAUSE", 600_000, "WRITE")
    assert [run(connection, script + " "), connection.call("EVALSHA", name, 0)] == [7, 7]
    connection.call("MULTI")
    connection.call("EVALSHA", name, 0)
    assert connection.call("EXEC") == [7]
    connection.send("EVAL", "#!lua\nreturn 7", 0)
    other = server.client()
    wait_until(lambda: any("b" in row["flags"] for row in other.client_list()), "any other script waits")


def test_patterns_match_as_in_stock_lua(shared: Server, oracle: Server) -> None:
    script = """
        local subject, pattern, replacement, start = unpack(ARGV)
        local function all()
            local found = {}
            for a, b in string.gmatch(subject, pattern) do found[#found + 1] = {a, b} end
            return found
        end
        return {{pcall(string.find, subject, pattern, start)}, {pcall(string.match, subject, pattern, start)},
                {pcall(string.find, subject, pattern, start, true)}, {pcall(all)},
                {pcall(string.gsub, subject, pattern, replacement)},
                {pcall(string.gsub, subject, pattern, {a = 'x', b = false, ['1'] = {}}, start)},
                {pcall(string.gsub, subject, pattern, function(a, b) return b end)}}"""
    items = r"a a b . . * * + - ? ( ) () (.) (a*) ^ $ [ ] [^ [ab] [^a] [a-z] []] [%d-] % %a %A %d %s %W %z %p"
    items += r" %u %l %x %c %. %1 %2 %0 %b %b() %baa %f %f[%w] %f[^a] " + "\0"
    chance = random.Random(1)

    def draw(parts: list[str], most: int) -> str:
        return "".join(chance.choices(parts, k=chance.randint(0, most)))

    ours, theirs = shared.connect(), oracle.connect()
    for _ in range(1500):
        case: list[str | int] = [
            draw(list("aaaabbB1 ()]-.\0\xe9"), 10),
            draw(items.split(), 5),
            draw(["x", "%0", "%1", "%2", "%%", "%"], 3),
            chance.choice([1, 1, 1, 0, 2, -2, 20, -20]),
        ]
        assert run(ours, script, *case) == run(theirs, script, *case), case


def test_strings_are_formatted_as_in_stock_lua(shared: Server, oracle: Server) -> None:
    values = ["7", "-2.9", "2^53", "'12'", "''", "'a\\0b'", "('x'):rep(600)", "('x'):rep(2000)", "{}", "nil"]
    parts = ["%s", "%s", "%d", "%d", "%%", "%5d", "%x", "%", ":", "\\0"]
    chance = random.Random(1)
    ours, theirs = shared.connect(), oracle.connect()
    for _ in range(400):
        text = "".join(chance.choices(parts, k=chance.randint(0, 3)))
        arguments = ", ".join([f"'{text}'", *chance.choices(values, k=chance.randint(0, 3))])
        script = f"local ok, text = pcall(string.format, {arguments}) return ok and text"
        assert run(ours, script) == run(theirs, script), script


def test_refusals_at_the_limits_are_those_of_redis(server: Server, oracle: Server) -> None:
    scripts = [
        "return redis.call('set', 'k', 1)",
        "return redis.pcall('get', 'k')",
        "redis.call('del', 'k') return redis.call('set', 'k', 1)",
        "#!lua\nreturn 1",
        "#!lua flags=no-writes\nreturn 1",
        "#!lua flags=allow-oom\nreturn redis.call('set', 'k', 2)",
    ]
    transcripts = []
    for node in (server, oracle):
        connection = node.connect()
        assert connection.call("MSET", "k", 0, "ballast", "x" * 100) == "OK"
        replies = []
        for limits in (("maxmemory", 1), ("maxmemory", 0, "min-replicas-to-write", 1)):
            assert connection.call("CONFIG", "SET", *limits) == "OK"
            replies += [run(connection, script) for script in scripts]
        # Redis 7.0 has words of its own after the code.
        transcripts.append([r.text.split()[0] if isinstance(r, Error) else r for r in replies])
    assert transcripts[0] == transcripts[1]
    assert {"OOM", "NOREPLICAS", "OK"} <= set(transcripts[0])


@pytest.mark.parametrize("policy", ["noeviction", "allkeys-lru"])
def test_a_script_that_writes_far_past_maxmemory_is_stopped(servers: Servers, policy: str) -> None:
    server = servers.mayfly(maxmemory="20mb", maxmemory_policy=policy)
    script = "for i = 1, 1e9 do redis.call('set', i, ARGV[1]) end"
    assert error_of(run(server.connect(), script, "x" * 4000)).startswith(OUT_OF_MEMORY)
    assert 4000 < server.client().dbsize() < 23 * 2**20 / 4000


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("local t = {} for i = 1, 1e9 do t[i] = {} end", "maxmemory-scripts"),
        ("local s = 'x' while true do s = s .. s end", "maxmemory-scripts"),
        ("return ('xy'):rep(2^62)", "maxmemory-scripts"),
        ("local t = {('x'):rep(1e4)} for i = 1, 60 do t = {t, t} end return t", "maxmemory-scripts"),
        ("local t = {('x'):rep(1e5)} for i = 1, 60 do t = {t, t} end cjson.encode(t)", "maxmemory-scripts"),
        ("return cjson.decode('[' .. ('[],'):rep(1e6) .. '1]')", "maxmemory-scripts"),
        ("cjson.encode_sparse_array(false, 0) cjson.encode({[2^30] = 1})", "maxmemory-scripts"),
        ("local t = {} t[1] = t return t", "stack limit"),
        ("local t = {} t.map = {[t] = t} return t", "stack limit"),
        ("local t = {} t[1] = t return cjson.encode(t)", "excessive nesting"),
        ("return cjson.decode(('['):rep(1e5))", "too many nested"),
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local function f() ('x'):gsub('.', f) end f()", "stack overflow"),
        ("local function f() coroutine.wrap(f)() end f()", "stack overflow"),
        ("return " + "(" * 1000, "too many syntax levels"),
        ("return ('a'):rep(3e5):find(('a?'):rep(3e5))", "too complex"),
        ("return ('a'):rep(3e5):gfind(('.-'):rep(3e5))()", "too complex"),
        ("return unpack({}, -2^31, 2^31 - 1)", "too many results"),
        ("table.insert({}, -2^31, 1)", "out of bounds"),
        ("error(bit.tohex(65535, -2^31))", "0000FFFF"),
        ("assert(loadstring(string.dump(function() end)))", "precompiled"),
        ("\x1bLuaQ", "precompiled"),
        ("error(setmetatable({}, {__index = error}))", "unknown error"),
        ("coroutine.yield()", "yield"),
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_a_harmful_script_gets_an_error(harmed: Server, script: str, complaint: str) -> None:
    connection = harmed.connect()
    assert complaint in error_of(run(connection, script))
    assert run(connection, "return collectgarbage('count')") < 2048


def test_garbage_does_not_count_against_the_memory_cap(harmed: Server) -> None:
    script = "local kept = ('k'):rep(1e7) for i = 1, 100 do local s = ('x'):rep(5e5 + i) end return #kept"
    assert run(harmed.connect(), script) == 10_000_000


def test_large_arguments_are_not_held_after_their_script(harmed: Server) -> None:
    connection = harmed.connect()
    for letter in "ab":
        assert run(connection, "return #ARGV[1]", letter * 10_000_000) == 10_000_000
    assert "maxmemory-scripts" in error_of(run(connection, "return 1", "c" * 20_000_000))


def test_a_script_can_neither_leave_the_sandbox_nor_change_it(harmed: Server) -> None:
    connection = harmed.connect()
    for name in ["io", "debug", "package", "require", "load", "dofile", "getfenv", "setfenv", "newproxy"]:
        assert "nonexistent global" in error_of(run(connection, f"return loadstring('return {name}')()"))
    for table in ["_G", "redis", "string", "cjson", "getmetatable('')", "getmetatable('').__index"]:
        for change in ["t.x = 1", "rawset(t, 1, 1)", "setmetatable(t, {})", "table.insert(t, 1)"]:
            script = f"local _, t = pairs({table}) {change}"
            assert "Attempt to modify a readonly table" in error_of(run(connection, script))
    assert run(connection, "local t = {} for name in pairs(os) do t[#t + 1] = name end return t") == [
        b"clock"
    ]


def test_scripts_from_eval_do_not_pile_up(harmed: Server) -> None:
    connection = harmed.connect()
    assert connection.call("SCRIPT", "FLUSH") == "OK"
    kept = connection.call("SCRIPT", "LOAD", "return 'kept'")
    for i in range(600):
        assert run(connection, f"return {i}") == i
    assert harmed.info("memory")["number_of_cached_scripts"] == 501
    for i in range(30):
        assert run(connection, f"return #'{i:01000000}'") == 1_000_000
    assert connection.call("EVALSHA", kept, 0) == b"kept"


def test_a_script_obeys_its_users_rules(server: Server) -> None:
    connection = server.connect()
    assert connection.call("ACL", "SETUSER", "app", "on", "nopass", "+eval", "+get", "~app:*") == "OK"
    assert connection.call("AUTH", "app", "any") == "OK"
    script = "return {redis.acl_check_cmd('get', 'app:1'), redis.acl_check_cmd('get', 'x')}"
    assert run(connection, script) == [1, None]
    assert "ACL failure in script" in error_of(run(connection, "return redis.call('get', 'x')"))


@pytest.mark.parametrize(
    "script",
    [
        FOR_EVER,
        f"while true do pcall(function() {FOR_EVER} end) end",
        f"while true do xpcall(function() {FOR_EVER} end, function() {FOR_EVER} end) end",
        "local function f() pcall(coroutine.wrap(f)) pcall(coroutine.wrap(f)) end f()",
        "while true do redis.pcall('keys', '*') end",
        "('a'):rep(1000):find(('.-'):rep(20) .. 'b')",
        "('a'):rep(1e7):gsub('%bab', '')",
    ],
)
def test_a_runaway_is_killed_from_a_new_connection(shared: Server, script: str) -> None:
    owner, other = start_runaway(shared, encode("EVAL", script, 0) + encode("ECHO", "next"))
    owner.send("ECHO", "last")
    newcomer = shared.connect()
    assert newcomer.call("GET", "k") == BUSY
    assert newcomer.call("SCRIPT", "KILL") == "OK"
    assert error_of(owner.read()).startswith("ERR Script killed by user")
    assert [owner.read(), owner.read()] == [b"next", b"last"]
    assert error_of(other.call("SCRIPT", "KILL")).startswith("NOTBUSY")


def test_a_runaway_that_has_written_needs_force_and_its_transaction_goes_on(shared: Server) -> None:
    script = f"redis.call('set', 'half', 1) {FOR_EVER}"
    requests = [encode("MULTI"), encode("EVAL", script, 0), encode("INCR", "half"), encode("EXEC")]
    owner, other = start_runaway(shared, b"".join(requests))
    assert error_of(other.call("SCRIPT", "KILL")).startswith("UNKILLABLE")
    assert [other.call("MULTI"), other.call("INCR", "half")] == ["OK", BUSY]
    assert error_of(other.call("EXEC")).startswith("EXECABORT")
    assert other.call("SCRIPT", "KILL", "FORCE") == "OK"
    assert [owner.read() for _ in range(3)] == ["OK", "QUEUED", "QUEUED"]
    killed, half = owner.read()
    assert "killed" in error_of(killed)
    assert half == 2


def test_clients_may_come_and_go_during_a_runaway(servers: Servers) -> None:
    server = servers.mayfly(busy_reply_threshold=20, maxclients=5)
    owner, other = start_runaway(server, encode("EVAL", FOR_EVER, 0))
    owner.close()
    for _ in range(10):
        with Connection(server.port) as visitor:
            visitor.send_bytes(b"PING\r\n*x\r\n")
            assert visitor.read() == BUSY
            assert visitor.read_until_closed().startswith(b"-ERR Protocol error")
    assert other.call("SCRIPT", "KILL") == "OK"
    wait_until(lambda: other.call("PING") == "PONG", "the script is over")


def ask_to_stop(server: Server, how: str) -> None:
    if how == "SIGTERM":
        server.process.terminate()
    else:
        server.connect().send(*how.split())


@pytest.mark.parametrize(("how", "first"), [("SIGTERM", "get"), ("SHUTDOWN NOSAVE", "incr")])
def test_a_runaway_does_not_keep_the_node_from_stopping(servers: Servers, how: str, first: str) -> None:
    server = servers.mayfly(busy_reply_threshold=20)
    start_runaway(server, 2 * encode("EVAL", f"redis.call('{first}', 'k') {FOR_EVER}", 0))
    ask_to_stop(server, how)
    assert server.wait() == 0


@pytest.mark.parametrize("how", ["SIGTERM", "SHUTDOWN"])
def test_the_only_copy_waits_for_a_script_that_has_written(servers: Servers, how: str) -> None:
    server = servers.mayfly(busy_reply_threshold=20)
    owner, other = start_runaway(server, encode("EVAL", f"redis.call('set', 'k', 'half') {FOR_EVER}", 0))
    ask_to_stop(server, how)
    wait_until(lambda: "The stop waits for script" in server.log(), "the node says that it waits")
    assert other.call("PING") == BUSY
    assert other.call("SCRIPT", "KILL", "FORCE") == "OK"
    assert "killed" in error_of(owner.read())
    assert server.wait() == 0


@pytest.mark.parametrize("how", ["SIGTERM", "SHUTDOWN NOSAVE"])
def test_a_stop_keeps_half_a_script_from_the_replicas(servers: Servers, how: str) -> None:
    cluster = servers.cluster(busy_reply_threshold=20, failure_timeout=500)
    primary, replicas = cluster.primary, cluster.replicas
    assert primary.connect().call("SET", "k", "before") == "OK"
    start_runaway(primary, encode("EVAL", f"redis.call('set', 'k', 'half') {FOR_EVER}", 0))
    ask_to_stop(primary, how)
    assert primary.wait() == 0
    assert list(primary.directory.glob("stop*")) == []
    assert primary_among(replicas).connect().call("GET", "k") == b"before"


def test_in_a_cluster_a_runaway_is_ended_before_a_failover(shared_cluster: Cluster) -> None:
    primary = shared_cluster.primary
    connection = primary.connect()
    connection.send_bytes(2 * encode("EVAL", f"redis.call('incr', 'runs') {FOR_EVER}", 0))
    assert "would have been taken for dead" in error_of(connection.read())
    assert connection.read() == BUSY
    shared_cluster.settle()
    assert shared_cluster.primary is primary
    assert shared_cluster.replicas[0].connect().call("GET", "runs") == b"1"
