"""Opening a connection to the queue, and reading its messages.

Every command loads this module, so what only a start or an upgrade needs is imported there.
"""

import os
import re
import socket
import time
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args

import msgspec

from prioq_gui import __version__
from prioq_gui.api.protocol_core import (
    VERSION,
    Call,
    Endpoint,
    Hello,
    Refusal,
    Reply,
    Request,
    Welcome,
    Working,
    encode,
)
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.home import Home
from prioq_gui.versions import compared_with_ours

if TYPE_CHECKING:
    from prioq_gui.api.protocol import Incoming

START_SECONDS = 60.0
_GREETING_SECONDS = 10.0
_SILENCES_OF_A_FROZEN_QUEUE = 2
_RESTART_SECONDS = 1.0
_POLL_SECONDS = 0.02
_NOT_KNOWN = r"The queue cannot read that request: (.* at `\$\.op`|Object contains unknown field)"

Result = TypeVar("Result")
_answer_decoder = msgspec.json.Decoder(Welcome | Reply | Refusal | Working)


class NotRunningError(PrioQError):
    """There is no queue process, and the caller asked not to start one."""


class FrozenError(PrioQError):
    """There is a queue process, and it does not answer."""

    def __init__(self, pid: int) -> None:
        super().__init__(
            f"The queue, process {pid}, does not answer. Its jobs are saved, and running tasks go "
            "on. To replace it, run: prioq service restart"
        )
        self.pid = pid


def open_connection(home: Home, start: bool) -> socket.socket:
    """Connect to the queue process and exchange greetings.

    With `start`, start it if it is not running, and replace it if it is an older version.
    """
    deadline = time.monotonic() + START_SECONDS
    connection, welcome = _reach(home, start, deadline)
    while start and compared_with_ours(welcome.version) < 0:
        from prioq_gui.api.protocol import Shutdown
        from prioq_gui.client import upgrade

        with upgrade.sole_starter(home) as ours_to_do:
            if ours_to_do:
                upgrade.ask_to_leave(connection, encode_call(1, Shutdown(handover=True)))
                # Replace it only once: our own program may now be an older one on disk.
                connection, welcome = _reach(home, start, deadline, handing_over=True)
                break
        if time.monotonic() > deadline:
            break
        connection.close()
        time.sleep(_POLL_SECONDS)
        connection, welcome = _reach(home, start, deadline)
    if welcome.protocol != VERSION:
        connection.close()
        newer = welcome.protocol > VERSION
        remedy = (
            "Open the newer PrioQ instead." if newer else "Open this PrioQ's window to update it."
        )
        raise PrioQError(
            f"The queue is run by PrioQ {welcome.version or 'of another version'}, "
            f"which this PrioQ {__version__} cannot talk to. {remedy}"
        )
    return connection


def _reach(
    home: Home, start: bool, deadline: float, handing_over: bool = False
) -> tuple[socket.socket, Welcome]:
    """Greet the queue process, starting its watchdog until one answers if `start` is set."""
    watchdog = None
    next_start, silences = 0.0, 0
    while True:
        endpoint = read_endpoint(home)
        try:
            if endpoint is not None and (greeted := _greet(endpoint)) is not None:
                return greeted
        except TimeoutError:
            from prioq_gui.client.frozen import queue_process

            if read_endpoint(home) != endpoint:  # a share kept the port of a dead one open
                continue
            if (process := queue_process(home)) is not None:
                silences += 1
                if silences >= (_SILENCES_OF_A_FROZEN_QUEUE if start else 1):
                    raise FrozenError(process.pid) from None
        if not start:
            raise NotRunningError("The queue is not running.")
        from prioq_gui.client import upgrade
        from prioq_gui.client.starter import start_error, start_queue

        now = time.monotonic()
        status = None if watchdog is None else watchdog.poll()
        # Our watchdog exits with 0 if another is running, and that one's queue may have failed.
        if now > deadline or (status or 0) > 0 or (status == 0 and home.start_error.exists()):
            raise start_error(home)
        # Start a watchdog again now and then: ours may have given way to one that was exiting.
        due = watchdog is None or (watchdog.returncode is not None and now > next_start)
        if due and (handing_over or not upgrade.is_under_way(home)):
            watchdog, next_start = start_queue(home), now + _RESTART_SECONDS
        time.sleep(_POLL_SECONDS)


def read_endpoint(home: Home) -> Endpoint | None:
    try:
        with open(home.endpoint_file, "rb") as file:
            return msgspec.json.decode(file.read(), type=Endpoint)
    except (OSError, msgspec.DecodeError):
        return None


def _greet(endpoint: Endpoint) -> tuple[socket.socket, Welcome] | None:
    """Connect and say hello. None if nothing listens there, or answers with our queue's proof."""
    connection = socket.socket()
    try:
        connection.settimeout(_GREETING_SECONDS)
        connection.connect(("127.0.0.1", endpoint.port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(encode(Hello(VERSION, endpoint.token)))
        # Unbuffered, so that whatever follows the welcome is left for the caller.
        with connection.makefile("rb", buffering=0) as stream:
            answer = decode(stream.readline(limits.GREETING_BYTES))
        if isinstance(answer, Welcome) and answer.proof == endpoint.proof:
            connection.settimeout(None)
            return connection, answer
    except TimeoutError:
        connection.close()
        raise
    except (OSError, msgspec.DecodeError):
        pass
    connection.close()
    return None


def decode(line: bytes) -> "Incoming":
    """Read a message. The rest of the protocol is loaded only for one that is not an answer."""
    message: Incoming
    try:
        message = _answer_decoder.decode(line)
    except msgspec.ValidationError:
        from prioq_gui.api import protocol

        message = msgspec.json.decode(line, type=protocol.Incoming)
    return message


def encode_call(call_id: int, request: Request[Any], progress: bool = False) -> bytes:
    """The line has a key of its own, so it is safe to send again."""
    line = encode(Call(call_id, msgspec.Raw(encode(request)[:-1]), os.urandom(16).hex(), progress))
    if len(line) > limits.MESSAGE_BYTES:
        raise BadInputError(
            f"That is more than {limits.MESSAGE_BYTES >> 20} MB at once. Send it in parts."
        )
    return line


def result_of(request: Request[Result], answer: Reply | Refusal) -> Result:
    """Decode a reply as the type that its request declares, or raise the refusal."""
    if isinstance(answer, Refusal):
        if re.match(_NOT_KNOWN, answer.error):
            raise BadInputError(
                "The queue's computer runs an older PrioQ, which cannot do that. Update it there."
            )
        raise answer.as_error()
    (result_type,) = get_args(cast(Any, request).__orig_bases__[0])
    return cast(Result, msgspec.json.decode(answer.result, type=result_type))
