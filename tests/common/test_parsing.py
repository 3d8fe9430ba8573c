from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import format_frames, parse_frames, unpack_frames
from prioq_gui.common.parsing import parse_due, parse_seconds, parse_since

NOON = datetime(2030, 1, 31, 12)


@pytest.mark.parametrize(
    ("typed", "frames"),
    [
        *((text, [1, 2, 3]) for text in ("1-3", "1 - 3", "1..3", "1:3", "1 TO 3", "1–3", " 1-3,")),
        *((text, [1, 3, 5]) for text in ("1-5x2", "1 3 5", "1;3; 5", "1-6 by 2", "0001,3,5,3")),
        ("-2--1", [-2, -1]),
        ("-1-1", [-1, 0, 1]),
        ("1-2 20", [1, 2, 20]),
        ("9,1", [9, 1]),
    ],
)
def test_frames_as_people_type_them(typed, frames):
    assert parse_frames(typed) == frames


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *((text, "not a frame range") for text in ("", "all", "1-", "1.5", "1-2-3", "9" * 5000)),
        ("5-1", "backwards"),
        ("1-5x0", "step"),
        ("1 -5", "range or two frames"),
        ("1-999999999", "at most 1,000,000"),
    ],
)
def test_frames_that_cannot_be_meant(typed, cause):
    with pytest.raises(BadInputError, match=cause):
        parse_frames(typed)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(-20, 20), unique=True), st.booleans())
def test_written_frames_read_back_in_order(frames, in_order):
    frames = sorted(frames) if in_order else frames
    assert unpack_frames(format_frames(frames)) == frames


@pytest.mark.parametrize(
    ("typed", "seconds"), [("90", 90), ("1,5 min", 90), ("2H", 7200), (".5", 0.5), ("1 day", 86400)]
)
def test_lengths_of_time(typed, seconds):
    assert parse_seconds(typed) == seconds


def test_a_separator_that_could_mean_thousands_is_refused():
    with pytest.raises(BadInputError, match="thousands or a fraction"):
        parse_seconds("1,200")


@pytest.mark.parametrize(
    ("typed", "due"),
    [
        ("09:00", "02-01 09:00"),
        ("6pm", "01-31 18:00"),
        ("12 AM", "02-01 00:00"),
        ("tomorrow at 13.30", "02-01 13:30"),
        ("2030-03-04", "03-04 23:59"),
        ("2030-03-04 09:15", "03-04 09:15"),
        ("2030-03-04T09:15", "03-04 09:15"),
        ("2030/3/4 9:15:00", "03-04 09:15"),
        ("04.03.2030 09:15", "03-04 09:15"),
        ("3/14/2030 9:15 PM", "03-14 21:15"),
        ("14/03/2030", "03-14 23:59"),
        ("4-Mar-2030", "03-04 23:59"),
        ("March 4, 2030 at 9am", "03-04 09:00"),
    ],
)
def test_due_times(typed, due):
    assert f"{parse_due(typed, NOON):%m-%d %H:%M}" == due


@pytest.mark.parametrize(
    "typed", ["25:00", "03/04/2030", "soon", "", "31/02/2030", "4 Foo 2030", "47514"]
)
def test_due_times_that_cannot_be_meant(typed):
    with pytest.raises(BadInputError):
        parse_due(typed, NOON)


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        ("7d", "2030-01-24 10:30"),
        ("2 Weeks ago", "2030-01-17 10:30"),
        ("90 min", "2030-01-31 09:00"),
        ("Yesterday", "2030-01-30 00:00"),
        ("yesterday at 6pm", "2030-01-30 18:00"),
        ("mon", "2030-01-28 00:00"),
        ("thursday", "2030-01-31 00:00"),
        ("19:00", "2030-01-30 19:00"),
        ("15.01.2030", "2030-01-15 00:00"),
        ("2030-01-15T08:00", "2030-01-15 08:00"),
        ("7", None),
        ("01/02/2030", None),
        ("99999999999 d", None),
    ],
)
def test_a_time_to_count_from(typed, moment):
    now = datetime(2030, 1, 31, 10, 30)
    if moment is None:
        with pytest.raises(BadInputError):
            parse_since(typed, now)
    else:
        assert parse_since(typed, now) == datetime.fromisoformat(moment).astimezone()
