"""What will be ready when: the real state machine, run ahead on a copy of the queue."""

import heapq
import math
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import get_args

from prioq_gui.api.studio import share_name
from prioq_gui.api.views import Basis, Booking, Forecast, Outlook
from prioq_gui.common import limits
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.clock import Clock, local_time
from prioq_gui.jobs.dependencies import PastJob
from prioq_gui.jobs.estimates import Estimate, Estimator
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.state_machine import StateMachine

_LONGEST_STANDSTILL = 8 * 86400  # working hours repeat every week
_FARTHEST_SECONDS = 10 * 365 * 86400
_LEAST_PROGRESS_TO_JUDGE_BY = 0.03
_OVERRUN = 0.25  # a task that should have ended is given this much of its time so far again
_BY_CERTAINTY: tuple[Basis, ...] = get_args(Basis)


@dataclass(slots=True)
class _SimulatedAttempt:
    """An attempt in the simulation. Its times are by `Machine.worked`."""

    run: RunningAttempt
    first_end: float  # of the frame under way, or of the whole task
    each: float  # further frame
    frames: int
    slots: list[int]
    since: float  # on the wall clock

    @property
    def end(self) -> float:
        return self.first_end + self.each * max(self.frames - 1, 0)


class _Simulation:
    """One run ahead, with every duration at the same point of its range."""

    def __init__(
        self, real: StateMachine, live_jobs: list[LiveJob], estimator: Estimator, lean: int
    ) -> None:
        self.now = real.clock.wall()
        self.ends: dict[int, float] = {}
        self.bookings: list[Booking] = []
        self.seconds_by_basis: dict[int, dict[Basis, float]] = {}
        self._estimator, self._lean = estimator, lean
        self._estimates: dict[tuple[int, int], Estimate] = {}
        self._simulated: dict[RunningAttempt, _SimulatedAttempt] = {}
        self._taken_slots: dict[str, set[int]] = {}
        self._last_booking: dict[tuple[str, int], Booking] = {}
        unfinished = set(real.jobs) if any(live.job.after for live in live_jobs) else set()

        def look_up(job_id: int) -> PastJob:
            return PastJob("", "held" if job_id in unfinished else "done")

        self.state_machine = StateMachine(0, Clock(lambda: self.now, lambda: self.now), look_up)
        self.state_machine.extends_tasks = False
        self.state_machine.scheduler.copy_setup_from(real.scheduler, real.clock.steady(), self.now)
        # By id, so that each is loaded after those that it runs after.
        self._waiting = sorted(
            (live.copy() for live in live_jobs if not live.runs), key=lambda live: live.id
        )
        self.state_machine.load([live.copy() for live in live_jobs if live.runs])
        for secret, run in self.state_machine.runs.items():
            self._continue(run, real.runs[secret])

    def load_waiting_jobs(self) -> Generator[None]:
        for live in self._waiting:
            self.state_machine.load([live])
            yield

    def simulate(self) -> Generator[None]:
        """Run to the queue's end. Yields after every event, so the caller can do other work."""
        state_machine, last_work, horizon = (
            self.state_machine,
            self.now,
            self.now + _FARTHEST_SECONDS,
        )
        for _ in range(limits.FORECAST_TASKS):
            state_machine.start_tasks()
            changes, state_machine.changes = state_machine.changes, Changes()
            for run in changes.start:
                estimate = self._estimate(run)
                self._begin(run, estimate, _until_first_result(run, estimate))
            for run in changes.give_way:
                self._give_way(run)
            first = min(self._simulated.values(), key=self._end_time, default=None)
            end = math.inf if first is None else self._end_time(first)
            times = (
                state_machine.scheduler.next_time(self.now),
                state_machine.scheduler.next_change(),
            )
            self.now = min(end, *(math.inf if time is None else time for time in times))
            if self.now > (horizon if first else last_work + _LONGEST_STANDSTILL):
                return
            if first is not None and end == self.now:
                self._finish(first)
                last_work = self.now
            if not state_machine.jobs:
                return
            yield

    def _estimate(self, run: RunningAttempt) -> Estimate:
        key = (run.live.id, run.task.stop)
        if key not in self._estimates:
            estimate = self._estimator.estimate(run.live, run.task.stop)
            self._estimates[key] = estimate.leaning(self._lean)
        return self._estimates[key]

    def _continue(self, run: RunningAttempt, real: RunningAttempt) -> None:
        estimate, worked = self._estimate(run), real.worked(self.now)
        run.interrupted_on_purpose, run.giving_way = real.interrupted_on_purpose, real.giving_way
        if real.mark is None:
            spent = max(worked - real.first_mark, 0)
            expected = _until_first_result(run, estimate)
        else:
            spent, expected = max(worked - real.mark, 0), estimate.seconds
        if not run.frames and real.fraction >= _LEAST_PROGRESS_TO_JUDGE_BY:
            estimate = Estimate(0, 0, "measured", 0.5 * (1 - real.fraction))
            left = spent * (1 / real.fraction - 1) * math.exp(self._lean * estimate.doubt)
        else:
            left = expected - spent if spent < expected else _OVERRUN * spent
        if real.transfer is not None:
            left = (expected if real.is_fetching else left) + real.transfer.seconds_left
        stopping = run.interrupted_on_purpose or run.live.progress.cancelling
        self._begin(run, estimate, 0 if stopping else left)
        if stopping or run.giving_way:
            self._simulated[run].frames = 0 if stopping else min(len(run.frames), 1)

    def _begin(self, run: RunningAttempt, estimate: Estimate, until_first: float) -> None:
        machine, live = run.machine, run.live
        taken = self._taken_slots.setdefault(machine.name, set())
        free = (slot for slot in count() if slot not in taken)
        slots = list(islice(free, min(run.weight, machine.open_slots or 1)))
        taken.update(slots)
        worked, frames = run.worked(self.now), len(run.frames_left) if run.frames else 0
        simulated = _SimulatedAttempt(
            run, worked + until_first, estimate.seconds, frames, slots, self.now
        )
        self._simulated[run] = simulated
        by_basis = self.seconds_by_basis.setdefault(live.id, {})
        by_basis[estimate.basis] = by_basis.get(estimate.basis, 0) + simulated.end - worked
        if run.at is live.rendering_stop and not live.progress.frame_seconds:  # for the chunks
            live.progress.frame_seconds = estimate.seconds
            live.progress.startup_seconds = estimate.startup

    def _give_way(self, run: RunningAttempt) -> None:
        if (simulated := self._simulated.get(run)) is not None:
            over = (run.worked(self.now) - simulated.first_end) / max(simulated.each, 1e-9)
            simulated.frames = min(simulated.frames, max(math.ceil(over), 0) + 1)

    def _end_time(self, simulated: _SimulatedAttempt) -> float:
        run = simulated.run
        return self.now + max(simulated.end - run.worked(self.now), 0) / run.machine.rate(run.stop)

    def _finish(self, simulated: _SimulatedAttempt) -> None:
        run, live = simulated.run, simulated.run.live
        del self._simulated[run]
        self._taken_slots[run.machine.name].difference_update(simulated.slots)
        self._add_bookings(simulated)
        for frame in run.frames_left[: simulated.frames] if run.frames else ():
            run.at.count_frame(frame)
        cut_off = run.interrupted_on_purpose or live.progress.cancelling
        self.state_machine.finish(run, Ending(self.now, interrupted=cut_off, gave_way=True))
        if live.progress.end == "done":
            self.ends[live.id] = self.now

    def _add_bookings(self, simulated: _SimulatedAttempt) -> None:
        run, start, end = simulated.run, local_time(simulated.since), local_time(self.now)
        for slot in simulated.slots if self._lean == 0 else ():
            last = self._last_booking.get((run.machine.name, slot))
            if last and (last.job, last.stop, last.end) == (run.live.id, run.stop.name, start):
                last.end = end
            elif len(self.bookings) < limits.FORECAST_BOOKINGS:
                booking = Booking(run.machine.name, slot, run.live.id, run.stop.name, start, end)
                self.bookings.append(booking)
                self._last_booking[run.machine.name, slot] = booking


