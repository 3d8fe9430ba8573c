"""What must hold for every page and sheet."""

from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QWidget,
)

from prioq_gui.api import protocol
from prioq_gui.api.watches import WatchRule
from prioq_gui.models.job_table import JobTable
from prioq_gui.ui.theme import color
from prioq_gui.ui.tray import ending_message
from tests.models.made_up import NOON, STATUS, job, update
from tests.support.media import make_video
from tests.support.real_queue import until_exists

MARKUP = "<b>R&D <img src=x>"


def every_view(queue, artist):
    """Shows each page and sheet in turn."""
    window, actions = artist.window, artist.window.job_actions
    queue.client.send(protocol.AddWatch(WatchRule(folder=str(queue.folder), interval=-1)))
    queue.set("fair", "project")
    queue.add_shell("exit 1", name=MARKUP, project=MARKUP)
    artist.looks_at(1, lambda job: job.state == "failed")
    yield window
    menus = window.menus
    for action in (
        actions.show_log,
        actions.due,
        menus.lanes,
        menus.sort,
        menus.shares,
        menus.usage,
        menus.alerts,
        menus.phone,
        menus.routes,
        menus.presets,
        menus.settings,
        menus.about,
    ):
        action.trigger()
        yield artist.until(lambda: artist.sheet)
        artist.press("Escape")
    artist.drop(*(make_video(queue.folder / f"{MARKUP}{end}.mov") for end in "ab"))
    artist.checked()
    artist.click("▸ More settings")
    artist.settle()
    yield artist.sheet
    artist.press("Escape")
    artist.press("Ctrl+3")
    assert window.watches.isVisible()
    artist.until(window.watches.folders.isVisible)
    yield window
    artist.click("Change…")
    yield artist.until(lambda: artist.sheet)


def test_every_view_fits_names_its_controls_and_shows_markup_as_typed(queue, artist):
    shown_as_typed = 0
    artist.window.resize(960, 540)
    for view in every_view(queue, artist):
        assert (artist.window.width(), artist.window.height()) == (960, 540)
        artist.settle()
        if artist.sheet:
            for keys in ["Tab"] * 12 + ["Shift+Tab"] * 14:
                artist.press(keys)
                assert artist.sheet.isAncestorOf(artist.window.focusWidget())
            assert artist.sheet.rect().contains(artist.sheet.card.geometry())
            assert artist.sheet.card.minimumSizeHint().width() <= artist.sheet.card.width()
            if artist.sheet.card.height() < 400:  # it had room for all that it holds
                assert artist.sheet.body.verticalScrollBar().maximum() == 0
        for widget in filter(QWidget.isVisible, view.findChildren(QWidget)):
            takes_tab = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
            inner = isinstance(widget, QHeaderView) or isinstance(widget.parent(), QAbstractSpinBox)
            if takes_tab and not inner:
                text = isinstance(widget, QAbstractButton) and widget.text()
                assert text or widget.accessibleName(), widget
                if isinstance(widget, QAbstractButton | QComboBox | QLineEdit):
                    assert widget.height() >= widget.fontMetrics().height(), widget
            if isinstance(widget, QLabel) and MARKUP in widget.text():
                shown_as_typed += 1
                assert widget.textFormat() == Qt.TextFormat.PlainText
                tip = QTextDocumentFragment.fromHtml(widget.toolTip()).toPlainText()
                assert not tip or MARKUP in tip
    assert shown_as_typed >= 4


def luminance(name):
    parts = color(name).getRgbF()[:3]
    linear = [part / 12.92 if part < 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("look", ["light", "dark"])
def test_text_is_readable_in_both_themes(theme, look):
    theme.choose(look)
    assert (luminance("window") > 0.5) == (look == "light")
    inks = ("text", "muted", "accent", "good", "warning", "bad")
    pairs = [(ink, paper) for ink in inks for paper in ("panel", "selected")]
    for pair in [*pairs, ("on_accent", "accent"), ("on_accent", "warning"), ("text", "bad_wash")]:
        dark, light = sorted(map(luminance, pair))
        assert (light + 0.05) / (dark + 0.05) >= 4.5, pair


def test_a_hundred_thousand_rows_are_never_all_visited(open_window, monkeypatch):
    visits, flags = [], JobTable.flags
    monkeypatch.setattr(JobTable, "flags", lambda *given: visits.append(1) or flags(*given))
    artist = open_window(connected=False)
    artist.session.queue_copy.apply(update(*map(job, range(1, 100_001)), number=1))
    artist.table_view.selectAll()
    artist.table_view.scrollToBottom()
    artist.session.queue_copy.apply(update(job(99_999, priority=9), job(100_001)))
    artist.window.grab()
    artist.settle()
    assert 0 < len(visits) < 5000
    assert len(artist.table_view.chosen()) == 100_000


def test_the_countdown_can_be_seen_and_called_off(queue, open_window, monkeypatch):
    artist, asked = open_window(connected=False), []

    async def send(request):
        asked.append(request)

    # Not a real queue, which would go on to put this computer to sleep.
    monkeypatch.setattr(artist.session.connection, "send", send)
    artist.session.connection.state = "up"
    end = datetime.now().astimezone() + timedelta(minutes=1)
    status = replace(STATUS, when_finished="shutdown", countdown_end=end)
    artist.session.queue_copy.apply(replace(update(), status=status))
    assert "shuts down in" in artist.window.notices.countdown.label.text()
    artist.click("Stay on")
    artist.pick(artist.window.status.when_finished, "sleep")
    artist.until(
        lambda: asked == [protocol.WhenFinished("nothing"), protocol.WhenFinished("sleep")]
    )


def test_the_tray_shows_progress_and_one_message_for_many_endings(open_window):
    artist = open_window(connected=False)
    artist.session.queue_copy.apply(update(job(1, state="running", progress=0.4), job(2)))
    assert artist.window.tray.toolTip() == "PrioQ · 40% · 2 jobs left"
    done = [job(each, state="done", end_time=NOON) for each in (1, 2)]
    failed = job(3, state="failed", error="No camera.")
    assert ending_message([*done, failed]) == ("shot 3 failed", "No camera. 2 jobs finished.")


@pytest.mark.parametrize("notify", [True, False])
def test_the_tray_follows_the_notify_setting(queue, open_window, monkeypatch, notify):
    monkeypatch.setattr("prioq_gui.ui.tray._BATCH_MILLISECONDS", 600_000)
    queue.set("notify", notify)
    artist = open_window()
    artist.until(lambda: artist.session.queue_copy.loaded)
    gate = queue.folder / "go"
    job_id = queue.add_shell(until_exists(gate))
    artist.looks_at(job_id, lambda job: job.state == "running")
    gate.touch()
    artist.until(lambda: artist.session.queue_copy.jobs[job_id].state == "done")
    assert artist.window.tray._batch_timer.isActive() == notify


def test_a_minimised_window_comes_forward_for_the_countdown(queue, artist):
    queue.set("countdown_seconds", 600)
    queue.set("sleep_command", "true")
    queue.add_shell(until_exists(queue.folder / "go"))
    queue.cli("when-finished", "sleep")
    artist.window.showMinimized()
    artist.until(artist.window.isMinimized)
    (queue.folder / "go").touch()
    artist.until(lambda: not artist.window.isMinimized())
