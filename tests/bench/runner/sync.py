"""Full sync of a replica that was killed and comes back empty."""

import time

from .cluster import REPLICAS, await_replicas, cluster, replicas_in_sync
from .common import Rounds, Trial, wait_for
from .load import fill
from .server import Server


def remove(primary: Server, replica: Server) -> None:
    replica.kill()
    wait_for("the primary to drop its replica", lambda: replicas_in_sync(primary) == REPLICAS - 1)
    primary.call("SET", "probe", 1)  # Mayfly replies once the replica has left the in-sync set.
    primary.call("DEL", "probe")


def _has_synced(primary: Server, replica: Server, keys: int) -> bool:
    if replicas_in_sync(primary) != REPLICAS:
        return False
    return replica.info("keyspace").get("db0", "").startswith(f"keys={keys},")


def bring_back(primary: Server, replica: Server, keys: int) -> None:
    replica.start()
    wait_for("the sync", lambda: _has_synced(primary, replica, keys))


def _peak_growth_percent(primary: Server, replica: Server, keys: int) -> float:
    def sample() -> bool:
        sizes.append(primary.resident_bytes())
        return _has_synced(primary, replica, keys)

    remove(primary, replica)
    sizes = [primary.resident_bytes()]
    replica.start()
    wait_for("the sync", sample)
    return 100 * (max(sizes) / sizes[0] - 1)


def _seconds(primary: Server, replica: Server, keys: int) -> float:
    remove(primary, replica)
    start = time.monotonic()
    bring_back(primary, replica, keys)
    return time.monotonic() - start


def full_sync(trial: Trial) -> Rounds:
    keys = 3 * trial.keys
    with cluster(trial) as (primary, replica, _):
        fill(trial, primary, keys=keys)
        await_replicas(primary)
        # Sampling memory slows a sync, so it has one to itself: the first, before anything is kept for reuse.
        growth = _peak_growth_percent(primary, replica, keys)
        while True:
            yield _seconds(primary, replica, keys), growth
