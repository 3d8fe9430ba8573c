from prioq_gui.api.machine_needs import Capabilities, Needs
from prioq_gui.common.hours import Hours
from prioq_gui.jobs import machine_faults
from prioq_gui.jobs.estimates import Estimator
from prioq_gui.jobs.forecast import forecast
from prioq_gui.jobs.records import Stop
from tests.jobs.simulated import Simulated, render


def farm(slots=1, **capabilities):
    state_machine = Simulated(0)
    state_machine.scheduler.set_lane("blender", 1, 0, per_machine=True)
    for name, has in capabilities.items():
        state_machine.scheduler.machine(name).set_up(slots, Hours())
        state_machine.scheduler.machine(name).capabilities = has or Capabilities(programs={})
    return state_machine


def command(**fields):
    return Stop(name="Command", recipe="command", command=["true"], **fields)


def where(runs):
    return [(run.live.id, run.machine.name) for run in runs]


def test_three_workers_run_three_blenders_and_the_timeline_covers_them():
    state_machine = farm(4, a=None, b=None, c=None)
    state_machine.submit(render("1-90"))
    assert where(state_machine.step()) == [(1, "a"), (1, "b"), (1, "c")]
    steps = forecast(state_machine, Estimator())
    try:
        while True:
            next(steps)
    except StopIteration as end:
        assert {booking.machine for booking in end.value.bookings} == {"a", "b", "c"}


def test_tasks_go_out_only_as_slots_free_up_so_a_drag_counts():
    state_machine = farm(a=None)
    _, second, third = (state_machine.submit() for _ in range(3))
    [run] = state_machine.step()
    state_machine.move([third], "before", second)
    state_machine.end(run)
    assert where(state_machine.step()) == [(third.id, "a")]


def test_a_job_that_nothing_can_run_blocks_no_other():
    newer = Capabilities(tags=("gpu",), programs={"blender": ["4.20.0", "4.1.1"]})
    state_machine = farm(4, a=None, b=newer)
    state_machine.submit(command(needs=Needs(programs=(("blender", "4.2"),))), priority=9)
    state_machine.submit(command(needs=Needs(tags=("gpu",), programs=(("blender", "4.1"),))))
    state_machine.submit(command(needs=Needs(tags=("a",))))
    state_machine.submit(command(needs=Needs(at_home=True)))
    assert where(state_machine.step()) == [(2, "b"), (3, "a"), (4, "")]


def test_a_render_that_a_new_machine_fails_goes_to_another_and_uses_no_retry():
    state_machine = farm(a=None, b=None)
    live = state_machine.submit(render("1", retries=1))
    [run] = state_machine.step()
    state_machine.end(run, problem="Blender crashed.")
    assert live.tasks[0].failures == 0
    # The last machine that could do it fails as well, so now it counts, and all may try again.
    outcomes = []
    while runs := state_machine.step():
        outcomes.append(runs[0].machine.name)
        state_machine.end(runs[0], problem="Blender crashed.")
    assert (outcomes, live.state) == (["b", "a", "b"], "failed")


def test_a_machine_that_fails_everything_is_benched_for_a_while():
    state_machine = farm(a=None, b=None)
    live_jobs = [state_machine.submit() for _ in range(20)]
    run, _ = state_machine.step()
    for _ in range(machine_faults.FAILURES_TO_BENCH):
        assert run.machine.name == "a"
        state_machine.end(run, problem="No licence.")
        [run] = state_machine.step() or [None]
    assert run is None
    assert [live.state for live in live_jobs].count("failed") == 4  # a command gets no second try
    state_machine.now += machine_faults.BENCH_SECONDS
    assert [run.machine.name for run in state_machine.step()] == ["a"]


def test_frames_that_a_benched_machine_spoiled_are_rendered_by_the_others():
    state_machine = farm(a=None, b=None)
    live = state_machine.submit(render("1-40", retries=1))
    run, sound = state_machine.step()
    state_machine.make(run, run.frames)
    state_machine.end(run)
    while runs := state_machine.step():
        state_machine.begin(runs[0], runs[0].frames[0])
        state_machine.end(runs[0], problem="The graphics card fell off.")
    runs = [sound]
    while runs:
        state_machine.make(runs[0], runs[0].frames)
        state_machine.end(runs[0])
        runs = state_machine.step()
    assert live.state == "done"


def test_when_every_machine_fails_the_jobs_are_to_blame():
    state_machine = farm(a=None, b=None)
    live_jobs = [state_machine.submit() for _ in range(30)]
    while runs := state_machine.step():
        for run in runs:
            state_machine.end(run, problem="Wrong arguments.")
    assert {(live.state, len(live.tasks[0].attempts)) for live in live_jobs} == {("failed", 1)}


def test_speed_compares_frames_of_the_same_job():
    state_machine = farm(fast=None, slow=None)
    state_machine.submit(render("1-100"))
    fast, slow = state_machine.step()
    state_machine.begin(slow, slow.frames[0])
    state_machine.make(fast, fast.frames[:3], seconds=1)
    state_machine.make(slow, slow.frames[:1], seconds=0)
    state_machine.make(fast, fast.frames[3:6], seconds=1)
    assert fast.machine.speed > 1
    assert slow.machine.speed == 0.5  # 3 s, where the average frame took 1.5 s


def test_a_scene_that_fails_everywhere_leaves_no_machine_under_suspicion():
    state_machine = farm(a=None, b=None, c=None)
    live = state_machine.submit(command(retries=1))
    while live.state != "failed":
        state_machine.now += 100
        for run in state_machine.step():
            state_machine.end(run, problem="The scene is broken.")
    assert {attempt.machine for attempt in live.tasks[0].attempts} == {"a", "b", "c"}
    assert not any(each.last_problem for each in state_machine.scheduler.machines.values())
