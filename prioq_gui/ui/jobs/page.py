"""The Queue and Finished tabs: a table, with the selected job beside it."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from PySide6.QtCore import QPoint, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QPushButton, QSplitter, QStackedWidget

from prioq_gui.api.views import JobView
from prioq_gui.common import limits
from prioq_gui.models.formatting import counted, tr
from prioq_gui.models.session import Session
from prioq_gui.models.summary import Summary, summarise
from prioq_gui.ui.jobs.actions import JobActions
from prioq_gui.ui.jobs.detail_panel import DetailPanel
from prioq_gui.ui.jobs.late_menu import LateMenu
from prioq_gui.ui.jobs.queue_table import QueueTableView
from prioq_gui.ui.jobs.sent_back import SentBackBanner
from prioq_gui.ui.jobs.table import JobTableView
from prioq_gui.ui.jobs.timeline import Timeline
from prioq_gui.ui.settings.first_run import FirstRunCard
from prioq_gui.ui.widgets.basic import STRETCH, Banner, button, column, frame, label, row
from prioq_gui.ui.widgets.empty_page import EmptyPage

_LEAST_HEIGHT_FOR_A_FULL_TIMELINE = 560


class JobsPage(QSplitter):
    tab_wanted = Signal(bool)  # whether it is the Finished tab
    clear_filter_wanted = Signal()

    def __init__(
        self, session: Session, job_actions: JobActions, choose_files: Callable[[], None]
    ) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=12)
        self._session, self._job_actions = session, job_actions
        self._filtered = self._wants_first = False
        self._awaited: list[int] = []
        self._added: list[int] = []  # by this window, and not yet heard of
        self.queue, self.finished = QueueTableView(session), JobTableView(session, session.finished)
        self.table_view: JobTableView = self.queue
        self.queue.locate_wanted.connect(job_actions.ask_where)
        self.detail = DetailPanel(session, job_actions)
        self._make_empty_pages(choose_files)
        self._make_banners()
        self._pages = QStackedWidget()
        for page in (
            self.queue,
            self.finished,
            self.empty_queue,
            self._none_finished,
            self.no_match,
        ):
            self._pages.addWidget(page)
        self.first_run = FirstRunCard(session)
        parts = column(self.sent_back, self.summary, self.out_of_order, self.older, spacing=6)
        parts.addWidget(self._pages, 1)
        self.timeline = Timeline(session)
        self.timeline.hide()
        self.timeline.chart.job_chosen.connect(lambda job_id: self.reveal([job_id]))
        self.late_menu = LateMenu(self, job_actions)
        self.late_menu.jobs_wanted.connect(self.reveal)
        for part in (self.queue, self.timeline, self.detail):
            part.remedies_wanted.connect(self.late_menu.offer)
        parts.addWidget(self.timeline)
        parts.addWidget(self.first_run)
        self.addWidget(frame(parts))
        self.addWidget(self.detail)
        self.setStretchFactor(0, 1)
        self.setSizes([820, 430])
        self._menu = QMenu(self)
        job_actions.fill(self._menu)
        for view in (self.queue, self.finished):
            view.chosen_changed.connect(self._follow_selection)
            view.order_changed.connect(self._choose_awaited)
            view.order_changed.connect(self._show)
            view.play_wanted.connect(job_actions.play.trigger)
            view.customContextMenuRequested.connect(self._open_menu)
        self._summary_timer = QTimer(self, singleShot=True, interval=500)
        self._summary_timer.timeout.connect(self._show_summary)
        session.queue_copy.jobs_changed.connect(self._jobs_changed)
        session.actions.added.connect(self._show_added)
        session.view_choices.changed.connect(self._show)
        self.show_tab(finished=False)

    def _make_empty_pages(self, choose_files: Callable[[], None]) -> None:
        self.sample = button(tr("Try a sample"), self.add_samples)
        self.empty_queue = EmptyPage(
            tr("Drop files here"),
            tr("Blender scenes, videos and image sequences, or a folder of them"),
            button(tr("Choose files"), choose_files, "primary"),
            self.sample,
            icons="blender video pictures",
        )
        self._none_finished = EmptyPage(
            tr("Nothing has finished yet"), tr("Jobs move here when they are done or cancelled.")
        )
        clear = button(tr("Clear the filter"), self.clear_filter_wanted.emit)
        self.no_match = EmptyPage(tr("No job matches"), "", clear)

    def _make_banners(self) -> None:
        session = self._session
        self.out_of_order = Banner(
            "note", button(tr("Show run order"), self.show_run_order, "link")
        )
        load = button(
            tr("Load older jobs"), lambda: session.spawn(session.load_older_jobs()), "link"
        )
        self.sent_back = SentBackBanner(session, self._show_sent_back)
        self.older = Banner("note", load)
        self.chips: dict[str, QPushButton] = {
            field: button("", partial(self._show_part, field), "link") for field in Summary._fields
        }
        parts = (label(tr("Last 24 hours"), "muted"), *self.chips.values(), STRETCH)
        self.summary = frame(row(*parts, margins=(14, 6)), "card")
        self.summary.hide()

    def show_tab(self, finished: bool) -> None:
        self.table_view = self._job_actions.table_view = self.finished if finished else self.queue
        self.setFocusProxy(self.table_view)
        self._session.selected_job.select(None)
        self._show()
        self._show_summary()
        self._follow_selection()

    def set_filter(self, matches: Callable[[JobView], bool] | None) -> None:
        self._filtered, self._wants_first = matches is not None, True
        for table in (self._session.queue, self._session.finished):
            table.set_filter(matches)

    def show_run_order(self) -> None:
        self._session.queue.sort_by(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.timeline.chart.set_short(self.height() < _LEAST_HEIGHT_FOR_A_FULL_TIMELINE)
        super().resizeEvent(event)

    def add_samples(self) -> None:
        async def add() -> None:
            try:
                await self._session.add_samples()
            finally:
                self.sample.setEnabled(True)
                self.sample.setText(tr("Try a sample"))

        if self.sample.isEnabled():
            self.sample.setEnabled(False)
            self.sample.setText(tr("Making the sample…"))
            self._session.spawn(add())

    def reveal(self, job_ids: list[int]) -> None:
        """Select these jobs, even if another tab, a filter or a folded group hides them."""
        if jobs := self._session.queue_copy.find(job_ids):
            self.tab_wanted.emit(jobs[0].end_time is not None)
            table = self.table_view.table
            if any(table.row_of(job.id) is None for job in jobs):
                self.clear_filter_wanted.emit()
                table.fold({table.group_of(job) for job in jobs}, False)
            self._awaited = job_ids
            self._choose_awaited()

    def _show_added(self, job_ids: list[int]) -> None:
        self.clear_filter_wanted.emit()
        self.tab_wanted.emit(False)
        self._added = job_ids[:1]
        self._jobs_changed()

    def _choose_awaited(self) -> None:
        """A long list takes a moment to get the rows that `reveal` asked for."""
        if self._awaited and not self.table_view.table.is_rearranging:
            awaited, self._awaited = self._awaited, []
            self.table_view.choose(awaited)

    def _jobs_changed(self) -> None:
        if jobs := self._session.queue_copy.find(self._added):
            self._added = []
            if jobs[0].end_time is None:
                self.reveal([jobs[0].id])
        if self._session.selected_job.job_id not in self._session.queue_copy.jobs:
            self._session.selected_job.select(None)
        self._show()
        if not self._summary_timer.isActive():
            self._summary_timer.start()

    def _show(self) -> None:
        queue_copy, table = self._session.queue_copy, self.table_view.table
        rows, appears = table.rowCount(), self._pages.currentWidget() is not self.table_view
        ended = len(queue_copy.jobs) - queue_copy.unfinished
        if rows or not queue_copy.loaded:
            self._pages.setCurrentWidget(self.table_view)
        elif self._filtered and (ended if table.finished else queue_copy.unfinished):
            self._pages.setCurrentWidget(self.no_match)
        else:
            self._pages.setCurrentWidget(
                self._none_finished if table.finished else self.empty_queue
            )
        is_host, choices = self._session.rights.is_host, self._session.view_choices
        self.first_run.set_room(self._pages.currentWidget() is self.empty_queue and is_host)
        self.sample.setVisible(is_host)
        self.timeline.setVisible(
            self._pages.currentWidget() is self.queue and choices.is_shown("timeline")
        )
        has_room = choices.is_shown("details")
        appears |= self._wants_first or (has_room and self.detail.isHidden())
        self._wants_first &= table.is_rearranging
        if rows and appears and self.table_view.current_job() is None:
            first = table.job(0) or table.job(1)
            self.table_view.choose([first.id] if first else [])
        self.detail.setVisible(has_room and bool(rows or self._just_done()))
        sorted_ = rows and not table.finished and not table.in_run_order
        self.out_of_order.set_text(
            tr("This is not the order they run in, so dragging is off.") if sorted_ else ""
        )
        partial_ = ended >= limits.FINISHED_JOBS_IN_WINDOW and not queue_copy.has_whole_history
        self.older.set_text(
            tr("Only the newest finished jobs are searched.")
            if partial_ and table.finished and self._filtered
            else ""
        )

    def _summarise(self) -> Summary:
        return summarise(self._session.queue_copy.jobs.values(), datetime.now().astimezone())

    def _show_summary(self) -> None:
        """Show the last 24 hours above the Finished tab or an empty queue, and else hide it."""
        if self.table_view is self.queue and self._session.queue_copy.unfinished:
            self.summary.hide()
            return
        summary = self._summarise()
        text = {
            "finished": (tr("1 finished"), tr("{} finished")),
            "recovered": (tr("1 recovered by itself"), tr("{} recovered by themselves")),
            "warned": (tr("1 has warnings"), tr("{} have warnings")),
            "failed": (tr("1 failed and needs you"), tr("{} failed and need you")),
        }
        for field, job_ids in summary._asdict().items():
            self.chips[field].setText(counted(len(job_ids), *text[field]))
            self.chips[field].setVisible(bool(job_ids))
        self.summary.setVisible(any(summary))

    def _show_sent_back(self, job: JobView) -> None:
        self.reveal([job.id])
        self._session.spawn(self.detail.view_note(job.id))

    def _show_part(self, field: str) -> None:
        self.reveal(getattr(self._summarise(), field))

    def _just_done(self) -> JobView | None:
        """The selected job, if it has just finished and so left the Queue tab's table."""
        job = self._session.queue_copy.jobs.get(self._session.selected_job.job_id or 0)
        return job if job and job.state == "done" and self.table_view is self.queue else None

    def _follow_selection(self) -> None:
        job = self.table_view.current_job() or self._just_done()
        self._session.selected_job.select(job.id if job else None)
        self._job_actions.update_actions()
        self.detail.show_selection(self.table_view.count_chosen())
        self.timeline.chart.update()

    def _open_menu(self, point: QPoint) -> None:
        if self.table_view.current_job() is not None:
            self._menu.popup(self.table_view.viewport().mapToGlobal(point))
