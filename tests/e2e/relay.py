"""A TCP relay on loopback, which gives a test a link between nodes that it can cut or stall."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

HOST = "127.0.0.2"
BULK = 1 << 20


class Relay:
    """Carries connections to HOST:port on to 127.0.0.1:port."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._listener = socket.create_server((HOST, port))
        self._ends: list[socket.socket] = []
        self._bulk_flows = threading.Event()
        self._bulk_flows.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def cut(self) -> None:
        """Breaks the open connections. New ones get through."""
        _shut(*self._ends)

    @contextmanager
    def bulk_stalled(self) -> Iterator[None]:
        """Holds each connection once it has carried BULK more bytes, as a sync does and heartbeats do not."""
        self._bulk_flows.clear()
        try:
            yield
        finally:
            self._bulk_flows.set()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                caller, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(caller,), daemon=True).start()

    def _serve(self, caller: socket.socket) -> None:
        with caller, suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as callee:
            self._ends += [caller, callee]
            answers = threading.Thread(target=self._copy, args=(callee, caller), daemon=True)
            answers.start()
            self._copy(caller, callee)
            answers.join()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        carried = 0
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sink.sendall(data)
                carried = 0 if self._bulk_flows.is_set() else carried + len(data)
                if carried > BULK:
                    self._bulk_flows.wait()
        _shut(source, sink)


def _shut(*ends: socket.socket) -> None:
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
