"""Strings as bits."""

from typing import ClassVar

from random_commands import MAX, MIN, Command, RandomCommands, Shapes
from resp import Argument


class Commands(RandomCommands):
    weights: ClassVar = {
        "BITFIELD": 5,
        "BITPOS": 3,
        "BITCOUNT": 2,
        "BITOP": 2,
        "RPUSH": 0.1,
        "SETRANGE": 0.05,
    }

    def reads_of(self, key: Argument) -> list[Command]:
        return [["GET", key]]

    def shapes(self) -> Shapes:
        key = self.key
        return {
            "SET": lambda: [key(), self.bits()],
            "SETRANGE": lambda: [
                key(),
                self.pick([65535, 70000, 140000]),
                "far",
            ],  # Several pieces of a BITOP.
            "DEL": lambda: [key()],
            "RPUSH": lambda: [key(), "a"],
            "EXPIRE": lambda: [key(), self.time("EX")],
            "GETBIT": lambda: [key(), self.pick([self.offset(), 2**32 - 1])],
            "SETBIT": lambda: [key(), self.offset(), self.bit()],
            "BITCOUNT": lambda: [key(), *self.span([0, 2, 2, 3, 3, 3])],
            "BITPOS": lambda: [key(), self.bit(), *self.span([0, 1, 2, 3, 3])],
            "BITOP": self.bitop,
            "BITFIELD BITFIELD_RO": self.bitfield,
        }

    def draw(self) -> tuple[str, Command]:
        while True:
            name, command = super().draw()
            # Older versions check these arguments only if the key holds a string.
            numbers, unit = (command[2:4], command[4:]) if name == "BITCOUNT" else (command[3:5], command[5:])
            is_sound = all(isinstance(word, int) and MIN <= word <= MAX for word in numbers) and unit in (
                [],
                ["BIT"],
                ["byte"],
            )
            is_sound &= name == "BITPOS" or len(numbers) != 1
            if self.is_current or is_sound or name not in ("BITCOUNT", "BITPOS"):
                return name, command

    def bits(self) -> bytes:
        runs = [
            self.random.choice([b"\0", b"\xff"]) * self.random.choice([0, 1, 9, 70, 200]) for _ in range(2)
        ]
        return runs[0] + self.random.randbytes(self.random.choice([0, 0, 1, 3, 100])) + runs[1]

    def bit(self) -> Argument:
        return self.pick([2, -1, "x"]) if self.random.random() < 0.05 else self.random.randint(0, 1)

    def offset(self) -> Argument:
        if self.random.random() < 0.05:
            return self.pick([-1, 2**32, MAX, "x", "", "#", "#-1"])
        return self.random.randrange(self.random.choice([20, 100, 3000]))

    def span(self, lengths: list[int]) -> Command:
        reach = self.random.choice([3, 30, 300, 3000])
        ends = [
            self.random.randint(-reach, reach) if self.random.random() < 0.9 else self.integer() for _ in "ab"
        ]
        return [*ends, self.pick(["BIT", "BIT", "byte", "byte", "bits"])][: self.random.choice(lengths)]

    def bitop(self) -> Command:
        operation = self.pick(["AND", "or", "Xor", "NOT", "NAND"])
        return [operation, *(self.key() for _ in range(self.random.randint(2, 5)))]

    def field(self) -> Command:
        width = self.random.choice([1, 4, 8, 63, 64, self.random.randint(1, 64)])
        kind = (
            self.pick(["u0", "i65", "I8", "", "u"])
            if self.random.random() < 0.02
            else f"{self.pick(['i', 'u'])}{width}"
        )
        return [kind, self.pick([self.offset(), f"#{self.random.randrange(4)}"])]

    def operand(self) -> Argument:
        edge = 2 ** self.random.choice([0, 3, 4, 7, 8, 62]) + self.random.randint(-1, 1)
        return self.pick([self.integer(), edge, -edge, self.random.randint(MIN, MAX)])

    def new_value(self) -> Argument:
        """Redis overflows on those near the minimum, and then saturates the wrong way."""
        value = self.operand()
        return value // 2 if isinstance(value, int) and value < MIN // 2 else value

    def bitfield(self) -> Command:
        choices: list[Command] = [["GET", *self.field()], ["GET", *self.field()]]
        choices += [["SET", *self.field(), self.new_value()], ["INCRBY", *self.field(), self.operand()]]
        choices += [["OVERFLOW", self.pick(["WRAP", "sat", "SAT", "Fail", "FAIL", "x"])]]
        return [self.key(), *self.options(*choices, most=5)]
