"""Scripts for several connections, whose outcome can be compared between servers."""

from resp import Connection
from servers import Server


def drain(connection: Connection) -> list[bytes]:
    """The frames that the connection has coming, as they were sent. The last is the reply to a PING."""
    connection.send("PING", "drained")
    frames = [connection.read_raw()]
    while b"drained" not in frames[-1]:
        frames.append(connection.read_raw())
    return frames


def converse(server: Server, script: str, protocol: int) -> list[tuple[str, str, list[bytes]]]:
    """Each line is a connection's name and an inline command, in which {name} stands for a connection's id.

    Returns what each connection receives after each line. Every command must have a reply.
    """
    lines = [line.split(maxsplit=1) for line in script.strip().splitlines()]
    connections = {name: server.connect() for name in dict.fromkeys(name for name, _ in lines)}
    ids = {name: connection.call("CLIENT", "ID") for name, connection in connections.items()}
    for connection in connections.values():
        connection.call("HELLO", protocol)
    queueing = set()
    received = []
    for speaker, command in lines:
        connections[speaker].send_bytes(command.format(**ids).encode() + b"\r\n")
        received.append((command, speaker, [connections[speaker].read_raw()]))
        if command in ("MULTI", "EXEC"):
            queueing ^= {speaker}
        received += [
            (command, name, drain(each)) for name, each in connections.items() if name not in queueing
        ]
    return received
