"""Hashes with their fields' deadlines, and the scans and random draws of all three kinds of dictionary."""

from typing import ClassVar

from random_commands import MAX, MIN, NOT_INTEGERS, Command, RandomCommands, Shapes, Step, times_agree
from resp import Argument

FIELDS: list[Argument] = ["f", "g", "h", "", "7", "FIELDS", "NX", b"\x00\r\n", "n" * 128]
LATEST_MS = 2**46 - 1


def words_of(reply: bytes) -> list[bytes]:
    """Leaves out the lines that only begin an array, a map or a string."""
    return [line for line in reply.split(b"\r\n")[:-1] if line[:1] not in (b"*", b"%", b"$")]


class Commands(RandomCommands):
    weights: ClassVar = {"HSET": 4, "HSETEX": 3, "HGETEX": 2, "HMSET": 0.2, "SET": 0.2, "DEL": 0.5}

    def reads_of(self, key: Argument) -> list[Command]:
        deadlines: list[Command] = [["HPEXPIRETIME", key, "FIELDS", len(FIELDS), *FIELDS]]
        return [["HLEN", key], ["HMGET", key, *FIELDS], *(deadlines if self.is_current else [])]

    def agree(self, step: Step, ours: bytes, theirs: bytes, elapsed: float) -> bool:
        name, command = step
        if b"-" in (ours[:1], theirs[:1]):
            return False
        match name:
            case "HGETALL" | "HKEYS" | "HVALS":
                return sorted(ours.split(b"\r\n")) == sorted(theirs.split(b"\r\n"))
            case "HSCAN" | "SSCAN" | "ZSCAN":
                is_whole = command[2] == 0 and command[-2:] == ["COUNT", 1000]
                return not is_whole or sorted(words_of(ours)) == sorted(words_of(theirs))
            case "HRANDFIELD" | "SRANDMEMBER" | "ZRANDMEMBER":
                return shape_of(ours) == shape_of(theirs)
            case "HTTL" | "HPTTL" | "HEXPIRETIME" | "HPEXPIRETIME":
                pairs = zip(words_of(ours), words_of(theirs), strict=True)
                return all(a == b or times_agree(name[1:], int(a[1:]), int(b[1:]), elapsed) for a, b in pairs)
        return super().agree(step, ours, theirs, elapsed)

    def shapes(self) -> Shapes:
        key, field, value = self.key, self.field, self.value
        shapes: Shapes = {
            "HSET": lambda: [key(), *self.assignments(self.random.randint(1, 4))],
            "HMSET": lambda: [key(), *self.many()],
            "HSETNX": lambda: [key(), field(), value()],
            "HGET HEXISTS HSTRLEN": lambda: [key(), field()],
            "HMGET HDEL": lambda: [key(), *self.fields()],
            "HLEN HKEYS HVALS HGETALL DEL": lambda: [key()],
            "HINCRBY": lambda: [key(), field(), self.integer()],
            "HINCRBYFLOAT": lambda: [key(), field(), self.number()],
            "HSCAN SSCAN ZSCAN": lambda: [key(), *self.scan()],
            "HRANDFIELD SRANDMEMBER ZRANDMEMBER": lambda: [key(), *self.random_draw()],
            "SET": lambda: [key(), "a"],
            "SADD": lambda: ["B", *self.fields()],
            "ZADD": lambda: ["ab", self.pick([1, -2.5, "inf"]), field()],
            "RENAME COPY": lambda: [key(), key()],
            "EXPIRE": lambda: [key(), self.lifetimes.pop()],
        }
        return shapes | self.deadline_shapes() if self.is_current else shapes

    def deadline_shapes(self) -> Shapes:
        def expire(unit: str) -> Command:
            conditions = self.options(["NX"], ["XX"], ["GT"], ["LT"], most=self.random.choice([1, 1, 1, 2]))
            return [self.key(), self.field_time(unit), *self.around(conditions, self.listed())]

        def lifetime(*others: Command) -> Command:
            unit = self.random.choice(["EX", "PX", "EXAT", "PXAT"])
            timed = [unit, self.field_time(unit)]
            return self.options(timed, timed, *others, most=self.random.choice([1, 1, 2, 3]))

        def assignments() -> Command:
            count = self.random.randint(1, 3)
            return ["FIELDS", self.count_of(count), *self.assignments(count)]

        return {
            "HEXPIRE": lambda: expire("EX"),
            "HPEXPIRE": lambda: expire("PX"),
            "HEXPIREAT": lambda: expire("EXAT"),
            "HPEXPIREAT": lambda: expire("PXAT"),
            "HTTL HPTTL HEXPIRETIME HPEXPIRETIME HPERSIST HGETDEL": lambda: [self.key(), *self.listed()],
            "HGETEX": lambda: [self.key(), *self.around(lifetime(["PERSIST"]), self.listed())],
            "HSETEX": lambda: [
                self.key(),
                *self.around(lifetime(["KEEPTTL"], ["FNX"], ["FXX"]), assignments()),
            ],
        }

    def field(self) -> Argument:
        return self.pick(FIELDS)

    def fields(self) -> Command:
        return [self.field() for _ in range(self.random.randint(1, 4))]

    def assignments(self, count: int) -> Command:
        return [word for _ in range(count) for word in (self.field(), self.value())]

    def many(self) -> Command:
        """Enough to leave the pack, or nearly so."""
        if self.random.random() < 0.2:
            return [self.field(), "v" * self.random.choice([30_000, 70_000])]
        return [word for i in range(self.random.randint(120, 130)) for word in (f"m{i}", i)]

    def count_of(self, count: int) -> Argument:
        odd = self.pick([0, -1, count - 1, count + 1, 2**31, MAX, self.pick(NOT_INTEGERS)])
        return odd if self.random.random() < 0.07 else count

    def listed(self) -> Command:
        fields = self.fields()
        keyword = self.in_any_case("FIELDS") if self.random.random() < 0.97 else "FIELD"
        return [keyword, self.count_of(len(fields)), *fields]

    def around(self, options: Command, fields: Command) -> Command:
        return [*options, *fields] if self.random.random() < 0.8 else [*fields, *options]

    def field_time(self, unit: str) -> Argument:
        if unit.endswith("AT") and self.random.random() < 0.1:
            return LATEST_MS // (1 if unit == "PXAT" else 1000) + self.random.randint(0, 1)
        return self.time(unit)

    def scan(self) -> Command:
        choices: list[Command] = [["MATCH", self.pick(["*", "[fg]", "m1*", "?"])], ["TYPE", "hash"]]
        choices += [["COUNT", self.pick([1, 0, -1, "x"])], *([["NOVALUES"]] if self.is_current else [])]
        return [self.pick([0, 0, 0, 0, "x", 12345]), *self.options(*choices, most=2), "COUNT", 1000]

    def random_draw(self) -> Command:
        counts: list[Argument] = [0, 1, 3, 40, 500, -1, -3, -5000, "x", *([MIN, MAX] * self.is_current)]
        words = [self.pick(counts), self.pick(["WITHVALUES", "withscores"])]
        return words[: self.random.randint(0, 2)]


def shape_of(reply: bytes) -> list[bytes]:
    """The lengths of the arrays, and the types of all else."""
    shape = []
    at = 0
    while at < len(reply):
        end = reply.index(b"\r\n", at)
        line, at = reply[at:end], end + 2
        is_string = line[:1] == b"$" and line != b"$-1"
        at += int(line[1:]) + 2 if is_string else 0
        shape.append(line[:1] if is_string or line[:1] == b"," else line)
    return shape
