"""What is measured, and the targets. Titles give the sizes at a million keys; all scale with --keys."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from signal import SIGKILL, SIGSTOP, Signals

from . import commands, expiry, failover, families, memory, misses, shards, soak, speed, sync, tails, wide
from .common import LONG_TTL, Trial
from .row import Figure, Row, brisk, rates
from .server import Server


def _pause(name: str, title: str, strike: Callable[[list[Server]], object], timeout: int, limit: int) -> Row:
    measure = partial(failover.write_pause, strike=strike, failure_timeout=timeout)
    figures = [Figure("ms", limit=limit), Figure("ms, worst", limit=limit, summary=max)]
    return Row(name, title, measure, figures, rounds=7, mayfly_only=True)


def _outage(victim: str, fault: Signals, timeout: int) -> Row:
    how = "killed" if fault == SIGKILL else "frozen"
    return _pause(
        f"outage-{victim}-{how}-{timeout}",
        f"Write outage, {victim} {how}, `failure-timeout {timeout}`",
        lambda nodes: nodes[0 if victim == "primary" else 1].signal(fault),
        timeout,
        limit=timeout + 50,
    )


def _family(workload: families.Workload) -> Row:
    figures = rates(workload.ratio, workload.ratio)
    return Row(workload.name, workload.title, partial(families.run, workload=workload), figures)


def _memory(name: str, title: str, value_size: int, ttl: int, ratio: float) -> Row:
    measure = partial(memory.overhead, value_size=value_size, ttl=ttl)
    return Row(name, title, measure, [Figure("bytes a key", ratio=ratio)], rounds=1)


def _misses(name: str, title: str, make_load: Callable[[Trial], misses.Load]) -> Row:
    figures = [
        Figure("% missed: `allkeys-adaptive`, or a peer's better policy", ratio=1),
        Figure("% missed: `allkeys-lru`"),
        Figure("% missed: `allkeys-lfu`"),
        Figure("keys held"),
    ]
    return Row(f"misses-{name}", title, partial(misses.miss_ratios, make_load=make_load), figures, rounds=1)


def trace_rows(folder: Path) -> list[Row]:
    traces = {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.txt*"))}
    return [
        _misses(name, f"Trace `{name}`, with room for a tenth of its keys", partial(misses.recorded, path))
        for name, path in traces.items()
    ]


_ON_ONE_NODE = [
    Row(
        "get",
        "`GET`, pipeline 32",
        partial(speed.one_node, workload="get", pipeline=32),
        rates(2.5, 2.5),
    ),
    Row(
        "set",
        "`SET EX`, pipeline 32",
        partial(speed.one_node, workload="set", pipeline=32, ttl=LONG_TTL),
        rates(3, 3),
    ),
    Row("incr", "`INCR`, pipeline 32", partial(speed.one_node, workload="incr", pipeline=32), rates(2, 2)),
    Row(
        "mix",
        "90% `GET`, 10% `SET EX`, 300-byte values, pipeline 16",
        partial(speed.one_node, workload="mix", pipeline=16, value_size=300, ttl=LONG_TTL),
        rates(None, 2),
    ),
    Row(
        "mget",
        "`MGET` of 16 keys, no pipeline",
        partial(speed.one_node, workload="mget", pipeline=1),
        rates(None, 1.3),
    ),
    Row(
        "get-unpipelined",
        "`GET`, no pipeline",
        partial(speed.one_node, workload="get", pipeline=1),
        rates(1, 1),
    ),
    Row(
        "get-large",
        "`GET` of 16 KB values, 10k keys, pipeline 4",
        partial(speed.one_node, workload="get", pipeline=4, value_size=16384, key_share=0.01),
        rates(1, 1),
    ),
    Row(
        "evicting",
        "`SET` at `maxmemory`, pipeline 32, `allkeys-lru`",
        partial(speed.evicting, mayfly_policy="allkeys-lru"),
        rates(1, 1),
    ),
    Row(
        "evicting-adaptive",
        "The same with `allkeys-adaptive`, beside the peers' `allkeys-lru`",
        partial(speed.evicting, mayfly_policy="allkeys-adaptive"),
        rates(1, 1),
    ),
    *map(_family, families.WORKLOADS),
]

ROWS = [
    *map(brisk, _ON_ONE_NODE),
    *wide.ROWS,
    Row(
        "replicated",
        "`SET EX` held by both replicas, pipeline 32",
        partial(speed.replicated, pipeline=32, held=True),
        rates(2.5, None),
    ),
    Row(
        "replicated-unpipelined",
        "`SET EX` held by both replicas, no pipeline",
        partial(speed.replicated, pipeline=1, held=True),
        rates(1.3, None),
    ),
    Row(
        "replicated-async",
        "`SET EX` with `write-ack async`, pipeline 32",
        partial(speed.replicated, pipeline=32, held=False),
        rates(2, None),
    ),
    Row(
        "sync",
        "Full sync of 3M keys",
        sync.full_sync,
        [Figure("s", ratio=0.5), Figure("primary's extra memory, %", limit=10)],
    ),
    *tails.ROWS,
    _outage("primary", SIGKILL, 300),
    _outage("primary", SIGSTOP, 300),
    _outage("primary", SIGKILL, 150),
    _outage("primary", SIGSTOP, 150),
    _outage("replica", SIGKILL, 300),
    _outage("replica", SIGSTOP, 300),
    _pause("switchover", "Write pause in a planned switchover", failover.switch_over, 1000, limit=50),
    Row(
        "undone-deletes",
        "Replicas stall for 80 ms under heavy writes and the primary dies",
        failover.undone_deletes,
        [
            Figure("`DEL`s undone, all rounds", limit=0, summary=sum),
            Figure("`DEL`s acknowledged, all rounds", summary=sum),
        ],
    ),
    Row(
        "restart",
        "A killed primary restarts at once",
        failover.quick_restart,
        [Figure("keys left, %", more_is_better=True, limit=100, summary=min)],
        rounds=1,
    ),
    *(
        Row(
            f"slots-{workload}",
            f"`{workload.upper()}` in cluster mode, pipeline 32",
            partial(shards.cost_of_slots, workload=workload),
            [Figure("% of the rate without slots", more_is_better=True, limit=95)],
            rounds=9,
            mayfly_only=True,
        )
        for workload in ("get", "set")
    ),
    Row(
        "slots-move",
        "Moving 1M keys between shards of two nodes, under load",
        shards.move,
        [Figure("longest wait, ms", limit=50), Figure("ms, worst", limit=50, summary=max), Figure("s")],
        rounds=5,
        mayfly_only=True,
    ),
    Row(
        "expiry-untouched",
        "50k untouched keys die over 1 s among 1M living",
        expiry.untouched_keys,
        [
            Figure("held after 50 ms, %", limit=0),
            Figure("held after 10 s, %", limit=0),
            Figure("event's delay at p99, ms", limit=10),
        ],
        rounds=1,
    ),
    Row(
        "expiry-mass",
        "2M keys share a deadline",
        expiry.shared_deadline,
        [Figure("gone in, s", limit=1), Figure("reader's longest wait, ms", limit=3)],
    ),
    Row(
        "expiry-eviction",
        "Writes at the memory limit after 40k keys died",
        expiry.live_keys_evicted,
        [Figure("live keys evicted", limit=0, summary=max)],
        rounds=1,
    ),
    _memory("memory-ttl", "Overhead: 32-byte value with a TTL", 32, LONG_TTL, ratio=0.5),
    _memory("memory-large", "Overhead: 273-byte value with a TTL", 273, LONG_TTL, ratio=0.5),
    _memory("memory-plain", "Overhead: 32-byte value, no TTL", 32, 0, ratio=0.7),
    Row(
        "memory-hash",
        "Overhead: hash of 8 fields of 20 bytes",
        memory.hash_overhead,
        [Figure("bytes a key", ratio=0.7)],
        rounds=1,
    ),
    Row(
        "memory-sizes",
        "Overhead by the size of the value",
        memory.overhead_by_size,
        [Figure(f"bytes a key at {size:,}") for size in memory.SIZES],
        rounds=1,
        by_default=False,
    ),
    _misses("loop", "A loop over 1.5 times the keys that fit", partial(misses.synthetic, misses.loop)),
    _misses("scans", "Zipf reads, a quarter of the time a scan", partial(misses.synthetic, misses.scans)),
    _misses("shifts", "Zipf reads whose popular keys change", partial(misses.synthetic, misses.shifts)),
    *commands.ROWS,
    Row(
        "soak",
        "Ten minutes at full load, with slow commands, `failure-timeout 300`",
        soak.soak,
        [
            Figure("failovers", limit=0),
            Figure("replicas dropped", limit=0),
            Figure("slowest command, ms"),
            Figure("memory growth after the first minute, %", limit=5),
            Figure("M writes"),
        ],
        rounds=1,
        mayfly_only=True,
        by_default=False,
    ),
]
