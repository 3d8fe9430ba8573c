"""The order with the fewest late jobs, against a search of every order."""

import asyncio
import itertools
import random
from datetime import UTC, datetime

import pytest

from prioq_gui.api.views import LATE_SECONDS
from prioq_gui.service.studio.sorting import Sorter, put_first
from tests.jobs.test_fair_shares import Studio
from tests.jobs.test_forecast import command, look_ahead


def submit(studio, seconds, due_in=None, stop=(), **fields):
    due = due_in and datetime.fromtimestamp(studio.now + due_in, UTC)
    return studio.submit(command(seconds, f"work {studio.added}", **dict(stop)), due=due, **fields)


def plan(studio, keep_priorities=False):
    async def suppose(change, jobs):
        return look_ahead(studio, change)

    return asyncio.run(Sorter(studio, suppose).plan(keep_priorities))


def late_after(studio, planned):
    """Really sorts the jobs, and runs them."""
    jobs = list(studio.jobs.values())
    put_first(studio, planned.first)
    studio.run_until(studio.now + 1e6)
    dues = ((live.id, live.job.due.timestamp()) for live in jobs if live.job.due)
    return sum(studio.ends[job] - due >= LATE_SECONDS for job, due in dues)


@pytest.mark.parametrize("seed", range(12))
def test_on_one_slot_no_order_has_fewer_late(seed):
    chance, studio = random.Random(seed), Studio(1, by="off")
    work = [(chance.randrange(100, 3000), chance.randrange(500, 7000)) for _ in range(7)]
    for seconds, due in work:
        submit(studio, seconds, due, priority=chance.choice([3, 5, 5, 8]))

    def late(order):
        ends = itertools.accumulate(seconds for seconds, _ in order)
        return sum(end - due >= LATE_SECONDS for end, (_, due) in zip(ends, order, strict=True))

    planned = plan(studio)
    assert planned.new_late == min(map(late, itertools.permutations(work)))
    assert late_after(studio, planned) == planned.new_late


def test_priorities_are_raised_only_where_that_saves_a_job():
    studio = Studio(1, by="off")
    submit(studio, 500, priority=9)
    submit(studio, 5000, priority=6)
    needy = submit(studio, 100, 1000, priority=2)
    relaxed = submit(studio, 100, 50_000, priority=2)
    assert plan(studio, keep_priorities=True).first == []
    planned = plan(studio)
    assert {job.id: job.new_priority for job in planned.jobs} == {needy.id: 6, relaxed.id: 2}
    assert (planned.late, planned.new_late, late_after(studio, planned)) == (1, 0, 0)


def test_it_minds_lanes_earlier_jobs_and_fair_shares():
    studio = Studio(2)
    studio.scheduler.set_lane("licence", 1, 0, False)
    for owner in ("comp", "fx", "layout") * 3:
        submit(studio, 3000, owner=owner)
    licensed = {"lanes": ("licence",)}
    submit(studio, 900, 1000, licensed)
    submit(studio, 300, 1100, licensed)
    submit(studio, 300, 1100, licensed)
    submit(studio, 200, 1200, after=[submit(studio, 200).id])
    planned = plan(studio)
    assert (planned.late, planned.new_late, late_after(studio, planned)) == (4, 1, 1)


def test_a_sorted_queue_is_left_alone():
    studio = Studio(1, by="off")
    for due in (9000, 3000, 6000):
        submit(studio, 100, due)
    put_first(studio, plan(studio).first)
    assert [live.id for live in studio.scheduler] == [2, 3, 1]
    assert plan(studio).first == []


def test_held_jobs_and_those_after_them_stay():
    studio = Studio(1, by="off")
    submit(studio, 5000, priority=7)
    submit(studio, 10, 200, after=[submit(studio, 10, 100, held=True).id])
    saved = submit(studio, 10, 300)
    assert [(each.job, each.priority) for each in plan(studio).first] == [(saved.id, 7)]
