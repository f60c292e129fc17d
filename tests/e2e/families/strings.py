"""Strings, and the commands on keys of any type."""

from collections.abc import Iterator
from typing import ClassVar

from random_commands import MAX, Command, RandomCommands, Shapes, Step, lines_in_order
from resp import Argument

DIGESTS: list[Argument] = ["e6c632b61e964e1f", "E6C632B61E964E1F", "z" * 16, "e6c6", ""]  # Two are of "a".
ODD_CURSORS: list[Argument] = ["x", "1x", "0 ", "+0", "00", "-", 12345, 2**64 - 1, 2**64]


class Commands(RandomCommands):
    weights: ClassVar = {"SET": 8, "INCREX": 6, "SADD": 0.3, "FLUSHDB": 0.2, "FLUSHALL": 0.2}

    def reads_of(self, key: Argument) -> list[Command]:
        return [["GET", key]]

    def steps(self) -> Iterator[Step]:
        for name, command in super().steps():
            if (
                name == "DBSIZE"
            ):  # Redis may store a key that is dead on arrival, and counts it until it is visited.
                yield "SCAN", ["SCAN", 0, "COUNT", 1000]
            yield name, command

    def agree(self, step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
        name, command = step
        match name, ours[:1] + theirs[:1]:
            case "SCAN", b"**" if command[1] != 0 or command[-2:] != ["COUNT", 1000]:
                return True  # What part of a scan holds depends on the table.
            case "KEYS" | "SCAN", b"**":
                return lines_in_order(ours) == lines_in_order(theirs)
            case "RANDOMKEY", b"$$":
                return b"$-1\r\n" not in (ours, theirs)
        return super().agree(step, ours, theirs, elapsed)

    def shapes(self) -> Shapes:
        key, value, integer, time = self.key, self.value, self.integer, self.time
        families: Shapes = {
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
            "COPY": lambda: [key(), key(), *self.options(["REPLACE"], ["DB", self.database()])],
            "MOVE": lambda: [key(), self.database()],
            "SWAPDB": lambda: [self.database(), self.database()],
            "SADD": lambda: [key(), "member"],
            "KEYS": lambda: [self.pattern()],
            "SCAN": self.scan,
            "RANDOMKEY DBSIZE": list,
            "FLUSHDB FLUSHALL": lambda: self.options(["SYNC"], ["ASYNC"]),
            "SELECT": lambda: [self.pick([0, 0, 0, 1])],
        }
        return families | (self._current_shapes() if self.is_current else {})

    def _current_shapes(self) -> Shapes:
        return {
            "DIGEST": lambda: [self.key()],
            "DELEX": lambda: [self.key(), *self.options(self.comparison(), ["NX", "a"])],
            "MSETEX": self.msetex,
            "INCREX": self.increx,
        }

    def database(self) -> Argument:
        return self.pick([0, 0, 1, 1, 2, 16, -1, *(["x", 2**31] if self.is_current else [])])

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
