"""The status bar, and the notice banners at the top of the window."""

from datetime import datetime
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from prioq_gui.api.views import Notice, QueueStatus
from prioq_gui.models.formatting import counted, joined, moment, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.basic import (
    Banner,
    OneLine,
    button,
    column,
    discard,
    frame,
    label,
    row,
    set_look,
)
from prioq_gui.ui.widgets.fields import Choice
from prioq_gui.ui.widgets.toast import Toast

_NOTICES_SHOWN = 2


class StatusBar(QFrame):
    """Messages take the place of its text, where they cover no button."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setProperty("look", "bar")
        self._light, self.label = label("●"), OneLine("muted", Qt.TextElideMode.ElideRight)
        self.toast = Toast()
        self.toast.shown_changed.connect(self.label.setHidden)
        self.when_finished = Choice()
        self.when_finished.setAccessibleName(tr("When all work is done"))
        self.when_finished.setProperty("look", "quiet")
        self.when_finished.setMinimumContentsLength(12)
        self.when_finished.chosen.connect(session.actions.when_finished)
        self._host_only = frame(row(label(tr("When all is done:"), "muted"), self.when_finished))
        self.line = row(self._light, self.label, self.toast, self._host_only, margins=(16, 3))
        self.line.setStretchFactor(self.toast, 1)
        self.line.addStrut(self.toast.action.sizeHint().height() + 2)
        self.setLayout(self.line)
        session.queue_copy.jobs_changed.connect(self._show_text)
        session.queue_copy.status_changed.connect(self._show)
        session.connection.state_changed.connect(self._show)
        session.connection.refused.connect(self._show)
        self._show()

    def _show(self) -> None:
        connection, status = self._session.connection, self._session.queue_copy.status
        self._host_only.setVisible(not connection.is_guest)
        self.when_finished.setEnabled(connection.state == "up")
        self.when_finished.set_choices(
            {"nothing": tr("Do nothing"), "sleep": tr("Sleep"), "shutdown": tr("Shut down")},
            status.when_finished if status else "nothing",
        )
        self._show_text()

    def _show_text(self) -> None:
        connection, queue_copy = self._session.connection, self._session.queue_copy
        if connection.state == "up" and (status := queue_copy.status) is not None:
            look = "caution" if status.paused else "good"
            text = joined(
                _standing(status),
                tr("Paused") if status.paused else "",
                _work(status, len(queue_copy.running), queue_copy.is_alone),
                tr("Work goes on if you close this window"),
            )
        elif connection.state == "stopped":
            look, text = "muted", tr("The queue is stopped")
        elif connection.state == "frozen":
            look, text = "error", tr("The queue does not answer")
        elif connection.state == "down":
            look, text = "error", tr("Not connected to the queue. Trying again…")
        else:
            look = "caution"
            text = tr("Connecting…") if connection.is_guest else tr("Starting the queue…")
        set_look(self._light, look)
        self.label.setText(text)


def _standing(status: QueueStatus) -> str:
    if (visit := status.visit) is not None:
        return tr("{}'s queue, as {} ({})").format(visit.host, visit.guest.name, visit.guest.rights)
    return tr("Shared at {}").format(status.shared_at) if status.shared_at else ""


def _work(status: QueueStatus, running: int, is_alone: bool) -> str:
    until = tr(" until {}").format(moment(status.slots_change)) if status.slots_change else ""
    if status.hours and not (status.slots or status.busy):
        return tr("Outside working hours") + until
    text = tr("{} of {} slots busy").format(status.busy, status.slots)
    if is_alone:
        text = (
            counted(running, tr("1 job running"), tr("{} jobs running")) if running else tr("Idle")
        )
    return text + (
        tr(", working hours change at {}").format(moment(status.slots_change))
        if status.slots_change
        else ""
    )


class Notices(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._notices: list[Notice] = []
        self.banners: list[Banner] = []
        self._use_own_queue = button(
            tr("Use this computer's queue"),
            lambda: session.spawn(session.connection.join(None)),
            "link",
        )
        self.down = Banner("bad", self._use_own_queue)
        self.stopped = Banner(
            "note", button(tr("Start it"), session.connection.start_queue, "link")
        )
        replace = session.connection.replace_frozen_queue
        self.frozen = Banner(
            "bad", button(tr("Replace it"), lambda: session.spawn(replace()), "primary")
        )
        stay = partial(session.actions.when_finished, "nothing")
        self.countdown = Banner("warning", button(tr("Stay on"), stay, "primary"))
        self._column = column(self.countdown, self.down, self.frozen, self.stopped, spacing=6)
        self.setLayout(self._column)
        self._clock = QTimer(self, interval=500)
        self._clock.timeout.connect(self._show)
        session.queue_copy.status_changed.connect(self._show)
        session.connection.state_changed.connect(self._show)
        self.hide()

    def _show(self) -> None:
        connection, status = self._session.connection, self._session.queue_copy.status
        lost = tr("The queue stopped, and is being started again. Your jobs are saved.")
        if connection.is_guest:
            lost = tr("The connection to {} was lost. Trying again…").format(connection.address)
        self._use_own_queue.setVisible(connection.is_guest)
        self.down.set_text(connection.trouble or lost if connection.state == "down" else "")
        stopped = tr("The queue was stopped. Its jobs are kept, and nothing new starts.")
        self.stopped.set_text(stopped if connection.state == "stopped" else "")
        frozen = tr("The queue has frozen. Your jobs are saved, and running tasks go on.")
        self.frozen.set_text(frozen if connection.state == "frozen" else "")
        self._show_countdown()
        notices = status.notices[:_NOTICES_SHOWN] if status else []
        if notices != self._notices:
            self._notices = notices
            for banner in self.banners:
                discard(banner)
            self.banners = [self._make_banner(notice) for notice in notices]
        own = (self.down, self.frozen, self.stopped, self.countdown)
        self.setVisible(bool(notices) or any(banner.label.text() for banner in own))

    def _show_countdown(self) -> None:
        status = self._session.queue_copy.status
        if status is None or status.countdown_end is None or self._session.connection.state != "up":
            self._clock.stop()
            self.countdown.set_text("")
            return
        self._clock.start()
        left = max(round((status.countdown_end - datetime.now().astimezone()).total_seconds()), 0)
        text = (
            tr("All work is done. This computer goes to sleep in {} s.")
            if status.when_finished == "sleep"
            else tr("All work is done. This computer shuts down in {} s.")
        )
        self.countdown.set_text(text.format(left))

    def _make_banner(self, notice: Notice) -> Banner:
        session = self._session
        buttons = [
            button(tr("Dismiss"), partial(session.actions.dismiss_notice, notice.id), "link")
        ]
        if notice.path:
            show = button(
                tr("Show folder"),
                lambda: session.spawn(file_dialogs.open_folder_of(notice.path)),
                "link",
            )
            buttons.insert(0, show)
        banner = Banner("warning", *buttons)
        self._column.addWidget(banner)
        banner.set_text(notice.text)
        return banner
