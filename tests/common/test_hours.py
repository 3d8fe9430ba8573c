from datetime import datetime

import pytest

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.hours import parse_hours
from prioq_gui.jobs.records import Stop
from tests.jobs.simulated import Simulated, render

NIGHTS = "Mon-Fri 19:00-08:00; Sat-Sun all day; Mon-Fri 12:00-13:00 1 slot"


def at(text):
    """January 2030 begins on a Tuesday."""
    return datetime.fromisoformat(f"2030-01-{text}").timestamp()


@pytest.mark.parametrize(
    "typed",
    [
        NIGHTS,
        "weekdays 7pm to 8am\nweekends\nMON - FRI 12-13 with 1 slot\n\n",
        "Monday–Friday: 19.00–8.00; sat & sun all-day; mon,tue,wed,thu,fri 12:00-1pm, 1 slot;",
    ],
)
def test_every_spelling_gives_the_same_hours(typed):
    assert str(parse_hours(typed)) == NIGHTS


@pytest.mark.parametrize("typed", ["T 9-17", "Mon 25:00-26:00", "Mon 9", "soon", "Mon " * 300])
def test_what_cannot_be_read_is_refused(typed):
    with pytest.raises(BadInputError, match="orking hours"):
        parse_hours(typed)


@pytest.mark.parametrize(
    ("moment", "slots", "change"),
    [
        ("01 07:59", 4, "01 08:00"),  # Monday's night runs on
        ("01 08:00", 0, "01 12:00"),
        ("01 12:30", 1, "01 13:00"),
        ("04 23:00", 4, "07 00:00"),  # Friday night joins the weekend
        ("07 03:00", 0, "07 12:00"),
    ],
)
def test_slots_and_their_next_change(moment, slots, change):
    hours = parse_hours(NIGHTS)
    assert (hours.slots_at(at(moment), 4), hours.next_change(at(moment), 4)) == (slots, at(change))


def test_hours_that_are_only_off_are_exceptions_to_always():
    hours = parse_hours("weekdays 9-18 off")
    assert [hours.slots_at(at(moment), 4) for moment in ("01 10:00", "01 20:00")] == [0, 4]


def test_at_closing_time_a_render_gives_way_and_a_command_runs_on():
    state_machine = Simulated()
    state_machine.now = at("01 07:00")
    state_machine.scheduler.here.set_up(4, parse_hours(NIGHTS))
    state_machine.submit(render("1-100"))
    state_machine.submit(Stop(name="Command", recipe="command", command=["true"]))
    rendering, _ = state_machine.step()
    state_machine.now = at("01 08:00")
    assert (state_machine.step(), state_machine.changes.give_way, state_machine.changes.kill) == (
        [],
        [rendering],
        [],
    )
    state_machine.make(rendering, [1])
    state_machine.end(rendering, gave_way=True)
    assert state_machine.step() == []
    state_machine.now = at("01 19:00")
    assert state_machine.step()[0].frames[0] == 2
