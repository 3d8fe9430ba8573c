"""Posts one address's alerts: merged, in turn, and again until they are taken."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime

from prioq_gui.api.alerts import EVENTS, AlertView, Event
from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import threads
from prioq_gui.common.errors import BadInputError, PrioQError, WaitError
from prioq_gui.recipes.webhook import host_of, post_within
from prioq_gui.service import fatal
from prioq_gui.service.alerts import formats, sentences
from prioq_gui.service.problem import Problem
from prioq_gui.store.alerts import WAITING_PER_ADDRESS, Address, Outbox
from prioq_gui.store.errors import SaveError

QUIET_SECONDS = 3.0  # without another alert of the event, before its message goes
LONGEST_GATHERING_SECONDS = 60.0
PROMPT_MESSAGES, PROMPT_SECONDS = 5, 300.0  # past so many in that time, an event gathers longest
JOBS_PER_MESSAGE = 200  # to a plain webhook, which gets each job whole
ANSWER_SECONDS = 15.0
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 2.0, 300.0
FAILURES_BEFORE_A_NOTICE = 3

_log = logging.getLogger(__name__)


class Sender:
    """Each post has a thread of its own, so a server that hangs holds up no other."""

    def __init__(self, address: Address, outbox: Outbox, on_change: Callable[[], None]) -> None:
        self.address = address
        self.failure = ""
        self.problem = Problem(f"alert-{address.id}", on_change)
        self._outbox, self._host = outbox, host_of(address.url)
        self._failures = 0
        self._taken: tuple[Event, int] | None = None
        self._stirred = asyncio.Event()
        self._arrivals: dict[Event, tuple[float, float]] = {}  # the first and last of those waiting
        self._recent = {event: deque[float](maxlen=PROMPT_MESSAGES) for event in EVENTS}
        asked = float(outbox.marks.get(("retry", str(address.id)), 0)) - time.time()
        self._not_before = time.monotonic() + min(asked, limits.RETRY_AFTER_SECONDS)
        for event in outbox.counts(address.id):
            self.hear_of(event)
        self._task = fatal.vital(self._keep_sending())

    @property
    def has_alerts(self) -> bool:
        return bool(self._arrivals)

    def view(self) -> AlertView:
        address = self.address
        sent = self._outbox.marks.get(("sent", str(address.id)))
        return AlertView(
            id=address.id,
            host=self._host,
            format=address.format,
            events=address.events,
            at=address.at,
            waiting=sum(self._outbox.counts(address.id).values()),
            sent=datetime.fromtimestamp(float(sent)).astimezone() if sent else None,
            problem=self.failure,
        )

    def hear_of(self, event: Event) -> None:
        """An alert of this event has been saved."""
        now = time.monotonic()
        self._arrivals[event] = self._arrivals.get(event, (now, now))[0], now
        self._stirred.set()

    def close(self) -> None:
        self._task.cancel()
        with contextlib.suppress(SaveError):  # no other address will have its id
            self._outbox.forget(self.address.id)

    async def send_test(self) -> None:
        await self._post(sentences.TEST)
        self._note_success()

    def _due(self, event: Event) -> float:
        (first, last), recent = self._arrivals[event], self._recent[event]
        due = min(last + QUIET_SECONDS, first + LONGEST_GATHERING_SECONDS)
        if len(recent) == PROMPT_MESSAGES and first - recent[0] < PROMPT_SECONDS:
            due = max(due, recent[-1] + LONGEST_GATHERING_SECONDS)
        return max(due, self._not_before)

    async def _keep_sending(self) -> None:
        while True:
            self._stirred.clear()
            event = min(self._arrivals, key=self._due, default=None)
            if event is None or self._due(event) > time.monotonic():
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(event and self._due(event) - time.monotonic()):
                        await self._stirred.wait()
                continue
            try:
                await self._send(event)
            except PrioQError as error:
                # To the back of the line, in case it is only this message that is refused.
                self._arrivals[event] = self._arrivals.pop(event)
                self._note_failure(error)

    async def _send(self, event: Event) -> None:
        number, began = self.address.id, time.monotonic()
        most, read = WAITING_PER_ADDRESS, formats.LINES_LISTED
        if event == "morning":
            most = read = 1
        elif self.address.format == "webhook":
            most = read = JOBS_PER_MESSAGE
        self._remove_taken()
        batch = self._outbox.oldest(number, event, most, read)
        if batch.size:
            await self._post(sentences.message_of(batch))
            self._taken = event, batch.last_id
            self._remove_taken()
            self._note_success()
            _log.info("Alert address %d took a message: %d × %s", number, batch.size, event)
        if batch.size < most:
            self._recent[event].append(time.monotonic())
            if (last := self._arrivals.pop(event)[1]) > began:
                self._arrivals[event] = last, last

    def _remove_taken(self) -> None:
        """Remembered until it succeeds, or a full disk would have the message sent on and on."""
        if self._taken is not None:
            self._outbox.remove(self.address.id, *self._taken)
        self._taken = None

    async def _post(self, message: formats.Message) -> None:
        url, body, headers = formats.post_for(self.address.url, self.address.format, message)
        await asyncio.wrap_future(threads.submit(post_within, url, body, ANSWER_SECONDS, headers))

    def _note_success(self) -> None:
        self.failure, self._failures, self._not_before = "", 0, 0.0
        self.problem.clear()
        self._mark("sent", time.time())
        self._stirred.set()

    def _note_failure(self, error: PrioQError) -> None:
        self.failure, self._failures = str(error), self._failures + 1
        wait = min(FIRST_RETRY_SECONDS * 2.0 ** min(self._failures - 1, 20), LONGEST_RETRY_SECONDS)
        if isinstance(error, WaitError):
            wait = max(wait, error.seconds)
            self._mark("retry", time.time() + error.seconds)
        self._not_before = time.monotonic() + wait
        if self._failures >= FAILURES_BEFORE_A_NOTICE or isinstance(error, BadInputError):
            # A wait's length changes each time, and each new text would be a new notice.
            why = f"{self._host} is busy." if isinstance(error, WaitError) else self.failure
            self.problem.report(
                f"Alerts are not reaching address {self.address.id}. {why} "
                "They are kept, and PrioQ goes on trying."
            )

    def _mark(self, kind: str, moment: float) -> None:
        with contextlib.suppress(SaveError):  # it only matters after a restart
            self._outbox.record({(kind, str(self.address.id)): repr(moment)})
