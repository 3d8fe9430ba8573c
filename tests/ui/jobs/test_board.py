"""A studio's list and timeline. Most tests use made-up jobs, in a window with no queue."""

from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QTextDocumentFragment, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from prioq_gui.api import protocol
from prioq_gui.api.farm import MachineView
from prioq_gui.api.review_requests import GetOpener
from prioq_gui.api.views import Booking, Forecast, Outlook
from prioq_gui.client import JobRequest
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.columns import Column
from prioq_gui.ui.review.window import Viewer
from prioq_gui.ui.widgets import file_dialogs, paint
from tests.models.made_up import STATUS, job, update
from tests.support.guests import invite
from tests.support.real_queue import write
from tests.ui.artist import LEFT, NO_KEYS

OWNERS = ("<b>x</b>", "<img src=x>", "a&b")


def wedge(number):
    return f"advert_sq010_sh{10 * number:04}_lighting_fxwedge_v003.blend"


@pytest.fixture
def alone(open_window):
    artist = open_window(connected=False)
    artist.window.resize(1400, 860)
    artist.session.connection.state = "up"
    artist.sent = []

    async def send(request, *_):
        if isinstance(request, protocol.Show | protocol.GetForecast | protocol.GetCatalog):
            raise PrioQError("There is no queue.")
        artist.sent.append(request)
        if isinstance(request, GetOpener):
            raise PrioQError("There is no Blender.")
        return []

    artist.session.connection.send = send
    artist.session.connection.refused.disconnect(artist.window._show_error)
    return artist


@pytest.fixture
def board(alone):
    """Sixty jobs of ten minutes each, one after another. Every fifth is late."""
    now, step = datetime.now(UTC), timedelta(minutes=10)
    jobs, outlooks, bookings = [], {}, []
    for n in range(1, 61):
        end = now + n * step
        due = end + step * (-2 if n % 5 == 0 else 3)
        fields = {"owner": OWNERS[n % 3], "by_guest": True, "project": "ab"[n % 2], "due": due}
        jobs.append(job(n, name=wedge(n), folder=f"/out/{n % 2}", **fields))
        outlooks[n] = Outlook(ready_time=end, earliest=end, latest=end, basis="measured")
        bookings += [Booking("", slot, n, "Render", end - step, end) for slot in range(4)]
    forecast = Forecast(time=now, paused=False, whole=True, jobs=outlooks, bookings=bookings)
    alone.session.queue_copy.apply(replace(update(*jobs, number=1), forecast=forecast))
    alone.settle()
    return alone


@pytest.fixture
def painted(monkeypatch):
    """All the text that a widget paints."""
    texts, text = [], paint.text
    monkeypatch.setattr(paint, "text", lambda *a, **k: texts.append(a[2]) or text(*a, **k))

    def of(widget):
        texts.clear()
        widget.grab()
        return list(texts)

    return of


def whole_rows(view):
    return view.viewport().height() // view.rowHeight(1)


def click(widget, point=None):
    QTest.mouseClick(widget, LEFT, NO_KEYS, point or widget.rect().center())


