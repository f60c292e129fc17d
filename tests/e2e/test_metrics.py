"""/metrics: that the figures are true, and that Prometheus's own programs take them."""

import json
import re
import subprocess
import threading
import time
from contextlib import suppress
from urllib.parse import quote

import pytest

import relay
from resp import PATIENCE
from servers import PEER_PORT_OFFSET, ROOT, Cluster, peer_list, primary_among, wait_until
from web import HTTP_PORT_OFFSET, fetch, http_port, metrics, program, sharded_cluster

RULES = ROOT / "deploy/prometheus/rules.yml"


class OneWayRelay(relay.Relay):
    """While `flows` is clear it holds what the callee sends, which from a primary is the stream."""

    def __init__(self, port, flows):
        self._flows = flows
        super().__init__(port)

    def _copy(self, source, sink):
        with suppress(OSError):
            is_from_callee = source.getpeername()[1] == self._port
            while data := source.recv(1 << 16):
                if is_from_callee:
                    self._flows.wait()
                sink.sendall(data)
        relay._shut(source, sink)


def of_replica(primary, replica, host="127.0.0.1"):
    pattern = re.compile(rf'mayfly_replica_(\w+){{replica="{host}:{replica.port}"}}')
    return {match[1]: value for name, value in metrics(primary).items() if (match := pattern.fullmatch(name))}


def write_and_watch_lag(primary, replica, host="127.0.0.1"):
    """Checks that the lag is the age of a write that the replica does not get, whatever is written later."""
    client = primary.client()
    before = time.monotonic()
    client.set("held", "x" * 1000)
    after = time.monotonic()
    while (least := time.monotonic() - after) < 0.6:
        client.incr("later")
        seen = of_replica(primary, replica, host)
        assert least - 0.002 <= seen["lag_seconds"] <= time.monotonic() - before + 0.002
        assert seen["lag_bytes"] > 1000
    return seen


def await_no_lag(primary, replica, host="127.0.0.1"):
    whole = {"lag_seconds": 0, "lag_bytes": 0, "connected": 1, "in_sync": 1}
    wait_until(
        lambda: whole.items() <= of_replica(primary, replica, host).items(), "the replica has caught up"
    )


def test_lag_is_true_on_a_slow_link_whose_acknowledgements_still_flow(servers):
    flows, ports = threading.Event(), servers.free_ports(3)
    flows.set()
    for port in ports:
        servers.enter_context(OneWayRelay(port + PEER_PORT_OFFSET, flows))
    settings = {"peers": peer_list(ports, relay.HOST), "write_ack": "async", "failure_timeout": 5000}
    cluster = Cluster([servers.mayfly(port=port, **settings) for port in ports])
    primary, replica = cluster.primary, cluster.replicas[0]
    await_no_lag(primary, replica, relay.HOST)
    flows.clear()
    try:
        assert write_and_watch_lag(primary, replica, relay.HOST)["connected"] == 1
    finally:
        flows.set()
    await_no_lag(primary, replica, relay.HOST)


def test_lag_is_zero_while_idle_and_grows_once_a_cut_off_replica_misses_a_write(cluster):
    primary, (gone, healthy) = cluster.primary, cluster.replicas
    primary.client().set("early", 1)
    offset = metrics(primary)["mayfly_replication_offset_bytes"]
    await_no_lag(primary, gone)
    gone.kill()
    wait_until(lambda: of_replica(primary, gone)["in_sync"] == 0, "it has left the in-sync set")
    idle = of_replica(primary, gone)
    assert (idle["lag_seconds"], idle["lag_bytes"], idle["connected"]) == (0, 0, 0)
    assert idle["silence_seconds"] > 0
    assert of_replica(primary, healthy)["lag_seconds"] == 0

    wait_until(lambda: primary.client().get("early"), "the primary serves")
    seen = write_and_watch_lag(primary, gone)
    assert seen["lag_bytes"] == metrics(primary)["mayfly_replication_offset_bytes"] - offset
    gone.start()
    await_no_lag(primary, gone)


