import random

import pytest

from prioq_gui.api.filtering import job_filter
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.describe import view_job
from prioq_gui.jobs.records import Stop
from tests.jobs.simulated import Simulated, render

ENCODE = Stop(name="Encode", recipe="encode")


def test_frames_ride_to_the_next_stop_only_when_all_are_made():
    board = Simulated()
    job = board.submit(render("1-12"), ENCODE)
    for frames in (range(1, 11), (11, 12)):
        (run,) = board.step()
        assert run.frames == list(frames)
        board.make(run, frames)
        board.end(run)
    (encode,) = board.step()
    assert [each.frame for each in job.passengers_at(1)] == list(range(1, 13))
    board.end(encode)
    assert (job.state, board.jobs) == ("done", {})


def test_chunks_grow_until_start_up_is_negligible():
    board = Simulated()
    board.submit(render("1-5000"))
    (run,) = board.step()
    board.now += 2
    board.make(run, run.frames, seconds=3)
    board.end(run)
    assert len(board.step()[0].frames) == 223  # so that 2 s are 0.3% of it


def test_a_frame_that_always_crashes_fails_alone():
    board = Simulated()
    job = board.submit(render("1-5", retries=2), ENCODE)
    crashes = 0
    while runs := board.step():
        (run,) = runs
        good = run.frames[: run.frames.index(3)] if 3 in run.frames else run.frames
        board.make(run, good)
        if 3 in run.frames:
            board.begin(run, 3)
            crashes += 1
        board.end(run, problem="It crashed." if 3 in run.frames else None)
    assert (crashes, job.error) == (3, "Frame 3 failed; the rest are done. It crashed.")
    board.retry(job)
    assert board.step()[0].frames == [3]


def test_a_hopeless_failure_is_not_repeated():
    board = Simulated()
    job = board.submit(render("1-50", retries=2))
    board.end(board.step()[0], problem="No camera.", hopeless=True)
    assert (board.step(), job.state, job.error) == ([], "failed", "No camera.")


def test_a_render_gives_way_only_to_a_higher_priority_and_loses_no_frame():
    board = Simulated()
    slow = board.submit(render("1-10"))
    (run,) = board.step()
    board.submit(render("1"))
    board.step()
    assert board.changes.give_way == []
    urgent = board.submit(render("1"), priority=9)
    board.step()
    assert board.changes.give_way == [run]
    board.make(run, [1, 2])
    board.end(run, gave_way=True)
    (run,) = board.step()
    assert run.live is urgent
    board.make(run, [1])
    board.end(run)
    (run,) = board.step()
    assert (run.live, run.frames) == (slow, list(range(3, 11)))


def test_a_failed_command_waits_longer_each_time():
    board = Simulated()
    board.submit(Stop(name="Command", recipe="command", retries=3))
    waits = []
    for _ in range(3):
        board.end(board.step()[0], problem="No licence.")
        assert board.step() == []
        waits.append(board.scheduler.next_time(board.now) - board.now)
        board.now += waits[-1]
    assert waits == [1, 2, 4]


def test_a_long_chain_of_followers_fails_and_recovers_together():
    board = Simulated()
    jobs = [board.submit()]
    jobs += [board.submit(after=[number]) for number in range(1, 3000)]
    board.end(board.step()[0], problem="Broke.")
    assert {job.state for job in jobs} == {"failed"}
    board.retry(jobs[0])
    assert {job.state for job in jobs} == {"queued"}


@pytest.mark.parametrize("seed", range(40))
def test_whatever_happens_limits_hold_and_every_frame_is_made_once(seed):
    chance, board, made = random.Random(seed), Simulated(slots=3), []
    jobs = [
        board.submit(
            *chance.choice([(), (render("1-25", retries=1), ENCODE)]), key=chance.choice(["", "k"])
        )
        for _ in range(8)
    ]

    def work(run, count, **how):
        frames = run.live.frames_left(run.task)[:count] if run.frames else []
        board.make(run, frames)
        made.extend((run.live.id, frame) for frame in frames)
        board.end(run, **how)

    for _ in range(150):
        board.now += 1
        board.step()
        runs, job = list(board.runs.values()), chance.choice(jobs)
        assert len(runs) <= 3
        assert sum(bool(run.frames) for run in runs) <= 1
        assert len({run.live for run in runs if run.live.job.key}) <= 1
        act = chance.randrange(8)
        if act < 4 and runs:
            how = [{"gave_way": True}, {"interrupted": True}, {"problem": "Broke."}][act % 3]
            work(chance.choice(runs), chance.randrange(6), **how)
        elif job.state in ("failed", "cancelled"):
            board.retry(job)
        elif job.id in board.jobs:
            if act == 7:
                board.cancel(job)
            board.set_priority(job, chance.randrange(11)) if act < 6 else None
            board.hold(job, not job.job.held) if act == 6 else None
    for _ in range(100):
        for run in list(board.runs.values()):
            work(run, None)
        for job in jobs:
            if job.state in ("failed", "cancelled"):
                board.retry(job)
            elif job.state == "held":
                board.hold(job, False)
        board.now += 60
        board.step()
    assert {job.state for job in jobs} == {"done"}
    renders = [job.id for job in jobs if job.job.plan.stops[0].frames]
    assert sorted(made) == [(job, frame) for job in renders for frame in range(1, 26)]


def test_a_filter_is_plain_words_or_a_query():
    board = Simulated()
    jobs = [
        board.submit(name="SH010 beauty", priority=8),
        board.submit(name="sh020", project="ads"),
    ]
    views = [view_job(job, None) for job in jobs]
    for text, ids in {
        "": [1, 2],
        "beauty sh010": [1],
        "ADS": [2],
        "$priority > 5": [1],
        "{{ like($name, 'sh0*') and $add_time > '2030' }}": [1, 2],
        "$due < '2030'": [],
    }.items():
        assert [view.id for view in filter(job_filter(text), views)] == ids
    with pytest.raises(BadInputError, match=r"Did you mean \$owner"):
        job_filter("$Owner == 'ann'")


def test_a_render_gives_way_to_a_job_of_its_own_priority_only_once_that_is_moved_ahead():
    board = Simulated()
    first, second = board.submit(render("1-50")), board.submit(render("1-50"))
    (run,) = board.step()
    assert board.changes.give_way == []
    board.move([second], "before", first)
    assert (board.step(), board.changes.give_way) == ([], [run])
