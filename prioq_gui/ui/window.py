"""The main window: its bars and pages, file drops, and closing."""

import os

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QMainWindow, QStackedWidget, QTabBar

from prioq_gui.api import shot_lists
from prioq_gui.api.filtering import job_filter
from prioq_gui.api.review import VIEW_FLAG
from prioq_gui.common.errors import BadInputError
from prioq_gui.models.attention import QUERIES
from prioq_gui.models.formatting import counted, joined, tr
from prioq_gui.models.sending import Sending
from prioq_gui.models.session import Session
from prioq_gui.models.sounds import lone_sound
from prioq_gui.models.watching import watches_in
from prioq_gui.ui.counts import Counts
from prioq_gui.ui.farm.loan_banner import LoanBanner
from prioq_gui.ui.farm.machines_page import MachinesPage
from prioq_gui.ui.jobs.actions import JobActions
from prioq_gui.ui.jobs.page import JobsPage
from prioq_gui.ui.menus import FINISHED_TAB, MACHINES_TAB, QUEUE_TAB, WATCH_TAB, Menus, page_names
from prioq_gui.ui.review.launcher import ViewerLauncher
from prioq_gui.ui.sharing.send_sheet import SendSheet
from prioq_gui.ui.sound_drop import SoundDrop
from prioq_gui.ui.status_bar import Notices, StatusBar
from prioq_gui.ui.submit.sheet import SubmitSheet
from prioq_gui.ui.submit.shot_list_sheet import ShotListSheet
from prioq_gui.ui.theme import Theme, icon
from prioq_gui.ui.tray import Tray
from prioq_gui.ui.watch.page import WatchPage
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.basic import STRETCH, Banner, button, column, frame, row, set_look
from prioq_gui.ui.widgets.empty_page import DropOverlay
from prioq_gui.ui.widgets.question import Question
from prioq_gui.ui.widgets.sheet import SheetStack

_MOST_LISTS = 8
_LEAST_SIZE = 940, 480  # with its frame and a task bar, this fits a screen of 960×540
_LEAST_WIDTH_FOR_COUNTS = 1260  # in the top bar; in less, they are in the status bar
_TYPING_MILLISECONDS = 200
_EXIT_DELAY_MILLISECONDS = 30_000  # keeps the tray icon up for the last notification


