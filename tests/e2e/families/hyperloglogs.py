"""HyperLogLogs, sparse and dense. Their bytes are compared in test_hyperloglog.py."""

from typing import ClassVar

from random_commands import Command, RandomCommands, Shapes
from resp import Argument

SPARSE = b"HYLL\x01" + bytes(10) + b"\x80"
NOT_SKETCHES: list[Argument] = ["", "text", SPARSE[:-1], b"HYLL" + bytes(100), b"HYLL\x02" + bytes(13)]


class Commands(RandomCommands):
    weights: ClassVar = {"PFADD": 6, "PFCOUNT": 2, "SET": 0.2, "RPUSH": 0.1, "EXPIRE": 0.3}

    def reads_of(self, key: Argument) -> list[Command]:
        return [["PFCOUNT", key]] if self.random.random() < 0.7 else []

    def shapes(self) -> Shapes:
        key = self.key
        return {
            "PFADD": lambda: [key(), *self.elements()],
            "PFCOUNT PFMERGE": lambda: [key() for _ in range(self.random.randint(1, 3))],
            "DEL": lambda: [key(), key()],
            "SET": lambda: [key(), self.pick(NOT_SKETCHES)],
            "RPUSH": lambda: [key(), "a"],
            "EXPIRE": lambda: [key(), self.time("EX")],
        }

    def elements(self) -> Command:
        if self.random.random() < 0.02:
            first = self.random.randrange(10**12)
            return list(range(first, first + self.random.choice([300, 900, 2000])))
        lengths = self.random.choices([0, 1, 1, 7, 8, 9, 16, 30], k=self.random.randint(0, 4))
        return [self.random.randbytes(length) for length in lengths]