def test_the_late_and_the_failed_of_sixty_jobs_are_one_click_away(queue, artist, painted):
    window, past = artist.window, datetime.now(UTC) - timedelta(hours=1)
    window.resize(1400, 860)
    failed = [queue.add_command("false", name=name, retries=0) for name in OWNERS[:2]]
    for job_id in failed:
        queue.wait_for(job_id, "failed")
    queue.client.send(protocol.Pause())
    for at, owner in enumerate(OWNERS):
        with invite(queue, "artist", owner, commands=True) as guest:
            names = map(wedge, range(20 * at, min(20 * at + 20, 58)))
            guest.add(*(JobRequest(command=["true"], name=name) for name in names))
    queue.client.send(protocol.SetDue([40, 55], past))
    queue.client.send(protocol.Hold([55]))
    counts = window.counts.buttons
    artist.until(lambda: len(artist.order) == 60 and counts["late"].text() == "2 late")
    artist.until(lambda: window.jobs.timeline.chart.drawing)
    artist.settle()
    assert window.jobs.timeline.isVisible() and whole_rows(artist.table_view) >= 20
    shown = [text for text in painted(artist.table_view) if "v003" in text]
    assert len(set(shown)) == len(shown) >= 18
    for trouble, job_ids in (("late", [40, 55]), ("failed", failed)):
        click(counts[trouble])
        artist.sees(*job_ids)
        assert artist.table_view.current_job().id in job_ids
    click(counts["failed"])
    assert len(artist.order) == 60
    window.menus.view.choices["group_by", "owner"].trigger()
    window.jobs.queue.table.fold_all(True)
    assert set(OWNERS) <= set(painted(artist.table_view))
    window.jobs.reveal(failed[:1])
    artist.until(window.job_actions.remove.isEnabled)
    window.job_actions.remove.trigger()
    artist.until(lambda: OWNERS[0] in artist.toast)
    assert window.toast.label.textFormat() == Qt.TextFormat.PlainText


def test_a_count_leads_back_to_the_filter_and_tab_from_before(board):
    window = board.window
    board.type(window.filter, "sh0010")
    window.tabs.setCurrentIndex(1)
    board.press("F7")
    assert board.order == list(range(5, 61, 5)) and window.counts.buttons["late"].isChecked()
    click(window.counts.buttons["late"])
    assert (window.filter.text(), window.tabs.currentIndex()) == ("sh0010", 1)


def test_one_who_works_alone_sees_no_owner_slot_or_machine(alone, painted):
    now, window = datetime.now(UTC), alone.window
    booking = Booking("", 0, 1, "Render", now, now + timedelta(hours=1))
    forecast = Forecast(time=now, paused=False, whole=True, jobs={}, bookings=[booking])
    for count in (3, 30):
        jobs = (job(n, owner="login") for n in range(1, count))
        alone.session.queue_copy.apply(replace(update(*jobs, number=1), forecast=forecast))
        alone.settle()
        labels = [e for kind in (QLabel, QAbstractButton) for e in window.findChildren(kind)]
        words = " ".join([*painted(window), *(e.text() for e in labels if e.isVisible())]).lower()
        assert not [each for each in ("login", "owner", "slot", "lane", "machine") if each in words]
        assert not window.tabs.isTabVisible(3)
        assert alone.table_view.rows.is_table == (count == 30)
    alone.session.queue_copy.apply(replace(update(), status=replace(STATUS, farm_at="here")))
    alone.settle()
    assert window.tabs.isTabVisible(3) and window.tabs.rect().contains(window.tabs.tabRect(3))


def test_rows_keep_their_height_after_grouping_and_filtering(board):
    view, table, choices = board.table_view, board.session.queue, board.window.menus.view.choices
    choices["list_style", "cards"].trigger()
    choices["group_by", "project"].trigger()
    for change in (
        lambda: table.set_filter(lambda each: each.id > 7),
        lambda: board.session.queue_copy.apply(update(removed=[8, 10, 12])),
        choices["group_by", ""].trigger,
    ):
        change()
        assert {view.rowHeight(table.row_of(job_id)) for job_id in board.order} == {64}


def test_groups_fold_by_mouse_and_keys_and_rows_drag_and_slide(board):
    view = board.table_view
    board.window.menus.view.choices["group_by", "project"].trigger()
    goal = board.cell(2).topLeft() + QPoint(100, 3)
    board.hold_mouse(board.cell(8).center(), goal)
    board.let_go(goal)
    board.hold_mouse(board.knob(4, 5), board.knob(4, 9))
    board.let_go(board.knob(4, 9))
    board.until(
        lambda: board.sent == [protocol.Move([8], 2, "before"), protocol.SetPriority([4], 9)]
    )
    board.press("Ctrl+G")
    assert view.count_chosen() == len(view.chosen()) == 30
    board.press("Left")
    assert board.order == list(range(1, 61, 2)) and not view.chosen()
    board.press("Space")
    assert len(board.order) == 60
    click(view.viewport(), QPoint(60, 10))
    assert len(board.order) == 30
    board.window.jobs.timeline.chart.job_chosen.emit(44)
    assert view.current_job().id == 44


