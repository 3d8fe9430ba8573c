"""Notices what calls for an alert, and saves it in the outbox.

A job is saved before its alert is. So the outbox keeps a mark of all that has been told, and each
start compares the marks with the queue: a crash between the two saves loses and repeats nothing.
"""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Mapping
from itertools import takewhile

import msgspec

from prioq_gui.api.alerts import Event
from prioq_gui.api.sharing import Guest
from prioq_gui.api.views import JobView
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service import fatal
from prioq_gui.service.alerts import morning, sentences
from prioq_gui.service.alerts.away import AwayWatch
from prioq_gui.service.alerts.sender import Sender
from prioq_gui.service.farm.queue.farm import Farm
from prioq_gui.service.forecaster import Forecaster
from prioq_gui.service.off_thread import in_slices
from prioq_gui.service.queue import Queue
from prioq_gui.service.review.notes import decision_on, notes_on
from prioq_gui.service.sharing.guest_answers import view_for
from prioq_gui.service.sharing.roles import Caller
from prioq_gui.store.alerts import Address, Alert, MarkKey, Outbox
from prioq_gui.store.errors import SaveError

_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_BETWEEN_SAVES = 0.1
_SECONDS_PER_DUE_JOB = 0.002  # between looks, so that thousands cost little
_ALERTS_PER_SAVE = 500
_ENDS_CAUGHT_UP = 1000
_DAY_SECONDS = 86400
_LAST_END = ("done", "")  # the end time of the newest job that was told; without it, nothing was
_OF_JOBS = ("failed", "late", "sent_back")
_OUTSIDER = Caller(Guest(name="alerts", role="viewer"), GuestAccess("alerts", (), False))


