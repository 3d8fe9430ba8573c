"""Short names, reasons, counts, totals and the timeline's bars."""

from datetime import UTC, datetime, timedelta

import pytest

from prioq_gui.api.filtering import job_filter
from prioq_gui.api.views import Booking, Forecast
from prioq_gui.home import Home
from prioq_gui.models.attention import QUERIES, Attention
from prioq_gui.models.columns import Column
from prioq_gui.models.drop_target import drop_target_at
from prioq_gui.models.job_table import JobTable
from prioq_gui.models.job_text import lateness_sentence, progress_phrase
from prioq_gui.models.preferences import Preferences
from prioq_gui.models.queue_copy import QueueCopy
from prioq_gui.models.short_names import Neighbours, short_name
from prioq_gui.models.summary import summarise
from prioq_gui.models.timeline import TimeRange, join_bookings
from prioq_gui.models.view_choices import ViewChoices
from tests.models.made_up import NOON, ids_in, job, update

WEDGES = [f"advert_sq010_sh{10 * n:04}_lighting_fxwedge_v003.blend" for n in range(1, 26)]


@pytest.fixture
def queue_copy(qapp):
    return QueueCopy()


@pytest.mark.parametrize(
    ("name", "others", "signs", "short"),
    [
        (WEDGES[11], WEDGES, 60, WEDGES[11]),
        (WEDGES[11], WEDGES, 30, "…sh0120_lighting_fxwedge_v003"),
        (WEDGES[11], WEDGES, 14, "…sh0120…v003"),
        (WEDGES[11], [], 26, "advert_sq010_sh0120…v003"),
        ("ad_sh010_comp_main_v2.nk", ["ad_sh010_roto_main_v2.nk"], 15, "…sh010_comp…v2"),
        ("AdvertSh0120LightingV003.ma", ["AdvertSh0130LightingV001.ma"], 13, "…Sh0120…V003"),
        ("long film shot 12 final cut.mov", ["long film shot 13 final cut.mov"], 9, "…shot 12…"),
        ("client_summer_beach.mov", ["client_summer_forest.mov"], 14, "…summer_beach"),
        ("ABC_010_0120_precomp_v03.####.exr", [], 16, "…010_0120…v03…"),
        ("x" * 400, [], 8, "xxxx…xxx"),
        ("", [""], 8, ""),
    ],
)
def test_a_name_loses_shared_words_and_keeps_its_shot_and_version(name, others, signs, short):
    assert short_name(name, signs, Neighbours([name, *others] if others else [])) == short


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ("/mnt/My Shows/ad/tex/wood.png is gone. Put it back.", "wood.png is gone. Put it back."),
        ("The disk of P:\\show\\renders is full.", "The disk of renders is full."),
        ("\\\\nas\\show\\a.exr cannot be used: I/O error.", "a.exr cannot be used: I/O error."),
        ("/show/own.blend is not a Blender file.", "Its file is not a Blender file."),
        ("It ended with exit status 1. It said: /bin/cp: /a/b to /c/d: no", "b to d: no"),
        ("../tex/wood.png is missing", "wood.png is missing"),
        ("Frame 3/10 and/or 4 took 2 s / frame.", "Frame 3/10 and/or 4 took 2 s / frame."),
    ],
)
def test_a_failed_row_gives_the_reason_and_no_folders(queue_copy, error, reason):
    failed = job(1, state="failed", error=error, file="/show/own.blend")
    assert progress_phrase(failed, queue_copy) == (reason, "bad")


def test_a_routine_remark_is_not_counted(queue_copy):
    done = {"state": "done", "end_time": NOON, "activity": "Done", "remarks": ["Written as v2."]}
    plain = job(1, **done, warnings=["Written as v2."])
    warned = job(2, **done, warnings=["Written as v2.", "wood.png is missing."])
    assert progress_phrase(plain, queue_copy) == ("Done", "good")
    assert progress_phrase(warned, queue_copy) == ("Done, 1 warning", "warning")
    assert summarise([plain, warned], NOON).warned == [2]


def test_each_count_is_what_its_filter_lists(queue_copy):
    attention, past = Attention(queue_copy), datetime.now(UTC) - timedelta(hours=1)
    jobs = [
        job(1, state="failed", due=past),
        job(2, due=NOON, ready_time=NOON + timedelta(hours=1)),
        job(3, waiting_for="/mnt/nas"),
        job(4, state="done", due=past, end_time=NOON),
        job(5, due=NOON, ready_time=NOON),
    ]
    queue_copy.apply(update(*jobs))
    assert attention.jobs == {"failed": {1}, "late": {1, 2}, "waiting": {3}}
    table = JobTable(queue_copy, finished=False)
    for trouble, query in QUERIES.items():
        table.set_filter(job_filter(query))
        assert set(ids_in(table)) == attention.jobs[trouble]
    assert lateness_sentence(jobs[0]).startswith("Its due time")
    assert lateness_sentence(jobs[1]) == "It will be 1 h late."
    queue_copy.apply(update(job(1), removed=[3]))
    assert attention.jobs == {"failed": set(), "late": {2}, "waiting": set()}


