"""Keeps a job's hidden files, such as its copy of the scene, only while it is in the queue."""

import asyncio
import contextlib
import hashlib
import os
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import msgspec

from prioq_gui.engine.durable import make_folder, write_durably
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Plan
from prioq_gui.recipes.planning import snapshots
from prioq_gui.service.queue import Queue


class _Note(msgspec.Struct):
    format: Literal[1]
    plan: Plan


class Snapshots:
    """A note is written before each copy, so that no crash leaves one in an artist's folder."""

    def __init__(self, queue: Queue) -> None:
        self._notes = queue.home.data / "snapshots"
        self._worker = ThreadPoolExecutor(1)  # one, so that a discard never overtakes a take
        self._of_job: dict[int, Plan] = {}
        self._in_use: set[str] = set()
        self._follow(queue.state_machine.jobs.values())
        queue.on_announce(self._follow)
        self._worker.submit(self._discard_strays, set(self._in_use))

    @contextlib.asynccontextmanager
    async def taken(self, plans: Iterable[Plan]) -> AsyncIterator[None]:
        """Take these plans' snapshots. On leaving, those that no saved job needs are deleted."""
        wanted = [plan for plan in plans if plan.snapshot]
        try:
            for plan in wanted:
                await asyncio.wrap_future(self._worker.submit(self._take, plan))
            yield
        finally:
            for plan in wanted:
                if plan.snapshot not in self._in_use:
                    self._worker.submit(self._discard, plan)

    async def is_missing(self, plan: Plan) -> bool:
        exists = self._worker.submit(os.path.exists, plan.snapshot)
        return bool(plan.snapshot) and not await asyncio.wrap_future(exists)

    def finish(self) -> None:
        """Before the process ends: wait for the discards that are under way."""
        self._worker.shutdown()

    def _follow(self, live_jobs: Iterable[LiveJob]) -> None:
        for live in live_jobs:
            before, plan = self._of_job.pop(live.id, None), live.job.plan
            if before is not None and (
                live.progress.end or (before is not plan and before != plan)
            ):
                self._in_use.discard(before.snapshot)
                self._worker.submit(self._discard, before)
            if plan.source.path and not live.progress.end:
                self._of_job[live.id] = plan
                self._in_use.add(plan.snapshot)

    def _note(self, plan: Plan) -> Path:
        return self._notes / f"{hashlib.sha256(plan.snapshot.encode()).hexdigest()[:32]}.json"

    def _take(self, plan: Plan) -> None:
        make_folder(self._notes)
        write_durably(self._note(plan), msgspec.json.encode(_Note(1, plan)))
        snapshots.take(plan)

    def _discard(self, plan: Plan) -> None:
        snapshots.discard(plan)
        # If its disk is away, the next start tries again.
        if os.path.isdir(os.path.dirname(plan.snapshot)) and not os.path.exists(plan.snapshot):
            self._note(plan).unlink(missing_ok=True)

    def _discard_strays(self, wanted: set[str]) -> None:
        for note in self._notes.glob("*.json"):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                plan = msgspec.json.decode(note.read_bytes(), type=_Note).plan
                if plan.snapshot not in wanted:
                    self._discard(plan)
