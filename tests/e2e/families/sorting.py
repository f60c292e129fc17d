"""SORT, over each kind of collection, with weights in other keys."""

from itertools import pairwise
from typing import ClassVar

from random_commands import Command, RandomCommands, Shapes, Step
from resp import Argument

COLLECTIONS: dict[str, list[Argument]] = {"list": ["a", "b"], "set": ["ab"], "zset": ["B"]}
NUMBERS: list[Argument] = [*range(-2, 12), "1.0", "2.5", "1e1", "+3", "inf", "-0", "0x10", 2**53 + 1]
WORDS: list[Argument] = ["x", "long prefix 1", "long prefix 2", "3 ", "nan"]
PATTERNS: list[Argument] = ["w*", "w*", "h*->f", "h*->f", "h*->g", "h*->", "w*->f", "h*", "*", "#", "nosort"]


class Commands(RandomCommands):
    weights: ClassVar = {"SORT": 5, "SORT_RO": 2, "DEL": 0.7}

    def reads_of(self, key: Argument) -> list[Command]:
        return [["TYPE", key], ["LRANGE", key, 0, 30]]

    def agree(self, step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
        name, command = step
        words = [str(word).upper() for word in command]
        is_by_constant = any(a == "BY" and "*" not in b for a, b in pairwise(words))
        is_open = is_by_constant and command[1:2] == COLLECTIONS["set"]
        if name.startswith("SORT") and is_open:  # A set's own order is down to chance.
            return ours.split()[0] == theirs.split()[0]
        return super().agree(step, ours, theirs, elapsed)

    def shapes(self) -> Shapes:
        element = self.element
        return {
            "RPUSH": lambda: [self.pick(COLLECTIONS["list"]), *self.elements()],
            "SADD": lambda: [*COLLECTIONS["set"], *self.elements()],
            "ZADD": lambda: [*COLLECTIONS["zset"], *(w for e in self.elements() for w in (len(str(e)), e))],
            "SET": lambda: [f"w{element()}", element()],
            "HSET": lambda: [f"h{element()}", "f", element()],
            "DEL": lambda: [self.source(), f"w{element()}", f"h{element()}"],
            "SORT SORT_RO": self.sort,
        }

    def source(self) -> Argument:
        return self.pick([key for keys in COLLECTIONS.values() for key in keys])

    def element(self) -> Argument:
        # Older versions take the first two as numbers, and after the third go on refusing sound ones.
        words = [*WORDS, "", " 3", "1e999"] if self.is_current else WORDS
        return self.pick(words if self.random.random() < 0.03 else NUMBERS)

    def elements(self) -> Command:
        if self.random.random() < 0.05:
            return [self.random.randrange(1000) for _ in range(200)]
        return [self.element() for _ in range(self.random.randint(1, 5))]

    def sort(self) -> Command:
        source = self.pick(["w1", "missing"]) if self.random.random() < 0.05 else self.source()
        bounds = [self.integer() if self.random.random() < 0.2 else self.random.randint(0, 9) for _ in "ab"]
        by, limit, alpha = ["BY", self.pick(PATTERNS)], ["LIMIT", *bounds], ["ALPHA"]
        # Where BY and ALPHA tie, Redis has a known order only for a list with no LIMIT.
        orders: list[list[Command]] = [[by, limit], [alpha, limit]]
        orders += [[by, alpha]] if source in COLLECTIONS["list"] else []
        choices: list[Command] = [["ASC"], ["DESC"], ["GET", self.pick(PATTERNS)], ["GET", "#"]]
        targets: list[Argument] = ["b", "k" * 70] if self.is_current else ["k" * 70]  # GET may store "".
        choices += [["STORE", self.pick(targets)]] if self.random.random() < 0.5 else []
        return [source, *self.options(*choices, *self.random.choice(orders) * 2, most=4)]