class Detector:
    def __init__(
        self,
        queue: Queue,
        forecaster: Forecaster,
        farm: Farm,
        outbox: Outbox,
        senders: Mapping[int, Sender],
    ) -> None:
        self.outbox = outbox
        self._queue, self._forecaster, self._senders = queue, forecaster, senders
        self._away = AwayWatch(queue, farm)
        self._changed: dict[int, LiveJob] = {}
        self._done: list[LiveJob] = []
        self._due: set[int] = set()  # jobs with a due time that have not been told as late
        self._decisions = dict(queue.reviews.decisions)  # as last seen
        self._marks: dict[MarkKey, str | None] = {}  # these two are not yet saved
        self._alerts: list[tuple[int, Alert]] = []
        self._stirred = asyncio.Event()
        self._catch_up()
        queue.on_save(self._hear_save)
        queue.on_announce(self._hear)
        self._task = fatal.vital(self._keep_looking())

    @property
    def is_needed(self) -> bool:
        unsaved = self._changed or self._done or self._alerts
        return bool(unsaved or self._wanting("morning") or (self._due and self._wanting("late")))

    def prepare_for(self, address: Address, before: Address | None) -> None:
        """Call before an address is saved, so that it hears only of what happens from now on."""
        if not self._senders:
            self._start_afresh()
            self._marks = dict.fromkeys(self.outbox.marks) | self._marks
        if before is None:
            self.outbox.forget(address.id)
        if before is None or (before.at, before.events) != (address.at, address.events):
            self._marks["morning", str(address.id)] = repr(time.time())
        self._save()
        self._stirred.set()

    def _start_afresh(self) -> None:
        """Mark all that has happened so far as told."""
        queue = self._queue
        self._done.clear()
        self._marks = {_LAST_END: repr(time.time())}
        self._decisions = dict(queue.reviews.decisions)
        for live in self._sent_back():
            self._marks["sent_back", str(live.id)] = self._review_stamp(live)
        for live in queue.state_machine.jobs.values():
            if live.state == "failed":
                self._marks["failed", str(live.id)] = _failure_stamp(live)
        self._changed = dict(queue.state_machine.jobs)

    def _catch_up(self) -> None:
        queue, marks = self._queue, self.outbox.marks
        if _LAST_END not in marks:
            return self._start_afresh()
        last, ended = float(marks[_LAST_END]), queue.ended_jobs(_ENDS_CAUGHT_UP)
        untold = list(takewhile(lambda live: (live.progress.end_time or 0) > last, ended))
        self._done = [live for live in reversed(untold) if live.state == "done"]
        self._changed = dict(queue.state_machine.jobs)
        for kind, job_id in [(kind, int(job)) for kind, job in marks if kind in _OF_JOBS]:
            if (live := self._find(job_id)) is None:
                self._marks[kind, str(job_id)] = None
            else:
                self._changed[job_id] = live
        for live in self._sent_back():
            if marks.get(("sent_back", str(live.id))) != self._review_stamp(live):
                self._changed[live.id] = live
                del self._decisions[live.id]
        return None

    def _hear(self, live_jobs: Iterable[LiveJob]) -> None:
        for live in live_jobs if self._senders else ():
            self._changed[live.id] = live
            self._stirred.set()

    def _hear_save(self, changes: Changes) -> None:
        if self._senders:
            self._done += (live for live in changes.outcomes if live.state == "done")

    async def _keep_looking(self) -> None:
        next_look = 0.0
        while True:
            self._stirred.clear()
            if self._senders:
                with contextlib.suppress(SaveError):
                    await self._look_at_changes()
                if time.monotonic() >= next_look:
                    self._look_for_absences()
                    await self._look_for_lateness()
                    await self._report_if_morning()
                    rest = max(_SECONDS_BETWEEN_LOOKS, len(self._due) * _SECONDS_PER_DUE_JOB)
                    next_look = time.monotonic() + min(rest, 30)
                with contextlib.suppress(SaveError):  # they stay in memory for the next try
                    self._save()
            await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_BETWEEN_LOOKS if self._senders else None):
                    await self._stirred.wait()

    async def _look_at_changes(self) -> None:
        done, self._done = self._done, []
        async for live in in_slices(done):
            self._check_end(live)
        async for job_id in in_slices(list(self._changed)):
            if changed := self._changed.pop(job_id, None):
                self._check(changed)
            if len(self._alerts) >= _ALERTS_PER_SAVE:
                self._save()

    def _check_end(self, live: LiveJob) -> None:
        if live.state != "done":
            return
        self._marks[_LAST_END] = repr(live.progress.end_time)
        if self._wanting("done"):
            self._tell("done", sentences.done(view := self._view(live)), view)
        if live.job.due:
            self._check_lateness(live)

    def _check(self, live: LiveJob) -> None:
        subject, has_ended = str(live.id), bool(live.progress.end)
        if live.state != "failed" or has_ended:
            self._mark(("failed", subject), None)
        elif self._mark(("failed", subject), _failure_stamp(live)) and self._wanting("failed"):
            self._tell("failed", sentences.failed(view := self._view(live)), view)
        if has_ended or live.job.due is None:
            self._due.discard(live.id)
            if live not in self._done:  # which needs the mark, or it would tell again
                self._mark(("late", subject), None)
        elif self._marked(("late", subject)) != _due_stamp(live):
            self._due.add(live.id)
        self._check_review(live)

    def _check_review(self, live: LiveJob) -> None:
        key, decision = ("sent_back", str(live.id)), decision_on(self._queue, live)
        if decision is None or decision.verdict != "sent_back":
            self._mark(key, None)
            return
        self._mark(key, self._review_stamp(live))
        if decision is not self._decisions.get(live.id):  # an equal one may be a second
            self._decisions[live.id] = decision
            notes = [each.text for each in notes_on(self._queue, live) if each.who == decision.who]
            view, note = self._view(live), notes[-1] if notes else ""
            text = sentences.sent_back(view, decision.who, decision.frames, note)
            self._tell("sent_back", text, view)

    def _review_stamp(self, live: LiveJob) -> str:
        """Differs once the job is sent back again, since that comes with a note."""
        own = [note.id for note in notes_on(self._queue, live) if note.job == live.id]
        return f"{live.edition}-{max(own, default=0)}"

    def _sent_back(self) -> list[LiveJob]:
        job_ids = [job for job, each in self._decisions.items() if each.verdict == "sent_back"]
        found = filter(None, map(self._find, job_ids))
        return [live for live in found if decision_on(self._queue, live)]

    def _find(self, job_id: int) -> LiveJob | None:
        with contextlib.suppress(BadInputError):
            return self._queue.find(job_id)
        return None

    async def _look_for_lateness(self) -> None:
        if self._due and self._wanting("late"):
            await self._forecaster.current()
            async for job_id in in_slices(sorted(self._due)):
                if (live := self._queue.state_machine.jobs.get(job_id)) and live.job.due:
                    self._check_lateness(live)

    def _check_lateness(self, live: LiveJob) -> None:
        """Once for each due time, since a forecast may cross it again and again."""
        if self._queue.view(live, self._forecaster.latest).late:
            self._due.discard(live.id)
            if self._mark(("late", str(live.id)), _due_stamp(live)):
                self._tell("late", sentences.late(view := self._view(live)), view)

    def _look_for_absences(self) -> None:
        if not self._wanting("machine"):
            return
        for name, text in self._away.look().items():
            if self._mark(("machine", name), "away"):
                self._tell("machine", sentences.one_line(text))
        for kind, name in self.outbox.marks:
            if kind == "machine" and self._away.is_back(name):
                self._mark((kind, name), None)

    async def _report_if_morning(self) -> None:
        for address in self._wanting("morning"):
            key, now = ("morning", str(address.id)), time.time()
            last = float(self._marked(key) or "inf")
            if last > now + _DAY_SECONDS:  # the mark is lost, or the clock was far ahead
                self._mark(key, repr(now))
            elif last < morning.last_time_due(address.at):
                forecast, since = await self._forecaster.current(), min(last, now - _DAY_SECONDS)
                text = await morning.report(self._queue, forecast, since, self._view)
                self._alerts.append((address.id, Alert("morning", text)))
                self._mark(key, repr(now))

    def _view(self, live: LiveJob) -> JobView:
        return view_for(_OUTSIDER, self._queue, live, self._forecaster.latest)

    def _wanting(self, event: Event) -> list[Address]:
        return [each.address for each in self._senders.values() if event in each.address.events]

    def _marked(self, key: MarkKey) -> str | None:
        return self._marks.get(key, self.outbox.marks.get(key))

    def _mark(self, key: MarkKey, value: str | None) -> bool:
        """Returns whether that changed it."""
        if is_new := self._marked(key) != value:
            self._marks[key] = value
        return is_new

    def _tell(self, event: Event, text: str, job: JobView | None = None) -> None:
        whole = msgspec.json.encode(job) if job else b""
        for address in self._wanting(event):
            alert = Alert(event, text, whole if address.format == "webhook" else b"")
            self._alerts.append((address.id, alert))

    def _save(self) -> None:
        alerts = [(number, alert) for number, alert in self._alerts if number in self._senders]
        if self._marks or alerts:
            self.outbox.record(self._marks, alerts)
        self._marks, self._alerts = {}, []
        for number, alert in alerts:
            self._senders[number].hear_of(alert.event)


def _failure_stamp(live: LiveJob) -> str:
    """Differs once the job has run again."""
    return f"{live.job.first_task}-{sum(len(task.attempts) for task in live.tasks)}"


def _due_stamp(live: LiveJob) -> str:
    return repr(live.job.due and live.job.due.timestamp())
