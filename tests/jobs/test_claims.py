"""Jobs with one key take turns as whole jobs, at a cost that does not grow with their number."""

import sys

from prioq_gui.jobs.records import Stop
from tests.jobs.simulated import Simulated, render

ENCODE = Stop(name="Encode", recipe="encode")


def calls_for_each_job(count, **fields):
    """Python calls, which unlike seconds are the same on every run."""
    queue, calls = Simulated(), 0

    def count_call(frame, event, argument):
        nonlocal calls
        calls += event == "call"

    jobs = [queue.submit(**fields) for _ in range(count)]
    sys.setprofile(count_call)
    try:
        while runs := queue.step():
            for run in runs:
                queue.end(run)
    finally:
        sys.setprofile(None)
    assert {job.state for job in jobs} == {"done"}
    return calls / count


def test_a_key_costs_the_same_for_many_jobs_as_for_few():
    few, many = calls_for_each_job(100, key="k"), calls_for_each_job(3000, key="k")
    assert many < 1.2 * few
    assert many < 2.5 * calls_for_each_job(3000)


def test_a_job_keeps_its_turn_between_its_stops_and_gives_it_up_when_held():
    queue = Simulated()
    first = queue.submit(render("1"), ENCODE, ENCODE, key="k")
    (run,) = queue.step()
    urgent = queue.submit(key="k", priority=10)
    queue.make(run, [1])
    queue.end(run)
    (run,) = queue.step()
    assert (run.live, queue.waits_for(urgent), queue.waits_for(first)) == (first, "job 1", "")
    queue.hold(first, True)
    assert queue.step() == []
    queue.end(run)
    assert [run.live for run in queue.step()] == [urgent]
    assert queue.waits_for(first) == "job 2"


def test_a_job_in_a_full_lane_does_not_keep_its_key_from_the_next():
    queue = Simulated()
    queue.submit(render("1-5"))
    holder = queue.submit(key="k")
    _, run = queue.step()
    queue.submit(render("1"), key="k")
    plain = queue.submit(key="k")
    assert (run.live, queue.step()) == (holder, [])
    queue.end(run)
    assert [run.live for run in queue.step()] == [plain]


def test_a_job_that_waits_for_its_key_makes_no_render_give_way():
    queue = Simulated()
    queue.submit(key="k")
    queue.submit(render("1-5"))
    queue.step()
    queue.submit(render("1"), key="k", priority=10)
    assert (queue.step(), queue.changes.give_way) == ([], [])
