from prioq_gui.api.needs import Needs, Skills
from prioq_gui.common.hours import Hours
from prioq_gui.jobs import machine_faults
from prioq_gui.jobs.estimates import Experience
from prioq_gui.jobs.forecast import forecast
from prioq_gui.jobs.records import Stop
from tests.jobs.simulated import Simulated, render


def farm(slots=1, **skills):
    board = Simulated(0)
    board.scheduler.set_lane("blender", 1, 0, per_machine=True)
    for name, has in skills.items():
        board.scheduler.machine(name).set_up(slots, Hours())
        board.scheduler.machine(name).skills = has or Skills(programs={})
    return board


def command(**fields):
    return Stop(name="Command", recipe="command", command=["true"], **fields)


def where(runs):
    return [(run.live.id, run.machine.name) for run in runs]


def test_three_workers_run_three_blenders_and_the_timeline_covers_them():
    board = farm(4, a=None, b=None, c=None)
    board.submit(render("1-90"))
    assert where(board.step()) == [(1, "a"), (1, "b"), (1, "c")]
    steps = forecast(board, Experience())
    try:
        while True:
            next(steps)
    except StopIteration as end:
        assert {booking.machine for booking in end.value.bookings} == {"a", "b", "c"}


def test_tasks_go_out_only_as_slots_free_up_so_a_drag_counts():
    board = farm(a=None)
    _, second, third = (board.submit() for _ in range(3))
    [run] = board.step()
    board.move([third], "before", second)
    board.end(run)
    assert where(board.step()) == [(third.id, "a")]


def test_a_job_that_nothing_can_run_blocks_no_other():
    newer = Skills(tags=("gpu",), programs={"blender": ["4.20.0", "4.1.1"]})
    board = farm(4, a=None, b=newer)
    board.submit(command(needs=Needs(programs=(("blender", "4.2"),))), priority=9)
    board.submit(command(needs=Needs(tags=("gpu",), programs=(("blender", "4.1"),))))
    board.submit(command(needs=Needs(tags=("a",))))
    board.submit(command(needs=Needs(at_home=True)))
    assert where(board.step()) == [(2, "b"), (3, "a"), (4, "")]


def test_a_render_that_a_new_machine_fails_goes_to_another_and_uses_no_retry():
    board = farm(a=None, b=None)
    live = board.submit(render("1", retries=1))
    [run] = board.step()
    board.end(run, problem="Blender crashed.")
    assert live.tasks[0].failures == 0
    # The last machine that could do it fails as well, so now it counts, and all may try again.
    outcomes = []
    while runs := board.step():
        outcomes.append(runs[0].machine.name)
        board.end(runs[0], problem="Blender crashed.")
    assert (outcomes, live.state) == (["b", "a", "b"], "failed")


def test_a_machine_that_fails_everything_is_benched_for_a_while():
    board = farm(a=None, b=None)
    lives = [board.submit() for _ in range(20)]
    run, _ = board.step()
    for _ in range(machine_faults.FAILURES_TO_BENCH):
        assert run.machine.name == "a"
        board.end(run, problem="No licence.")
        [run] = board.step() or [None]
    assert run is None
    assert [live.state for live in lives].count("failed") == 4  # a command gets no second try
    board.now += machine_faults.BENCH_SECONDS
    assert [run.machine.name for run in board.step()] == ["a"]


def test_frames_that_a_benched_machine_spoiled_are_rendered_by_the_others():
    board = farm(a=None, b=None)
    live = board.submit(render("1-40", retries=1))
    run, sound = board.step()
    board.make(run, run.frames)
    board.end(run)
    while runs := board.step():
        board.begin(runs[0], runs[0].frames[0])
        board.end(runs[0], problem="The graphics card fell off.")
    runs = [sound]
    while runs:
        board.make(runs[0], runs[0].frames)
        board.end(runs[0])
        runs = board.step()
    assert live.state == "done"


def test_when_every_machine_fails_the_jobs_are_to_blame():
    board = farm(a=None, b=None)
    lives = [board.submit() for _ in range(30)]
    while runs := board.step():
        for run in runs:
            board.end(run, problem="Wrong arguments.")
    assert {(live.state, len(live.tasks[0].attempts)) for live in lives} == {("failed", 1)}


def test_speed_compares_frames_of_the_same_job():
    board = farm(fast=None, slow=None)
    board.submit(render("1-100"))
    fast, slow = board.step()
    board.begin(slow, slow.frames[0])
    board.make(fast, fast.frames[:3], seconds=1)
    board.make(slow, slow.frames[:1], seconds=0)
    board.make(fast, fast.frames[3:6], seconds=1)
    assert fast.machine.speed > 1
    assert slow.machine.speed == 0.5  # 3 s, where the average frame took 1.5 s
