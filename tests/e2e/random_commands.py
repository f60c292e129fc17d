"""Seeded data commands with odd arguments, on so few keys that they keep meeting each other's results."""

import random
from collections.abc import Callable

from resp import Argument

Command = list[Argument]

MAX = 2**63 - 1
MIN = -(2**63)
FIXED_DEADLINES_FROM = 9_000_000_000
"""In Unix seconds. No relative TTL reaches this far, so a later deadline is the same on every server."""

KEYS: list[Argument] = ["a", "b", "ab", "B", "a]^", "", b"\x00\xff\r\n", "k" * 70]
NOT_INTEGERS: list[Argument] = ["", "x", "1.5", " 1", "1 ", "+1", "01", "-0", "-", b"1\x00", MAX + 1, MIN - 1]
INTEGERS: list[Argument] = [0, 1, -1, 2, 5, -7, 10, 99, 2**53 + 1, MAX, MAX - 1, MIN, MIN + 1]
FLOATS: list[Argument] = ["0.1", "-2.50", ".5", "5.", "3e3", "1e20", "-1e-30", "0x1p4", "1e-4940", "1e4932"]
FLOATS += ["-1e4932", "inf", "-Infinity", "nan", "1e5000", "1e-5000", "1e", "0" * 5119, "0" * 5120]
DIGESTS: list[Argument] = ["e6c632b61e964e1f", "E6C632B61E964E1F", "z" * 16, "e6c6", ""]  # Two are of "a".
ODD_CURSORS: list[Argument] = ["x", "1x", "0 ", "+0", "00", "-", 12345, 2**64 - 1, 2**64]
TIME_UNITS = ["EX", "PX", "EXAT", "PXAT"]
STRAY_WORDS = ["NX", "XX", "GT", "EX", "KEEPTTL", "PERSIST", "ENX", "LEN", "SYNC", "COUNT", "N", "?"]


