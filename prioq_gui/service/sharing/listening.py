"""Opening a port to other computers."""

import asyncio
import errno
import hashlib
import socket
import ssl
import tempfile
from pathlib import Path

EVERYWHERE = ("0.0.0.0", "::")


def server_context(key: str, certificate: str, private_folder: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    with tempfile.TemporaryDirectory(dir=private_folder) as folder:  # `ssl` takes only files
        (pem := Path(folder, "identity.pem")).write_text(key + certificate, encoding="ascii")
        context.load_cert_chain(pem)
    return context


def fingerprint(certificate: str) -> str:
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()


def hash_of(secret: str) -> str:
    """What is stored of the secret in an invitation."""
    return hashlib.sha256(secret.encode()).hexdigest()


def task_token(token: str) -> str:
    """What lets the tasks on workers in, given the token that lets the host in."""
    return hash_of(f"task {token}")


async def bind(host: str, port: int) -> socket.socket:
    """Open a listening socket, on every network if the host is empty."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return await asyncio.to_thread(socket.create_server, (host, port), family=family)


async def bind_or_any(host: str, port: int | None, usual: int) -> socket.socket:
    """With no port given, take the usual one, or any other if that is in use."""
    try:
        return await bind(host, usual if port is None else port)
    except OSError as error:
        if port is not None or error.errno != errno.EADDRINUSE:
            raise
    return await bind(host, 0)


def has_closed(server: asyncio.Server) -> bool:
    """On Windows, asyncio closes the socket for good if one connection fails to be accepted."""
    return any(each.fileno() < 0 for each in server.sockets)


def explain(error: OSError, host: str, port: int | None) -> str:
    if error.errno == errno.EADDRINUSE:
        return f"another program has port {port}. Close it, or choose another with HOST:PORT."
    if error.errno == errno.EADDRNOTAVAIL or (error.errno or 0) < 0:
        return f"{host} is not an address of this computer."
    return f"{error.strerror or error}."
