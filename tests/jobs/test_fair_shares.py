"""Fair shares, on a state machine whose clock the test moves."""

import heapq
import itertools
import random
from collections import Counter

import pytest

from prioq_gui.common import limits
from tests.jobs.simulated import Simulated, render
from tests.jobs.test_forecast import command, look_ahead, seconds_to_go


class Studio(Simulated):
    """Each command takes as long as its effort says. The test keeps its own account of that."""

    def __init__(self, slots=4, by="owner", **weights):
        super().__init__(slots)
        self.scheduler.configure_shares(by, weights, ())
        self.spans, self.ends, self._running, self._order = [], {}, [], itertools.count()

    def flood(self, owner, count, seconds, **fields):
        stop = {key: fields.pop(key) for key in ("weight", "lanes") if key in fields}
        return [
            self.submit(command(seconds(), **stop), owner=owner, **fields) for _ in range(count)
        ]

    def run_until(self, end):
        while True:
            for run in self.step():
                until = self.now + run.stop.effort
                self.spans.append((run.live.job.owner, self.now, until, run.stop.weight))
                heapq.heappush(self._running, (until, next(self._order), run))
            if not self._running or self._running[0][0] > end:
                self.now = end
                return
            self.now, _, run = heapq.heappop(self._running)
            self.end(run)
            self.ends[run.live.id] = self.now

    def parts(self, start, end):
        spent = Counter()
        for owner, since, until, slots in self.spans:
            spent[owner] += max(min(until, end) - max(since, start), 0) * slots
        return {owner: seconds / spent.total() for owner, seconds in spent.items() if seconds}


@pytest.mark.parametrize("weights", [{}, {"Comp": 2, "FX": 0.5}])
def test_a_flood_of_ten_thousand_leaves_the_others_their_shares(weights):
    chance, studio = random.Random(1), Studio(8, **weights)
    studio.flood("flood", 9000, lambda: chance.lognormvariate(5.5, 1))
    studio.run_until(start := studio.now + 20_000)
    comp = studio.flood("comp", 800, lambda: chance.uniform(20, 200))
    fx = studio.flood("fx", 200, lambda: chance.uniform(100, 900), weight=2)
    studio.run_until(start + 100_000)
    end = min(
        max(studio.ends[live.id] for live in jobs)
        for jobs in (comp, fx)
        if not jobs[-1].runs and jobs[-1].id in studio.ends
    )
    wanted = {"flood": 1, "comp": weights.get("Comp", 1), "fx": weights.get("FX", 1)}
    shares = {owner: weight / sum(wanted.values()) for owner, weight in wanted.items()}
    assert studio.parts(start, end) == pytest.approx(shares, rel=0.1)


def test_without_them_the_flood_takes_everything():
    studio = Studio(by="off")
    studio.flood("flood", 100, lambda: 60)
    studio.flood("comp", 10, lambda: 60)
    studio.run_until(studio.now + 600)
    assert studio.parts(0, studio.now) == {"flood": 1}


def test_priority_comes_first_and_free_slots_are_dealt_out():
    studio = Studio()
    studio.flood("flood", 10, lambda: 60)
    studio.flood("comp", 10, lambda: 60)
    studio.flood("fx", 10, lambda: 60, priority=4)
    studio.flood("flood", 2, lambda: 60, priority=6)
    started = [(run.live.job.owner, run.live.job.priority) for run in studio.step()]
    assert started == [("flood", 6), ("flood", 6), ("flood", 5), ("comp", 5)]


def test_nobody_saves_up_time_by_being_away_or_behind_a_full_lane():
    studio = Studio()
    studio.scheduler.set_lane("licence", 1, 0, False)
    studio.flood("flood", 1500, lambda: 100)
    studio.flood("slow", 400, lambda: 100, lanes=("licence",))
    studio.flood("back", 1, lambda: 100)
    studio.run_until(start := studio.now + 30_000)
    studio.flood("slow", 300, lambda: 100)
    studio.flood("back", 300, lambda: 100)
    studio.run_until(start + 15_000)
    thirds = dict.fromkeys(("flood", "slow", "back"), 1 / 3)
    assert studio.parts(start, studio.now) == pytest.approx(thirds, rel=0.1)


def test_one_job_at_a_time_does_not_shed_what_it_has_used():
    studio = Studio(slots=1)
    studio.flood("steady", 400, lambda: 10)
    start, last = studio.now, None
    while studio.now < start + 3000:
        if last is None or last.id in studio.ends:
            [last] = studio.flood("dripping", 1, lambda: 100)
        studio.run_until(studio.now + 10)
    assert studio.parts(start, studio.now)["steady"] == pytest.approx(0.5, rel=0.1)


def test_renders_take_turns_in_one_lane_and_the_turns_grow():
    studio, spent, turns = Studio(comp=2), Counter(), 0
    for owner in ("flood", "flood", "comp"):
        studio.submit(render("1-9000"), owner=owner)
    run = None
    while studio.now < 1000 + 20_000:
        for run in studio.step():
            studio.now += 2
            spent[run.live.job.owner] += 2
            turns += run.giving_way or 1
        studio.make(run, run.frames_left[:1], seconds=20)
        spent[run.live.job.owner] += 20
        if run.giving_way or not run.frames_left:
            studio.end(run, gave_way=True)
    assert spent["comp"] / spent.total() == pytest.approx(2 / 3, rel=0.05)
    assert turns * 2 < 0.02 * spent.total()


def test_run_now_does_not_wait_for_a_share():
    studio = Studio(slots=1)
    *_, urgent = studio.flood("flood", 5, lambda: 100)
    studio.flood("comp", 20, lambda: 10)
    studio.run_until(studio.now + 105)
    studio.put_first(urgent)
    studio.run_until(studio.now + 10)
    assert urgent.runs


def test_the_forecast_follows_the_shares():
    chance, studio = random.Random(2), Studio(3, comp=2)
    for owner, count in (("flood", 40), ("comp", 12), ("fx", 8)):
        for live in studio.flood(owner, count, lambda: chance.randrange(30, 300)):
            live.stop.command.append(str(live.id))
    start, expected = studio.now, seconds_to_go(studio)
    studio.run_until(start + 100_000)
    assert expected == {job: round(end - start) for job, end in studio.ends.items()}
    assert expected[52] < expected[20]


def test_the_forecast_sees_past_a_flood_that_is_longer_than_it_looks(monkeypatch):
    monkeypatch.setattr(limits, "FORECAST_JOBS", 20)
    studio = Studio(slots=1)
    studio.flood("flood", 100, lambda: 10)
    few = studio.flood("comp", 3, lambda: 10)
    slow = studio.flood("fx", 3, lambda: 500)
    start, expected = studio.now, seconds_to_go(studio)
    assert not look_ahead(studio).whole
    studio.run_until(start + 100_000)
    assert few[-1].id in expected and slow[-1].id not in expected
    assert expected == {job: round(studio.ends[job] - start) for job in expected}
