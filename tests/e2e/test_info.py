"""INFO, ROLE and WAIT."""

from servers import wait_until


def test_info_has_the_fields_that_clients_and_tools_read(server, client):
    info = client.info()
    assert (info["tcp_port"], info["process_id"]) == (server.port, server.process.pid)
    assert (info["role"], info["redis_mode"], info["maxmemory_policy"]) == (
        "master",
        "standalone",
        "noeviction",
    )
    assert (info["loading"], info["connected_slaves"], info["cluster_enabled"]) == (0, 0, 0)
    assert int(info["redis_version"].split(".")[0]) >= 7
    assert info.keys() >= {"os", "run_id", "uptime_in_seconds", "used_memory", "master_repl_offset"}


def test_info_selects_sections(server):
    def headings(*sections):
        lines = server.connect().call("INFO", *sections).decode().split("\r\n")
        return [line[2:] for line in lines if line.startswith("# ")]

    assert headings("MEMORY", "server") == ["Server", "Memory"]
    assert headings("nosuch") == []
    assert (
        set(headings("all")) >= set(headings()) >= {"Server", "Clients", "Stats", "Replication", "Keyspace"}
    )


def test_info_counts_keys_hits_and_misses(client):
    client.mset({"a": 1, "b": 2})
    client.set("c", 3, ex=100)
    client.mget("a", "b", "none")
    info = client.info()
    assert (info["db0"]["keys"], info["db0"]["expires"]) == (3, 1)
    assert (info["keyspace_hits"], info["keyspace_misses"]) == (2, 1)


def test_a_single_node_is_a_primary_with_no_replicas(server):
    connection = server.connect()
    role, _, replicas = connection.call("ROLE")
    assert (role, replicas) == (b"master", [])
    assert connection.call("WAIT", 0, 0) == 0
    assert connection.call("WAIT", 1, 20) == 0


def test_info_and_role_describe_the_cluster(cluster):
    primary = cluster.primary.connect()
    assert primary.call("SET", "key", "value") == "OK"
    info = cluster.primary.info("replication")
    assert (info["connected_slaves"], info["in_sync_replicas"]) == (2, 2)
    assert info["master_repl_offset"] > 0
    expected = {("127.0.0.1", replica.port, "online", 1) for replica in cluster.replicas}
    assert {
        (r["ip"], r["port"], r["state"], r["in_sync"]) for r in (info["slave0"], info["slave1"])
    } == expected

    role, offset, replicas = primary.call("ROLE")
    assert (role, offset) == (b"master", info["master_repl_offset"])
    assert sorted(replicas) == [[b"127.0.0.1", b"%d" % r.port, b"%d" % offset] for r in cluster.replicas]

    for replica in cluster.replicas:
        connection = replica.connect()
        assert connection.call("ROLE") == [b"slave", b"127.0.0.1", cluster.primary.port, b"connected", offset]
        assert connection.call("HELLO", 3)[b"role"] == b"replica"
        expected = {
            "role": "slave",
            "master_host": "127.0.0.1",
            "master_port": cluster.primary.port,
            "master_link_status": "up",
            "master_sync_in_progress": 0,
            "slave_repl_offset": offset,
            "slave_read_only": 1,
            "epoch": info["epoch"],
        }
        assert replica.info("replication").items() >= expected.items()


def test_wait_counts_real_acknowledgements(servers):
    cluster = servers.cluster(write_ack="async")
    connection = cluster.primary.connect()
    assert connection.call("SET", "key", 1) == "OK"
    assert connection.call("WAIT", 2, 0) == 2
    assert connection.call("WAIT", 3, 20) == 2

    with cluster.replicas[0].frozen():
        assert connection.call("SET", "key", 2) == "OK"
        assert connection.call("WAIT", 1, 0) == 1
        assert connection.call("WAIT", 2, 20) == 1
        connection.send_bytes(b"WAIT 2 0\r\nPING\r\n")
        wait_until(lambda: cluster.primary.info("clients")["blocked_clients"] == 1, "WAIT blocks")
    assert [connection.read(), connection.read()] == [2, "PONG"]

    refusal = cluster.replicas[1].connect().call("WAIT", 0, 0)
    assert refusal.text.startswith("ERR WAIT cannot be used with replica instances")