def test_a_failover_is_counted_and_timed_with_its_sweep(cluster):
    old = cluster.primary
    before = time.monotonic()
    old.client().eval("for i = 1, 50 do redis.call('SET', i, 1, 'PX', 700) end", 0)
    old.kill()
    new = primary_among(cluster.replicas)
    [other] = (node for node in cluster.replicas if node is not new)
    figures = metrics(new)
    assert 0.8 < figures["mayfly_last_failover_duration_seconds"] < time.monotonic() - before
    assert figures["mayfly_failover_duration_seconds_sum"] == figures["mayfly_last_failover_duration_seconds"]
    expected = {
        "failovers_total": 1,
        "promotion_sweeps_total": 1,
        "promotion_swept_keys_total": 50,
        "epoch": 2,
    }
    assert {name: figures["mayfly_" + name] for name in expected} == expected
    assert metrics(other)["mayfly_failovers_total"] == 0
    assert of_replica(new, old)["in_sync"] == 0

    [failover] = json.loads(fetch(http_port(new), "/status.json").text)["failovers"]
    assert (failover["from"], failover["to"]) == (f"127.0.0.1:{old.port}", f"127.0.0.1:{new.port}")
    new.client().config_resetstat()
    assert metrics(new)["mayfly_failovers_total"] == 0


def test_late_expiry_shows_while_it_lasts_and_afterwards(servers):
    [port] = servers.free_ports(1)
    node = servers.mayfly(port=port, http_port=port + HTTP_PORT_OFFSET)
    client = node.client()
    client.set("lasting", 1, ex=1000)
    assert metrics(node)["mayfly_expiry_overdue_seconds"] == 0
    client.pipeline().set("brief", 1, px=50).execute_command("CLIENT PAUSE 100000 WRITE").execute()
    wait_until(lambda: metrics(node)["mayfly_expiry_overdue_seconds"] > 0.3, "the sweep is late")
    client.client_unpause()
    wait_until(lambda: metrics(node)["mayfly_expiry_delay_seconds_count"] == 1, "the key is swept")
    assert [client.get(key) for key in ("lasting", "brief", "brief", "brief")] == [b"1", None, None, None]
    figures = metrics(node)
    assert figures["mayfly_expiry_overdue_seconds"] == 0
    assert figures['mayfly_expiry_delay_seconds_bucket{le="0.262144"}'] == 0
    assert figures['mayfly_expiry_delay_seconds_bucket{le="16.777216"}'] == 1
    assert figures["mayfly_keyspace_hit_ratio"] == 0.25
    assert figures['mayfly_command_duration_seconds_bucket{command="get",le="+Inf"}'] == 4
    assert figures['mayfly_shard_slots{shard="0"}'] == 16384


def test_every_node_reports_the_slots_and_moves_of_every_shard(servers):
    source, target, other = sharded_cluster(servers, 3, 3, failure_timeout=5000)
    assert metrics(other)['mayfly_serving_primary{shard="2"}'] == 1

    def slots(kind):
        figures = metrics(other)
        return [figures[f'mayfly_shard_slots{kind}{{shard="{shard}"}}'] for shard in range(3)]

    before = slots("")
    assert sum(before) == 16384
    with target.frozen():
        assert source.cli("MAYFLY", "MOVE-SLOTS", "0", "99", "1") == "OK\n"
        wait_until(lambda: slots("_leaving") == [100, 0, 0], "the move shows")
        assert slots("_arriving") == [0, 100, 0]
    wait_until(lambda: slots("") == [before[0] - 100, before[1] + 100, before[2]], "the slots have moved")
    assert slots("_leaving") == [0, 0, 0]
    source.wait_for_log("Slots 0-99 have moved to shard 1")


def test_the_alerts_fire_when_they_should():
    subprocess.run(
        ["promtool", "test", "rules", RULES.with_name("rules_test.yml")], check=True, timeout=PATIENCE
    )


