"""The client for scripts and the command line."""

import contextlib
import io
import math
import os
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypeVar

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol_core import Add, Refusal, Reply, Request, Working
from prioq_gui.api.reports import UMASK_VARIABLE
from prioq_gui.client.connection import decode, open_connection, read_endpoint, result_of
from prioq_gui.client.invitations import colour_warnings, encode_for, joined, keeps_dropping
from prioq_gui.client.task_queue import task_queue
from prioq_gui.common.errors import PrioQError, UnsharedError
from prioq_gui.home import Home

if TYPE_CHECKING:
    from prioq_gui.api.protocol import Incoming, Update
    from prioq_gui.api.travel import Leaving
    from prioq_gui.api.views import JobView, QueueStatus
    from prioq_gui.client.forwarding import Forwarding

Result = TypeVar("Result")
_RESENDS = 5
_MAKING_MORE = ("retry", "restore", "duplicate", "finals", "edit", "edit_many", "apply_fit")
_RECONNECT_SECONDS = 120
_SECONDS_TO_FIRST_LOOK, _MOST_SECONDS_BETWEEN_LOOKS = 0.05, 2.0


def caller_environment() -> dict[str, str]:
    """This process's umask and variables, less any whose bytes are not text, as JSON needs."""
    os.umask(umask := os.umask(0o077))  # the only way to read it
    return {
        name: value
        for name, value in {**os.environ, UMASK_VARIABLE: f"{umask:03o}"}.items()
        if (name + value).encode(errors="replace").decode() == name + value
    }


def submission(jobs: Sequence[JobRequest]) -> Add:
    """A request to add these jobs, in this process's folder and environment."""
    return Add(list(jobs), os.urandom(16).hex(), os.getcwd(), caller_environment())


class TimeIsUpError(PrioQError):
    """A client's deadline has passed."""


class _Answers(io.RawIOBase):
    """Ends when the queue has been replaced. A share can keep a dead process's sockets open."""

    def __init__(
        self, connection: socket.socket, home: Home | None, deadline: Callable[[], float]
    ) -> None:
        self._connection, self._home, self._deadline = connection, home, deadline
        self._endpoint = home and read_endpoint(home)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        seconds = _SECONDS_TO_FIRST_LOOK
        try:
            while True:
                if (left := self._deadline() - time.monotonic()) <= 0:
                    raise TimeIsUpError("The time is up.")
                self._connection.settimeout(min(seconds, left))
                seconds = min(2 * seconds, _MOST_SECONDS_BETWEEN_LOOKS)
                with contextlib.suppress(TimeoutError):
                    return self._connection.recv_into(buffer)
                if self._home and read_endpoint(self._home) != self._endpoint:
                    return 0
        finally:
            self._connection.settimeout(None)


