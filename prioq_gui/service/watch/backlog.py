"""The files that wait in one watch folder: a grouped queue, saved change by change."""

import contextlib
import operator
import os
import time
from collections.abc import Callable, Iterator
from functools import partial

from prioq_gui.api.watches import GROUPINGS, WatchRule
from prioq_gui.common.errors import PrioQError
from prioq_gui.engine.grouped_core import VERSION, GroupedCore, Signal
from prioq_gui.store.watch_store import WatchStore

_FILES_PER_SUBMISSION = 100
_EVERY_FILE = 2**31


def grouping(rule: WatchRule) -> str:
    return GROUPINGS[rule.group_by][1] if rule.group_by in GROUPINGS else rule.group_by


class Backlog:
    """A file moves from waiting to the outbox in one transaction, under a submission's id.

    A submission that is sent again makes no second job, so no crash takes a file twice or never.
    """

    def __init__(self, store: WatchStore, watch: int) -> None:
        self._store = store
        self._id = watch
        self._load()

    @property
    def rule(self) -> WatchRule:
        return self.stored.rule

    def _load(self) -> None:
        self.stored = self._store.get(self._id)
        self.seen = self._store.seen(self._id)
        self.posted = len(self._store.posted(self._id))
        self.skipped = self._store.count_skipped(self._id)
        self._core = self._new_core()
        signals = self._store.waiting(self._id)
        self._core.process_signals(signals)
        self._waiting = {self._key(signal): signal for signal in signals}
        self._turn = max((signal["turn"] for signal in signals), default=0)
        due, now = self.stored.due, time.time()
        left = None if due is None else max(due - now, 0)
        self._core.load({"version": VERSION, "time_left": left, "groups": []}, now)
        self._core.start(now)

    def _new_core(self) -> GroupedCore:
        rule = self.rule
        return GroupedCore(
            group_by=grouping(rule),
            capacity=rule.capacity,
            chunk_size=rule.batch or _EVERY_FILE,
            interval=rule.interval,
            reload=rule.repeat,
            uniqueness=None if rule.every_save else "$path",
            update=True,
        )

    def _key(self, signal: Signal) -> object:
        return signal["turn" if self.rule.every_save else "path"]

    @contextlib.contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            with self._store.saving():
                yield
                self.stored.due = self.next_time
                self._store.put(self._id, self.stored)
                self.skipped = self._store.count_skipped(self._id)
        except PrioQError:
            self._load()
            raise

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def next_time(self) -> float | None:
        return self._core.next_time(time.time()) if self.rule.interval > 0 else None

    def groups(self) -> dict[str, list[Signal]]:
        named: dict[str, list[Signal]] = {}
        for group, signals in self._core.view().items():
            named.setdefault("" if group is None else str(group), []).extend(signals)
        return named

    def set_rule(self, rule: WatchRule) -> None:
        """Also restarts the timer, and gives the files that were refused another chance."""
        with self._saving():
            signals = self._store.waiting(self._id)
            self._store.stop_waiting(self._id, signals)
            self.stored.rule, self._waiting = rule, {}
            self._core = self._new_core()
            self._core.start(time.time())
            self._join(signals)
            self._store.forget_refusals(self._id)
            self.seen = self._store.seen(self._id)

    def admit(self, signals: list[Signal], passed_over: dict[str, str]) -> None:
        stamps = passed_over | {signal["path"]: signal["stamp"] for signal in signals}
        with self._saving():
            self._store.see(self._id, stamps)
            self.seen |= stamps
            self._join(signals)

    def _join(self, signals: list[Signal]) -> None:
        crowded_out = []
        for signal in signals:
            self._turn += 1
            signal["turn"] = self._turn
            if (older := self._waiting.get(self._key(signal))) is not None:
                signal["turn"] = older["turn"]
                if self._core.group_of(older) != self._core.group_of(signal):
                    self._core.discard(partial(operator.is_, older))
            self._waiting[self._key(signal)] = signal
            self._store.wait(self._id, [signal])
            dropped = self._core.process_signals([signal])
            self._leave(dropped)
            crowded_out += dropped
        note = f"Dropped, because its group already had {self.rule.capacity} newer files waiting."
        self._store.skip(self._id, [(signal, note) for signal in crowded_out], refused=False)

    def _leave(self, signals: list[Signal]) -> None:
        self._store.stop_waiting(self._id, signals)
        for signal in signals:
            del self._waiting[self._key(signal)]

    def drop(self, unwanted: Callable[[Signal], bool]) -> list[Signal]:
        with self._saving():
            dropped = self._core.discard(unwanted)
            self._leave(dropped)
        return dropped

    def post_batch(self, now: bool) -> None:
        """Move the next batch to the outbox, if it is time."""
        due = self.stored.due
        at_once = self.rule.interval == 0 and not self.rule.repeat
        batch = self._core.emit() if now or at_once else self._core.tick(time.time())
        if not batch and due == self.next_time:
            return
        with self._saving():
            self._leave(batch)
            for signal in batch if self.rule.repeat else ():
                self._turn += 1
                signal["turn"] = self._turn
                self._waiting[self._key(signal)] = signal
                self._store.wait(self._id, [signal])
            for start in range(0, len(batch), _FILES_PER_SUBMISSION):
                part = batch[start : start + _FILES_PER_SUBMISSION]
                self._store.post(self._id, os.urandom(16).hex(), part)
            self.posted += len(batch)

    def delivered(
        self, submission: str, files: int, jobs: int, refused: list[tuple[Signal, str]]
    ) -> None:
        with self._saving():
            self._store.delivered(submission)
            self._store.skip(self._id, refused, refused=True)
            self.stored.taken += jobs
            self.posted -= files
            if self.rule.repeat and refused:
                paths = {signal["path"] for signal, _ in refused}
                self._leave(self._core.discard(lambda signal: signal["path"] in paths))
