"""The speed of everything around the commands: scripts, messages, TLS, users and crowds.

Patterns are those of tests/bench/load/workload.h.
"""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha1
from pathlib import Path
from tempfile import TemporaryDirectory

from .client import Command
from .cluster import await_replicas, cluster
from .common import LOAD_CORE, LONG_TTL, SERVER_CORE, Rounds, Trial
from .load import fill
from .row import Row, brisk, rates
from .server import free_ports, launch, single_server
from .speed import measure

CROWD = 10_000
AUDIENCE = 1000


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    pattern: str
    pipeline: int = 32
    prepare: str = "set"  # Sent once for each key.
    key_share: float = 0.1
    setup: Sequence[Command] = ()
    options: dict[str, object] = field(default_factory=dict)  # More of mayfly-load's.

    def data(self, trial: Trial) -> dict[str, object]:
        return {
            "keys": round(trial.keys * self.key_share) or 1,
            "value_size": self.options.get("value_size", 32),
        }

    def load(self, trial: Trial) -> dict[str, object]:
        return self.data(trial) | {"workload": self.pattern, "pipeline": self.pipeline} | self.options

    def on_one_node(self, trial: Trial) -> Rounds:
        with single_server(trial, maxclients=2 * CROWD) as server:
            for command in self.setup:
                server.call(*command)
            fill(trial, server, workload=self.prepare, **self.data(trial))
            while True:
                yield measure(trial, [server], LOAD_CORE, self.load(trial))

    def over_tls(self, trial: Trial) -> Rounds:
        """The client shows a certificate too, as all the products ask by default."""
        ports = free_ports()
        port, tls_port = next(ports), next(ports)
        with TemporaryDirectory(prefix="mayfly-bench-") as folder:
            pem = _certificate(Path(folder))
            files = dict.fromkeys(["tls_cert_file", "tls_key_file", "tls_ca_cert_file"], pem)
            with launch(trial, port, SERVER_CORE, {"tls_port": tls_port, **files}) as server:
                server.await_start()
                fill(trial, server, workload=self.prepare, **self.data(trial))
                load = self.load(trial) | {"port": tls_port, "certificate": pem}
                while True:
                    yield measure(trial, [server], LOAD_CORE, load)

    def on_a_replica(self, trial: Trial) -> Rounds:
        with cluster(trial) as (primary, replica, _):
            fill(trial, primary, workload=self.prepare, **self.data(trial))
            await_replicas(primary)
            while True:
                yield measure(trial, [replica], LOAD_CORE, self.load(trial))


def _certificate(folder: Path) -> Path:
    """One file with a key and its self-signed certificate."""
    key, certificate, both = folder / "key", folder / "certificate", folder / "both.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    return both


def _script(name: str, title: str, text: str, pipeline: int, prepare: str = "set") -> Case:
    pattern = f"EVALSHA {sha1(text.encode()).hexdigest()} 1 key:# {LONG_TTL}"
    return Case(f"script-{name}", title, pattern, pipeline, prepare, setup=[("SCRIPT", "LOAD", text)])


def _audience(subscription: str, fan_out: int) -> dict[str, object]:
    return {"connections": 1, "listeners": AUDIENCE, "subscription": subscription, "fan_out": fan_out}


_LIMITER = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count"""

_MANY_CALLS = """
local bytes = 0
for i = 1, 50 do
    redis.call('SET', KEYS[1], i, 'EX', ARGV[1])
    bytes = bytes + #redis.call('GET', KEYS[1])
end
return bytes"""

_ARITHMETIC = """
local sum = 0
for i = 1, 10000 do sum = sum + i % 7 end
return sum"""

_LIBRARIES = """
local words = {}
for i = 1, 100 do table.insert(words, string.format('%d:%s', math.floor(i / 3), KEYS[1])) end
table.sort(words)
local length = 0
for _, word in ipairs(words) do length = length + #string.match(word, '^(%d+):') end
return length + #table.concat(words, ',')"""

_JSON = """
local user = cjson.decode(redis.call('GET', KEYS[1]))
user.visits = user.visits + 1
return redis.call('SET', KEYS[1], cjson.encode(user))"""

_USER = (
    '{"name":"Ada_Lovelace","visits":0,"admin":false,"tags":["one","two","three"],'
    '"address":{"street":"12_St_James_Square","city":"London"},"scores":[1.5,20,300]}'
)

