"""The keys that SORT reaches through BY and GET, which its request does not name."""

from servers import Server, Servers, wait_until


def test_a_dead_key_or_field_counts_as_missing(server: Server) -> None:
    client = server.connect()
    client.call("RPUSH", "ids", 1, 2)
    client.call("MSET", "w1", 5, "w2", 9)
    client.call("HSET", "h2", "f", "v", "other", "v")
    sort = ("SORT", "ids", "BY", "w*", "GET", "#", "GET", "h*->f")
    assert client.call(*sort) == [b"1", None, b"2", b"v"]
    client.call("HPEXPIRE", "h2", 1, "FIELDS", 1, "f")
    client.call("PEXPIRE", "w2", 1)
    wait_until(lambda: client.call(*sort) == [b"2", None, b"1", None], "the weight and the field are gone")


def test_patterns_need_leave_to_read_every_key(server: Server) -> None:
    client = server.connect()
    client.call("RPUSH", "ids", 2, 1)
    assert client.call("ACL", "SETUSER", "narrow", "on", "nopass", "+@all", "~ids") == "OK"
    assert client.call("AUTH", "narrow", "any") == "OK"
    assert client.call("SORT", "ids", "BY", "nosort") == [b"2", b"1"]
    for option in ("BY", "GET"):
        assert "insufficient ACL permissions" in client.call("SORT", "ids", option, "w*").text
    assert client.call("SORT", "ids", "STORE", "ids", "STORE", "secret").text.startswith("NOPERM")


def test_patterns_must_stay_in_the_slot(servers: Servers) -> None:
    client = servers.cluster(cluster_enabled="yes").primary.connect()
    assert client.call("RPUSH", "{a}ids", 1, 2) == 2
    client.call("MSET", "{a}1", 9, "{a}2", 5)
    assert client.call("SORT", "{a}ids", "BY", "{a}*", "GET", "#") == [b"2", b"1"]
    for pattern in ("a*", "{b}*", "*{a}", "{a*}", "{}{a}*"):
        for option in ("BY", "GET"):
            assert "denied in Cluster mode" in client.call("SORT", "{a}ids", option, pattern).text
