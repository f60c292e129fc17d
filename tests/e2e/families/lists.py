"""Lists, from a few elements to several blocks. What blocks is given a timeout of a millisecond."""

from typing import ClassVar

from random_commands import MIN, Command, RandomCommands, Shapes
from resp import Argument

BAD_TIMEOUTS: list[Argument] = [-1, "-0.5", "x", "", "nan", " 1"]


class Commands(RandomCommands):
    weights: ClassVar = {"LPUSH": 4, "RPUSH": 4, "LREM": 3, "LPOS": 3, "SET": 0.2, "DEL": 0.6, "LTRIM": 0.5}
    weights |= dict.fromkeys(["BLPOP", "BRPOP", "BLMPOP", "BLMOVE", "BRPOPLPUSH"], 0.1)

    def reads_of(self, key: Argument) -> list[Command]:
        return [["LLEN", key], ["LRANGE", key, 0, -1 if self.random.random() < 0.1 else 3]]

    def shapes(self) -> Shapes:
        key, index, element, end, timeout = self.key, self.index, self.element, self.end, self.timeout
        return {
            "LPUSH RPUSH LPUSHX RPUSHX": lambda: [key(), *self.elements()],
            "LPOP RPOP": lambda: [key(), *self.random.choice([[], [], [self.count()]])],
            "LLEN TYPE DEL": lambda: [key()],
            "LINDEX": lambda: [key(), index()],
            "LSET": lambda: [key(), self.small_index(), element()],
            "LRANGE LTRIM": lambda: [key(), index(), index()],
            "LINSERT": lambda: [key(), self.pick(["BEFORE", "after", "After", "x"]), element(), element()],
            "LREM": lambda: [key(), self.matches(), element()],
            "LPOS": self.lpos,
            "LMOVE": lambda: [key(), key(), end(), end()],
            "RPOPLPUSH RENAME": lambda: [key(), key()],
            "LMPOP": self.lmpop,
            "BLPOP BRPOP": lambda: [key(), key(), timeout()],
            "BLMPOP": self.blmpop,
            "BLMOVE": lambda: [key(), key(), end(), end(), timeout()],
            "BRPOPLPUSH": lambda: [key(), key(), timeout()],
            "SET": lambda: [key(), "a string"],
            "EXPIRE": lambda: [key(), self.time("EX")],
        }

    def element(self) -> Argument:
        if self.random.random() < 0.03:
            return "v" * self.random.choice([127, 128, 600, 5000])
        return self.pick(["a", "b", 1, "", self.letters("ab", 4), "e" * self.random.randint(30, 60)])

    def elements(self) -> Command:
        return [self.element() for _ in range(self.random.choice([1, 1, 1, 2, 3, 5, 20, 150]))]

    def index(self) -> Argument:
        return self.integer() if self.random.random() < 0.2 else self.small_index()

    def small_index(self) -> Argument:
        """Redis cuts the index of LSET to 32 bits."""
        return self.pick([self.random.randint(-5, 5), self.random.randint(-300, 300), 0, -1, "x"])

    def count(self) -> Argument:
        return self.pick([self.integer(), 1, 2, 3, 40])

    def matches(self) -> Argument:
        count = self.pick([self.integer(), 0, 1, -1, -2, 3])
        return count if self.is_current or count != MIN else 1  # Older versions overflow.

    def end(self) -> Argument:
        return (
            "up" if self.random.random() < 0.03 else self.in_any_case(self.random.choice(["LEFT", "RIGHT"]))
        )

    def timeout(self) -> Argument:
        return self.pick(BAD_TIMEOUTS) if self.random.random() < 0.2 else "0.001"

    def lpos(self) -> Command:
        choices: list[Command] = [["RANK", self.matches()], ["COUNT", self.count()], ["MAXLEN", self.count()]]
        return [self.key(), self.element(), *self.options(*choices)]

    def lmpop(self) -> Command:
        count = self.random.randint(1, 3)
        claimed = self.pick([0, -1, "x", count + 1, 99]) if self.random.random() < 0.1 else count
        keys = [self.key() for _ in range(count)]
        return [claimed, *keys, self.end(), *self.options(["COUNT", self.count()], most=2)]

    def blmpop(self) -> Command:
        return [self.timeout(), *self.lmpop()]
