"""Scripts: the conversions both ways, errors, the cache, and the libraries."""

import hashlib
from typing import ClassVar

from random_commands import Command, RandomCommands, Shapes
from resp import Argument

NUMBERS = ["0", "1", "-1", "127", "128", "-33", "65536", "2^31", "-2^31-1", "2^53", "3.75", "-0.5"]
STRINGS = ["''", "'a'", "'a b'", "'x\\r\\ny'", "'\\255'", "('z'):rep(40)"]
TAGS = ["{ok='fine'}", "{err='MY error'}", "{double=2.5}", "{big_number='123'}", "{map={a=1}}", "{set={a=1}}"]
TAGS += ["{verbatim_string={format='txt', string='a'}}", "{ok=1}", "{map=1, 2}", "type", "cjson.null"]
TAGS += ["redis.status_reply('a b')", "redis.error_reply('-MY error')", "redis.sha1hex('a')"]
CALLS = ["'get', KEYS[1]", "'set', KEYS[1], ARGV[1]", "'incrby', KEYS[1], 2^40", "'del', unpack(KEYS)"]
CALLS += ["'mget', KEYS[1], 'none'", "'append', KEYS[1], 1.5", "'ping'", "'select', 99", "'type', KEYS[1]"]
CALLS += ["'hset', KEYS[1], 'f', ARGV[1]", "'hgetall', KEYS[1]", "'zadd', KEYS[1], 0.25, 'm'", "'echo', {}"]
CALLS += ["'zscore', KEYS[1], 'm'", "'sadd', KEYS[1], 1", "'smembers', KEYS[1]", "'rpush', KEYS[1], 1, 2"]
CALLS += ["'lrange', KEYS[1], 0, -1", "'get'", "'nothing'", "'multi'", ""]
FAULTS = ["error('x')", "error({err='MY error'})", "return missing", "x = 1", "redis.call = 1", "return +"]
FAULTS += ["return 1 + {}", "\nreturn redis.setresp(4)", "rawset(_G, 'x', 1)", "return {pcall(error, 'x')}"]
SHEBANGS = ["#!lua\n", "#!lua flags=no-writes\n", "#!lua flags=allow-oom,allow-stale\n", "#!lua flags=x\n"]
FIELDS = ["b", "B", "h", "H", "i", "I3", "l", "L", "d", "f", "s", "c0", "x", ">", "<", "!", "!2"]


def name_of(script: str) -> str:
    return hashlib.sha1(script.encode()).hexdigest()


class Commands(RandomCommands):
    weights: ClassVar = {"EVAL": 8, "EVAL_RO": 2, "DEL": 2}

    def __init__(self, seed: int, version: tuple[int, ...]) -> None:
        super().__init__(seed, version)
        self.sent = ["never sent"]

    def reads_of(self, key: Argument) -> list[Command]:
        return [["TYPE", key], ["MGET", key]]

    def shapes(self) -> Shapes:
        return {
            "EVAL EVAL_RO": lambda: [self.script(), *self.keys_and_values()],
            "EVALSHA EVALSHA_RO": lambda: [self.name(), *self.keys_and_values()],
            "SCRIPT": lambda: self.random.choice([["LOAD", self.script()], ["EXISTS", self.name(), "x"]]),
            "DEL": lambda: [self.key()],
        }

    def keys_and_values(self) -> Command:
        return [self.pick([1] * 20 + [0, 2, 4, -1, "x"]), self.key(), self.key(), self.value()]

    def name(self) -> str:
        """Of a recent script, since Redis 7.0 never drops an old one."""
        name = name_of(self.random.choice(self.sent[-20:]) + self.random.choice(["", "", "", " --"]))
        return self.random.choice([name, name.upper()])

    def script(self) -> str:
        choice = self.random.choice
        calls = CALLS + (["'blpop', KEYS[1], 0"] if self.is_current else [])
        call = f"redis.{choice(['call', 'pcall'])}({choice(calls)})"
        fields = self.random.choices(FIELDS, k=4)
        numbers = ", ".join(self.random.choices(NUMBERS, k=4))
        packed = f"struct.pack('{' '.join(fields)}', {numbers})"
        body = choice(
            [
                f"return {call}",
                f"return {{type({call}), {call}}}",
                f"return {self.expression(TAGS)}",
                f"return cmsgpack.pack({self.expression([])}, {self.expression([])})",
                f"return {{cmsgpack.unpack(cmsgpack.pack({self.expression([])}))}}",
                f"return cjson.encode({self.expression([])})",
                f"return {{{packed}, struct.unpack('{' '.join(fields).replace('c0', 'c')}', {packed})}}",
                choice(FAULTS),
            ]
        )
        start = choice(SHEBANGS + [""] * 12) + choice(["", "redis.setresp(3) "])
        # The number keeps it apart from what an earlier sequence left in the caches.
        self.sent.append(f"{start}{body} --{self.random.getrandbits(48)}")
        return self.sent[-1]

    def expression(self, extras: list[str], depth: int = 0) -> str:
        if depth < 3 and self.random.random() < 0.4:
            items = (self.expression(extras, depth + 1) for _ in range(self.random.randint(0, 4)))
            return "{" + ", ".join(items) + "}"
        return self.random.choice([*NUMBERS, *STRINGS, "true", "false", "nil", *extras])