def test_the_manual_explains_every_alert():
    explained = re.findall(r"^\| `(Mayfly\w+)`", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE)
    assert explained == re.findall(r"alert: (\w+)", RULES.read_text())


@pytest.fixture(scope="module")
def guarded(module_servers):
    cluster = module_servers.cluster(requirepass="secret", maxmemory="8mb")
    client = cluster.primary.client()
    client.set("big", "x" * 7_000_000, ex=1000)
    with pytest.raises(Exception, match="odd"):
        client.eval(r"""return redis.error_reply('A"}\\{ odd code')""", 0)
    return cluster


def test_promtool_passes_the_page_and_the_documents_name_only_real_figures(guarded):
    pages = [fetch(http_port(node), "/metrics", login=":secret").text for node in guarded.nodes]
    for page in pages:
        subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True, timeout=PATIENCE)
    documents = [RULES, ROOT / "docs/monitoring.md", *(ROOT / "node/http/page").iterdir()]
    named = {name for document in documents for name in re.findall(r"mayfly_\w+", document.read_text())}
    assert named - set(re.findall(r"mayfly_\w+", "".join(pages))) == set()


def test_prometheus_scrapes_a_cluster_and_raises_its_alert(guarded, servers, tmp_path):
    scrape = {
        "job_name": "mayfly",
        "basic_auth": {"username": "default", "password": "secret"},
        "static_configs": [{"targets": [f"127.0.0.1:{http_port(node)}" for node in guarded.nodes]}],
    }
    intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = tmp_path / "prometheus.yml"
    config.write_text(
        json.dumps({"global": intervals, "rule_files": [str(RULES)], "scrape_configs": [scrape]})
    )
    [port] = servers.free_ports(1)
    options = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data"]

    def query(expression):
        page = fetch(port, "/api/v1/query?query=" + quote(expression))
        return json.loads(page.text)["data"]["result"] if page.status == 200 else []

    def alerts():
        return [(alert["metric"]["alertname"], alert["metric"].get("instance")) for alert in query("ALERTS")]

    with program(["prometheus", f"--web.listen-address=127.0.0.1:{port}", *options], tmp_path / "log"):
        wait_until(lambda: len(query("up == 1")) == 3, "Prometheus has scraped every node")
        assert len(query("mayfly_replica_in_sync == 1")) == 2
        assert query('histogram_quantile(0.99, mayfly_command_duration_seconds_bucket{command="set"}) > 0')
        expected = [("MayflyMemoryHigh", f"127.0.0.1:{http_port(guarded.primary)}")]
        wait_until(lambda: alerts() == expected, "only the memory alert is raised")


def test_the_redis_exporter_reads_a_node(guarded, servers, tmp_path):
    [port] = servers.free_ports(1)
    options = [f"-redis.addr=127.0.0.1:{guarded.primary.port}", "-redis.password=secret", "-check-keys=big"]
    log = tmp_path / "log"
    with program(["prometheus-redis-exporter", f"-web.listen-address=127.0.0.1:{port}", *options], log):
        page = wait_until(lambda: fetch(port, "/metrics").text, "the exporter answers")
    figures = dict(line.rsplit(" ", 1) for line in page.splitlines() if line.startswith("redis_"))
    expected = {
        "redis_up": 1,
        'redis_exporter_last_scrape_error{err=""}': 0,
        "redis_connected_slaves": 2,
        "redis_memory_max_bytes": 8 << 20,
        'redis_db_keys_expiring{db="db0"}': 1,
        'redis_commands_total{cmd="set"}': 1,
        'redis_key_size{db="db0",key="big"}': 7_000_000,
    }
    assert {name: float(figures[name]) for name in expected} == expected
    assert sum(name.startswith("redis_connected_slave_lag_seconds") for name in figures) == 2
    assert "level=error" not in log.read_text()
