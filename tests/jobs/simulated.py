"""A state machine with no processes, on a clock that the test moves."""

from datetime import UTC, datetime

from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.clock import Clock
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, Passenger, Plan, Source, Stop
from prioq_gui.jobs.state_machine import StateMachine


def make_job(number, *stops, name=None, priority=5, owner="ann", **fields):
    stops = stops or [Stop(name="Command", recipe="command", command=["true"])]
    plan = Plan(source=Source(kind=stops[0].recipe), route="", stops=list(stops))
    added = datetime(2030, 1, 31, tzinfo=UTC)
    return Job(
        id=number, name=name or f"job {number}", owner=owner, add_time=added, plan=plan, cwd="/",
        submission=f"s{number}", priority=priority, **fields,
    )  # fmt: skip


def render(frames, **fields):
    return Stop(name="Render", recipe="blender", frames=frames, lanes=("blender",), **fields)


class Simulated(StateMachine):
    def __init__(self, slots=4):
        self.now = 1000.0
        self.added = 0
        super().__init__(slots, Clock(lambda: self.now, lambda: self.now), lambda _: None)
        self.scheduler.lane("blender").limit = 1

    def submit(self, *stops, **fields):
        self.added += 1
        self.add(live := LiveJob(make_job(self.added, *stops, **fields)), {})
        return live

    def step(self):
        """The runs that start now."""
        self.changes = Changes()
        self.start_tasks()
        return self.changes.start

    def begin(self, run, frame):
        self.hear_news(run, task_messages.Began(frame, self.now))

    def make(self, run, frames, seconds=1.0):
        for frame in frames:
            self.begin(run, frame)
            self.now += seconds
            file = Passenger(path=f"/{run.live.id}/{frame}.png", size=1, mtime_ns=1, frame=frame)
            self.hear_news(run, task_messages.Made(file, self.now))

    def end(self, run, **how):
        self.finish(run, Ending(self.now, **how))
