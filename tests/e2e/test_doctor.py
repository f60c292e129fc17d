"""mayfly doctor"""

import json
import random
import shlex
import string

from resp import Error
from servers import peer_list
from tls import Authority, TlsServer
from tool import mayfly, status_when
from workloads import deadline_in, fill, run_all, stored_keys


def examine(*arguments, expect=0):
    return json.loads(mayfly("doctor", *arguments, "--json", expect=expect).stdout)


def findings(report):
    return {finding["kind"]: finding for finding in report["findings"]}


def keys_by_pattern(report):
    return {row["pattern"]: (row["keys"], row["keys_without_ttl"]) for row in report["prefixes"]}


def paste(finding, node):
    if finding["run_on"]:
        assert finding["run_on"] == f"127.0.0.1:{node.port}"
        assert node.cli(stdin=finding["command"].encode()).strip() in ("OK", "1")
    else:
        mayfly(*shlex.split(finding["command"])[1:])


def test_it_finds_planted_mistakes_and_its_commands_mend_them(server):
    source = random.Random(1)
    names = ["".join(source.choices(string.ascii_lowercase, k=9)) for _ in range(1500)]
    run_all(server, (("SET", f"profile:{name}", "v", "EX", source.randint(900, 90000)) for name in names))
    run_all(server, (("SET", f"user:{n}:cart", "v", "EX", 3600 - n) for n in range(2000)))
    run_all(server, (("SET", f"user:{n}:cart", "v" * 1000) for n in range(500, 2000)))
    fill(server, "page", 2000, "PXAT", deadline_in(7200))
    run_all(server, (("SET", f"token:{n}", "v" * 3000, "EX", 86400000) for n in range(200)))
    fill(server, "it's $HOME", 200, size=5000)
    big = b"\x1b[2J\xff\"big'\n"
    run_all(server, [("SET", big, "v" * 5_000_000), ("SELECT", 3), ("SET", "page:1", "v", "EX", 9000)])
    server.client().config_set("maxmemory", server.info("memory")["used_memory_dataset"] * 100 // 95)

    report = examine(server)
    assert keys_by_pattern(report) == {
        "user:*:cart": (2000, 1500),
        "profile:*": (1500, 0),
        "page:*": (2001, 0),
        "token:*": (200, 0),
        "it's $HOME:*": (200, 200),
        "\\x1b?*\\xff\"big'\\x0a": (1, 1),
    }
    assert report["lost_ttls"] == [{"pattern": "user:*:cart", "writes": 1500}]
    assert report["biggest_keys"][0]["key"] == "\\x1b[2J\\xff\"big'\\x0a"
    assert [(s["pattern"], s["from_seconds"] // 1000) for s in report["stampedes"]] == [("page:*", 7)]
    assert sum(period["keys"] for period in report["deadlines"]) == 4201
    found = findings(report)
    assert list(found) == ["memory-limit", "big-key", "stampede", "lost-ttls", "no-ttl", "long-ttls"]
    assert found["lost-ttls"]["command"].endswith("--add-rule 'user:*:cart default 3600 jitter 10'")

    text = mayfly("doctor", server).stdout
    assert text.startswith("Memory is at 95% of maxmemory. 5,902 keys take")
    assert all(finding["command"] in text for finding in found.values())
    assert set(text) <= set(string.printable[:-5] + "\n")

    for finding in found.values():
        paste(finding, server)
    assert examine(server)["findings"] == []
    assert server.info("keyspace")["db0"]["expires"] == 5900


def test_it_names_the_hottest_key_without_warming_any(servers):
    node = servers.mayfly(lfu_log_factor=0)
    fill(node, "k", 20)
    run_all(node, [("GET", "k:7")] * 200 + [("GET", "k:3")] * 30)
    for _ in range(2):
        report = examine(node)
        assert [key["key"] for key in report["hottest_keys"]] == ["k:7", "k:3"]
        assert report["hottest_keys"][0]["frequency"] <= 205
    assert "k:7" in findings(report)["hot-key"]["problem"]


def test_an_empty_server_is_well_and_a_missing_one_or_a_bad_rule_is_said_to_be(servers, server):
    assert "Nothing needs mending." in mayfly("doctor", server).stdout
    assert "each rule must be" in mayfly("doctor", server, "--add-rule", "a:*", expect=1).stderr
    [unused] = servers.free_ports(1)
    assert "Connection refused" in mayfly("doctor", f"127.0.0.1:{unused}", expect=3).stderr


def test_the_steps_refuse_bad_arguments(server):
    for words in [
        "INVENTORY 16 0 0",
        "INVENTORY 0 x 0",
        "INVENTORY 0 0 -1",
        "INVENTORY 0 0 0 1",
        "ENFORCE 0 0 a",
    ]:
        assert isinstance(server.connect().call("MAYFLY", *words.split()), Error)


def test_it_is_for_admins(servers):
    node = servers.mayfly(requirepass="sesame")
    assert "needs a password" in mayfly("doctor", node, expect=3).stderr
    assert examine(node, "--password", "sesame")["total"]["keys"] == 0
    node.client().execute_command("ACL SETUSER app on >app ~* +@read +@write")
    app = node.connect()
    app.call("AUTH", "app", "app")
    for words in (["INVENTORY", 0, 0, 0], ["LOST-TTLS"], ["ENFORCE", 0, 0, "* max 1"]):
        assert app.call("MAYFLY", *words).text.startswith("NOPERM")


def test_it_speaks_tls(servers, tmp_path_factory):
    authority = Authority(tmp_path_factory.mktemp("authority"))
    assert examine(TlsServer(servers, authority), *authority.cli_options())["failures"] == []


def test_it_adds_up_the_shards_through_any_member_and_says_which_it_misses(servers):
    ports = servers.free_ports(4)
    settings = {"peers": peer_list(ports), "shards": 3, "cluster_enabled": "yes", "failure_timeout": 2000}
    nodes = [servers.mayfly(port=port, **settings) for port in ports]
    members = status_when(nodes[0], "healthy")["members"]
    [replica] = [node for node in nodes if members[node.port]["role"] == "replica"]
    for node in nodes:  # Each takes the keys that are its own.
        run_all(node, (("SET", f"k:{n}", "v") for n in range(300)))

    report = examine(replica)
    assert keys_by_pattern(report) == {"k:*": (300, 300)}
    assert len(report["nodes"]) == 3
    assert examine(replica, "--add-rule", "k:* default 900") == {"keys_changed": 300, "failures": []}
    assert keys_by_pattern(examine(replica)) == {"k:*": (300, 0)}

    lone = next(node for node in nodes if members[node.port]["shard"] != members[replica.port]["shard"])
    lone.kill()
    report = examine(replica, expect=1)
    assert [failure["address"] for failure in report["failures"]] == [f"127.0.0.1:{lone.port}"]
    assert report["total"]["keys"] == sum(stored_keys(node) for node in nodes if node not in (lone, replica))
