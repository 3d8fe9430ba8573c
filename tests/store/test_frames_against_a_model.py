"""Jobs with frames and routes against a plain model, with a restart possible after any step.

Each job renders frames, encodes them and delivers the movie, on a drive that may be away.
"""

from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule, run_state_machine_as_test
from msgspec.structs import replace

from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import MOST_INTERRUPTIONS, MOST_WAITS, Ending
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Absence, Passenger, Stop
from tests.jobs.simulated import make_job
from tests.store.stored_queue import StoredQueue

SLOTS, FRAMES, DRIVE = 3, {1, 2, 3, 4}, "/nas"
ROUTE = (
    Stop(name="Render", recipe="blender", frames="1-4", retries=1000),
    Stop(name="Encode", recipe="encode", retries=1000),
    Stop(name="Deliver", recipe="deliver", retries=1000, drives=[DRIVE]),
)
AWAY = Absence(path=DRIVE, kind="drive")
picks = st.integers(0, 20)


@dataclass
class Expected:
    made: set[int] = field(default_factory=set)
    stop: int = 0
    going_back: bool = False
    cancelling: bool = False
    cancelled: bool = False


class Queue(StoredQueue):
    slots = SLOTS

    def __init__(self):
        super().__init__()
        self.jobs, self.is_away, self.stamp = {}, False, 0

    def runs(self, job=None):
        runs = [run for run in self.state_machine.runs.values() if job in (None, run.live.id)]
        return sorted(runs, key=lambda run: run.tag)

    def unfinished(self):
        return [job for job, it in self.jobs.items() if it.stop < 3 and not it.cancelled]

    def make(self, run, frame=None):
        self.stamp += 1
        path = f"/{run.live.id}/{run.task.stop}/{frame}"
        file = Passenger(path=path, size=1, mtime_ns=self.stamp, frame=frame)
        self.state_machine.hear_news(run, task_messages.Made(file, self.now))

    def settle(self, job):
        it = self.jobs[job]
        if not self.runs(job):
            it.stop, it.going_back = 0 if it.going_back else it.stop, False
            # A task that was cut off after its last frame has yet to run to its end.
            it.stop += it.stop == 0 and it.made == FRAMES and self.find(job).trip.position > 0
            it.cancelled, it.cancelling = it.cancelled or (it.cancelling and it.stop < 3), False

    @initialize()
    def begin(self):
        self.add()

    @precondition(lambda self: len(self.jobs) < 3)
    @rule()
    def add(self):
        job = len(self.jobs) + 1
        self.state_machine.add(LiveJob(make_job(job, *ROUTE)), {})
        self.jobs[job] = Expected()

    @rule()
    def start(self):
        self.now += 100  # past any delay before a retry
        self.state_machine.start_tasks()
        for run in self.state_machine.changes.start:
            it = self.jobs[run.live.id]
            assert run.task.stop == it.stop and not (it.cancelled or it.cancelling or it.going_back)
            assert not (it.stop == 2 and self.is_away)
            assert not it.made.intersection(run.frames) or it.made.issuperset(run.frames)
            arrived = [each.frame for each in run.at.arrived_for(run.task, run.frames)]
            assert arrived == [[], sorted(FRAMES), [None]][it.stop]
        for job in self.unfinished() if len(self.runs()) < SLOTS else ():
            assert self.runs(job) or (self.jobs[job].stop == 2 and self.is_away), "a job is stuck"

    @precondition(lambda self: self.runs())
    @rule(
        pick=picks,
        frames=st.integers(0, 2),
        how=st.sampled_from(["goes on", "well", "well", "well", "cut off", "away"]),
    )
    def work(self, pick, frames, how):
        run = self.runs()[pick % len(self.runs())]
        job, task = run.live.id, run.task
        it = self.jobs[job]
        if task.interruptions == MOST_INTERRUPTIONS - 1 or task.waits == MOST_WAITS - 1:
            how = "well"
        left = [frame for frame in run.frames if frame not in it.made]
        for frame in left if how == "well" else left[:frames]:
            self.make(run, frame)
            it.made.add(frame)
        if how == "well" and not run.frames:
            self.make(run)
        if how != "goes on":
            problem, absence = ("It is away.", AWAY) if how == "away" else (None, None)
            failures = run.live.progress.failures
            ending = Ending(
                self.now, problem=problem, interrupted=how == "cut off", absence=absence
            )
            self.state_machine.finish(run, ending)
            assert run.live.progress.failures == failures
            if run.live.absence:
                self.state_machine.set_absence(run.live, None)
            it.stop += how == "well" and not task.frames and not it.going_back
            self.settle(job)

    @rule(pick=picks, frame=st.sampled_from(sorted(FRAMES)))
    def render_again(self, pick, frame):
        job = pick % len(self.jobs) + 1
        it = self.jobs[job]
        if not it.cancelling and not (it.stop == 0 and self.runs(job)):
            self.state_machine.retry(self.find(job), 0, [frame])
            it.made.discard(frame)
            it.going_back, it.cancelled = it.stop > 0, False
            self.settle(job)

    @rule(pick=picks)
    def cancel_or_restore(self, pick):
        job = pick % len(self.jobs) + 1
        it = self.jobs[job]
        if it.cancelled:
            self.state_machine.restore(self.find(job))
            it.cancelled = False
        elif it.stop < 3:
            self.state_machine.cancel(self.find(job))
            it.cancelling = True
        self.settle(job)

    @rule(pick=picks)
    def update(self, pick):
        if not (old := self.find(pick % len(self.jobs) + 1)).runs:
            self.state_machine.replace(replace(old.job, first_task=old.next_task + 1))
            self.jobs[old.id] = Expected()

    @precondition(lambda self: self.unfinished())
    @rule(pick=picks)
    def be_refused(self, pick):
        self.state_machine.cancel(self.find(self.unfinished()[pick % len(self.unfinished())]))
        self.state_machine.undo(self.store.reload)

    @rule()
    def move_the_drive(self):
        self.is_away = not self.is_away

    @rule()
    def restart(self):
        self.reopen()

    @invariant()
    def agrees(self):
        for live in self.state_machine.set_drive(DRIVE, AWAY if self.is_away else None):
            self.state_machine.reconsider(live)
        self.save()
        for job, it in self.jobs.items():
            live = self.find(job)
            end = "done" if it.stop == 3 else "cancelled" if it.cancelled else None
            assert (live.progress.end, live.trip.position, live.error) == (end, it.stop, None)
            assert live.frames_made(0) == it.made
            at_work = [frame for run in self.runs(job) for frame in run.frames]
            assert len(at_work) == len(set(at_work))
            assert it.stop == 0 or len(self.runs(job)) <= 1
            if end == "done":  # each file is newer than all that it was made from
                stamps = [[each.mtime_ns for each in live.made_at(stop)] for stop in range(3)]
                assert max(stamps[0]) < min(stamps[1]) <= max(stamps[1]) < min(stamps[2])


@pytest.mark.timeout(900)
@pytest.mark.parametrize("lifetimes", [10, pytest.param(50, marks=pytest.mark.slow)])
def test_frames_and_routes_agree_with_the_model(lifetimes):
    seeded = settings(
        derandomize=True,
        deadline=None,
        database=None,
        max_examples=lifetimes,
        stateful_step_count=80,
    )
    run_state_machine_as_test(Queue, settings=seeded)
