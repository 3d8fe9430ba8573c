import random

import pytest

from prioq_gui.api.filtering import job_filter
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.attempts import MOST_INTERRUPTIONS
from prioq_gui.jobs.describe import view_job
from prioq_gui.jobs.records import Absence, Stop
from tests.jobs.simulated import Simulated, render

ENCODE = Stop(name="Encode", recipe="encode")


def test_frames_ride_to_the_next_stop_only_when_all_are_made():
    state_machine = Simulated()
    job = state_machine.submit(render("1-12"), ENCODE)
    for frames in (range(1, 11), (11, 12)):
        (run,) = state_machine.step()
        assert run.frames == list(frames)
        state_machine.make(run, frames)
        state_machine.end(run)
    (encode,) = state_machine.step()
    assert [each.frame for each in job.trip.arrived(1)] == list(range(1, 13))
    state_machine.end(encode)
    assert (job.state, state_machine.jobs) == ("done", {})


def test_chunks_grow_until_start_up_is_negligible():
    state_machine = Simulated()
    state_machine.submit(render("1-5000"))
    (run,) = state_machine.step()
    state_machine.now += 2
    state_machine.make(run, run.frames, seconds=3)
    state_machine.end(run)
    assert len(state_machine.step()[0].frames) == 223  # so that 2 s are 0.3% of it


def test_a_frame_that_always_crashes_fails_alone():
    state_machine = Simulated()
    job = state_machine.submit(render("1-5", retries=2), ENCODE)
    crashes = 0
    while runs := state_machine.step():
        (run,) = runs
        good = run.frames[: run.frames.index(3)] if 3 in run.frames else run.frames
        state_machine.make(run, good)
        if 3 in run.frames:
            state_machine.begin(run, 3)
            crashes += 1
        state_machine.end(run, problem="It crashed." if 3 in run.frames else None)
    assert (crashes, job.error) == (3, "Frame 3 failed; the rest are done. It crashed.")
    state_machine.retry(job)
    assert state_machine.step()[0].frames == [3]


def test_a_hopeless_failure_is_not_repeated():
    state_machine = Simulated()
    job = state_machine.submit(render("1-50", retries=2))
    state_machine.end(state_machine.step()[0], problem="No camera.", hopeless=True)
    assert (state_machine.step(), job.state, job.error) == ([], "failed", "No camera.")


def test_a_render_gives_way_only_to_a_higher_priority_and_loses_no_frame():
    state_machine = Simulated()
    slow = state_machine.submit(render("1-10"))
    (run,) = state_machine.step()
    state_machine.submit(render("1"))
    state_machine.step()
    assert state_machine.changes.give_way == []
    urgent = state_machine.submit(render("1"), priority=9)
    state_machine.step()
    assert state_machine.changes.give_way == [run]
    state_machine.make(run, [1, 2])
    state_machine.end(run, gave_way=True)
    (run,) = state_machine.step()
    assert run.live is urgent
    state_machine.make(run, [1])
    state_machine.end(run)
    (run,) = state_machine.step()
    assert (run.live, run.frames) == (slow, list(range(3, 11)))


def test_a_failed_command_waits_longer_each_time():
    state_machine = Simulated()
    state_machine.submit(Stop(name="Command", recipe="command", retries=3))
    waits = []
    for _ in range(3):
        state_machine.end(state_machine.step()[0], problem="No licence.")
        assert state_machine.step() == []
        waits.append(state_machine.scheduler.next_time(state_machine.now) - state_machine.now)
        state_machine.now += waits[-1]
    assert waits == [1, 2, 4]


def test_a_long_chain_of_followers_fails_and_recovers_together():
    state_machine = Simulated()
    jobs = [state_machine.submit()]
    jobs += [state_machine.submit(after=[number]) for number in range(1, 3000)]
    state_machine.end(state_machine.step()[0], problem="Broke.")
    assert {job.state for job in jobs} == {"failed"}
    state_machine.retry(jobs[0])
    assert {job.state for job in jobs} == {"queued"}


@pytest.mark.parametrize("seed", range(40))
def test_whatever_happens_limits_hold_and_every_frame_is_made_once(seed):
    chance, state_machine, made = random.Random(seed), Simulated(slots=3), []
    jobs = [
        state_machine.submit(
            *chance.choice([(), (render("1-25", retries=1), ENCODE)]), key=chance.choice(["", "k"])
        )
        for _ in range(8)
    ]

    def work(run, count, **how):
        frames = run.frames_left[:count] if run.frames else []
        state_machine.make(run, frames)
        made.extend((run.live.id, frame) for frame in frames)
        state_machine.end(run, **how)

    for _ in range(150):
        state_machine.now += 1
        state_machine.step()
        runs, job = list(state_machine.runs.values()), chance.choice(jobs)
        assert len(runs) <= 3
        assert sum(bool(run.frames) for run in runs) <= 1
        assert len({run.live for run in runs if run.live.job.key}) <= 1
        act = chance.randrange(8)
        if act < 4 and runs:
            how = [{"gave_way": True}, {"interrupted": True}, {"problem": "Broke."}][act % 3]
            work(chance.choice(runs), chance.randrange(6), **how)
        elif job.state in ("failed", "cancelled"):
            state_machine.retry(job)
        elif job.id in state_machine.jobs:
            if act == 7:
                state_machine.cancel(job)
            state_machine.set_priority(job, chance.randrange(11)) if act < 6 else None
            state_machine.hold(job, not job.job.held) if act == 6 else None
    for _ in range(100):
        for run in list(state_machine.runs.values()):
            work(run, None)
        for job in jobs:
            if job.state in ("failed", "cancelled"):
                state_machine.retry(job)
            elif job.state == "held":
                state_machine.hold(job, False)
        state_machine.now += 60
        state_machine.step()
    assert {job.state for job in jobs} == {"done"}
    renders = [job.id for job in jobs if job.job.plan.stops[0].frames]
    assert sorted(made) == [(job, frame) for job in renders for frame in range(1, 26)]


def test_a_filter_is_plain_words_or_a_query():
    state_machine = Simulated()
    jobs = [
        state_machine.submit(name="SH010 beauty", priority=8),
        state_machine.submit(name="sh020", project="ads"),
    ]
    views = [view_job(job, None, "") for job in jobs]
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
    state_machine = Simulated()
    first, second = state_machine.submit(render("1-50")), state_machine.submit(render("1-50"))
    (run,) = state_machine.step()
    assert state_machine.changes.give_way == []
    state_machine.move([second], "before", first)
    assert (state_machine.step(), state_machine.changes.give_way) == ([], [run])


@pytest.mark.parametrize(("ran", "state"), [(True, "queued"), (False, "failed")])
def test_only_a_wait_after_really_running_breaks_a_row_of_interruptions(ran, state):
    queue, away = Simulated(), Absence(path="/nas", kind="drive")
    live = queue.submit()
    for _ in range(MOST_INTERRUPTIONS):
        (run,) = queue.step()
        if ran:
            queue.interrupt(run, away)
        queue.end(run, problem="It is away.", interrupted=ran, absence=away)
        queue.set_absence(live, None)
        queue.now += 100
        queue.end(*queue.step(), interrupted=True)
    assert live.state == state


def test_a_frame_that_is_asked_for_again_while_its_task_still_runs_is_no_failure():
    queue = Simulated()
    live = queue.submit(render("1-2"))
    (run,) = queue.step()
    queue.make(run, [1, 2])
    queue.retry(live, 0, [1])
    queue.end(run)
    (again,) = queue.step()
    assert (again.frames, live.progress.failures) == ([1], 0)