class Window(QMainWindow):
    exit_wanted = Signal()  # the process has no more reason to run

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self.session, self.theme = session, theme
        self._quitting = False
        self.launcher = ViewerLauncher(self, session)
        self.setWindowTitle("PrioQ")
        self.setWindowIcon(icon("prioq"))
        self.setAcceptDrops(True)
        self._dragged: list[str] = []
        self.setMinimumSize(*_LEAST_SIZE)
        contents = QFrame()
        self.sheet_stack = SheetStack(contents)
        self.job_actions = JobActions(session, self.sheet_stack)
        self.counts = Counts(session.attention)
        self._before_count = "", QUEUE_TAB  # the filter and the tab to go back to
        top_bar = self._make_top_bar()
        self.jobs = JobsPage(session, self.job_actions, self.choose_files)
        self.watches = WatchPage(session, self.sheet_stack.present)
        self.machines = MachinesPage(session, self.sheet_stack.present)
        self.notices, self.status, self.filter_error = (
            Notices(session),
            StatusBar(session),
            Banner("warning"),
        )
        self._pages = QStackedWidget()
        for page in (self.jobs, self.watches, self.machines):
            self._pages.addWidget(page)
        self.loan = LoanBanner(session)
        middle = column(self.notices, self.loan, self.filter_error, self._pages, margins=(14, 12))
        middle.setStretch(3, 1)
        contents.setLayout(column(top_bar, middle, spacing=0))
        whole = column(self.sheet_stack, self.status, spacing=0)
        whole.setStretch(0, 1)
        self.setCentralWidget(frame(whole))
        self.toast, self.drop_overlay = self.status.toast, DropOverlay(self)
        self._sound_drop = SoundDrop(self.session, self.sheet_stack, self.drop_overlay, self.toast)
        self._is_counting = False
        self.menus = Menus(self)
        self.tray = Tray(self, session, self.menus.pause, self.menus.quit)
        self._exit_timer = QTimer(self, singleShot=True, interval=_EXIT_DELAY_MILLISECONDS)
        self._connect()
        self._restore_layout()
        self._show_counts()
        self.jobs.setFocus()

    def _make_top_bar(self) -> QFrame:
        self.add = button(tr("+ Add files"), self.choose_files, "primary")
        self.pause = button(tr("Pause queue"), lambda: self.menus.pause.trigger())
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setProperty("look", "pages")
        self.tabs.setAccessibleName(tr("Pages"))
        for _ in (QUEUE_TAB, FINISHED_TAB, WATCH_TAB, MACHINES_TAB):
            self.tabs.addTab("")
        self.filter = QLineEdit(placeholderText=tr("Filter: words, or $priority > 5"))
        self.filter.setAccessibleName(tr("Filter jobs"))
        self.filter.setClearButtonEnabled(True)
        self.filter.setMaximumWidth(300)
        bar = row(
            self.add, self.pause, self.tabs, STRETCH, self.counts, self.filter, margins=(14, 0)
        )
        self._top_line = bar
        bar.setStretchFactor(self.filter, 100)
        bar.insertSpacing(2, 24)
        return frame(bar, "bar")

    def _connect(self) -> None:
        session, actions = self.session, self.session.actions
        self._filter_timer = QTimer(self, singleShot=True, interval=_TYPING_MILLISECONDS)
        self._filter_timer.timeout.connect(self._apply_filter)
        self.filter.textChanged.connect(self._filter_typed)
        self.filter.returnPressed.connect(self.jobs.setFocus)
        self.counts.switched.connect(self.switch_filter)
        self.tabs.currentChanged.connect(self._show_page)
        self.jobs.tab_wanted.connect(self.tabs.setCurrentIndex)
        self.jobs.clear_filter_wanted.connect(self.filter.clear)
        self.jobs.queue.cannot_drag.connect(self._explain_order)
        self.job_actions.cannot_move.connect(self._explain_order)
        self.sheet_stack.covered_changed.connect(self._covered_changed)
        self.tray.window_wanted.connect(self.come_forward)
        self._exit_timer.timeout.connect(self.exit_wanted)
        self.job_actions.view_wanted.connect(self.launcher.open)
        self.launcher.refused.connect(self.toast.show_message)
        for table_view in (self.jobs.queue, self.jobs.finished):
            table_view.chosen_changed.connect(self.launcher.prepare_soon)
        session.connection.refused.connect(self._show_error)
        session.connection.sender_of_files.asked.connect(self._ask_to_send)
        session.queue_copy.jobs_changed.connect(self._show_counts)
        session.queue_copy.status_changed.connect(self._show_counts)
        session.queue_copy.status_changed.connect(self._warn_of_countdown)
        actions.message_posted.connect(self.toast.show_message)
        actions.undo_offered.connect(
            lambda text: self.toast.show_message(text, tr("Undo"), actions.undo)
        )

    # The viewer

    def take_arguments(self, arguments: list[str]) -> None:
        """From `prioq FILE...` or `prioq view ID...`."""
        if arguments[:1] == [VIEW_FLAG]:
            self.launcher.open([int(each) for each in arguments[1:]])
        else:
            self.take_paths(arguments)

    def _show_error(self, text: str) -> None:
        viewer = None if self.isActiveWindow() else self.launcher.open_viewer
        (viewer or self).toast.show_error(text)

    # Files coming in

    def choose_files(self) -> None:
        file_dialogs.choose_files(self, self.session.preferences.get("folder", ""), self.take_paths)

    def choose_folder(self) -> None:
        start = self.session.preferences.get("folder", "")
        file_dialogs.choose_folder(self, start, lambda path: self.take_paths([path]))

    def take_paths(self, paths: list[str]) -> None:
        """Add files to the open submit sheet or a new one. Shot lists get a sheet each."""
        if not paths:
            return
        if not self.session.rights.may_add:
            self.toast.show_message(tr("You are a viewer of this queue, so you cannot add jobs."))
            return
        self.session.connection.start_queue()
        self.session.preferences.set(
            "folder", os.path.dirname(paths[0]).encode(errors="replace").decode()
        )
        if lone_sound(paths) and self._sound_drop.give_to_sheet(paths[0]):
            return
        are_lists = all(path.lower().endswith(shot_lists.EXTENSIONS) for path in paths)
        if are_lists and len(paths) <= _MOST_LISTS:
            for path in reversed(paths):
                self.sheet_stack.present(ShotListSheet(self.session, path))
            return
        sheet = self.sheet_stack.sheets[-1] if self.sheet_stack.sheets else None
        if not isinstance(sheet, SubmitSheet) or sheet.submission.editing:
            sheet = SubmitSheet(self.session)
            self.sheet_stack.present(sheet)
        sheet.submission.take_paths(paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self._dragged = file_dialogs.paths_in(event.mimeData())
        if self._dragged:
            self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source deletes its files
        event.accept()
        if lone_sound(self._dragged):
            self._sound_drop.hover(event.position().toPoint())
        else:
            many = tr("Drop to add {} files")
            self.drop_overlay.show_text(counted(len(self._dragged), tr("Drop to add it"), many))

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.drop_overlay.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self.drop_overlay.hide()
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        sound = lone_sound(paths := file_dialogs.paths_in(event.mimeData()))
        if not (sound and self._sound_drop.give_to_job(sound, event.position().toPoint())):
            self.take_paths(paths)
        self.come_forward()

    def _ask_to_send(self, sending: Sending) -> None:
        self.sheet_stack.present(SendSheet(self.session, sending))

    # What is shown

    def focus_filter(self) -> None:
        field = self.watches.query if self.tabs.currentIndex() == WATCH_TAB else self.filter
        field.setFocus()
        field.selectAll()

    def switch_filter(self, query: str) -> None:
        """List the jobs of one count. The second time, go back to what was shown before."""
        text, tab = self.filter.text(), self.tabs.currentIndex()
        if text not in QUERIES.values():
            self._before_count = text, tab
        text, tab = self._before_count if (text, tab) == (query, QUEUE_TAB) else (query, QUEUE_TAB)
        self.tabs.setCurrentIndex(tab)
        self.filter.setText(text)
        self._apply_filter()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= _LEAST_WIDTH_FOR_COUNTS
        line = self._top_line if is_wide else self.status.line
        if line.indexOf(self.counts) < 0:
            line.insertWidget(line.indexOf(self.filter) if is_wide else 0, self.counts)
        super().resizeEvent(event)

    def _filter_typed(self, text: str) -> None:
        if text:
            self._filter_timer.start()
        else:
            self._apply_filter()

    def _apply_filter(self) -> None:
        self._filter_timer.stop()
        text, problem = self.filter.text().strip(), ""
        self._mark_count()
        try:
            self.jobs.set_filter(job_filter(text) if text else None)
        except BadInputError as error:
            problem = str(error)
        self.filter_error.set_text(problem)
        set_look(self.filter, "wrong" if problem else "")

    def _mark_count(self) -> None:
        is_listed = self.tabs.currentIndex() == QUEUE_TAB
        self.counts.follow_filter(self.filter.text().strip() if is_listed else "")

    def _show_page(self, tab: int) -> None:
        self._mark_count()
        self._show_machines_tab()
        page = {WATCH_TAB: self.watches, MACHINES_TAB: self.machines}.get(tab, self.jobs)
        self._pages.setCurrentWidget(page)
        self.filter.setVisible(page is self.jobs)
        if page is not self.jobs:
            self.job_actions.table_view = None
            self.job_actions.update_actions()
        else:
            self.jobs.show_tab(finished=tab == FINISHED_TAB)
            if not self.tabs.hasFocus():
                self.jobs.setFocus()

    def _show_machines_tab(self) -> None:
        """Without a farm, only the View menu leads there."""
        wanted = self.session.queue_copy.has_farm or self.tabs.currentIndex() == MACHINES_TAB
        if self.tabs.isTabVisible(MACHINES_TAB) != wanted:
            self.tabs.setTabVisible(MACHINES_TAB, wanted)
            self.tabs.updateGeometry()  # or the bar keeps its width

    def _show_counts(self) -> None:
        self._show_machines_tab()
        queue_copy = self.session.queue_copy
        counts = (
            queue_copy.unfinished,
            len(queue_copy.jobs) - queue_copy.unfinished,
            len(watches_in(queue_copy.status)),
            sum(bool(machine.slots) for machine in self.session.farm.machines),
        )
        for at, name in enumerate(page_names()):
            text = f"{name}  {counts[at]:,}" if counts[at] else name
            if text != self.tabs.tabText(at):
                self.tabs.setTabText(at, text)
        rights = self.session.rights
        if self.tabs.isTabVisible(WATCH_TAB) != rights.is_host:
            self.tabs.setCurrentIndex(QUEUE_TAB)
            self.tabs.setTabVisible(WATCH_TAB, rights.is_host)
        self.add.setEnabled(rights.may_add)
        self.pause.setEnabled(rights.may_supervise)
        self.setWindowTitle(
            joined("PrioQ", rights.guest_standing.host if rights.guest_standing else "")
        )
        paused = queue_copy.status is not None and queue_copy.status.paused
        self.pause.setText(tr("Resume queue") if paused else tr("Pause queue"))
        set_look(self.pause, "caution" if paused else "")
        if self._has_work():
            self._exit_timer.stop()
        elif self.isHidden() and self.tray.isVisible() and not self._exit_timer.isActive():
            self._exit_timer.start()

    def _covered_changed(self) -> None:
        self.job_actions.set_covered(bool(self.sheet_stack.sheets))
        self.counts.setEnabled(not self.sheet_stack.sheets)
        if not self.sheet_stack.sheets:
            (self._pages.currentWidget() or self.jobs).setFocus()

    def _explain_order(self) -> None:
        text = tr("Jobs can be moved only while they are listed in run order.")
        self.toast.show_message(text, tr("Show run order"), self.jobs.show_run_order)

    # Showing and closing

    def _warn_of_countdown(self) -> None:
        """Once for each, and not to a guest, whose own computer stays on."""
        status = self.session.queue_copy.status
        was_counting, self._is_counting = self._is_counting, bool(status and status.countdown_end)
        if self._is_counting and not was_counting and not self.session.connection.address:
            self.come_forward()
            QApplication.alert(self)

    def come_forward(self) -> None:
        self._exit_timer.stop()
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.session.selected_job.refresh()  # its file may have been saved again meanwhile
        super().changeEvent(event)

    @property
    def has_unsaved_work(self) -> bool:
        """An open sheet may hold work that is not queued yet, and the viewer a note."""
        viewer = self.launcher.open_viewer
        return bool(self.sheet_stack.sheets) or (viewer is not None and viewer.notes.is_begun)

    def quit(self) -> None:
        self._quitting = True
        self.close()

    def _has_work(self) -> bool:
        queue_copy = self.session.queue_copy
        waiting = (job.state == "queued" for job in queue_copy.in_run_order())
        return self.session.connection.state == "up" and (bool(queue_copy.running) or any(waiting))

    def closeEvent(self, event: QCloseEvent) -> None:
        preferences = self.session.preferences
        if (viewer := self.launcher.open_viewer) is not None and not viewer.close():
            self._quitting = False  # it is asking about a note
            viewer.activateWindow()
            event.ignore()
            return
        if (
            self._has_work()
            and self.isVisible()
            and not preferences.get("told_work_goes_on", False)
        ):
            preferences.set("told_work_goes_on", True)
            about = tr("Your jobs keep running with this window closed. Open PrioQ to see them.")
            close = self.quit if self._quitting else self.close
            self.sheet_stack.present(
                Question(self.session, tr("The work goes on"), about, tr("Close the window"), close)
            )
            self._quitting = False
            event.ignore()
            return
        preferences.set("geometry", self.saveGeometry().data())
        preferences.set("columns", self.jobs.saveState().data())
        preferences.save()
        event.accept()
        if self._quitting or not (self.tray.isVisible() and self._has_work()):
            self.exit_wanted.emit()

    def _restore_layout(self) -> None:
        preferences = self.session.preferences
        if not self.restoreGeometry(preferences.get("geometry", b"")):
            room = self.screen().availableSize()
            self.resize(min(1400, room.width()), min(860, room.height()))
        self.jobs.restoreState(preferences.get("columns", b""))
