"""Sorted sets, from a few members to a tree. What blocks is given a timeout of a millisecond."""

import re
from typing import ClassVar

from families.lists import BAD_TIMEOUTS
from random_commands import Command, RandomCommands, Shapes, Step
from resp import Argument

TIED: list[Argument] = ["tied", "tied too"]
"""Keys whose scores are all 0. A range by name means nothing on others."""
ODD_SCORES: list[Argument] = [
    "inf",
    "-inf",
    "+inf",
    "nan",
    "",
    "x",
    " 1",
    "1e400",
    "1e-320",
    "0x10",
    2**62,
    1e23,
]
NUMBER = re.compile(rb"(?:\$\d+\r\n|,)(-?\d[\d.]*(?:e[-+]\d+)?)\r\n")


class Commands(RandomCommands):
    weights: ClassVar = {"ZADD": 14, "ZRANGE": 4, "ZINCRBY": 2, "SET": 0.1, "SADD": 0.3, "DEL": 0.6}
    weights |= dict.fromkeys(["BZPOPMIN", "BZPOPMAX", "BZMPOP"], 0.2)

    def reads_of(self, key: Argument) -> list[Command]:
        return [["ZCARD", key], ["ZRANGE", key, 0, -1 if self.random.random() < 0.05 else 2, "WITHSCORES"]]

    def agree(self, step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
        return self.respelled(ours) == self.respelled(theirs) or super().agree(step, ours, theirs, elapsed)

    def respelled(self, reply: bytes) -> bytes:
        """Redis keeps a negative zero in some encodings, and older versions write 17 digits."""
        if self.is_current:
            return reply.replace(b"$2\r\n-0\r\n", b"$1\r\n0\r\n").replace(b",-0\r\n", b",0\r\n")
        return NUMBER.sub(lambda number: b"%c%r\r\n" % (number[0][0], float(number[1]) + 0), reply)

    def shapes(self) -> Shapes:
        key, member, rank, bound, name = self.key, self.member, self.rank, self.bound, self.name_bound
        extras, tied = self.range_options, self.tied
        return {
            "ZADD": self.zadd,
            "ZINCRBY": lambda: [key(), self.score(), member()],
            "ZREM ZMSCORE": lambda: [key(), *self.members()],
            "ZSCORE": lambda: [key(), member()],
            "ZRANK ZREVRANK": self.zrank,
            "ZCARD TYPE DEL": lambda: [key()],
            "ZRANGE": self.any_range,
            "ZRANGESTORE": lambda: [key(), *self.any_range()],
            "ZREVRANGE": lambda: [key(), rank(), rank(), *extras()],
            "ZRANGEBYSCORE ZREVRANGEBYSCORE": lambda: [key(), bound(), bound(), *extras()],
            "ZRANGEBYLEX ZREVRANGEBYLEX": lambda: [tied(), name(), name(), *extras()],
            "ZREMRANGEBYRANK": lambda: [key(), rank(), rank()],
            "ZCOUNT ZREMRANGEBYSCORE": lambda: [key(), bound(), bound()],
            "ZLEXCOUNT ZREMRANGEBYLEX": lambda: [tied(), name(), name()],
            "ZPOPMIN ZPOPMAX": lambda: [key(), *self.random.choice([[], [self.count()]])],
            "BZPOPMIN BZPOPMAX": lambda: [key(), key(), self.timeout()],
            "ZMPOP": self.zmpop,
            "BZMPOP": lambda: [self.timeout(), *self.zmpop()],
            "ZUNION ZINTER ZDIFF ZINTERCARD": self.algebra,
            "ZUNIONSTORE ZINTERSTORE ZDIFFSTORE": lambda: [key(), *self.algebra()],
            "SET": lambda: [key(), "a string"],
            "SADD": lambda: [key(), *self.members()],
            "EXPIRE": lambda: [key(), self.time("EX")],
        }

    def tied(self) -> Argument:
        return self.pick(TIED)

    def member(self) -> Argument:
        return "m" * 130 if self.random.random() < 0.01 else self.letters("abc", self.random.choice([2, 7]))

    def members(self) -> Command:
        count = 400 if self.random.random() < 0.05 else self.random.choice([1, 1, 1, 2, 5, 20])
        return [self.member() for _ in range(count)]

    def sound_score(self) -> Argument:
        return self.pick(
            [self.random.randint(-3, 3), self.random.randint(-99, 99) / 10, self.random.random()]
        )

    def score(self) -> Argument:
        return self.pick(ODD_SCORES) if self.random.random() < 0.2 else self.sound_score()

    def rank(self) -> Argument:
        return self.pick([self.integer(), self.random.randint(-5, 5), self.random.randint(-200, 200), 0, -1])

    def count(self) -> Argument:
        return self.pick([self.integer(), 1, 2, 3, 70])

    def bound(self) -> Argument:
        return self.random.choice(["", "", "("]) + str(self.pick([self.score(), self.score(), "-inf", "inf"]))

    def name_bound(self) -> Argument:
        if self.random.random() < 0.3:
            return self.pick(["-", "+", "-", "+", "", "a", "+a"])
        return self.random.choice("[(") + str(self.member())

    def timeout(self) -> Argument:
        return self.pick(BAD_TIMEOUTS) if self.random.random() < 0.2 else "0.001"

    def zadd(self) -> Command:
        members = self.members()
        if self.random.random() < 0.15:
            return [self.tied(), *(word for member in members for word in (0, member))]
        score = self.score if len(members) < 5 else self.sound_score
        options = self.options(["NX"], ["XX"], ["GT"], ["LT"], ["CH"], ["CH"], ["INCR"], most=2)
        return [self.key(), *options, *(word for member in members for word in (score(), member))]

    def zrank(self) -> Command:
        extra = self.options(["WITHSCORE"], most=1) if self.is_current else []
        return [self.pick([self.key(), self.tied()]), self.member(), *extra]

    def draw(self) -> tuple[str, Command]:
        name, command = super().draw()
        return name, command[:3] if name in ("ZRANK", "ZREVRANK") and not self.is_current else command

    def range_options(self) -> Command:
        return self.options(["WITHSCORES"], ["LIMIT", self.pick([0, 1, self.rank()]), self.count()], most=2)

    def any_range(self) -> Command:
        by_rank: Command = [self.key(), self.rank(), self.rank()]
        by_score: Command = [self.key(), self.bound(), self.bound(), "BYSCORE"]
        by_name: Command = [self.tied(), self.name_bound(), self.name_bound(), "BYLEX"]
        chosen = self.random.choice([by_rank, by_score, by_name])
        return [*chosen, *self.options(["REV"], most=1), *self.range_options()]

    def counted_keys(self) -> Command:
        keys = [self.pick([self.key(), self.key(), self.tied()]) for _ in range(self.random.randint(1, 4))]
        return [self.pick([0, -1, "x", 99]) if self.random.random() < 0.05 else len(keys), *keys]

    def zmpop(self) -> Command:
        end = self.pick(["MIN", "max", "Min", "MAX", "LEFT"])
        return [*self.counted_keys(), end, *self.options(["COUNT", self.count()], most=2)]

    def algebra(self) -> Command:
        keys = self.counted_keys()
        weights: Command = ["WEIGHTS", *(self.score() for _ in keys[1:])]
        aggregate: Command = ["AGGREGATE", self.pick(["SUM", "min", "MAX", "x"])]
        return [*keys, *self.options(weights, aggregate, ["WITHSCORES"], ["LIMIT", self.count()], most=2)]
