"""A primary and two replicas that share both cores."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

from .client import Client, ReplyError
from .common import CORES, Trial, wait_for
from .server import Server, free_ports, launch

REPLICAS = 2


def replicas_in_sync(node: Server) -> int:
    info = node.info("replication")
    if info.get("role") != "master":
        return 0
    online = sum("state=online" in value for value in info.values())
    return min(online, int(info.get("in_sync_replicas", online)))


def takes_writes(node: Server) -> bool:
    with suppress(ConnectionError, ReplyError):
        node.call("DEL", "probe")
        return True
    return False


def await_primary(nodes: list[Server]) -> Server:
    """Waits until one node takes writes and has both replicas in sync."""
    return wait_for(
        "a primary with both replicas",
        lambda: next((n for n in nodes if replicas_in_sync(n) == REPLICAS and takes_writes(n)), None),
    )


def await_replicas(primary: Server) -> None:
    """Waits until both replicas hold all that was written so far, and are in sync."""
    await_primary([primary])
    with Client(primary.port) as client:
        client.call_all([("SET", "probe", 1), ("DEL", "probe"), ("WAIT", REPLICAS, 0)])


def await_successor(trial: Trial, replicas: list[Server]) -> Server:
    """Mayfly replaces a dead primary itself. For a peer we promote the replica that got furthest."""
    if trial.is_mayfly:
        return wait_for("a new primary", lambda: next(filter(takes_writes, replicas), None))
    wait_for(
        "the replicas to read all that their primary sent",
        lambda: all(node.info("replication").get("master_link_status") == "down" for node in replicas),
    )
    best = max(replicas, key=lambda node: int(node.info("replication")["slave_repl_offset"]))
    best.call("REPLICAOF", "NO", "ONE")
    return best


@contextmanager
def cluster(trial: Trial, **mayfly_settings: object) -> Iterator[list[Server]]:
    """Gives the nodes once they are ready, the primary first."""
    ports = list(islice(free_ports(), 1 + REPLICAS))

    def settings(port: int) -> dict[str, object]:
        if trial.is_mayfly:
            return {"peers": ",".join(f"127.0.0.1:{peer}" for peer in ports), **mayfly_settings}
        return {} if port == ports[0] else {"replicaof": f"127.0.0.1 {ports[0]}"}

    with ExitStack() as stack:
        nodes = [stack.enter_context(launch(trial, port, CORES, settings(port))) for port in ports]
        for node in nodes:
            node.await_start()
        primary = await_primary(nodes)
        await_replicas(primary)
        yield [primary, *(node for node in nodes if node is not primary)]