_ON_ONE_NODE = [
    _script("small", "`EVALSHA` of a rate limiter", _LIMITER, 32, prepare="incr"),
    _script("calls", "`EVALSHA` of 100 calls", _MANY_CALLS, 4),
    _script("loop", "`EVALSHA` of 10,000 turns of arithmetic", _ARITHMETIC, 4),
    _script("libraries", "`EVALSHA` that formats, sorts and matches 100 strings", _LIBRARIES, 4),
    _script("json", "`EVALSHA` that edits 160 bytes of JSON", _JSON, 16, prepare=f"SET key:# {_USER}"),
    Case(
        "watch",
        "`WATCH`, `GET`, `MULTI`, `SET`, `EXEC`",
        "WATCH key:#; GET key:@; MULTI; SET key:@ VALUE; EXEC",
        pipeline=30,
    ),
    Case(
        "fan-out",
        "`PUBLISH` to 1,000 subscribers",
        "PUBLISH news VALUE",
        options=_audience("SUBSCRIBE news", AUDIENCE),
    ),
    Case(
        "fan-out-patterns",
        "`PUBLISH` to one of 1,000 patterns",
        "PUBLISH room:#:chat VALUE",
        options=_audience("PSUBSCRIBE room:#:*", 1) | {"keys": AUDIENCE},
    ),
    Case(
        "blocking",
        "50 workers `BRPOP` five jobs, and push them back",
        "BRPOP jobs 0; LPUSH jobs VALUE",
        pipeline=2,
        setup=[("LPUSH", "jobs", *range(5))],
    ),
    Case(
        "resp3",
        "`ZRANGE WITHSCORES` of 4 and `ZSCORE`, in RESP3",
        "ZRANGE key:# 0 -1 WITHSCORES; ZSCORE key:# c",
        prepare="ZADD key:# 1.5 a 20 b 0.125 c 4000 d",
        options={"greeting": "HELLO 3"},
    ),
    Case(
        "tracking",
        "90% `GET`, 10% `SET`, with client tracking",
        "mix",
        options={"greeting": "HELLO 3; CLIENT TRACKING ON"},
    ),
    Case(
        "events",
        "`SET`, with a subscriber to its keyspace events",
        "set",
        setup=[("CONFIG", "SET", "notify-keyspace-events", "KEA")],
        options={"listeners": 1, "subscription": "PSUBSCRIBE *keyevent*:set", "fan_out": 1},
    ),
    Case(
        "events-get",
        "`GET`, with keyspace events on",
        "get",
        setup=[("CONFIG", "SET", "notify-keyspace-events", "KEAm")],
        options={"listeners": 1, "subscription": "PSUBSCRIBE *keyevent*"},
    ),
    Case(
        "acl",
        "`GET` as a user with key rules",
        "get",
        setup=[("ACL", "SETUSER", "app", "on", ">secret", "+@read", "~cart:*", "~session:*", "%R~key:*")],
        options={"greeting": "AUTH app secret"},
    ),
    Case("crowd", "`GET` from 10,000 connections, no pipeline", "get", 1, options={"connections": CROWD}),
    Case("connect", "A new connection for each `GET`", "get", 1, options={"reconnect": 1}),
    *(
        Case(
            f"{workload}-{name}",
            f"`{workload.upper()}` of {name} values, no pipeline",
            workload,
            pipeline=1,
            key_share=200 / size,
            options={"value_size": size, "connections": 4},
        )
        for workload in ("get", "set")
        for name, size in (("100KB", 100_000), ("1MB", 1_000_000), ("10MB", 10_000_000))
    ),
    Case("ping", "`PING`", "PING"),
    Case("info", "`INFO`, pipeline 4", "INFO", pipeline=4),
    Case("info-crowd", "`INFO` beside 10,000 idle connections", "INFO", 4, options={"listeners": CROWD}),
]

_OVER_TLS = [
    Case("tls", "`GET` over TLS", "get"),
    Case("tls-unpipelined", "`GET` over TLS, no pipeline", "get", pipeline=1),
    Case(
        "tls-large",
        "`GET` of 16 KB values over TLS, pipeline 4",
        "get",
        pipeline=4,
        key_share=0.01,
        options={"value_size": 16384},
    ),
    Case(
        "tls-connect",
        "A TLS handshake for each `GET`",
        "get",
        pipeline=1,
        options={"reconnect": 1, "connections": 1},
    ),
]

_ON_A_REPLICA = [Case("replica-get", "`GET` on a replica", "get", key_share=1)]

ROWS = [
    *(brisk(Row(case.name, case.title, case.on_one_node, rates(1, 1))) for case in _ON_ONE_NODE),
    *(brisk(Row(case.name, case.title, case.over_tls, rates(1, 1))) for case in _OVER_TLS),
    *(brisk(Row(case.name, case.title, case.on_a_replica, rates(1, 1))) for case in _ON_A_REPLICA),
]
