"""The viewer's window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent
from PySide6.QtWidgets import QMainWindow

from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import joined, tr
from prioq_gui.models.review.notes import Notes
from prioq_gui.models.review.viewing import Viewing
from prioq_gui.models.session import Session
from prioq_gui.ui.review.actions import ViewerActions
from prioq_gui.ui.review.bars import PlayBar, TopBar
from prioq_gui.ui.review.canvas import Canvas
from prioq_gui.ui.review.file_actions import FileActions
from prioq_gui.ui.review.sheets import OtherJobSheet, SendBackSheet
from prioq_gui.ui.review.side_panel import SidePanel
from prioq_gui.ui.theme import icon
from prioq_gui.ui.widgets.basic import column, frame, row
from prioq_gui.ui.widgets.question import Question
from prioq_gui.ui.widgets.sheet import SheetStack
from prioq_gui.ui.widgets.toast import FloatingToast


class Viewer(QMainWindow):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.viewing = Viewing(session)
        self.notes = Notes(session.connection, self.viewing)
        self._shown_job: int | None = None
        self.setWindowIcon(icon("prioq"))
        self.setMinimumSize(900, 500)
        self.canvas, self.files = Canvas(self.viewing, self.notes), FileActions(self)
        self.viewer_actions = actions = ViewerActions(self)
        self.top_bar = TopBar(self.viewing, self.canvas, actions, self.choose_other_job)
        self.play_bar = PlayBar(session.connection, self.viewing, self.canvas, actions)
        self.side = SidePanel(self)
        middle = row(self.canvas, self.side, spacing=0)
        self.sheet_stack = SheetStack(frame(column(self.top_bar, middle, self.play_bar, spacing=0)))
        self.setCentralWidget(self.sheet_stack)
        self.toast = FloatingToast(self.canvas)
        self.sheet_stack.covered_changed.connect(self._covered_changed)
        self.canvas.double_clicked.connect(self.toggle_full_screen)
        self.canvas.pen_refused.connect(self._explain_pen)
        self.viewing.failed.connect(self.toast.show_message)
        self.viewing.cut_changed.connect(self._show_cut)
        self.viewing.player.moved.connect(self._follow_shot)
        session.queue_copy.status_changed.connect(actions.update_actions)
        session.connection.switched.connect(self._leave)
        if not self.restoreGeometry(session.preferences.get("viewer_geometry", b"")):
            room = self.screen().availableSize() * 0.94  # less its frame
            self.resize(min(1400, room.width()), min(860, room.height()))

    @property
    def job(self) -> JobView | None:
        """The one under the playhead."""
        here = self.viewing.here
        return self.session.queue_copy.jobs.get(here[0].job) if here else None

    def open(self, job_ids: list[int], frame: int | None = None, compare: bool = False) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        if not self._asks_first(partial(self.open, job_ids, frame, compare)):
            self.viewer_actions.pen.setChecked(False)
            self.viewing.open(job_ids, frame)
            self.viewing.comparison.choose("previous" if compare else None)
            self.canvas.setFocus()

    # Reviewing

    def write_note(self) -> None:
        self.viewing.player.play(0)
        self.viewer_actions.side.setChecked(True)
        self.show_side(True)
        self.side.box.setFocus()

    def approve(self) -> None:
        if here := self.viewing.here:
            self.session.actions.approve([here[0].job])

    def clear_review(self) -> None:
        if here := self.viewing.here:
            self.session.actions.clear_review([here[0].job])

    def ask_to_send_back(self) -> None:
        if here := self.viewing.here:
            self.viewing.player.play(0)
            self.sheet_stack.present(SendBackSheet(self.session, self.viewing, self.notes, here[0]))

    def render_changes(self) -> None:
        if job := self.job:
            self.session.actions.refresh([job])

    def choose_other_job(self) -> None:
        own = self.viewing.here[0].job if self.viewing.here else 0
        self.sheet_stack.present(OtherJobSheet(self.session, own, self.viewing.comparison.choose))

    def _explain_pen(self) -> None:
        elsewhere = tr("The note that you have begun is on another frame. Add or discard it first.")
        self.toast.show_message(elsewhere if self.notes.is_begun else tr("There is no frame yet."))

    # What is shown

    def show_side(self, shown: bool) -> None:
        self.side.setVisible(shown)

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.WindowStateChange and hasattr(self, "side"):
            for part in (self.menuBar(), self.top_bar, self.play_bar):
                part.setVisible(not self.isFullScreen())
            self.show_side(self.viewer_actions.side.isChecked() and not self.isFullScreen())
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape leaves one thing at a time."""
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.side.box.hasFocus() or self.canvas.has_pen:
            self.viewer_actions.pen.setChecked(False)
            self.canvas.setFocus()
        elif self.isFullScreen():
            self.toggle_full_screen()
        else:
            self.close()

    def _show_cut(self) -> None:
        shots = self.viewing.cut.shots
        about = shots[0].view.name if len(shots) == 1 else tr("{} shots").format(len(shots))
        self.setWindowTitle(joined(about if shots else "", tr("PrioQ viewer")))
        self.viewer_actions.update_actions()

    def _follow_shot(self) -> None:
        here = self.viewing.here
        if here and here[0].job != self._shown_job:
            self._shown_job = here[0].job
            self.viewer_actions.update_actions()

    def _covered_changed(self) -> None:
        self.viewer_actions.update_actions()
        if not self.sheet_stack.sheets:
            self.canvas.setFocus()

    # Closing

    def _asks_first(self, then: Callable[[], object]) -> bool:
        """Whether there is a note that is not saved. If so, it asks before going on."""

        def discard() -> None:
            self.notes.discard()
            then()

        if self.notes.is_begun and not self.sheet_stack.sheets:
            title, about = tr("Discard your note?"), tr("It has not been added yet.")
            question = Question(self.session, title, about, tr("Discard it"), discard)
            question.close_button.setText(tr("Keep it"))
            question.setFocusProxy(question.close_button)  # since Enter is the key that adds one
            self.sheet_stack.present(question)
        return self.notes.is_begun

    def _leave(self) -> None:
        """On another queue, the same ids are other jobs."""
        self.notes.forget()
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._asks_first(self.close):
            event.ignore()
            return
        for sheet in list(self.sheet_stack.sheets):
            sheet.dismiss()
        if self.isFullScreen():
            self.toggle_full_screen()
        self.session.preferences.set("viewer_geometry", self.saveGeometry().data())
        self.viewing.close()
        self.notes.forget()
        self.toast.hide()
        event.accept()
