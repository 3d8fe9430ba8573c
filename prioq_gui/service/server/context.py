"""What a handler is given beside its request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from prioq_gui.api.protocol import Subscribe
from prioq_gui.service.app import App
from prioq_gui.service.intake.edit import JobEditor
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.queue import Queue
from prioq_gui.service.sharing.roles import Caller


@dataclass(frozen=True)
class Context:
    app: App
    caller: Caller
    inspector: Inspector  # this connection's, which remembers the files that it has looked at
    subscribe: Callable[[Subscribe], None]  # starts this connection's updates
    abort: Callable[[int], None]  # gives up another call of this connection
    report: Callable[[str], None]  # tells the caller how far this one has come
    attached: bytes = b""  # that came with the call

    @property
    def queue(self) -> Queue:
        return self.app.queue

    @property
    def editor(self) -> JobEditor:
        return JobEditor(self.app, self.inspector, self.caller)


class LongAnswer(NamedTuple):
    """A result that was encoded piece by piece, and is sent that way."""

    pieces: list[bytes]


class Attached(NamedTuple):
    """Bytes that are sent as they are, after a reply that gives their number."""

    data: bytes