def _until_first_result(run: RunningAttempt, estimate: Estimate) -> float:
    return estimate.startup + estimate.seconds if run.frames else estimate.seconds


def forecast(
    state_machine: StateMachine,
    estimator: Estimator,
    change: Callable[[StateMachine], None] | None = None,
    touched: Iterable[LiveJob] = (),
) -> Generator[None, None, Forecast]:
    """Forecast the queue as if it were not paused, after `change` to the `touched` jobs.

    With a change there is no range, which takes a third of the time.
    """
    ahead, cut_short = yield from _next_in_line(state_machine)
    running = [run.live for run in state_machine.runs.values()]
    live_jobs = list(dict.fromkeys(chain(running, ahead, touched)))
    estimator.learn(live_jobs)
    made, paused = state_machine.clock.wall(), state_machine.paused
    is_fair = state_machine.scheduler.fair_shares.by != "off"
    # All are copied before the next yield, after which the real queue moves on.
    simulations = [
        _Simulation(state_machine, live_jobs, estimator, lean)
        for lean in ((0,) if change else (0, -1, 1))
    ]
    for simulation in simulations:
        yield from simulation.load_waiting_jobs()
    likely = simulations[0]
    if change is not None:
        change(likely.state_machine)
    for simulation in simulations:
        yield from simulation.simulate()
    outlooks = {}
    # Once a share has run out of the jobs that were copied, the others would seem too quick.
    horizon = min((likely.ends.get(job_id, math.inf) for job_id in cut_short), default=math.inf)
    for job_id, end in likely.ends.items():
        if is_fair and end > horizon:
            continue
        ends = [simulation.ends.get(job_id, end) for simulation in simulations]
        outlooks[job_id] = Outlook(
            ready_time=local_time(round(end)),
            earliest=local_time(round(min(ends))),
            latest=local_time(round(max(ends))),
            basis=_main_basis(likely.seconds_by_basis[job_id]),
        )
    return Forecast(
        time=local_time(made),
        paused=paused,
        whole=not cut_short and not likely.state_machine.runs,
        jobs=outlooks,
        bookings=likely.bookings,
    )


