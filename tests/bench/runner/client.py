"""A small blocking RESP2 client, for setting up and observing. Load comes from mayfly-load."""

import socket
from collections.abc import Sequence
from typing import Self

from .common import BenchError

Reply = str | int | list["Reply"] | None
Command = Sequence[object]

PIPELINE = 1000


class ReplyError(BenchError):
    """The server answered with an error."""


def encode(command: Command) -> bytes:
    words = [str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


class Client:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self._input = self.socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._input.close()
        self.socket.close()

    def call(self, *command: object) -> Reply:
        self.socket.sendall(encode(command))
        return self._read()

    def call_all(self, commands: Sequence[Command]) -> list[Reply]:
        replies: list[Reply] = []
        for start in range(0, len(commands), PIPELINE):
            batch = commands[start : start + PIPELINE]
            self.socket.sendall(b"".join(map(encode, batch)))
            replies += [self._read() for _ in batch]
        return replies

    def _read(self) -> Reply:
        line = self._input.readline().decode()
        if not line.endswith("\r\n"):
            raise ConnectionError("the server closed the connection")
        match line[0], line[1:-2]:
            case "+", text:
                return text
            case ":", number:
                return int(number)
            case "$", "-1":
                return None
            case "$", length:
                return self._input.read(int(length) + 2)[:-2].decode()
            case "*", count:
                return [self._read() for _ in range(int(count))]
        raise ReplyError(line.strip())
