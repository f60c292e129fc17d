"""A bare RESP connection, for tests that care about exact bytes or that misbehave on purpose."""

import socket
from dataclasses import dataclass
from typing import Any, Self

PATIENCE = 30.0
"""Seconds before a wait is given up. Long, because only a failing test ever uses it all."""

Argument = bytes | str | int | float


@dataclass(frozen=True)
class Error:
    """An error reply. It is returned, not raised, so that it compares like any other."""

    text: str


def encode(*arguments: Argument) -> bytes:
    words = [a if isinstance(a, bytes) else str(a).encode() for a in arguments]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


class Connection:
    """Reads a status as str, a bulk string as bytes, nil as None, and a map as dict.

    Reading from a connection that the server has closed raises ConnectionError.
    """

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def send_bytes(self, data: bytes) -> None:
        self.socket.sendall(data)

    def send(self, *arguments: Argument) -> None:
        self.send_bytes(encode(*arguments))

    def call(self, *arguments: Argument) -> Any:
        self.send(*arguments)
        return self.read()

    def read(self) -> Any:
        return self._read_reply([])

    def read_raw(self) -> bytes:
        """The next reply, exactly as it was sent."""
        pieces: list[bytes] = []
        self._read_reply(pieces)
        return b"".join(pieces)

    def read_until_closed(self) -> bytes:
        pieces = []
        try:
            while piece := self._input.read1():
                pieces.append(piece)
        except ConnectionResetError:
            pass  # This is how a close arrives if the server left some of our input unread.
        return b"".join(pieces)

    def _read_reply(self, pieces: list[bytes]) -> Any:
        line = self._input.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError(f"closed after {line!r}")
        pieces.append(line)
        kind, text = line[:1], line[1:-2].decode(errors="backslashreplace")
        match kind:
            case b"+":
                return text
            case b"-":
                return Error(text)
            case b":" | b"(":
                return int(text)
            case b",":
                return float(text)
            case b"#":
                return text == "t"
            case b"_" | b"$" | b"*" if text in ("", "-1"):
                return None
            case b"$" | b"=":
                pieces.append(self._input.read(int(text) + 2))
                if len(pieces[-1]) != int(text) + 2:
                    raise ConnectionError("closed inside a bulk string")
                return pieces[-1][:-2]
            case b"*" | b"~" | b">":
                return [self._read_reply(pieces) for _ in range(int(text))]
            case b"%":
                return {self._read_reply(pieces): self._read_reply(pieces) for _ in range(int(text))}
        raise AssertionError(f"not RESP: {line!r}")