def test_ticked_columns_show_and_sort(board):
    view, columns = board.table_view, board.window.menus.view.columns
    board.session.queue_copy.apply(update(job(61, samples=16, draft=True, review="approved")))
    for column in (Column.QUALITY, Column.REVIEW, Column.OWNER):
        columns[column].trigger()
    assert view.isColumnHidden(Column.OWNER) and not view.isColumnHidden(Column.DUE)
    view.sort_by(Column.QUALITY)
    cells = [view.table.index(0, each) for each in (Column.QUALITY, Column.REVIEW)]
    assert [e.data() for e in cells if view.visualRect(e).width()] == ["Draft · 16", "Approved"]
    view.sort_by(Column.MACHINE)
    worker = MachineView(
        name="Box", state="working", slots=2, busy=2, jobs=[9, 9], tags=(), programs={}, hours=""
    )
    status = replace(STATUS, farm_at="here", machines=[worker])
    board.session.queue_copy.apply(replace(update(), status=status))
    assert (board.order[0], view.table.index(0, Column.MACHINE).data()) == (9, "Box")


def test_the_timeline_names_the_late_keeps_labels_apart_and_zooms(board, painted):
    chart, late = board.window.jobs.timeline.chart, list(range(5, 61, 5))
    assert len(chart.drawing.bars) == 60
    red = [
        e.id for e in board.session.queue_copy.jobs.values() if chart.drawing.ink_of(e) == "late"
    ]
    assert red == late
    for step in range(4):
        labels = chart.drawing.labels
        assert sorted(e.id for label in labels if label.is_late for e in label.mark.jobs) == late
        assert not any(a.place.intersects(b.place) for a, b in combinations(labels, 2))
        before, point = chart.range.length, QPointF(400, 50)
        turn = (QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, NO_KEYS)
        wheel = QWheelEvent(point, point, *turn, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(chart, wheel) if step % 2 else board.press("Ctrl+=")
        assert chart.range.length < before
    shape, bar = chart.drawing.bars[3]
    assert any(f"sh{10 * bar.job:04}" in text and "v003" in text for text in painted(chart))
    assert OWNERS[bar.job % 3] in chart.explain(shape.middle)
    board.press("Ctrl+0")
    assert not chart.range.is_zoomed
    label = chart.drawing.labels[1]
    click(chart, label.place.center().toPoint())
    board.choose_in_menu(board.window.jobs.late_menu, "Move to the top")
    board.until(lambda: board.sent == [protocol.Move([e.id for e in label.mark.jobs], 1, "before")])


def test_a_selection_is_run_now_and_has_its_folders_shown(board, monkeypatch):
    opened, actions = [], board.window.job_actions

    async def open_path(path):
        opened.append(path)

    monkeypatch.setattr(file_dialogs, "open_path", open_path)
    board.table_view.choose([7, 8, 9])
    actions.show_folder.trigger()
    actions.run_now.trigger()
    board.until(lambda: len(board.sent) == 4)
    assert opened == ["/out/1", "/out/0"]
    assert board.sent[1::2] == [protocol.RunNow(7, []), protocol.Move([8, 9], 7, "after")]


def test_problems_come_one_to_a_line_with_their_buttons(alone):
    missing = "<b>.png is missing; the scene looks for it in /show/advert/textures."
    warnings = [missing, "It is odd.", "So this goes to v2."]
    problems = alone.detail.problems
    problems.show_job(job(1, samples=8, warnings=warnings, remarks=warnings[2:]))
    lines = [
        (e.label.text(), [b.text() for b in e.findChildren(QAbstractButton)])
        for e in problems.lines
    ]
    assert lines == [
        ("<b>.png is missing; the scene looks for it in …/textures.", ["Open in Blender"]),
        ("It is odd.", []),
    ]
    assert QTextDocumentFragment.fromHtml(problems.lines[0].toolTip()).toPlainText() == missing
    assert problems.remarks.text() == warnings[2]
    alone.session.queue_copy.apply(update(job(1, samples=8)))
    problems.lines[0].findChild(QAbstractButton).click()
    alone.until(lambda: alone.sent == [GetOpener(1)])


def test_in_the_least_window_no_label_is_clipped_and_no_toast_covers_a_button(queue, artist):
    window, due = artist.window, datetime.now(UTC) - timedelta(hours=1)
    window.resize(960, 540)
    queue.frame_recipe("exit 1")
    queue.client.add(JobRequest(file=str(write(queue.folder / "a.anim")), due=due, retries=0))
    artist.looks_at(1, lambda job: job.state == "failed")
    queue.client.send(protocol.Hold([1]))
    window.toast.show_error("The disk is full. " * 12)
    for opens_a_sheet in (False, True):
        if opens_a_sheet:
            window.menus.routes.trigger()
            artist.until(lambda: artist.sheet)
        artist.settle()
        assert (window.width(), window.height()) == (960, 540)
        toast = QRect(window.toast.mapTo(window, QPoint()), window.toast.size())
        assert window.toast.label.heightForWidth(window.toast.label.width()) <= toast.height()
        for each in window.findChildren(QAbstractButton):
            if each.isVisible() and each.text() and not window.toast.isAncestorOf(each):
                place = each.visibleRegion().boundingRect().translated(each.mapTo(window, QPoint()))
                assert not toast.intersects(place), each.text()
                assert each.width() >= each.sizeHint().width(), each.text()


def test_the_frame_strip_stays_under_the_pointer_and_says_what_is_chosen(
    queue, artist, monkeypatch
):
    said, strip = [], artist.detail.strip
    monkeypatch.setattr("prioq_gui.ui.jobs.frame_strip.announce", lambda _, text: said.append(text))
    queue.frame_recipe()
    file = write(queue.folder / "a.anim")
    queue.client.add(JobRequest(file=str(file), frames="1-60", hold=True))
    artist.looks_at(1)

    def place():
        artist.settle()
        return strip.mapTo(artist.window, strip.cell_rect(19).center().toPoint())

    for height in range(540, 861, 40):
        artist.window.resize(1400, height)
        strip.clear_choice()
        before = place()
        click(strip, strip.cell_rect(19).center().toPoint())
        assert place() == before, height
    point = strip.cell_rect(4).center().toPoint()
    QTest.mouseClick(strip, LEFT, Qt.KeyboardModifier.ControlModifier, point)
    assert strip.chosen() == [5, 20]
    artist.press("Right")
    assert said == ["Frame 6, waiting."]


def test_the_viewers_messages_stay_over_its_picture(alone):
    viewer = alone.window.launcher.viewer = Viewer(alone.session)
    viewer.resize(900, 500)
    viewer.show()
    viewer.toast.show_error("The disk is full. " * 12)
    alone.settle()
    picture = QRect(viewer.canvas.mapTo(viewer, QPoint()), viewer.canvas.size())
    assert viewer.toast.isVisible() and picture.contains(viewer.toast.geometry())


def test_locate_finds_what_it_can_of_a_selection(alone):
    async def send(request):
        if request.jobs == [1]:
            raise PrioQError("It is not there.")
        return [2, 3, 9]

    alone.session.connection.send = send
    alone.session.actions.locate([job(1), job(2), job(3)], "/moved")
    assert alone.until(lambda: alone.toast) == (
        "Found the files of 2 jobs. 1 more job had moved with it. Those of shot 1 are not there."
    )
