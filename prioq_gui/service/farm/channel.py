"""A worker's TLS connection to the farm's one port: its greeting, and messages with bytes between.

Workers open every connection, so they need no port of their own. All of it blocks.
"""

import contextlib
import errno
import socket
import ssl
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from prioq_gui.client.invitations import FarmInvitation
from prioq_gui.client.keepalive import keep_alive
from prioq_gui.common import limits
from prioq_gui.common.errors import PrioQError
from prioq_gui.service.farm.certificates import credentials_from, fingerprint_of
from prioq_gui.store.contents import BLOCK_BYTES

PROTOCOL = "prioq-farm/2"  # agreed in the handshake; 0.1.0 knows none, and speaks Dask at once
_SIZE_BYTES = 4

# The worker calls the scheduler, waits for the scheduler to call it, or moves a task's files.
Purpose = Literal["call", "wait", "files"]


class Greeting(Struct, kw_only=True):
    secret: str  # the invitation's
    computer: str  # the identity that the worker has made for itself
    session: str  # new each time that it joins
    purpose: Purpose


class Admitted(Struct, tag="admitted"):
    pass


class Refused(Struct, tag="refused"):
    text: str
    is_final: bool = True


class RefusedError(PrioQError):
    def __init__(self, text: str, is_final: bool = True) -> None:
        super().__init__(text)
        self.is_final = is_final


class Channel:
    """Each message is MessagePack after its length. An empty one says that the other is busy."""

    def __init__(self, connection: ssl.SSLSocket) -> None:
        self.socket = connection

    def send(self, message: Struct | None) -> None:
        encoded = msgspec.msgpack.encode(message) if message is not None else b""
        self.socket.sendall(len(encoded).to_bytes(_SIZE_BYTES) + encoded)

    def receive(self, kind: Any, most: int = limits.FARM_MESSAGE_BYTES) -> Any:
        """The next message, which must be of this type or a refusal."""
        while not (size := int.from_bytes(b"".join(self.blocks(_SIZE_BYTES)))):
            if most < limits.FARM_MESSAGE_BYTES:  # a stranger must not keep us waiting so
                break
        try:
            encoded = b"".join(self.blocks(size)) if size <= most else b""
            message = msgspec.msgpack.decode(encoded, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise ConnectionAbortedError from None
        if isinstance(message, Refused):
            raise RefusedError(message.text, message.is_final)
        return message

    def blocks(self, count: int) -> Iterator[bytes]:
        """Exactly this many bytes. What came before a break is given too."""
        buffer = memoryview(bytearray(min(count, BLOCK_BYTES)))
        while count > 0:
            filled, wanted = 0, min(count, BLOCK_BYTES)
            try:
                while filled < wanted:
                    if not (more := self.socket.recv_into(buffer[filled:wanted])):
                        raise ConnectionResetError
                    filled += more
            except OSError:
                yield bytes(buffer[:filled])
                raise
            count -= filled
            yield bytes(buffer[:filled])

    def close(self) -> None:
        self.socket.close()


def cut(connection: socket.socket) -> None:
    """End a connection that another thread or a loop is using, which then closes it."""
    with contextlib.suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def is_of_the_disk(error: OSError) -> bool:
    """As opposed to the network's, which is worth trying again."""
    of_disks = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EFBIG, errno.ESTALE)
    is_of_tls = isinstance(error, ssl.SSLError)  # which has numbers of its own
    return error.filename is not None or (error.errno in of_disks and not is_of_tls)


def prepare(connection: socket.socket) -> None:
    connection.settimeout(limits.GREETING_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    keep_alive(connection)


class Dialler:
    def __init__(self, invitation: FarmInvitation, computer: str) -> None:
        self._invitation, self._computer = invitation, computer
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.minimum_version, self.context.check_hostname = ssl.TLSVersion.TLSv1_3, False
        self.context.set_alpn_protocols([PROTOCOL])
        if invitation.fingerprint:
            self.context.verify_mode = ssl.CERT_NONE
        else:
            self.context.load_verify_locations(cadata=credentials_from(invitation.secret).ca)

    def dial(self, purpose: Purpose, session: str = "") -> Channel:
        """Raises `RefusedError`, or `OSError` if the farm does not answer."""
        invitation = self._invitation
        unknown = f"The farm at {invitation.address} does not accept this invitation."
        unknown += " Ask for a new one."
        with contextlib.ExitStack() as on_failure:
            plain = socket.create_connection((invitation.host, invitation.port), 5)
            prepare(on_failure.enter_context(plain))
            try:
                secure = on_failure.enter_context(self.context.wrap_socket(plain))
            except ssl.SSLCertVerificationError:
                raise RefusedError(unknown) from None
            if secure.selected_alpn_protocol() != PROTOCOL:
                older = f"The farm at {invitation.address} has an older PrioQ. Install the same."
                raise RefusedError(older, is_final=False)
            theirs = secure.getpeercert(binary_form=True) or b""
            if invitation.fingerprint not in ("", fingerprint_of(theirs)):
                raise RefusedError(unknown)
            channel, secret = Channel(secure), invitation.secret
            channel.send(
                Greeting(secret=secret, computer=self._computer, session=session, purpose=purpose)
            )
            try:
                channel.receive(Admitted | Refused)
            except RefusedError as error:
                raise RefusedError(str(error) or unknown, error.is_final) from None
            secure.settimeout(limits.TRANSFER_SILENCE_SECONDS)
            on_failure.pop_all()
            return channel
