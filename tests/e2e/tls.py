"""Certificates made by the openssl command, and servers and connections that speak TLS."""

import ssl
import subprocess
from pathlib import Path
from typing import Any

from resp import PATIENCE, Argument, Connection
from servers import MAYFLY, Cluster, Server, Servers, flags, peer_list

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]


def openssl(*arguments: object) -> None:
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True, timeout=PATIENCE)


class Authority:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.cert, self.key = directory / "ca.crt", directory / "ca.key"
        subject = f"/CN={directory.name}"
        openssl("req", "-x509", *NEW_KEY, "-subj", subject, "-keyout", self.key, "-out", self.cert)
        self.node = self.issue("node")
        self.client = self.issue("client", "extendedKeyUsage=clientAuth")

    def issue(
        self, name: str, *extensions: str, host: str = "IP:127.0.0.1", days: int = 2
    ) -> tuple[str, str]:
        """Returns the paths of a new certificate and its key."""
        cert, key, request = (str(self.directory / f"{name}.{suffix}") for suffix in ("crt", "key", "csr"))
        additions = [word for text in (f"subjectAltName={host}", *extensions) for word in ("-addext", text)]
        openssl("req", *NEW_KEY, "-subj", f"/CN={name}", *additions, "-keyout", key, "-out", request)
        signer = ["-CA", self.cert, "-CAkey", self.key, "-copy_extensions", "copy"]
        openssl("x509", "-req", "-in", request, *signer, "-days", days, "-out", cert)
        return cert, key

    def settings(self, identity: tuple[str, str] | None = None) -> dict[str, Argument]:
        cert, key = identity or self.node
        return {"tls_cert_file": cert, "tls_key_file": key, "tls_ca_cert_file": str(self.cert)}

    def context(self, identity: tuple[str, str] | None = None) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.cert)
        if identity:
            context.load_cert_chain(*identity)
        return context

    def redis_py_options(self) -> dict[str, Any]:
        cert, key = self.client
        return {"ssl": True, "ssl_ca_certs": str(self.cert), "ssl_certfile": cert, "ssl_keyfile": key}

    def cli_options(self) -> list[str]:
        return ["--tls", "--cacert", str(self.cert), "--cert", self.client[0], "--key", self.client[1]]


class TlsConnection(Connection):
    socket: ssl.SSLSocket

    def __init__(
        self, port: int, context: ssl.SSLContext, prefix: bytes = b"", session: ssl.SSLSession | None = None
    ) -> None:
        """`prefix` is sent in the clear."""
        super().__init__(port)
        self._input.close()
        self.send_bytes(prefix)
        self.socket = context.wrap_socket(self.socket, server_hostname="127.0.0.1", session=session)
        self._input = self.socket.makefile("rb")


class TlsServer(Server):
    """A node whose only client port speaks TLS. Its clients show a certificate from `authority`."""

    def __init__(
        self, servers: Servers, authority: Authority, port: int | None = None, **settings: Argument
    ) -> None:
        port = port or servers.free_ports(1)[0]
        directory = servers.directory / str(port)
        settings = {"port": 0, "tls_port": port, "dir": str(directory)} | authority.settings() | settings
        super().__init__([MAYFLY, *flags(settings)], port, directory)
        self.authority = authority
        servers.callback(self.close)
        self.start()

    def connect(self, port: int | None = None, context: ssl.SSLContext | None = None) -> TlsConnection:
        context = context or self.authority.context(self.authority.client)
        return self._clients.enter_context(TlsConnection(port or self.port, context))

    def info(self, *sections: str) -> Any:
        """On a bare connection, since redis-py loads all the system's authorities for each of its own."""
        with TlsConnection(self.port, self.authority.context(self.authority.client)) as connection:
            lines = connection.call("INFO", *sections).decode().splitlines()
        fields = (line.split(":", 1) for line in lines if ":" in line)
        return {name: int(value) if value.isdigit() else value for name, value in fields}

    def _new_client(self, **options: Any) -> Any:
        return super()._new_client(**self.authority.redis_py_options(), **options)


def tls_cluster(servers: Servers, authority: Authority, **settings: Argument) -> Cluster:
    """Each node's primary-port is its port plus three."""
    ports = servers.free_ports(6)[:3]
    peers = peer_list(ports)
    return Cluster(
        [TlsServer(servers, authority, p, peers=peers, primary_port=p + 3, **settings) for p in ports]
    )
