import itertools
import random
from datetime import timedelta
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPersistentModelIndex

from prioq_gui.api.filtering import job_filter
from prioq_gui.models import job_table
from prioq_gui.models.columns import Column
from prioq_gui.models.drop_target import at_the_end, drop_target_at, one_step
from prioq_gui.models.formatting import duration
from prioq_gui.models.job_table import JobTable
from prioq_gui.models.queue_copy import QueueCopy
from prioq_gui.models.rows import Rows
from prioq_gui.models.summary import summarise
from tests.models.made_up import NOON, ids_in, job, update


@pytest.fixture
def queue_copy(qapp):
    return QueueCopy()


@pytest.fixture
def table(queue_copy):
    return JobTable(queue_copy, finished=False)


def test_running_jobs_come_first_then_the_run_order(queue_copy, table, qtmodeltester):
    qtmodeltester.check(table)
    queue_copy.apply(
        update(job(1), job(2, priority=9), job(3, priority=0, state="running"), job(4))
    )
    assert ids_in(table) == [3, 2, 1, 4]


def test_an_ended_job_changes_tabs_newest_first(queue_copy, table, qtmodeltester):
    finished = JobTable(queue_copy, finished=True)
    qtmodeltester.check(finished)
    queue_copy.apply(update(job(1), job(2), job(3, state="failed")))
    queue_copy.apply(update(job(1, state="done", end_time=NOON)))
    queue_copy.apply(update(job(2, state="done", end_time=NOON + timedelta(seconds=1))))
    assert (ids_in(table), ids_in(finished)) == ([3], [2, 1])


@pytest.mark.parametrize("grouped_by", ["", "project"])
@pytest.mark.parametrize("descending", [False, True])
def test_random_updates_leave_what_a_fresh_sort_gives(
    queue_copy, table, qtmodeltester, grouped_by, descending
):
    chance = random.Random(7)
    table.sort_by(Column.JOB, descending)
    table.group_by(grouped_by)
    table.set_filter(job_filter("$priority > 2"))
    qtmodeltester.check(table)
    for size in [*[1, 2, 3] * 8, 70, 1, 70]:
        jobs = [
            job(
                job_id,
                name=f"{chance.random()}",
                priority=chance.randrange(11),
                project=chance.choice(["", "a", "b"]),
            )
            for job_id in chance.sample(range(1, 80), size)
        ]
        queue_copy.apply(update(*jobs, removed=[chance.randrange(1, 80)]))
        expected = sorted(
            (each for each in queue_copy.jobs.values() if each.priority > 2),
            key=lambda each: (each.project if grouped_by else "", each.name),
            reverse=descending,
        )
        assert ids_in(table) == [each.id for each in expected]
        for row in table.heading_rows():
            group, _, totals, _ = table.heading(row)
            count = len(totals.job_ids)
            assert [table.job(row + 1 + at).project for at in range(count)] == [group] * count
        assert table.rowCount() == len(expected) + len(table.heading_rows())


@pytest.mark.parametrize("descending", [False, True])
def test_an_index_follows_its_job(queue_copy, table, descending):
    chance = random.Random(3)
    table.sort_by(Column.PRIORITY, descending)
    queue_copy.apply(update(*map(job, range(1, 9))))
    held = {each: QPersistentModelIndex(table.index(table.row_of(each), 0)) for each in range(1, 9)}
    for _ in range(60):
        queue_copy.apply(update(job(chance.randrange(1, 9), priority=chance.randrange(11))))
        assert all(table.job(index.row()).id == each for each, index in held.items())


def test_a_new_snapshot_drops_what_went_while_the_connection_was_down(queue_copy, table):
    queue_copy.apply(update(job(1), job(2), job(3), number=1))
    queue_copy.apply(update(job(1), number=1, more=True))
    assert ids_in(table) == [1, 2, 3]
    queue_copy.apply(update(job(3)))
    assert ids_in(table) == [1, 3]


def test_one_change_among_100000_jobs_looks_at_that_job_alone(queue_copy, table, qtbot):
    queue_copy.apply(update(*map(job, range(1, 100_001))))
    looked_at, resets = [], []
    with qtbot.waitSignal(table.modelReset, timeout=60_000):
        table.set_filter(lambda each: looked_at.append(each.id) or True)
    table.modelReset.connect(lambda: resets.append(1))
    looked_at.clear()
    queue_copy.apply(update(job(70_000, priority=9)))
    assert (looked_at, resets, table.job(0).id) == ([70_000], [], 70_000)


def test_changes_during_a_long_rearrangement_are_not_lost(queue_copy, table, qtbot, monkeypatch):
    # Each reading of this clock is 3/4 of a slice later, so a slice places one batch of jobs.
    clock = itertools.count(step=0.75 * job_table._SLICE_SECONDS)
    monkeypatch.setattr(job_table, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    queue_copy.apply(update(*map(job, range(1, 20_001))))
    with qtbot.waitSignal(table.modelReset, timeout=60_000):
        table.set_filter(lambda each: each.priority == 9)
        assert table.rowCount() == 20_000  # the old rows stay until the new ones are whole
        queue_copy.apply(update(job(1, priority=9), job(20_001, priority=9)))
    assert ids_in(table) == [1, 20_001]


def test_a_drop_takes_the_priority_of_the_row_it_touches(queue_copy, table):
    queue_copy.apply(update(job(1, priority=8), job(2), job(3)))
    assert drop_target_at(table, 0, "after", {3}).neighbour.priority == 8
    assert drop_target_at(table, 1, "before", {3}).neighbour.priority == 5
    assert drop_target_at(table, 2, "before", {3}) is None
    table.sort_by(Column.JOB)
    assert drop_target_at(table, 0, "after", {3}) is None


def test_a_drop_above_a_running_job_of_low_priority_does_not_demote(queue_copy, table):
    queue_copy.apply(update(job(1, priority=1, state="running"), job(2, priority=8), job(3)))
    assert drop_target_at(table, 0, "before", {3}) == (queue_copy.jobs[2], "before")


def test_moves_stop_at_the_ends(queue_copy, table):
    queue_copy.apply(update(job(1, priority=9), job(2), job(3, priority=1)))
    assert one_step(table, {1}, up=True) is None
    assert one_step(table, {3}, up=False) is None
    assert at_the_end(queue_copy, {1}, top=True) is None
    assert at_the_end(queue_copy, {3}, top=True) == (queue_copy.jobs[1], "before")
    assert at_the_end(queue_copy, {1}, top=False) == (queue_copy.jobs[3], "after")


def test_rows_grow_and_shrink(qapp, qtmodeltester):
    rows = Rows(str)
    qtmodeltester.check(rows)
    for items in ("abc", "a", "xy", "", "q"):
        rows.replace(items)
        assert "".join(rows.index(at).data() for at in range(rows.rowCount())) == items


def test_the_summary_covers_a_day_and_every_failure_that_waits():
    old, done = NOON - timedelta(days=2), {"state": "done", "end_time": NOON}
    jobs = [
        job(1, **done),
        job(2, **done, recovered="Carried on.", warnings=["Dark frame."]),
        job(3, state="done", end_time=old),
        job(4, state="failed", add_time=old),
        job(5, state="cancelled", end_time=NOON),
    ]
    assert summarise(jobs, NOON) == ([1, 2], [2], [2], [4])


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.42, "0.4 s"), (9.97, "10 s"), (59.7, "1 min"), (3590, "1 h"), (5400, "1 h 30 min")],
)
def test_durations(qapp, seconds, words):
    assert duration(seconds) == words
