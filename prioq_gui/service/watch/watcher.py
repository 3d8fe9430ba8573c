"""One watch folder: looks, waits for files to settle, and turns batches into jobs."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from prioq_gui.api.filtering import checked_query
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Add
from prioq_gui.api.watches import (
    FILE_FIELDS,
    WatchContents,
    WatchedFile,
    WatchGroup,
    WatchRule,
    WatchView,
)
from prioq_gui.common.blocking_calls import TooSlowError
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.engine.grouped_core import Signal
from prioq_gui.recipes.planning.sources import NO_FILE
from prioq_gui.service import fatal
from prioq_gui.service.intake.add import Intake
from prioq_gui.service.intake.inspector import CrashError, Inspector
from prioq_gui.service.intake.submission import Terms
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.service.watch.backlog import Backlog
from prioq_gui.service.watch.scan import ScannedSource, signal_for
from prioq_gui.service.watch.scanner import Scanner
from prioq_gui.store.watch_store import WatchStore

_SECONDS_BETWEEN_LOOKS = 1.0
_LONGEST_SECONDS_BETWEEN_LOOKS = 60.0
_LOOKING_DUTY = 0.03
_FIRST_RECHECK_SECONDS = 15.0
_FILES_PER_CHECK = 2000
_NOT_WHOLE = "It does not read as a whole file yet. Its copy may have stalled, or it is damaged."

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Arrival:
    source: ScannedSource
    since: float  # on the steady clock
    time: str
    failed_checks: int = 0


class Watcher:
    """Polls, which works alike on local disks and network shares, and cannot miss an event."""

    def __init__(self, queue: Queue, intake: Intake, store: WatchStore, watch: int) -> None:
        self.id = watch
        self.backlog = Backlog(store, watch)
        self._queue = queue
        self._intake = intake
        self._store = store
        self._inspector = Inspector(queue)
        self._scanner = Scanner(queue)
        self._arriving: dict[str, _Arrival] = {}
        self._problem: str | None = None
        self._look_seconds = 0.0
        self._busy = asyncio.Lock()
        self._poked = asyncio.Event()
        self.view = self._current_view()
        self._queue.wake()
        self._task = fatal.vital(self._keep_watching())

    @property
    def is_busy(self) -> bool:
        """Whether more jobs will come of it with no new file and nobody's help."""
        rule = self.backlog.rule
        settling = any(not arrival.failed_checks for arrival in self._arriving.values())
        waiting = len(self.backlog) and rule.interval >= 0 and not rule.repeat
        return not self._problem and bool(settling or waiting or self.backlog.posted)

    def close(self) -> None:
        self._task.cancel()

    def set_rule(self, rule: WatchRule) -> None:
        self.backlog.set_rule(rule)
        self._publish()
        self._poked.set()

    async def send_now(self, call: str) -> list[int]:
        async with self._busy:
            try:
                await self._look()
                self.backlog.post_batch(now=True, call=call)
                return await self._send_posted()
            finally:
                self._publish()

    def drop(self, where: str | None, group: str | None, paths: list[str] | None) -> list[str]:
        if where is None and group is None and paths is None:
            raise BadInputError("Say which files to drop, by query, group or path.")
        matches, named = _matcher(where), None if paths is None else set(paths)
        turns = {
            signal["turn"]
            for name, signals in self.backlog.groups().items()
            for signal in signals
            if group in (None, name) and matches(signal)
            if named is None or signal["path"] in named
        }
        dropped = self.backlog.drop(lambda signal: signal["turn"] in turns)
        self._publish()
        return [signal["path"] for signal in dropped]

    def contents(self, where: str | None, group: str | None, limit: int | None) -> WatchContents:
        matches, root = _matcher(where), self.backlog.rule.folder

        def listed(noted: Iterable[tuple[Signal, str]]) -> list[WatchedFile]:
            found = (_view(signal, note) for signal, note in noted if matches(signal))
            return list(islice(found, None if limit is None else max(limit, 0)))

        groups = [
            WatchGroup(name=name, count=count, files=listed((each, "") for each in signals))
            for name, signals in self.backlog.groups().items()
            if group in (None, name) and (count := sum(map(matches, signals)))
        ]
        arriving = (
            (signal_for(each.source, root, each.time), _NOT_WHOLE if each.failed_checks else "")
            for each in self._arriving.values()
        )
        return WatchContents(
            groups=groups, arriving=listed(arriving), skipped=listed(self._store.skipped(self.id))
        )

    async def _keep_watching(self) -> None:
        while True:
            self._poked.clear()
            async with self._busy:
                try:
                    await self._round()
                    self._problem = None
                except PrioQError as error:
                    self._problem = str(error)
                except Exception:
                    if not self._problem:
                        _log.exception("Watching a folder went wrong")
                    self._problem = f"PrioQ itself failed. See {self._queue.home.service_log}."
                self._publish()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._poked.wait(), self._pause())

    def _pause(self) -> float:
        duty = _LOOKING_DUTY * (10 if self.is_busy else 1)
        pause = max(self._look_seconds / duty, _SECONDS_BETWEEN_LOOKS)
        if (due := self.backlog.next_time) is not None and len(self.backlog) and not self._problem:
            pause = min(pause, max(due - time.time(), 0.05))
        return min(pause, _LONGEST_SECONDS_BETWEEN_LOOKS)

    async def _round(self) -> None:
        await self._look()
        if settled := self._settled():
            await self._take_in(settled)
        await self._send_posted()
        self.backlog.post_batch(now=False)
        await self._send_posted()

    async def _look(self) -> None:
        rule, began = self.backlog.rule, time.monotonic()
        sources = await self._scanner.look_into(rule)
        now, stamp = time.monotonic(), f"{datetime.now():%Y-%m-%d %H:%M:%S}"
        self._look_seconds = now - began
        before, self._arriving = self._arriving, {}
        for path, source in sources.items():
            if self.backlog.seen.get(path) != source.stamp:
                known = before.get(path)
                unchanged = known is not None and known.source.stamp == source.stamp
                self._arriving[path] = (
                    known if known and unchanged else _Arrival(source, now, stamp)
                )
        self._publish()

    def _settled(self) -> list[_Arrival]:
        now, quiet = time.monotonic(), self.backlog.rule.quiet
        return [
            each
            for each in self._arriving.values()
            if now - each.since >= quiet + _FIRST_RECHECK_SECONDS * (2**each.failed_checks - 1)
            and not self._queue.state_machine.claims.will_write(each.source.path)
        ]

    async def _take_in(self, settled: list[_Arrival]) -> None:
        self._queue.dispatcher.catch_up()
        await self._queue.saved()
        ours = await self._scanner.made_by_jobs([each.source for each in settled])
        others = [each for each in settled if each.source.path not in ours]
        paths = [file.path for each in others for file in each.source.files_in_it if file.size]
        whole: set[str] = set()
        for start in range(0, len(paths), _FILES_PER_CHECK):
            whole.update(await self._whole_ones(paths[start : start + _FILES_PER_CHECK]))
        if others:
            await self._look()  # a check takes time, in which a copy may have woken up
        signals = []
        for each in sorted(
            others, key=lambda each: (each.source.files_in_it[-1].mtime_ns, each.source.path)
        ):
            if not all(file.path in whole for file in each.source.files_in_it):
                each.failed_checks += 1
            elif self._arriving.get(each.source.path) is each:
                signals.append(signal_for(each.source, self.backlog.rule.folder, each.time))
        self.backlog.admit(signals, ours)
        for path in (*ours, *(signal["path"] for signal in signals)):
            self._arriving.pop(path, None)

    async def _whole_ones(self, paths: list[str]) -> list[str]:
        """The files that are whole.

        One that crashes or hangs its decoder is found by halving, and is not.
        """
        try:
            return await self._inspector.whole_ones(paths, self.backlog.stored.environment)
        except (CrashError, TooSlowError):
            if len(paths) == 1:
                return []
            half = len(paths) // 2
            return await self._whole_ones(paths[:half]) + await self._whole_ones(paths[half:])

    async def _send_posted(self) -> list[int]:
        ids = []
        while (part := self._store.next_in_outbox(self.id)) is not None:
            submission, posted = part
            # One that is being saved again will come round when it has settled.
            signals = [signal for signal in posted if signal["path"] not in self._arriving]
            rule, refused = self.backlog.rule, dict[int, str]()
            jobs = [request_for(rule, signal["path"]) for signal in signals]
            add = Add(jobs, submission, rule.folder, self.backlog.stored.environment)
            self._inspector.forget()
            terms = Terms(refused=refused, watch=rule)
            added = await self._intake.add([add], self._inspector, terms)
            reasons = [(signals[index], reason) for index, reason in refused.items()]
            vanished = await off_thread(rule.folder, _vanished, reasons)
            if self.id not in self._store.ids():  # it was removed meanwhile
                break
            fresh = set(added.ids).difference(added.merged)
            self.backlog.delivered(submission, len(posted), len(fresh), reasons, vanished)
            self._publish()
            ids += added.ids
        return ids

    def _publish(self) -> None:
        before, self.view = self.view, self._current_view()
        if self.view != before:
            self._queue.wake()
        if self.view.problem != before.problem:
            _log.warning("Watch folder %d: %s", self.id, self.view.problem or "It works again.")

    def _current_view(self) -> WatchView:
        backlog = self.backlog
        due = backlog.next_time if len(backlog) else None
        return WatchView(
            id=self.id,
            rule=backlog.rule,
            problem=self._problem,
            arriving=len(self._arriving),
            waiting=len(backlog) + backlog.posted,
            taken=backlog.stored.taken,
            skipped=backlog.skipped,
            next_time=None if due is None else datetime.fromtimestamp(round(due)).astimezone(),
        )


