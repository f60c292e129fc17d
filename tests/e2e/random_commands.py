"""Seeded commands with odd arguments, on so few keys that they keep meeting each other's results.

Each module of `families` has a subclass named Commands.
"""

import random
from collections.abc import Callable, Iterator
from typing import ClassVar

from resp import Argument

Command = list[Argument]
Shapes = dict[str, Callable[[], Command]]
"""Makes the arguments of each command. One entry may name several commands, with spaces between."""
Step = tuple[str, Command]

MAX = 2**63 - 1
MIN = -(2**63)
FIXED_DEADLINES_FROM = 9_000_000_000
"""In Unix seconds. No relative TTL reaches this far, so a later deadline is the same on every server."""

KEYS: list[Argument] = ["a", "b", "ab", "B", "a]^", "", b"\x00\xff\r\n", "k" * 70]
NOT_INTEGERS: list[Argument] = ["", "x", "1.5", " 1", "1 ", "+1", "01", "-0", "-", b"1\x00", MAX + 1, MIN - 1]
INTEGERS: list[Argument] = [0, 1, -1, 2, 5, -7, 10, 99, 2**53 + 1, MAX, MAX - 1, MIN, MIN + 1]
FLOATS: list[Argument] = ["0.1", "-2.50", ".5", "5.", "3e3", "1e20", "-1e-30", "0x1p4", "1e-4940", "1e4932"]
FLOATS += ["-1e4932", "inf", "-Infinity", "nan", "1e5000", "1e-5000", "1e", "0" * 5119, "0" * 5120]
TIME_UNITS = ["EX", "PX", "EXAT", "PXAT"]
STRAY_WORDS = ["NX", "XX", "GT", "EX", "KEEPTTL", "PERSIST", "ENX", "LEN", "SYNC", "COUNT", "N", "?"]


class RandomCommands:
    """Uses only what Redis `version` has, and treats as the newest does."""

    weights: ClassVar[dict[str, float]] = {}
    """1 for the others."""
    oldest_redis: ClassVar[tuple[int, ...]] = (7, 0)

    def __init__(self, seed: int, version: tuple[int, ...]) -> None:
        self.random = random.Random(seed)
        self.version = version
        self.is_current = version >= (8, 8)
        # Far apart and never repeated, so that GT and LT do not depend on when a command ran.
        self.lifetimes = self.random.sample(range(10_000, 1_000_000_000, 10_000), 10_000)
        self._shapes = {name: shape for names, shape in self.shapes().items() for name in names.split()}
        self._weights = [self.weights.get(name, 1) for name in self._shapes]

    def shapes(self) -> Shapes:
        raise NotImplementedError

    def reads_of(self, key: Argument) -> list[Command]:
        """Shows all that a command may have done to the key."""
        raise NotImplementedError

    def agree(self, step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
        """For replies that differ. Allows only for order, chance and the passing of time."""
        name, _ = step
        is_time = name in ("TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME") and ours[:1] + theirs[:1] == b"::"
        return is_time and times_agree(name, int(ours[1:]), int(theirs[1:]), elapsed)

    def steps(self) -> Iterator[Step]:
        """One random command, and the reads that show what it did."""
        name, command = self.draw()
        yield name, command
        for key in dict.fromkeys(word for word in command if word in KEYS):
            for read in (*self.reads_of(key), ["PEXPIRETIME", key]):
                yield str(read[0]), read

    def draw(self) -> tuple[str, Command]:
        """The command's name in capitals, and the command."""
        [name] = self.random.choices(list(self._shapes), self._weights)
        arguments = self._shapes[name]()
        if arguments and self.random.random() < 0.04:
            arguments.pop()
        elif self.random.random() < 0.04:
            arguments.append(self.random.choice(STRAY_WORDS))
        return name, [self.in_any_case(name), *arguments]

    def pick(self, choices: list[Argument]) -> Argument:
        return self.random.choice(choices)

    def in_any_case(self, word: str) -> str:
        return self.random.choice([word, word.lower(), word.title()])

    def letters(self, alphabet: str, longest: int) -> str:
        return "".join(self.random.choices(alphabet, k=self.random.randint(0, longest)))

    def options(self, *choices: Command, most: int = 3) -> Command:
        """Some of the choices, in any order and perhaps repeated."""
        chosen = self.random.choices(choices, k=self.random.randint(0, most))
        return [word for name, *rest in chosen for word in (self.in_any_case(str(name)), *rest)]

    def key(self) -> Argument:
        return self.pick(KEYS)

    def integer(self) -> Argument:
        return self.pick(NOT_INTEGERS if self.random.random() < 0.1 else INTEGERS)

    def number(self) -> Argument:
        return self.pick([self.integer(), self.pick(FLOATS)])

    def value(self) -> Argument:
        if self.random.random() < 0.01:
            return "v" * self.random.randint(4090, 4100)  # About where a value leaves its entry.
        return self.pick(["a", self.integer(), self.number(), self.letters("abc", 40)])

    def pairs(self, count: int) -> Command:
        return [word for _ in range(count) for word in (self.key(), self.value())]

    def pattern(self) -> Argument:
        return self.pick(["*", self.letters("ab*?", 3), self.letters("abB**?[[]^-\\", 6)])

    def time(self, unit: str) -> Argument:
        """Never in the near future, where the servers would disagree on whether it has come."""
        scale = 1000 if unit.startswith("P") else 1
        if self.random.random() < 0.2:
            return self.pick([0, -1, MIN, MIN // 1000 - 1, MAX * scale // 1000, MAX, self.pick(NOT_INTEGERS)])
        if not unit.endswith("AT"):
            return self.lifetimes.pop() * scale
        if self.random.random() < 0.2:
            return self.pick([1, 1_000_000_000 * scale])
        return FIXED_DEADLINES_FROM * scale + self.random.choice([0, 1, 499, 500, 1000])

    def lifetime(self) -> Command:
        unit = self.random.choice(TIME_UNITS)
        return [unit, self.time(unit)]


def times_agree(name: str, ours: int, theirs: int, elapsed: float) -> bool:
    per_second = 1000 if "P" in name[:2] else 1
    is_fixed = name.endswith("EXPIRETIME") and theirs >= FIXED_DEADLINES_FROM * per_second
    return theirs >= 0 and ours >= 0 and not is_fixed and abs(ours - theirs) <= (elapsed + 2) * per_second


def lines_in_order(reply: bytes) -> list[bytes]:
    return sorted(reply.split(b"\r\n"))
