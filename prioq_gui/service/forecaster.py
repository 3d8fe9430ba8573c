"""Keeps the forecast fresh while someone wants it, without holding the queue up."""

import asyncio
import time
from collections.abc import Callable, Generator, Mapping

from prioq_gui.api.protocol import Move
from prioq_gui.api.views import Forecast
from prioq_gui.common import limits
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.estimates import Estimate, Estimator
from prioq_gui.jobs.forecast import forecast
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.service.queue import Queue

_SLICE_SECONDS = 0.002
_FRESH_SECONDS = 2.0  # for all that changes only a little: a frame done, the clock
_IDLE_FRESH_SECONDS = 20.0
_LEAST_REST_SECONDS = 0.1
_REST_PER_SECOND_OF_WORK = 20


class Forecaster:
    def __init__(self, queue: Queue) -> None:
        self.latest: Forecast | None = None
        self._queue = queue
        self._estimator: Estimator | None = None  # read from the history on first use
        self._upsets = 0  # counts the changes after which the latest will not do
        self._upsets_seen = -1
        self._made_at = self._cost = 0.0
        self._upset = asyncio.Event()
        self._turn = asyncio.Lock()
        self._setting = self._capacity()
        queue.on_save(self._hear)

    async def current(self) -> Forecast:
        upsets = self._upsets
        async with self._turn:
            old = time.monotonic() - self._made_at > self._lifetime()
            if self.latest is None or self._upsets_seen < upsets or old:
                upsets, work = self._upsets, forecast(self._queue.state_machine, self._learned())
                self.latest, self._cost = await _in_slices(work)
                self._upsets_seen, self._made_at = upsets, time.monotonic()
            return self.latest

    async def after(self, move: Move) -> Forecast:
        job_ids = [*move.jobs[: limits.FORECAST_JOBS], move.target]

        def change(state_machine: StateMachine) -> None:
            if (target := state_machine.jobs.get(move.target)) is not None:
                moved = filter(None, map(state_machine.jobs.get, job_ids[:-1]))
                state_machine.move([*moved], move.side, target)

        return await self.supposing(change, [*map(self._queue.unfinished, job_ids)], {})

    async def supposing(
        self,
        change: Callable[[StateMachine], None],
        touched: list[LiveJob],
        estimates: Mapping[tuple[int, int], Estimate],
    ) -> Forecast:
        """After a change that is not really made, and with these estimates by job and stop."""
        async with self._turn:
            state_machine, estimator = self._queue.state_machine, self._learned().told(estimates)
            queued = filter(None, (state_machine.jobs.get(live.id) for live in touched))
            return (await _in_slices(forecast(state_machine, estimator, change, queued)))[0]

    def note_trial(self, live: LiveJob, cost: FrameCost) -> None:
        self._learned().note_trial(live, cost)
        self._note_upset()

    async def follow(self, tell: Callable[[Forecast], None]) -> None:
        while True:
            upsets = self._upsets
            tell(await self.current())
            await asyncio.sleep(max(_LEAST_REST_SECONDS, _REST_PER_SECOND_OF_WORK * self._cost))
            if upsets == self._upsets:
                moving = self._queue.state_machine.has_jobs_to_run
                waiting = asyncio.ensure_future(self._upset.wait())
                try:
                    await asyncio.wait([waiting], timeout=self._lifetime() if moving else None)
                finally:
                    waiting.cancel()

    def _lifetime(self) -> float:
        fresh = _FRESH_SECONDS if self._queue.state_machine.runs else _IDLE_FRESH_SECONDS
        return max(fresh, _REST_PER_SECOND_OF_WORK * self._cost)

    def _learned(self) -> Estimator:
        if self._estimator is None:
            self._estimator = Estimator()
            self._estimator.learn(reversed(self._queue.ended_jobs(limits.FORECAST_MEMORY)))
        return self._estimator

    def _capacity(self) -> object:
        machines = self._queue.state_machine.scheduler.machines.values()
        return self._queue.settings, [
            (each.name, each.open_slots, each.next_change) for each in machines
        ]

    def _hear(self, changes: Changes) -> None:
        stopped = [live for live in changes.progress.values() if not live.runs]
        if self._estimator is not None:
            self._estimator.learn(stopped)
        before, self._setting = self._setting, self._capacity()
        has_new_order = changes.jobs or changes.has_arrivals
        if has_new_order or changes.start or changes.kill or stopped or before != self._setting:
            self._note_upset()

    def _note_upset(self) -> None:
        self._upsets += 1
        self._upset.set()
        self._upset.clear()


async def _in_slices(work: Generator[None, None, Forecast]) -> tuple[Forecast, float]:
    """With the processor time that it took, which leaves out the queue's other work meanwhile."""
    seconds = 0.0
    while True:
        until, began = time.monotonic() + _SLICE_SECONDS, time.thread_time()
        try:
            while next(work) or time.monotonic() < until:
                pass
        except StopIteration as end:
            return end.value, seconds + time.thread_time() - began
        seconds += time.thread_time() - began
        await asyncio.sleep(0)