def _next_in_line(
    state_machine: StateMachine,
) -> Generator[None, None, tuple[list[LiveJob], list[int]]]:
    """The jobs to forecast, and the last one of each share that has more than those.

    Any number of held jobs may come first, and with fair shares any number of one share's.
    """
    by, most = state_machine.scheduler.fair_shares.by, limits.FORECAST_JOBS
    lines: dict[tuple[int, str], list[LiveJob]] = {}
    found, lowest = 0, 0
    for number, live in enumerate(state_machine.scheduler):
        if found > most and (by == "off" or live.job.priority < lowest):
            break
        if live.state == "queued":
            name = "" if by == "off" else share_name(getattr(live.job, by))
            lines.setdefault((live.job.priority, name), []).append(live)
            found, lowest = found + 1, live.job.priority
        if number > most:
            yield
    turns = (
        (-priority, turn, number, live)
        for number, ((priority, _), line) in enumerate(lines.items())
        for turn, live in enumerate(line[:most])
    )
    ahead = dict.fromkeys(turn[-1] for turn in heapq.nsmallest(most, turns))
    cut_short = [
        next((live for live in reversed(line[:most]) if live in ahead), line[0]).id
        for line in lines.values()
        if line[-1] not in ahead
    ]
    return [live for live in ahead if state_machine.jobs.get(live.id) is live], cut_short


def _main_basis(seconds: dict[Basis, float]) -> Basis:
    """The least certain basis that accounts for a fifth of the time or more."""
    total = sum(seconds.values())
    return max((b for b in seconds if seconds[b] >= total / 5), key=_BY_CERTAINTY.index)
