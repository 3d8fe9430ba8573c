"""Opening a connection to the queue, and reading its messages."""

import socket
import subprocess
import time
from typing import Any, TypeVar, cast, get_args

import msgspec

from prioq_gui.client import protocol
from prioq_gui.client.protocol import Endpoint, Hello, Incoming, Refusal, Reply, Request, Welcome
from prioq_gui.client.starter import read_endpoint, start_error, start_queue
from prioq_gui.home import Home
from prioq_gui.jobs import limits
from prioq_gui.jobs.errors import BadInputError, PrioQError

START_SECONDS = 60.0
_GREETING_SECONDS = 10.0
_RESTART_SECONDS = 1.0

Result = TypeVar("Result")
_decoder = msgspec.json.Decoder(Incoming)


class NotRunningError(PrioQError):
    """There is no queue process, and the caller asked not to start one."""


def open_connection(home: Home, start: bool) -> socket.socket:
    """A socket to the queue process, with the greetings done."""
    deadline = time.monotonic() + START_SECONDS
    watchdog: subprocess.Popen[bytes] | None = None
    next_start = 0.0
    while True:
        endpoint = read_endpoint(home)
        if endpoint is not None and (connection := _greet(endpoint)) is not None:
            return connection
        if not start:
            raise NotRunningError("The queue is not running.")
        now = time.monotonic()
        status = None if watchdog is None else watchdog.poll()
        # Ours leaves with 0 if there is another, which may be failing in its turn.
        if now > deadline or (status or 0) > 0 or (status == 0 and home.start_error.exists()):
            raise start_error(home)
        # Ours may have met another that was just leaving, so start one again now and then.
        if watchdog is None or (watchdog.returncode is not None and now > next_start):
            watchdog, next_start = start_queue(home), now + _RESTART_SECONDS
        time.sleep(0.02)


def _greet(endpoint: Endpoint) -> socket.socket | None:
    connection = socket.socket()
    try:
        connection.settimeout(_GREETING_SECONDS)
        connection.connect(("127.0.0.1", endpoint.port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(protocol.encode(Hello(protocol.VERSION, endpoint.token)))
        with connection.makefile("rb", buffering=0) as stream:
            answer = decode(stream.readline(limits.GREETING_BYTES))
        if isinstance(answer, Welcome) and answer.proof == endpoint.proof:
            connection.settimeout(None)
            return connection
    except (OSError, msgspec.DecodeError):
        pass
    connection.close()
    return None


def decode(line: bytes) -> Incoming:
    message: Incoming = _decoder.decode(line)
    return message


def encode_call(call_id: int, request: Request[Any]) -> bytes:
    line = protocol.encode(protocol.Call(call_id, msgspec.Raw(protocol.encode(request)[:-1])))
    if len(line) > limits.MESSAGE_BYTES:
        raise BadInputError(
            f"That is more than {limits.MESSAGE_BYTES >> 20} MB at once. Send it in parts."
        )
    return line


def result_of(request: Request[Result], answer: Reply | Refusal) -> Result:
    if isinstance(answer, Refusal):
        raise answer.as_error()
    (result_type,) = get_args(cast(Any, request).__orig_bases__[0])
    return cast(Result, msgspec.json.decode(answer.result, type=result_type))
