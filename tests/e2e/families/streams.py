"""Streams and their consumer groups. IDs are given, since automatic ones differ between servers."""

import re
from collections.abc import Iterator
from typing import ClassVar

from random_commands import KEYS, MAX, Command, RandomCommands, Shapes, Step
from resp import Argument

TOP = 2**64 - 1
ODD_IDS: list[Argument] = [
    "",
    "x",
    "-",
    "+",
    "$",
    "1-",
    "-1",
    "1-2-3",
    "1-*",
    "*-1",
    "01-02",
    "+1",
    " 1",
    "1 ",
]
ODD_IDS += ["(", "(-", "(0-0", f"({TOP}-{TOP}", "0-0", TOP + 1, f"1-{TOP + 1}", f"1-{TOP}", ">", "1-2-*"]
LONG_IDLE = 10**9
"""Much longer than a test, so that whether a message has been idle for that long never depends on timing."""

UNCOMPARED_FIELDS = re.compile(
    rb"\$\d+\r\n(radix-tree-\w+|idmp-\w+|[pi]ids-\w+|nacked-count|idle|seen-time)\r\n:\d+\r\n"
)
HISTORY_DEPENDENT_FIELDS = re.compile(
    rb"\$\d+\r\n(lag|entries-read|inactive|active-time)\r\n(:-?\d+|\$-1|_)\r\n"
)


