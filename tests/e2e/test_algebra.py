"""Unions, intersections and differences, and LCS, at the sizes where their methods change."""

import random

import pytest

from resp import Connection
from servers import Servers

Pair = tuple[Connection, Connection]


@pytest.fixture(scope="module")
def pair(module_servers: Servers) -> Pair:
    return module_servers.mayfly().connect(), module_servers.redis().connect()


def agreed(pair: Pair, *command, order=lambda reply: reply):
    ours, theirs = (order(server.call(*command)) for server in pair)
    assert ours == theirs, command
    return ours


@pytest.mark.parametrize("prefix", ["", "name"])
def test_operands_of_every_layout_and_number_combine_as_in_redis(pair: Pair, prefix: str) -> None:
    chance = random.Random(1)
    sizes = [0, 3, 100, 128, 129, 400, 512, 513, 1000]
    agreed(pair, "FLUSHALL")
    for size in sizes[1:]:
        names = [f"{prefix}{number}" for number in chance.sample(range(-600, 600), size)]
        agreed(pair, "SADD", f"S{size}", *names)
        agreed(pair, "ZADD", f"Z{size}", *(word for name in names for word in (chance.random(), name)))
    for count in [1, 2, 2, 2, 2, 3, 3, 4, 5, 17]:
        chosen = chance.choices(sizes[chance.randrange(3) :], k=count)
        sets, sorted_sets = ([f"{kind}{size}" for size in chosen] for kind in "SZ")
        agreed(pair, "SINTERCARD", count, *sets)
        for operation in ("UNION", "INTER", "DIFF"):
            members = agreed(pair, f"S{operation}", *sets, order=sorted)
            assert agreed(pair, f"S{operation}STORE", "result", *sets) == len(members)
            assert agreed(pair, "SMEMBERS", "result", order=sorted) == members
            agreed(pair, f"Z{operation}", count, *sorted_sets)


def test_up_to_512_integers_are_listed_in_order(pair: Pair) -> None:
    numbers = random.Random(1).sample(range(-5000, 5000), 513)
    agreed(pair, "SADD", "integers", *numbers[:512])
    assert agreed(pair, "OBJECT", "ENCODING", "integers") == b"intset"
    assert list(map(int, agreed(pair, "SMEMBERS", "integers"))) == sorted(numbers[:512])
    agreed(pair, "SADD", "integers", numbers[512])
    assert agreed(pair, "OBJECT", "ENCODING", "integers") == b"hashtable"


@pytest.mark.parametrize("alphabet", [b"ab", bytes(range(256))], ids=len)
def test_lcs_agrees_with_redis_across_the_ends_of_bytes_and_words(pair: Pair, alphabet: bytes) -> None:
    chance = random.Random(1)
    for length in [0, 1, 8, 9, 63, 64, 65, 128, 200, 700]:
        a, b = (bytes(chance.choices(alphabet, k=k)) for k in (chance.randrange(700), length))
        agreed(pair, "MSET", "a", a, "b", b)
        agreed(pair, "LCS", "a", "b", "IDX")
        agreed(pair, "LCS", "b", "a")
