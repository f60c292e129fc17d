"""`published-ip`: clients on either side of a port mapping are each given hosts that they can reach."""

import json
import re
import subprocess

import pytest
import redis

from resp import PATIENCE
from servers import MAYFLY, SENTINEL_PORT_OFFSET, Cluster, peer_list
from tool import mayfly

INSIDE, OUTSIDE = "127.0.0.2", "127.0.0.1"
HOST_GIVEN = {INSIDE: INSIDE, OUTSIDE: "localhost"}


def start(servers, **settings):
    ports = servers.free_ports(3)
    settings |= {"bind": f"{OUTSIDE} {INSIDE}", "published_ip": OUTSIDE, "published_host": "localhost"}
    return [servers.mayfly(port=port, peers=peer_list(ports, INSIDE), **settings) for port in ports]


def connect(side, port):
    return redis.Redis(side, port, protocol=2, decode_responses=True, socket_timeout=PATIENCE)


def test_sentinel_role_info_and_the_tool_name_hosts_for_the_clients_side(servers):
    cluster = Cluster(start(servers))
    old, new = cluster.primary, cluster.replicas[0]
    sentinels = {side: connect(side, old.port + SENTINEL_PORT_OFFSET) for side in HOST_GIVEN}
    listeners = {}
    for side, host in HOST_GIVEN.items():
        sentinel = sentinels[side]
        assert sentinel.sentinel_get_master_addr_by_name("mymaster") == (host, old.port)
        others = sentinel.sentinel_slaves("mymaster") + sentinel.sentinel_sentinels("mymaster")
        assert [other["ip"] for other in others] == [host] * 4
        assert sentinel.info("sentinel")["master0"]["address"] == f"{host}:{old.port}"
        assert connect(side, new.port).role()[1] == connect(side, new.port).info()["master_host"] == host
        assert (
            connect(side, old.port).role()[2][0][0] == connect(side, old.port).info()["slave0"]["ip"] == host
        )
        status = json.loads(mayfly("status", f"{side}:{old.port}", "--json").stdout)
        assert {member["address"].rpartition(":")[0] for member in status["members"]} == {host}
        listeners[host] = sentinel.pubsub()
        listeners[host].subscribe("+switch-master")
        assert listeners[host].get_message(timeout=PATIENCE)["type"] == "subscribe"

    assert connect(OUTSIDE, old.port).execute_command("FAILOVER", "TO", "localhost", new.port)
    for host, listener in listeners.items():
        event = listener.get_message(timeout=PATIENCE)["data"]
        assert event == f"mymaster {host} {old.port} {host} {new.port}"
        listener.ping()
        assert listener.get_message(timeout=PATIENCE)["type"] == "pong", "it heard the other side's event too"


def test_redirections_and_the_cluster_command_name_hosts_for_the_clients_side(servers):
    primary, replica, _ = Cluster(start(servers, cluster_enabled="yes")).nodes
    for side, host in HOST_GIVEN.items():
        client = connect(side, replica.port)
        with pytest.raises(redis.ResponseError, match=f"{host}:{primary.port}$"):
            client.set("key", 1)
        for question in ["SLOTS", "SHARDS", "NODES"]:
            hosts = re.findall(r"localhost|127\.0\.0\.\d", str(client.execute_command("CLUSTER", question)))
            assert set(hosts) == {host}, question


@pytest.mark.parametrize(("name", "value"), [("published-ip", "cache"), ("published-host", "two words")])
def test_a_bad_address_stops_the_start(name, value):
    done = subprocess.run([MAYFLY, f"--{name}", value], capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, f"{name} must be" in done.stderr) == (1, True)