class Commands(RandomCommands):
    weights: ClassVar = {"XADD": 6, "XREADGROUP": 5, "XGROUP": 5, "XCLAIM": 2, "XINFO": 2}
    weights |= {"DEL": 0.1, "SET": 0.05, "RENAME": 0.05, "COPY": 0.1, "XTRIM": 0.5, "XSETID": 0.5}

    def __init__(self, seed: int, version: tuple[int, ...]) -> None:
        super().__init__(seed, version)
        self.ms = 1

    def reads_of(self, key: Argument) -> list[Command]:
        return [["XINFO", "STREAM", key, "FULL", "COUNT", 5]]

    def steps(self) -> Iterator[Step]:
        if self.random.random() < 0.005:  # Several blocks.
            key = self.key()
            for _ in range(150):
                yield "XADD", ["XADD", key, f"{self.ms}-*", *self.fields()]
        for name, command in super().steps():
            if not self.is_current and name in ("XREADGROUP", "XCLAIM", "XAUTOCLAIM") and len(command) > 3:
                yield "XGROUP", ["XGROUP", "CREATECONSUMER", *self.consumer_of(name, command)]
            yield name, command

    @staticmethod
    def consumer_of(name: str, command: Command) -> Command:
        """Before 7.2, Redis creates a consumer only once there is something for it."""
        if name != "XREADGROUP":
            return command[1:4]
        return [command[command.index("STREAMS") + 1], *command[2:4]]

    def agree(self, step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
        name, _ = step
        if name == "XINFO":
            return self.comparable(ours) == self.comparable(theirs)
        if name == "XPENDING":
            return without_times(ours) == without_times(theirs)
        if not self.is_current and b"Unbalanced" in theirs:
            return b"Unbalanced" in ours
        return super().agree(step, ours, theirs, elapsed)

    def comparable(self, description: bytes) -> bytes:
        description = UNCOMPARED_FIELDS.sub(b"", description)
        if not self.is_current:
            description = HISTORY_DEPENDENT_FIELDS.sub(b"", description)
        description = re.sub(rb"(lag\r\n):-\d+", rb"\1:0", description)  # Ours is never negative.
        description = re.sub(rb"(inactive\r\n):\d+", rb"\1", description)
        return without_times(re.sub(rb"[*%]\d+(\r\n\$\d\r\n(length|name)\r\n)", rb"\1", description))

    def shapes(self) -> Shapes:
        key, group, consumer, count = self.key, self.group, self.consumer, self.count
        return {
            "XADD": lambda: [key(), *self.add_options(), self.new_id(), *self.fields()],
            "XTRIM": lambda: [key(), *self.options(self.trim(), self.trim(), ["LIMIT", count()], most=2)],
            "XDEL": lambda: [key(), *self.ids()],
            "XLEN DEL": lambda: [key()],
            "SET": lambda: [key(), "a"],
            "RENAME COPY": lambda: [key(), key()],
            "XSETID": lambda: [key(), self.last_id(), *self.history()],
            "XRANGE XREVRANGE": lambda: [
                key(),
                self.bound(),
                self.bound(),
                *self.options(["COUNT", count()]),
            ],
            "XREAD": lambda: [*self.options(["COUNT", count()]), *self.streams(self.read_id)],
            "XREADGROUP": self.group_read,
            "XGROUP": self.group_change,
            "XACK": lambda: [key(), group(), *self.ids()],
            "XCLAIM": lambda: [key(), group(), consumer(), self.idle(), *self.ids(), *self.claim_options()],
            "XAUTOCLAIM": lambda: [
                *(key(), group(), consumer(), self.idle(), self.bound()),
                *self.options(["COUNT", self.pick([-1, 0, 1, 1, 2, 500, MAX, "x"])], ["JUSTID"]),
            ],
            "XPENDING": self.pending_query,
            "XINFO": self.description,
        }

    def key(self) -> Argument:
        return self.pick(KEYS[:3])

    def group(self) -> Argument:
        return self.pick(["g", "g", "g", "group", ""])

    def consumer(self) -> Argument:
        return self.pick(["carol", "c", "", "d" * 20])

    def count(self) -> Argument:
        return self.integer() if self.random.random() < 0.2 else self.random.randint(1, 4)

    def idle(self) -> Argument:
        return self.pick([0, 0, 0, -1, LONG_IDLE, LONG_IDLE, MAX, "x"])

    def id(self) -> Argument:
        if self.random.random() < 0.05:
            return self.pick(ODD_IDS if self.is_current else [odd for odd in ODD_IDS if odd != "+"])
        ms = max(0, self.ms - int(self.random.expovariate(0.3)))
        return self.pick([ms, f"{ms}-0", f"{ms}-{self.random.randint(0, 3)}"])

    def ids(self) -> Command:
        return [self.id() for _ in range(self.random.randint(1, 5))]

    def new_id(self) -> Argument:
        self.ms += self.random.random() < 0.2
        if self.is_current and self.random.random() < 0.002:
            return self.pick([f"{TOP}-{TOP}", f"{TOP}-*", f"{2**44}-*"])
        return self.pick([f"{self.ms}-*"] * 4 + [self.id()])

    def last_id(self) -> Argument:
        """Redis 7.0 lets it fall behind a deleted ID."""
        self.ms += 1
        return self.pick([self.id(), self.ms]) if self.is_current else self.ms

    def read_id(self) -> Argument:
        return self.pick([self.id(), self.id(), "$", "+" if self.is_current else 0])

    def bound(self) -> Argument:
        return self.pick(["-", "+", self.id(), f"({self.id()!s}"])

    def fields(self) -> Command:
        names = self.random.choice([["f"], ["f"], ["f", "g"], ["", "f", "f"]])
        return [word for name in names for word in (name, self.value())]

    def trim(self) -> Command:
        """An approximate trim depends on how the blocks are cut, unless it takes all or nothing."""
        return self.random.choice(
            [
                ["MAXLEN", *self.options(["="], most=1), self.pick([self.count(), 20, 120])],
                ["MINID", *self.options(["="], most=1), self.id()],
                ["MAXLEN", "~", 10**6],
                ["MINID", "~", 0],
            ]
        )

    def add_options(self) -> Command:
        if self.random.random() < 0.85:
            return []
        return self.options(["NOMKSTREAM"], self.trim(), ["LIMIT", self.count()])

    def history(self) -> Command:
        return self.options(["ENTRIESADDED", self.pick([-1, 0, 5, 500, "x"])], ["MAXDELETEDID", self.id()])

    def streams(self, draw_id, most: int = 3) -> Command:
        keys = [self.key() for _ in range(self.random.randint(1, most))]
        return ["STREAMS", *keys, *(draw_id() for _ in keys)]

    def group_read(self) -> Command:
        options = self.options(["COUNT", self.count()], ["COUNT", 1], ["NOACK"], most=2)
        streams = self.streams(lambda: self.pick([">", ">", 0, self.id()]), 3 if self.is_current else 1)
        return ["GROUP", self.group(), self.consumer(), *options, *streams]

    def group_change(self) -> Command:
        start, entries_read = self.pick([self.id(), "$", 0]), ["ENTRIESREAD", self.pick([-2, -1, 0, 3, "x"])]
        [(name, *rest)] = self.random.choices(
            [
                ["CREATE", start, *self.options(["MKSTREAM"], entries_read)],
                ["SETID", start, *self.options(entries_read, most=2)],
                ["CREATECONSUMER", self.consumer()],
                ["DELCONSUMER", self.consumer()],
                ["DESTROY"],
            ],
            [8, 3, 2, 2, 1],
        )
        return [name, self.key(), self.group(), *rest]

    def claim_options(self) -> Command:
        return self.options(
            ["FORCE"],
            ["JUSTID"],
            ["IDLE", self.pick([-5, 2 * LONG_IDLE, MAX, "x"])],
            ["TIME", self.pick([-1, 0, 5, MAX, "x"])],
            ["RETRYCOUNT", self.pick([-1, 0, 7, "x"])],
            ["LASTID", self.id()],
        )

    def pending_query(self) -> Command:
        span = [*self.options(["IDLE", self.idle()], most=1), self.bound(), self.bound(), self.count()]
        return [self.key(), self.group(), *self.random.choice([[], span, [*span, self.consumer()]])]

    def description(self) -> Command:
        return self.random.choice(
            [
                ["STREAM", self.key()],
                ["STREAM", self.key(), "FULL", *self.options(["COUNT", self.count()], most=1)],
                ["GROUPS", self.key()],
                ["CONSUMERS", self.key(), self.group()],
            ]
        )


def without_times(reply: bytes) -> bytes:
    """Keeps only how many times LONG_IDLE goes into each delivery's idle time, and into each Unix time."""

    def rounded(match: re.Match[bytes]) -> bytes:
        return b":%d" % (int(match[1]) // LONG_IDLE)

    return re.sub(rb":(\d{13}|\d+(?=\r\n:\d+\r\n))", rounded, reply)
