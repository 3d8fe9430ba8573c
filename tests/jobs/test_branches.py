"""Branching and flowing routes in the state machine, on a simulated clock."""

import heapq
import random

import msgspec
import pytest

from prioq_gui.jobs import task_messages
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Absence, Passenger, Progress, Stop
from tests.jobs.simulated import Simulated, make_job, render


def by_frame(name, frames, **fields):
    return Stop(name=name, recipe="own", frames=frames, one_by_one=True, **fields)


def make(queue, run, frame, made_from):
    """A file's size stands for the version of the scene that it shows."""
    file = Passenger(path=f"{run.stop.name}{frame}", size=made_from, mtime_ns=1, frame=frame)
    queue.hear_news(run, task_messages.Made(file, queue.now))


@pytest.mark.parametrize("seconds", [(1, 1, 1), (3, 1, 1), (1, 3, 1), (1, 1, 3)])
def test_a_three_stop_route_keeps_four_slots_busy(seconds):
    queue, events, startup = Simulated(), [], 0.3
    job = queue.submit(*(by_frame(name, "1-40", flows=name != "a") for name in "abc"))
    began, firsts, lasts = queue.now, {}, {}

    def go_on(run, delay):
        queue.now += delay
        queue.begin(run, run.frames_left[0])
        heapq.heappush(events, (queue.now + seconds[run.task.stop], run.task.number, run))
        queue.now -= delay

    while job.state != "done":
        for run in queue.step():
            go_on(run, startup)
        queue.now, _, run = heapq.heappop(events)
        make(queue, run, run.frames_left[0], 1)
        lasts[run.task.stop] = queue.now
        firsts.setdefault(run.task.stop, queue.now)
        if not run.frames_left:
            queue.hear_news(run, task_messages.WantsMore())
        if run.giving_way:
            queue.end(run, gave_way=True)
        else:
            go_on(run, 0)
    assert firsts[2] < lasts[0]
    assert queue.now - began <= 1.15 * 40 * sum(seconds) / 4


@pytest.mark.parametrize("seed", range(60))
def test_whatever_happens_the_delivery_is_of_the_newest_frames(seed):
    chance, queue, wanted = random.Random(seed), Simulated(slots=3), dict.fromkeys(range(1, 9), 1)
    job = queue.submit(
        by_frame("render", "1-8"),
        by_frame("denoise", "1-8", flows=True, chunk=chance.choice([0, 3])),
        by_frame("grade", "1-8", flows=chance.random() < 0.7),
        Stop(name="web", recipe="encode"),
        Stop(name="master", recipe="encode", after=(0,)),
        Stop(name="deliver", recipe="deliver", after=(3, 4), gathers=True),
    )
    started = {}

    def start():
        queue.now += 100
        for run in queue.step():
            arrived = run.at.arrived_for(run.task, run.frames)
            assert arrived or not run.task.stop
            started[run] = arrived, dict(wanted)

    def work(run, count, **how):
        arrived, scene = started[run]
        scene = {each.frame: each.size for each in arrived} or scene
        for frame in run.frames_left[:count] if run.frames else ():
            queue.begin(run, frame)
            make(queue, run, frame, scene[frame])
        if not (run.frames or how):
            make(queue, run, None, sum(each.size for each in arrived))
        queue.end(run, **how)

    def restart():
        stored = msgspec.json.decode(msgspec.json.encode(job.progress), type=Progress)
        queue.forget(job.id)
        queue.load([again := LiveJob(job.job, stored, job.tasks, job.files.values())])
        return again

    for _ in range(120):
        start()
        act = chance.randrange(10)
        if act < 7 and job.runs:
            how = [{}, {}, {}, {}, {}, {"interrupted": True}, {"problem": "Broke."}][act]
            work(chance.choice(job.runs), chance.randrange(1, 4) if how else None, **how)
        elif act == 7 and not job.stops[0].runs:
            wanted[frame := chance.randrange(1, 9)] += 1
            queue.retry(job, 0, [frame])
        elif act == 8 and job.failed_stops:
            queue.retry(job)
        elif not job.runs and not job.progress.end:
            job = restart()
        is_stuck = job.state == "queued" and not queue.has_jobs_to_run
        assert not is_stuck
    for _ in range(100):
        for run in list(job.runs):
            work(run, None)
        if job.failed_stops:
            queue.retry(job)
        start()
    assert job.state == "done"
    assert [each.size for each in job.made_at(5)] == [2 * sum(wanted.values())]


def test_a_job_of_an_earlier_release_keeps_its_failed_frames_and_those_asked_for_again():
    job = make_job(1, render("1-4"), Stop(name="Encode", recipe="encode"))
    failed = LiveJob(job, msgspec.json.decode('{"failed_frames":{"2":"No."}}', type=Progress))
    assert list(failed.stops[0].frames.unassigned) == [1, 3, 4]
    queue = Simulated()
    live = queue.submit(*job.plan.stops)
    for _ in range(2):
        (run,) = queue.step()
        queue.make(run, run.frames)
        if run.frames:
            queue.end(run)
    stored = msgspec.json.decode('{"stop":1,"redo":"3","back_to":0}', type=Progress)
    queue = Simulated()
    queue.load([LiveJob(live.job, stored, live.tasks[:1], live.files.values())])
    assert [run.frames for run in queue.step()] == [[3]]


def test_only_the_branch_that_needs_a_lost_drive_or_file_waits():
    queue = Simulated(slots=1)
    job = queue.submit(
        Stop(name="Share", recipe="encode", drives=["/share"]),
        Stop(name="Moved", recipe="encode", after=()),
        Stop(name="Here", recipe="encode", after=()),
    )
    for live in queue.set_drive("/share", Absence(path="/share", kind="drive")):
        queue.reconsider(live)
    (moved,) = queue.step()
    queue.end(moved, problem="Gone.", absence=Absence(path="/moved", kind="file"))
    queue.fail_for_loss(job, "/moved")
    (here,) = queue.step()
    queue.end(here)
    assert (here.stop.name, queue.step(), job.state) == ("Here", [], "queued")
    for live in queue.set_drive("/share", None):
        queue.reconsider(live)
    queue.end(*queue.step())
    assert job.error.startswith("Moved failed. /moved is gone.")
