"""The forecast, on a state machine whose clock the test moves."""

import pytest

from prioq_gui.common.hours import parse_hours
from prioq_gui.jobs.estimates import Estimator
from prioq_gui.jobs.forecast import forecast
from prioq_gui.jobs.records import Stop
from tests.common.test_hours import at
from tests.jobs.simulated import Simulated, render


def command(seconds, name="work", **fields):
    return Stop(name=name, recipe="command", command=[name], effort=seconds, **fields)


def look_ahead(state_machine, change=None, estimator=None):
    steps = forecast(state_machine, estimator or Estimator(), change)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def seconds_to_go(state_machine, *more, **named):
    jobs = look_ahead(state_machine, *more, **named).jobs
    return {
        key: round(each.ready_time.timestamp() - state_machine.now) for key, each in jobs.items()
    }


def test_it_follows_slots_lanes_routes_and_dependencies():
    state_machine = Simulated(slots=2)
    state_machine.scheduler.set_lane("licence", 1, 0, False)
    state_machine.submit(command(100, lanes=("licence",)))
    state_machine.submit(command(50, lanes=("licence",)))
    state_machine.submit(command(30), command(40, "second"))
    state_machine.submit(command(5), after=[2], priority=9)
    state_machine.submit(command(5), held=True)
    state_machine.submit(command(5), after=[5])
    assert seconds_to_go(state_machine) == {1: 100, 2: 150, 3: 70, 4: 155}


def test_looking_ahead_leaves_the_queue_as_it_was():
    state_machine = Simulated()
    live = state_machine.submit(render("1-30"))
    (run,) = state_machine.step()
    state_machine.make(run, [1, 2])
    look_ahead(state_machine)
    assert (live.stops[0].frames.done, len(live.tasks), list(state_machine.runs.values())) == (
        {1, 2},
        1,
        [run],
    )


def test_a_render_is_judged_by_its_own_frames_and_its_range_narrows():
    state_machine = Simulated()
    state_machine.submit(render("1-10", effort=1))
    (run,) = state_machine.step()
    guess = look_ahead(state_machine).jobs[1]
    state_machine.make(run, range(1, 7), seconds=600)
    measured = look_ahead(state_machine).jobs[1]
    assert (guess.basis, measured.basis, seconds_to_go(state_machine)) == (
        "guess",
        "measured",
        {1: 2400},
    )
    assert measured.earliest < measured.ready_time < measured.latest

    def doubt(outlook, now):
        return (outlook.latest.timestamp() - now) / (outlook.ready_time.timestamp() - now)

    assert doubt(measured, state_machine.now) < 1.1 < 3 < doubt(guess, state_machine.now - 3600)


def test_a_new_version_is_judged_by_the_last_one():
    state_machine, estimator = Simulated(), Estimator()
    for path, seconds in (("/a/forest_v001.blend", 100), ("/a/desert_v001.blend", 10)):
        live = state_machine.submit(render("1-2", effort=1))
        live.job.plan.source.path = path
        (run,) = state_machine.step()
        state_machine.make(run, [1, 2], seconds)
        state_machine.end(run)
        estimator.learn([live])
    state_machine.submit(render("1-5", effort=1)).job.plan.source.path = "/a/forest_v002.blend"
    state_machine.submit(render("1-2", effort=1)).job.plan.source.path = "/a/ocean_v001.blend"
    ahead = look_ahead(state_machine, estimator=estimator).jobs
    assert (ahead[3].basis, ahead[4].basis) == ("earlier", "similar")
    assert seconds_to_go(state_machine, estimator=estimator) == {3: 500, 4: 610}


def test_heavy_tasks_slow_each_other():
    state_machine = Simulated()
    for seconds in (100, 300):
        state_machine.submit(command(seconds, heavy=True))
    assert seconds_to_go(state_machine) == {1: 200, 2: 400}


def test_a_move_is_tried_without_being_made():
    state_machine = Simulated(slots=1)
    for seconds in (100, 10):
        state_machine.submit(command(seconds))
    moved = seconds_to_go(
        state_machine, lambda copy: copy.move([copy.jobs[2]], "before", copy.jobs[1])
    )
    assert (moved, seconds_to_go(state_machine)) == ({2: 10, 1: 110}, {1: 100, 2: 110})


def test_an_urgent_render_is_forecast_to_get_in_after_one_frame():
    state_machine = Simulated()
    state_machine.submit(render("1-10"))
    (run,) = state_machine.step()
    state_machine.make(run, [1], seconds=60)
    state_machine.submit(render("1", effort=60), priority=9)
    assert seconds_to_go(state_machine) == {2: 120, 1: 600}


@pytest.mark.parametrize(("hours", "ready"), [("daily 19:00-08:00", "01 19:10"), ("off", None)])
def test_it_waits_for_working_hours(hours, ready):
    state_machine = Simulated()
    state_machine.now = at("01 10:00")
    state_machine.scheduler.here.set_up(4, parse_hours(hours))
    state_machine.submit(command(600))
    assert seconds_to_go(state_machine) == ({1: at(ready) - state_machine.now} if ready else {})
