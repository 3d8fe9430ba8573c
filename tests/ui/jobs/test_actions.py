"""The table against a real queue: sliders, drags, keys and undo."""

import random

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest
from prioq_gui.models.columns import Column
from prioq_gui.models.drop_target import DropTarget
from tests.support.real_queue import until_exists
from tests.ui.artist import NO_KEYS

CTRL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def waiting(queue, artist):
    """Jobs 1 to 4, at priorities 8, 5, 5 and 2, on a paused queue."""
    queue.client.send(protocol.Pause())
    for name, priority in zip("dcba", (8, 5, 5, 2), strict=True):
        queue.add_command("true", name=f"shot {name}", priority=priority)
    artist.sees(1, 2, 3, 4)


def ranked(queue):
    return [(job.id, job.priority) for job in queue.client.send(protocol.ListJobs())]


def above(artist, job_id):
    return artist.cell(job_id).topLeft() + QPoint(150, 6)


def test_a_slider_sets_the_priority_and_survives_an_update(queue, artist, waiting):
    artist.hold_mouse(artist.knob(4, 2), artist.knob(4, 7))
    queue.add_command("true", priority=10)
    artist.sees(5, 1, 2, 3, 4)
    assert artist.table_view.rows.priorities == {4: 7}
    artist.let_go(artist.knob(4, 7))
    artist.sees(5, 1, 4, 2, 3)
    assert queue.show(4).priority == 7
    assert [job.id for job in artist.table_view.chosen()] == [4]


def test_the_wheel_over_a_slider_changes_nothing(queue, artist, waiting):
    before, point = ranked(queue), QPointF(artist.knob(2, 5))
    turn = (
        QPoint(),
        QPoint(0, 120),
        Qt.MouseButton.NoButton,
        NO_KEYS,
        Qt.ScrollPhase.NoScrollPhase,
    )
    QApplication.sendEvent(artist.table_view.viewport(), QWheelEvent(point, point, *turn, False))
    slider = artist.drop(queue.folder / "any.blend").slider
    QApplication.sendEvent(slider, QWheelEvent(QPointF(9, 9), point, *turn, False))
    artist.checked()
    assert (ranked(queue), slider.value()) == (before, 5)


def test_a_drag_says_the_new_priority_first_and_can_be_undone(queue, artist, waiting):
    before, goal = ranked(queue), above(artist, 1)
    artist.hold_mouse(artist.cell(4).center(), goal)
    assert artist.table_view.marker_text() == "Drop here · priority becomes 8"
    artist.let_go(goal)
    artist.sees(4, 1, 2, 3)
    assert ranked(queue)[0] == (4, 8)
    artist.until(artist.window.menus.undo.isEnabled)
    artist.press("Ctrl+Z")
    artist.until(lambda: ranked(queue) == before and artist.window.menus.redo.isEnabled())
    artist.press("Ctrl+Shift+Z")
    artist.sees(4, 1, 2, 3)


def test_many_rows_drag_together_and_escape_drops_nothing(queue, artist, waiting):
    artist.click_row(1)
    artist.click_row(4, keys=CTRL)
    goal = above(artist, 3)
    artist.hold_mouse(artist.cell(4).center(), above(artist, 2))
    artist.press("Escape")
    artist.let_go(above(artist, 2))
    artist.hold_mouse(artist.cell(4).center(), goal)
    assert artist.table_view.marker_text() == "Drop 2 jobs here · priority becomes 5"
    artist.let_go(goal)
    artist.sees(2, 1, 4, 3)
    artist.until(lambda: len(artist.session.actions.undoable) == 1)


def test_undo_restores_the_order_after_any_move(queue, artist):
    chance, actions = random.Random(11), artist.session.actions
    queue.client.send(protocol.Pause())
    queue.client.add(
        *(JobRequest(command=["true"], priority=chance.choice([2, 5, 5, 8])) for _ in range(9))
    )
    for _ in range(25):
        before = ranked(queue)
        artist.sees(*queue.order())
        artist.until(
            lambda: (
                [(job.id, job.priority) for job in artist.session.queue_copy.in_run_order()]
                == ranked(queue)
            )
        )
        target, *moved = artist.session.queue_copy.find(
            chance.sample(range(1, 10), chance.randint(2, 6))
        )
        actions.move(moved, DropTarget(target, chance.choice(["before", "after"])))
        artist.until(lambda: actions.undoable)
        actions.undo()
        artist.until(lambda: actions.redoable)
        assert ranked(queue) == before
        queue.add_command("true", hold=True, priority=0)  # its arrival shows that all is heard
        artist.until(lambda: len(artist.order) == len(queue.order()))


