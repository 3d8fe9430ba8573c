"""What "Ready by" offers for frames of a known cost, worked out on the real forecast."""

import asyncio
from datetime import datetime, timedelta

import pytest

from prioq_gui.jobs.clock import Clock
from prioq_gui.jobs.estimates import Estimator
from prioq_gui.jobs.forecast import forecast
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, MadeFile, Passenger, Plan, Source, Stop, Task
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.service.fit.offers import OfferFinder, Shot

NOW = datetime(2026, 3, 2, 18).astimezone()
COST = FrameCost(startup=0, points=[(1, 1.0), (100, 100.0)])  # a second a sample


class Ahead:
    def __init__(self, state_machine):
        self.state_machine = state_machine

    async def supposing(self, change, touched, estimates):
        work = forecast(self.state_machine, Estimator().told(estimates), change, touched)
        try:
            while True:
                next(work)
        except StopIteration as end:
            return end.value


def shot(number, done=0, due=None):
    """100 frames of 100 seconds."""
    stop = Stop(name="Render", recipe="r", frames="1-100", samples=100, effort=100)
    plan = Plan(source=Source(kind="r"), route="", stops=[stop])
    job = Job(
        id=number,
        name=f"shot {number}",
        owner="",
        add_time=NOW,
        plan=plan,
        cwd="",
        submission="",
        priority=5,
        due=due and NOW + timedelta(seconds=due),
    )
    made = (Passenger(path=str(n), size=1, mtime_ns=1, frame=n + 1) for n in range(done))
    return LiveJob(
        job, None, [Task(number=1, stop=0, state="done")], [MadeFile(0, 1, e) for e in made]
    )


def offers(queued, chosen, seconds, may_move=True):
    state_machine = StateMachine(1, Clock(NOW.timestamp, NOW.timestamp), lambda _: None)
    state_machine.load(queued)
    shots = {live.id: Shot.of(live, COST) for live in chosen}
    by = NOW + timedelta(seconds=seconds)
    finder = OfferFinder(Ahead(state_machine), state_machine.jobs, chosen, shots, NOW, by)
    return asyncio.run(finder.find(may_move)).offers


@pytest.mark.parametrize(
    ("seconds", "ways"),
    [(11000, ["as-is"]), (6000, ["samples", "halves"]), (900, ["samples"]), (90, [])],
)
def test_less_time_leaves_fewer_ways(seconds, ways):
    found = offers([live := shot(1)], [live], seconds)
    assert [offer.way for offer in found] == ways
    if "samples" in ways:
        assert 0.75 * seconds < 100 * found[0].jobs[0].samples < 0.9 * seconds


def test_another_order_comes_first_unless_it_makes_someone_late():
    found = offers([shot(1), mine := shot(2)], [mine], 16000)
    assert [(each.way, each.moves_first) for each in found][:2] == [
        ("order", True),
        ("samples", False),
    ]
    found = offers([shot(1, due=11000), mine := shot(2)], [mine], 16000)
    assert [(each.way, each.makes_late) for each in found][:2] == [
        ("samples", []),
        ("order", ["shot 1"]),
    ]
    found = offers([shot(1), mine := shot(2)], [mine], 16000, may_move=False)
    assert not any(each.moves_first for each in found)


def test_a_shot_that_is_nearly_done_keeps_its_frames_and_its_quality():
    chosen = [shot(1, done=90), shot(2, done=10)]
    nearly, begun = offers(chosen, chosen, 5000)[0].jobs
    assert (nearly.samples, nearly.frames_again, begun.frames_again) == (100, 0, 10)
    assert begun.samples < 40
