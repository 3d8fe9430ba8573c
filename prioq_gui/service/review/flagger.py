"""Looks through frames before a person does. It works at idle priority, and never fails a job."""

import asyncio
import contextlib
import logging
import os
import time
from collections import defaultdict
from dataclasses import dataclass, field

from prioq_gui.api.review import FlagKind, Flags
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames, unpack_frames
from prioq_gui.jobs import clips
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service import fatal
from prioq_gui.service.off_thread import in_slices, off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.service.review.clips import Clips, Found
from prioq_gui.service.review.decoders import Decoders
from prioq_gui.store.reviews import Findings

_REACH = 2  # frames on each side
_JOBS_REMEMBERED = 100
_SECONDS_CAUGHT_UP, _JOBS_CAUGHT_UP = 86400, 100
_SECONDS_BETWEEN_NEWS = 1.0
_log = logging.getLogger(__name__)


@dataclass
class _Search:
    edition: str
    kinds: dict[int, list[FlagKind]] = field(default_factory=dict)  # of the flagged frames
    # By frame, how many of its neighbours there were when it was looked at.
    seen: dict[int, int] = field(default_factory=dict)

    @property
    def flags(self) -> Flags:
        frames: dict[FlagKind, list[int]] = defaultdict(list)
        for frame, kinds in sorted(self.kinds.items()):
            for kind in kinds:
                frames[kind].append(frame)
        return {kind: format_frames(each) for kind, each in frames.items()}


class Flagger:
    def __init__(self, queue: Queue, all_clips: Clips, decoders: Decoders) -> None:
        self._queue, self._clips, self._decoders = queue, all_clips, decoders
        self._waiting: dict[int, None] = {}
        self._searches: dict[int, _Search] = {}
        self._worker: asyncio.Task[None] | None = None
        queue.on_save(self._hear)
        for live in queue.ended_jobs(_JOBS_CAUGHT_UP):
            if time.time() - (live.progress.end_time or 0) < _SECONDS_CAUGHT_UP:
                self._ask_if_done(live)

    @property
    def is_busy(self) -> bool:
        return self._worker is not None and not self._worker.done()

    def flags_of(self, live: LiveJob) -> tuple[Flags, bool]:
        """Those found so far, and whether that is all."""
        if (found := self._queue.reviews.findings(live.id)) and found.edition == live.edition:
            return found.flags, True
        search = self._searches.get(live.id)
        return search.flags if search and search.edition == live.edition else {}, False

    def ask(self, live: LiveJob) -> None:
        if not self.flags_of(live)[1]:
            self._waiting[live.id] = None
            if not self.is_busy:
                self._worker = fatal.vital(self._work())

    def _hear(self, changes: Changes) -> None:
        for live in changes.progress.values():
            self._ask_if_done(live)

    def _ask_if_done(self, live: LiveJob) -> None:
        """A movie is looked through only when someone opens it."""
        if live.progress.end == "done" and self._queue.settings.flag_frames:
            plan = live.job.plan
            has_frames = plan.source.kind == "sequence" or plan.stops[0].frames
            if has_frames and not live.progress.removed:
                self.ask(live)

    async def _work(self) -> None:
        while self._waiting:
            del self._waiting[job_id := next(iter(self._waiting))]
            try:
                await self._look_through(self._queue.find(job_id))
            except (PrioQError, OSError) as error:
                _log.info("The frames of job %d were not looked through: %s", job_id, error)

    async def _look_through(self, live: LiveJob) -> None:
        edition, is_whole = live.edition, live.trip.position > 0 and live.progress.back_to is None
        if self.flags_of(live)[1]:
            return
        search = self._search_for(live.id, edition)
        found = await self._clips.own(live)
        if found.problem or (found.clip.movie and not is_whole):
            return
        is_too_long = found.clip.movie and found.clip.length > limits.FLAGGED_MOVIE_FRAMES
        frames = [] if is_too_long else unpack_frames(found.frames)
        measures: dict[int, clips.Measures] = {}
        told, told_at = dict(search.kinds), time.monotonic()
        async for at in in_slices(range(len(frames))):
            await self._look_at(found, frames, at, search, measures)
            if time.monotonic() - told_at > _SECONDS_BETWEEN_NEWS:
                if self._queue.find(live.id).edition != edition:
                    return
                if told != search.kinds:
                    self._queue.announce_again(live.id)
                told, told_at = dict(search.kinds), time.monotonic()
        if is_whole:
            findings = Findings(edition=edition, flags=search.flags, count=len(search.kinds))
            self._queue.reviews.record_findings(live.id, findings)
            del self._searches[live.id]
        if is_whole or told != search.kinds:
            self._queue.announce_again(live.id)

    def _search_for(self, job_id: int, edition: str) -> _Search:
        search = self._searches.pop(job_id, None)
        if len(self._searches) >= _JOBS_REMEMBERED:
            del self._searches[next(iter(self._searches))]
        search = search if search and search.edition == edition else _Search(edition)
        return self._searches.setdefault(job_id, search)

    async def _look_at(
        self,
        found: Found,
        frames: list[int],
        at: int,
        search: _Search,
        measures: dict[int, clips.Measures],
    ) -> None:
        """`measures` are those of the last few frames, by their place."""
        places = range(at - _REACH, at + _REACH + 1)
        near = {n: f for n in places if 0 <= n < len(frames) and (f := found.clip.frame(frames[n]))}
        if at not in near or search.seen.get(frames[at]) == len(near):
            return
        for place in measures.keys() - near.keys():
            del measures[place]
        for place, frame in near.items():
            measures[place] = measures.get(place) or await self._measure(found, frame)
        kinds = list(measures[at].kinds)
        outlines = [measures[n].outline if n in near else b"" for n in places]
        if all(outlines[1:-1]):
            is_odd = await self._decoders.ask(clips.IsOdd(outlines), bool, None, "background")
            kinds += ["odd"] if is_odd else []
        search.seen[frames[at]] = len(near)
        search.kinds.pop(frames[at], None)
        search.kinds |= {frames[at]: kinds} if kinds else {}

    async def _measure(self, found: Found, frame: clips.Frame) -> clips.Measures:
        with contextlib.suppress(BadInputError):
            question = clips.Measure(frame)
            return await self._decoders.ask(
                question, clips.Measures, found.search_path, "background"
            )
        if not await off_thread(frame.path, os.path.exists, frame.path):
            raise PrioQError(f"{os.path.basename(frame.path)} is not there.")
        return clips.Measures(["damaged"], b"")
