"""The speed of each family of commands. Patterns are those of tests/bench/load/workload.h."""

from dataclasses import dataclass

from .common import LOAD_CORE, LONG_TTL, Rounds, Trial
from .load import fill
from .server import single_server
from .speed import measure


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    prepare: str  # Sent once for each key.
    pattern: str
    pipeline: int = 32
    key_share: float = 1
    value_size: int = 32
    ratio: float = 1


def _each(count: int, words: str) -> str:
    return " ".join(words.format(i) for i in range(count))


_SESSION = "HSET key:# " + _each(8, "field{} VALUE")
_LIMITER = "local_n=redis.call('INCR',KEYS[1])_if_n==1_then_redis.call('EXPIRE',KEYS[1],3600)_end_return_n"

WORKLOADS = [
    Workload(
        "sessions",
        "Sessions: `HGETALL`, `HSET`, `EXPIRE` on 200k hashes of 8 fields, pipeline 16",
        _SESSION,
        f"HGETALL key:#; HSET key:@ field3 VALUE; EXPIRE key:@ {LONG_TTL}",
        pipeline=16,
        key_share=0.2,
        value_size=20,
        ratio=2,
    ),
    Workload(
        "leaderboard",
        "`ZADD` and `ZRANK` on 1M members",
        "ZADD board # name:@",
        "ZADD board # name:#; ZRANK board name:#",
        ratio=2,
    ),
    Workload(
        "hash-large",
        "`HSET` and `HGET` on 1M fields",
        "HSET all field:# VALUE",
        "HSET all field:# VALUE; HGET all field:#",
    ),
    Workload(
        "field-ttl",
        "`HEXPIRE` and `HTTL` on 200k hashes",
        _SESSION,
        f"HEXPIRE key:# {LONG_TTL} FIELDS 1 field3; HTTL key:@ FIELDS 1 field5",
        key_share=0.2,
    ),
    Workload(
        "zset-small",
        "`ZINCRBY` and `ZRANGE WITHSCORES` on 100k sets of 20",
        "ZADD key:# " + _each(20, "{0}.5 name{0}"),
        "ZINCRBY key:# 1.25 name7; ZRANGE key:# 0 9 WITHSCORES",
        key_share=0.1,
    ),
    Workload(
        "set-small",
        "`SISMEMBER` and `SINTER` on 100k sets of 20",
        "SADD key:# " + _each(20, "tag{}"),
        "SISMEMBER key:# tag11; SINTER key:# key:#",
        key_share=0.1,
    ),
    Workload(
        "set-large",
        "`SREM`, `SADD` and `SISMEMBER` on 1M members",
        "SADD all name:#",
        "SREM all name:#; SADD all name:@; SISMEMBER all name:#",
    ),
    Workload(
        "queue", "`LPUSH` and `RPOP` on a list of 1M", "LPUSH jobs job:#", "LPUSH jobs job:#; RPOP jobs"
    ),
    Workload(
        "list-small",
        "`LPUSH`, `LTRIM` and `LRANGE` on 100k lists of 20",
        "RPUSH key:# " + _each(20, "VALUE"),
        "LPUSH key:# VALUE; LTRIM key:@ 0 19; LRANGE key:@ 0 9",
        key_share=0.1,
    ),
    Workload(
        "stream",
        "`XADD MAXLEN` and `XREVRANGE` on a stream of 1M",
        "XADD log * user # action VALUE",
        "XADD log MAXLEN ~ 1000000 * user # action VALUE; XREVRANGE log + - COUNT 1",
    ),
    Workload(
        "bitmap",
        "`SETBIT`, `GETBIT` and `BITCOUNT` on 100k bitmaps",
        "SETBIT key:# 8000 1",
        "SETBIT key:# 4321 1; GETBIT key:# 99; BITCOUNT key:#",
        key_share=0.1,
    ),
    Workload(
        "hyperloglog",
        "`PFADD` and `PFCOUNT` on 1M visitors",
        "PFADD seen name:#",
        "PFADD seen name:#; PFCOUNT seen",
    ),
    Workload(
        "transaction",
        "`MULTI`, `INCR`, `EXPIRE`, `EXEC`",
        "INCR key:#",
        f"MULTI; INCR key:#; EXPIRE key:@ {LONG_TTL}; EXEC",
    ),
    Workload("script", "`EVAL` of a rate limiter", "INCR key:#", f"EVAL {_LIMITER} 1 key:#"),
    Workload(
        "publish", "`PUBLISH` with nobody listening", "INCR key:#", "PUBLISH news:# VALUE", key_share=0.01
    ),
]


def run(trial: Trial, workload: Workload) -> Rounds:
    data: dict[str, object] = {
        "keys": round(trial.keys * workload.key_share),
        "value_size": workload.value_size,
    }
    load = {"workload": workload.pattern, "pipeline": workload.pipeline}
    with single_server(trial) as server:
        fill(trial, server, workload=workload.prepare, **data)
        while True:
            yield measure(trial, [server], LOAD_CORE, data | load)