def _vanished(refused: list[tuple[Signal, str]]) -> list[str]:
    """The refused files that were not there, as when their drive was away for a moment."""
    return [
        signal["path"]
        for signal, reason in refused
        if reason.startswith(NO_FILE) or not os.path.isdir(os.path.dirname(signal["path"]))
    ]


def request_for(rule: WatchRule, path: str) -> JobRequest:
    shared = set(WatchRule.__struct_fields__).intersection(JobRequest.__struct_fields__)
    request = JobRequest(file=path, **{name: getattr(rule, name) for name in shared})
    below = os.path.dirname(path).removeprefix(rule.folder).strip(os.sep)
    if rule.keeps_folders and below and path != rule.folder:
        request.output = rule.output and os.path.join(rule.output, below)
        as_text = below.replace("{", "{{").replace("}", "}}")  # a delivery's folder is a template
        request.deliver = rule.deliver and os.path.join(rule.deliver, as_text)
    return request


def _matcher(where: str | None) -> Callable[[Signal], bool]:
    return checked_query(where or "true", FILE_FIELDS).matches


def _view(signal: Signal, note: str) -> WatchedFile:
    return WatchedFile(
        path=signal["path"],
        size=signal["size"],
        frames=signal["frames"],
        time=datetime.fromisoformat(signal["time"]).astimezone(),
        note=note,
    )