def test_keys_move_hold_and_remove(queue, artist, waiting):
    artist.click_row(3)
    artist.press("Alt+Up")
    artist.sees(1, 3, 2, 4)
    artist.press("Alt+End")
    artist.sees(1, 2, 4, 3)
    artist.press("Alt+Right")
    artist.sees(1, 2, 3, 4)
    assert queue.show(3).priority == 3
    artist.press("Ctrl+Shift+H")
    artist.until(lambda: artist.session.queue_copy.jobs[3].held)
    artist.press("Del")
    artist.sees(1, 2, 4)
    artist.click("Undo")
    artist.sees(1, 2, 3, 4)
    assert queue.show(3).held
    artist.click_row(3, Column.READY)
    artist.until(lambda: not queue.show(3).held)


def test_keys_do_not_reach_jobs_behind_a_sheet(queue, artist, waiting):
    artist.click_row(2)
    artist.press("Ctrl+T")
    artist.sheet.accept_button.setFocus()
    artist.press("Del")
    artist.type(artist.sheet.time, "soonish")
    artist.press("Return")
    assert "is not a due time" in artist.sheet.problem.label.text()
    artist.type(artist.sheet.time, "tomorrow 9am")
    artist.press("Return")
    assert artist.until(lambda: queue.show(2).due).hour == 9
    assert queue.order() == [1, 2, 3, 4]


def test_sorting_keeps_the_run_order_and_turns_dragging_off(queue, artist, waiting):
    artist.click_row(2)
    artist.table_view.horizontalHeader().sectionClicked.emit(Column.JOB)
    artist.sees(4, 3, 2, 1)
    assert [job.id for job in artist.table_view.chosen()] == [2]
    artist.hold_mouse(artist.cell(2).center(), above(artist, 4))
    artist.let_go(above(artist, 4))
    assert "only while they are listed in run order" in artist.toast
    artist.click("Show run order", artist.window.jobs)
    artist.sees(1, 2, 3, 4)
    assert queue.order() == [1, 2, 3, 4]


def test_the_filter_takes_words_and_queries_and_explains_a_wrong_one(artist, waiting):
    window = artist.window
    artist.type(window.filter, "$priority > 4")
    artist.sees(1, 2, 3)
    artist.type(window.filter, "$prority > 4")
    artist.until(lambda: "Did you mean $priority?" in window.filter_error.label.text())
    artist.type(window.filter, "SHOT zebra")
    artist.click("Clear the filter")
    artist.sees(1, 2, 3, 4)
    assert not window.filter_error.isVisible()


def test_selection_and_scroll_survive_a_flood_of_jobs(queue, artist):
    queue.client.send(protocol.Pause())
    queue.client.add(*[JobRequest(command=["true"])] * 100)
    artist.until(lambda: len(artist.order) == 100)
    artist.table_view.choose([60, 61, 70])
    scrolled = artist.table_view.verticalScrollBar().value()
    queue.client.add(*[JobRequest(command=["true"], priority=1)] * 600)
    artist.until(lambda: len(artist.order) == 700)
    assert [job.id for job in artist.table_view.chosen()] == [60, 61, 70]
    assert artist.table_view.verticalScrollBar().value() == scrolled > 0


def test_cancelling_a_running_job_asks_first(queue, artist):
    queue.add_shell(until_exists(queue.folder / "never"))
    artist.looks_at(1, lambda job: job.state == "running")
    artist.window.job_actions.cancel.trigger()
    artist.click("Let it run")
    assert queue.show(1).state == "running"
    artist.window.job_actions.cancel.trigger()
    artist.click("Stop it")
    artist.until(lambda: queue.show(1).state == "cancelled")


def test_a_failed_row_says_why_and_retries(queue, artist):
    queue.add_shell(f"cat '{queue.folder}/wood.png'")
    failed = artist.looks_at(1, lambda job: job.state == "failed")
    reason = "wood.png: No such file or directory"
    artist.until(lambda: artist.session.queue.index(0, Column.PROGRESS).data() == reason)
    assert artist.detail.error.label.text() == failed.error
    artist.until(lambda: "No such file" in artist.detail.tabs.log.toPlainText())
    (queue.folder / "wood.png").write_text("grain")
    artist.click_row(1, Column.READY)
    artist.until(lambda: artist.detail.tabs.log.toPlainText() == "grain")
    artist.sees()
    assert artist.detail.isVisible()
    artist.click("1 finished")
    assert [job.id for job in artist.window.jobs.finished.chosen()] == [1]
