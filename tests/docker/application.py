"""Usage: application.py sentinel|plain|cluster HOST:PORT...

One client for all its life. For each line `KEY` it reads, it counts that key up, and prints the count.
It tries again after a failure, as an application would. The password is in $REDISCLI_AUTH.
"""

import os
import sys
import time
from typing import Any

import redis


def connect(kind: str, addresses: list[tuple[str, int]]) -> Any:
    limits = {"socket_timeout": 2, "socket_connect_timeout": 2}
    options = {"password": os.environ["REDISCLI_AUTH"], **limits}
    if kind == "sentinel":
        return redis.Sentinel(addresses, sentinel_kwargs=limits, **options).master_for("mymaster")
    return (redis.Redis if kind == "plain" else redis.RedisCluster)(*addresses[0], **options)


def count_up(client: Any, key: str) -> int:
    deadline = time.monotonic() + 60
    while True:
        try:
            return int(client.incr(key))
        except (redis.RedisError, redis.exceptions.RedisClusterException):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


client = connect(sys.argv[1], [(host, int(port)) for host, port in (a.split(":") for a in sys.argv[2:])])
for line in sys.stdin:
    print(count_up(client, line.strip()), flush=True)