class RandomCommands:
    """Uses only what Redis `version` has, and treats as the newest does."""

    def __init__(self, seed: int, version: tuple[int, ...]) -> None:
        self.random = random.Random(seed)
        self.is_current = version >= (8, 8)
        # Far apart and never repeated, so that GT and LT do not depend on when a command ran.
        self.lifetimes = self.random.sample(range(10_000, 1_000_000_000, 10_000), 10_000)
        self.shapes = self._shapes() | (self._current_shapes() if self.is_current else {})
        weights = {"SET": 8, "INCREX": 6, "FLUSHDB": 0.2, "FLUSHALL": 0.2}
        self.weights = [weights.get(name, 1) for name in self.shapes]

    def draw(self) -> tuple[str, Command]:
        """The command's name in capitals, and the command."""
        [name] = self.random.choices(list(self.shapes), self.weights)
        arguments = self.shapes[name]()
        if arguments and self.random.random() < 0.04:
            arguments.pop()
        elif self.random.random() < 0.04:
            arguments.append(self.random.choice(STRAY_WORDS))
        return name, [self.in_any_case(name), *arguments]

    def _shapes(self) -> dict[str, Callable[[], Command]]:
        key, value, integer, time = self.key, self.value, self.integer, self.time
        families: dict[str, Callable[[], Command]] = {
            "GET GETDEL STRLEN INCR DECR TYPE TTL PTTL EXPIRETIME PEXPIRETIME PERSIST": lambda: [key()],
            "MGET DEL UNLINK EXISTS TOUCH": lambda: [key() for _ in range(self.random.randint(1, 3))],
            "SET": lambda: [key(), value(), *self.options(*self.set_options())],
            "SETNX GETSET APPEND": lambda: [key(), value()],
            "SETEX": lambda: [key(), time("EX"), value()],
            "PSETEX": lambda: [key(), time("PX"), value()],
            "MSET MSETNX": lambda: self.pairs(self.random.randint(1, 3)),
            "GETEX": lambda: [key(), *self.options(self.lifetime(), self.lifetime(), ["PERSIST"])],
            "GETRANGE SUBSTR": lambda: [key(), integer(), integer()],
            "SETRANGE": lambda: [key(), self.pick([0, 1, 3, 40, 4090, -1, 2**29, MAX, "x"]), value()],
            "INCRBY DECRBY": lambda: [key(), integer()],
            "INCRBYFLOAT": lambda: [key(), self.number()],
            "LCS": lambda: [key(), key(), *self.options(*self.lcs_options())],
            "EXPIRE": lambda: self.expire("EX"),
            "PEXPIRE": lambda: self.expire("PX"),
            "EXPIREAT": lambda: self.expire("EXAT"),
            "PEXPIREAT": lambda: self.expire("PXAT"),
            "RENAME RENAMENX": lambda: [key(), key()],
            "KEYS": lambda: [self.pattern()],
            "SCAN": self.scan,
            "RANDOMKEY DBSIZE": list,
            "FLUSHDB FLUSHALL": lambda: self.options(["SYNC"], ["ASYNC"]),
            "SELECT": lambda: [self.pick([0, 0, 0, 1])],
        }
        return {name: shape for names, shape in families.items() for name in names.split()}

    def _current_shapes(self) -> dict[str, Callable[[], Command]]:
        return {
            "DIGEST": lambda: [self.key()],
            "DELEX": lambda: [self.key(), *self.options(self.comparison(), ["NX", "a"])],
            "MSETEX": self.msetex,
            "INCREX": self.increx,
        }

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

    def comparison(self, digests: list[Argument] = DIGESTS) -> Command:
        if self.random.random() < 0.5:
            return [self.pick(["IFEQ", "IFNE"]), self.value()]
        return [self.pick(["IFDEQ", "IFDNE"]), self.pick(digests)]

    def set_options(self) -> list[Command]:
        common: list[Command] = [["NX"], ["XX"], ["KEEPTTL"], self.lifetime(), self.lifetime()]
        if not self.is_current:
            return [*common, ["GET"]]
        if self.random.random() < 0.5:
            return [*common, self.comparison(), self.comparison()]
        # Given GET and a digest of the wrong length, Redis sends two replies.
        return [*common, ["GET"], self.comparison(DIGESTS[:3])]

    def lcs_options(self) -> list[Command]:
        return [["LEN"], ["IDX"], ["IDX"], ["WITHMATCHLEN"], ["MINMATCHLEN", self.integer()]]

    def expire(self, unit: str) -> Command:
        return [self.key(), self.time(unit), *self.options(["NX"], ["XX"], ["GT"], ["LT"], most=2)]

    def scan(self) -> Command:
        cursors = ODD_CURSORS + (["", " 0", -1] if self.is_current else [])
        cursor = self.pick(cursors) if self.random.random() < 0.2 else 0
        kind = self.pick(["string", "STRING", "hash", "x"])
        choices: list[Command] = [["MATCH", self.pattern()], ["TYPE", kind], ["COUNT", self.integer()]]
        return [cursor, *self.options(*choices, *([["NOVALUES"]] if self.is_current else [])), "COUNT", 1000]

    def msetex(self) -> Command:
        count = self.random.randint(1, 3)
        claimed = self.integer() if self.random.random() < 0.1 else count
        return [claimed, *self.pairs(count), *self.options(["NX"], ["XX"], ["KEEPTTL"], self.lifetime())]

    def increx(self) -> Command:
        by, number = self.random.choice([("BYINT", self.integer), ("BYFLOAT", self.number)])
        choices: list[Command] = [[by, number()], ["LBOUND", number()], ["UBOUND", number()], ["SATURATE"]]
        choices += [self.lifetime(), self.random.choice([["ENX"], ["ENX"], ["PERSIST"], ["BYINT", 1]])]
        if self.random.random() < 0.2:
            return [self.key(), *self.options(*choices, most=4)]
        chosen = self.random.sample(choices, self.random.randint(0, 5))
        return [self.key(), *(word for option in chosen for word in option)]
