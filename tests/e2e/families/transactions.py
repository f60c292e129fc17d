"""MULTI, EXEC and WATCH, with every way in which a transaction can go wrong."""

from collections.abc import Iterator
from typing import ClassVar

from random_commands import RandomCommands, Shapes, Step


class Commands(RandomCommands):
    weights: ClassVar = {"MULTI": 3, "EXEC": 3, "WATCH": 2, "SET": 3, "GET": 3, "NOSUCH": 0.2, "DISCARD": 0.5}

    def shapes(self) -> Shapes:
        return {
            "MULTI EXEC DISCARD UNWATCH FLUSHDB NOSUCH PING": list,
            "WATCH DEL": lambda: [self.key() for _ in range(self.random.randint(1, 2))],
            "GET INCR LPOP": lambda: [self.key()],
            "SET RPUSH": lambda: [self.key(), self.value()],
            "RENAME": lambda: [self.key(), self.key()],
            "SELECT": lambda: [self.pick([0, 1])],
            "SWAPDB": lambda: [0, 1],
        }

    def steps(self) -> Iterator[Step]:
        name, command = self.draw()
        # Before 8, Redis words this one error differently when there are no arguments.
        yield name, [*command, "x"] if name == "NOSUCH" else command