def test_the_clock_alone_makes_a_held_job_late(queue_copy, monkeypatch):
    attention, table = Attention(queue_copy), JobTable(queue_copy, finished=False)
    table.set_filter(job_filter(QUERIES["late"]))
    due = datetime.now(UTC) + timedelta(hours=1)
    queue_copy.apply(update(job(1, state="held", held=True, due=due)))
    attention.read_clock()
    assert not ids_in(table)
    later = due + timedelta(minutes=2)
    clock = type("Clock", (), {"now": lambda *_: later, "time": later.timestamp})
    monkeypatch.setattr("prioq_gui.api.views.datetime", clock)
    monkeypatch.setattr("prioq_gui.models.attention.time", clock)
    attention.read_clock()
    assert (attention.jobs["late"], ids_in(table)) == ({1}, [1])


def test_a_folded_group_still_adds_up_and_a_filter_looks_inside(queue_copy, qtmodeltester):
    table = JobTable(queue_copy, finished=False)
    qtmodeltester.check(table)
    table.group_by("project")
    queue_copy.apply(update(job(1, project="a"), job(2, project="a"), job(3), job(4)))
    assert drop_target_at(table, table.row_of(1), "before", {2}).neighbour.id == 1
    assert drop_target_at(table, table.row_of(1), "before", {3}) is None
    table.fold(["a"], True)
    queue_copy.apply(update(job(1, project="a", state="failed", progress=0.5), job(5, project="a")))
    heading = table.heading(table.heading_row("a"))
    assert (ids_in(table), heading.text) == ([3, 4], "a · 3 jobs · 1 failed · folded")
    assert heading.totals.outlook() == "16% done"
    table.set_filter(job_filter("failed"))
    assert ids_in(table) == [1]
    table.set_filter(None)
    assert ids_in(table) == [3, 4]


def test_choices_are_remembered_and_odd_or_older_ones_do_no_harm(queue_copy, tmp_path):
    preferences = Preferences(Home.inside(tmp_path))
    preferences.set("timeline", False)  # as earlier versions wrote it
    preferences.set("group_by", "colour")
    preferences.set("table_columns", [1])
    choices = ViewChoices(preferences, queue_copy)
    assert (choices.is_shown("timeline"), choices.choice("group_by")) == (False, "")
    answers = [choices.wants_table(*each) for each in ((12, 0), (13, 0), (12, 1), (7, 1))]
    assert answers == [False, True, True, False]
    choices.choose("list_style", "table")
    choices.tick_columns({Column.REVIEW: True, Column.ROUTE: False})
    again = ViewChoices(preferences, queue_copy)
    assert again.wants_table(1, False)
    assert (again.ticked_columns(), again.suggested_columns()) == ([Column.REVIEW], [])


def test_neighbouring_tasks_of_a_job_become_one_bar():
    def book(slot, job_id, start, end):
        times = (NOON + timedelta(seconds=each) for each in (start, end))
        return Booking("", slot, job_id, "Render", *times)

    bookings = [book(0, 1, 0, 50), book(0, 1, 51, 100), book(1, 1, 1, 99), book(2, 1, 0, 40)]
    bookings += [book(0, 2, 100, 150), book(0, 1, 150, 160)]
    forecast = Forecast(time=NOON, paused=False, whole=True, jobs={}, bookings=bookings)
    bars = join_bookings(forecast, {("", slot): slot for slot in range(3)}, gap=2)
    assert [(bar.job, bar.first_row, bar.spans) for bar in bars] == [
        (1, 0, [(0, 100), (0, 100), (0, 40)]),
        (2, 0, [(100, 150)]),
        (1, 0, [(150, 160)]),
    ]


def test_a_zoom_keeps_its_point_and_stays_inside_the_forecast():
    shown = TimeRange()
    shown.set_whole(4000)
    shown.zoom(4, fixed=0.5)
    assert (shown.start, shown.length) == (1500, 1000)
    shown.set_whole(2000)
    assert (shown.start, shown.length) == (1000, 1000)
    shown.zoom(0.1, fixed=1)
    shown.set_whole(9000)
    assert (shown.start, shown.length, shown.is_zoomed) == (0, 9000, False)
