"""Sets, from a few members to a table of several segments."""

from typing import ClassVar

from random_commands import KEYS, MAX, Command, RandomCommands, Shapes, Step, lines_in_order
from resp import Argument

UNORDERED = ("SMEMBERS", "SUNION", "SINTER", "SDIFF", "SPOP")


class Commands(RandomCommands):
    weights: ClassVar = {"SADD": 8, "SREM": 2, "SET": 0.1, "DEL": 0.6, "ZADD": 0.1, "SPOP": 0.5}

    def reads_of(self, key: Argument) -> list[Command]:
        return [["SMEMBERS" if self.random.random() < 0.1 else "SCARD", key]]

    def agree(self, step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
        if step[0] in UNORDERED:
            return lines_in_order(ours) == lines_in_order(theirs)
        return super().agree(step, ours, theirs, elapsed)

    def shapes(self) -> Shapes:
        key, keys, member = self.key, self.keys, self.member
        return {
            "SADD SREM SMISMEMBER": lambda: [key(), *self.members()],
            "SISMEMBER": lambda: [key(), member()],
            "SCARD SMEMBERS TYPE DEL": lambda: [key()],
            "SMOVE": lambda: [key(), key(), member()],
            "SPOP": lambda: [key(), self.pick([0, 9999, MAX, -1, "x"])],
            "SUNION SINTER SDIFF": keys,
            "SUNIONSTORE SINTERSTORE SDIFFSTORE": lambda: [key(), *keys()],
            "SINTERCARD": self.sintercard,
            "RENAME": lambda: [key(), key()],
            "SET": lambda: [key(), "a string"],
            "ZADD": lambda: [key(), 1, "a"],
            "EXPIRE": lambda: [key(), self.time("EX")],
        }

    def draw(self) -> tuple[str, Command]:
        name, command = super().draw()
        is_left_to_chance = name == "SPOP" and len(command) == 2
        return (name, [*command, 0]) if is_left_to_chance else (name, command)

    def keys(self) -> Command:
        return self.random.choices(KEYS, k=self.random.randint(1, 4))

    def member(self) -> Argument:
        return self.pick([self.random.randint(-9, 9), self.integer(), self.letters("ab", 3), "m" * 130])

    def members(self) -> Command:
        if self.random.random() < 0.04:
            return list(self.random.sample(range(1200), self.random.choice([100, 200, 1000])))
        return [self.member() for _ in range(self.random.choice([1, 1, 2, 5, 20]))]

    def sintercard(self) -> Command:
        keys = self.keys()
        claimed = self.pick([0, -1, "x", 99]) if self.random.random() < 0.1 else len(keys)
        return [claimed, *keys, *self.options(["LIMIT", self.integer()], ["LIMIT", 150], most=2)]