class Client:
    """Talks to the queue that this user has connected to, or else to their own.

    Their own is started on first use. With `local`, or with `start` false, it is always their own.
    Inside a task, it is the queue that runs the task.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, start: bool = True, local: bool = False
    ) -> None:
        self._home = Home.find() if home is None else Home.inside(home)
        self._start = start
        of_task = task_queue() if home is None else None
        if of_task is not None and not (of_task.is_relayed and (local or not start)):
            self._home, self._start, local = of_task.home, start and not of_task.is_relayed, True
        self._invitation = joined(self._home) if start and not local else None
        self.deadline = math.inf  # by `time.monotonic`, after which a wait raises `TimeIsUpError`
        self.may_send: Callable[[Leaving], bool] = lambda leaving: True  # asked of a guest
        self._own_queue: Client | None = None  # which sends a guest's files
        self._forwarding: Forwarding[Any] | None = None
        self._was_connected = self._was_refused = self._has_fetched = False
        self._link: tuple[socket.socket, BinaryIO] | None = None
        self._calls = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._own_queue is not None:
            self._own_queue.close()
        for end in self._link or ():
            end.close()
        self._link = None

    def add(self, *jobs: JobRequest) -> list[int]:
        """Add the jobs, all or none, and return their ids once they are safe on disk."""
        return self.send(submission(jobs)).ids

    def send(
        self, request: Request[Result], on_progress: Callable[[str], None] | None = None
    ) -> Result:
        """Send a request and wait for its result. It is sent again if the queue restarts."""
        self._was_refused, self._forwarding = False, None
        try:
            result = self._send(request, on_progress)
        except UnsharedError:
            from prioq_gui.client.forwarding import DeclinedError, Forwarding, can_forward

            if self._invitation is None or not can_forward(request):
                raise
        else:
            if self.has_sent_files:
                with contextlib.suppress(PrioQError):  # the request itself was carried out
                    self._follow_up(request, result)
            return result
        self._was_refused = True
        self._forwarding = forwarding = Forwarding(self._invitation, request, caller_environment())
        while leaving := (answer := self._courier().send(forwarding.message, on_progress)).leaving:
            self._forwarding = None
            if forwarding.is_news(leaving) and not self.may_send(leaving):
                raise DeclinedError
            forwarding.agree(leaving)
            self._forwarding = forwarding
        return forwarding.result(answer)

    def _follow_up(self, request: Request[Any], result: object) -> None:
        from prioq_gui.api.travel import GetNewer
        from prioq_gui.api.views import JobDetail

        if request.__struct_config__.tag in _MAKING_MORE:
            self.fetch_results()
        elif isinstance(result, JobDetail) and result.parcel:
            newer = self._courier().send(GetNewer(result.parcel, result.file))
            result.newer_save, result.newer_version = newer

    def warnings_about(self, file: str) -> list[str]:
        """Those that only this end can know of."""
        return colour_warnings(file) if self._invitation else []

    @property
    def has_sent_files(self) -> bool:
        return self._invitation is not None and os.path.exists(self._home.courier_file)

    def fetch_results(self) -> None:
        """If files were sent from here, have the queue process here bring their results home."""
        from prioq_gui.api.travel import FetchResults

        if self._invitation is not None and self.has_sent_files:
            self._courier().send(FetchResults(self._invitation.text))

    def forget_fetch_errors(self) -> None:
        """So that waiting tries again, and does not end on a problem that has been mended."""
        from prioq_gui.api.travel import TellHome

        if self.has_sent_files:
            with contextlib.suppress(PrioQError):  # as by a host of an earlier release
                self.send(TellHome([], afresh=True))

    def awaits_results(self, job: "JobView", status: "QueueStatus") -> bool:
        """Whether some of the job's files are still on their way to this computer."""
        if not (job.comes_to(status) and self.has_sent_files):
            return False
        if not self._has_fetched:
            self.fetch_results()
        self._has_fetched = True
        return not job.fetch_error

    def _courier(self) -> "Client":
        if self._own_queue is None:
            self._own_queue = Client(self._home.data, local=True)
            self._own_queue._home = self._home
        return self._own_queue

    def _send(self, request: Request[Result], on_progress: Callable[[str], None] | None) -> Result:
        self._calls += 1
        line = encode_for(self._invitation, self._calls, request, on_progress is not None)
        for _ in range(_RESENDS):
            try:
                if self._link is None:
                    connection = self._connect()
                    home = None if self._invitation else self._home
                    answers = _Answers(connection, home, lambda: self.deadline)
                    self._link = connection, io.BufferedReader(answers)
                self._link[0].sendall(line)
                while True:
                    answer = self._receive()
                    if isinstance(answer, Reply | Refusal) and answer.id in (self._calls, 0):
                        return result_of(request, answer)
                    if isinstance(answer, Working) and on_progress is not None:
                        on_progress(answer.text)
            except OSError:
                self.close()
        raise keeps_dropping(self._home, self._invitation)

    def give_up(self, request: Request[Result]) -> Result | None:
        """After `send` was interrupted. Its result, if the request was too far on to be stopped."""
        from prioq_gui.api.protocol import Abort

        if self._was_refused:
            forwarding = self._forwarding
            done = forwarding and self._courier().give_up(forwarding.message)
            return forwarding.result(done) if forwarding and done and not done.leaving else None
        if self._link is not None:
            with contextlib.suppress(OSError, PrioQError):
                abort = encode_for(self._invitation, self._calls + 1, Abort(self._calls), False)
                self._link[0].sendall(abort)
                while True:
                    answer = self._receive()
                    if isinstance(answer, Reply | Refusal) and answer.id in (self._calls, 0):
                        return result_of(request, answer)
        return None

    def _connect(self) -> socket.socket:
        if self._invitation is None:
            return open_connection(self._home, self._start)
        from prioq_gui.client.remote_queue import UnreachableError, visit

        # A first connection fails at once; one that has dropped is given time to come back.
        deadline = time.monotonic() + (_RECONNECT_SECONDS if self._was_connected else 0)
        while True:
            try:
                connection, self._was_connected = visit(self._invitation), True
                return connection
            except UnreachableError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(1)

    def updates(self, jobs: Sequence[int] | None = None) -> Iterator["Update"]:
        """Yield the state of these jobs, or all, and then every change.

        If the queue restarts, the updates begin again at number 1.
        """
        from prioq_gui.api.protocol import Goodbye, Subscribe, Update

        while True:
            self.send(Subscribe(None if jobs is None else list(jobs)))
            with contextlib.suppress(OSError):
                while not isinstance(message := self._receive(), Goodbye):
                    if isinstance(message, Update):
                        yield message
                if not (message.handover or self._invitation):
                    raise PrioQError("The queue was stopped. Its jobs are kept for the next start.")
            self.close()

    def _receive(self) -> "Incoming":
        line = self._link[1].readline() if self._link else b""
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        return decode(line)
