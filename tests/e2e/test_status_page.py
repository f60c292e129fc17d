"""The status page, in Chromium. Each test leaves screenshots in its temporary directory."""

import shutil

import pytest

from browser import chromium
from servers import peer_list, primary_among, wait_until
from web import HTTP_PORT_OFFSET, http_port, sharded_cluster

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver"), reason="needs Debian's chromium and chromium-driver"
)


@pytest.fixture(scope="module")
def shared_browser(module_servers):
    with chromium(module_servers) as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    shared_browser.emulate(1100, 800)
    yield shared_browser
    assert shared_browser.errors() == []


def name(node):
    return f"127.0.0.1:{node.port}"


def badges(browser):
    return dict(heading.split("\n") for heading in browser.texts(".member .heading"))


def test_the_page_follows_a_failover_from_the_very_node_that_served_it(servers, browser, tmp_path):
    cluster = servers.cluster(requirepass="pässword")
    old = cluster.primary
    old.client().mset({"a": 1, "b": 2, "c": 3})
    browser.open(http_port(old))
    browser.wait_for("#refusal", "Log in")
    assert browser.texts(".member") == []
    browser.type("[name=password]", "wrong\n")
    browser.wait_for("#refusal", "That was refused")
    browser.type("[name=password]", "pässword\n")
    wait_until(lambda: browser.texts(".member dl div:first-child dd") == ["3"] * 3, "every node's keys show")
    assert browser.texts("#verdict .badge") == ["Healthy"]
    assert badges(browser) == {name(old): "Primary"} | {name(node): "Replica" for node in cluster.replicas}

    old.kill()
    new = primary_among(cluster.replicas)
    [other] = (node for node in cluster.replicas if node is not new)
    expected = {name(old): "Down", name(new): "Primary", name(other): "Replica"}
    wait_until(lambda: badges(browser) == expected, "the new roles show")
    browser.wait_for("#verdict", f"{name(old)} is down")
    browser.wait_for("#notice", "The other members keep it up to date")
    browser.wait_for("#failovers", f"{name(old)} → {name(new)}")
    browser.wait_for("#failovers", "swept 0 dead keys")
    lag_lines = "[...document.querySelector('svg').querySelectorAll('path')]"
    wait_until(
        lambda: browser.run(f"return {lag_lines}.some((line) => line.getBBox().height > 9)"), "lag rises"
    )
    browser.screenshot(tmp_path / "failover.png")

    other.kill()
    wait_until(lambda: badges(browser)[name(new)] == "Cut off", "the last node is cut off")
    browser.wait_for("#verdict", "No member that answers reaches a majority")
    new.kill()
    browser.wait_for("#verdict", "Unreachable")
    assert len(browser.texts(".member")) == 3
    loaded = browser.run(
        "return performance.getEntriesByType('resource').map((one) => new URL(one.name).host)"
    )
    assert set(loaded) == {f"127.0.0.1:{http_port(node)}" for node in cluster.nodes}


def test_shards_show_their_slots_and_moves_and_fit_a_phone(servers, browser, tmp_path):
    source, target, other = sharded_cluster(servers, 3, 3, failure_timeout=5000)
    browser.emulate(360, 1400, "dark")
    browser.open(http_port(other))
    browser.wait_for("#verdict", "All 3 shards serve")
    with target.frozen():
        source.cli("MAYFLY", "MOVE-SLOTS", "0", "999", "1")
        browser.wait_for(".move", "moving 0–999 to shard 1")  # noqa: RUF001
        assert len(browser.texts(".slot-bar .moving")) == 1
        browser.screenshot(tmp_path / "shards.png")
    browser.wait_for(".shard:nth-child(2) > .heading", "slots: 0–999, ")  # noqa: RUF001
    assert browser.run("return document.documentElement.scrollWidth") <= 360


def test_through_a_port_mapping_the_members_are_asked_at_the_published_host(servers, browser):
    ports = servers.free_ports(2)
    mapping = {"bind": "127.0.0.1 127.0.0.2", "published_ip": "127.0.0.1"}
    nodes = [servers.mayfly(port=port, peers=peer_list(ports, "127.0.0.2"), **mapping) for port in ports]
    browser.open(http_port(nodes[0]))
    browser.wait_for("#verdict", "every replica is in sync")
    hosts = browser.run("return [...document.querySelectorAll('.member a')].map((link) => link.host)")
    assert set(hosts) == {f"127.0.0.1:{http_port(node)}" for node in nodes}


def test_a_single_server_shows_and_what_it_says_stays_text(servers, browser):
    [port] = servers.free_ports(1)
    node = servers.mayfly(port=port, http_port=port + HTTP_PORT_OFFSET)
    browser.open(http_port(node))
    browser.wait_for("#verdict", "One node serves")
    browser.run("""
        const parse = Response.prototype.json;
        Response.prototype.json = async function () {
            return { ...(await parse.call(this)), reason: "<b id=injected>bold</b>" };
        };""")
    browser.wait_for(".member", "<b id=injected>bold</b>")
    assert browser.texts("#injected") == []
