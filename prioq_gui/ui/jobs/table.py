"""The table of jobs: its columns, and a selection that is kept through updates."""

from itertools import groupby, islice
from typing import NamedTuple

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QToolTip

from prioq_gui.api.views import JobView
from prioq_gui.models.columns import Column
from prioq_gui.models.forecast import explain_ready
from prioq_gui.models.formatting import counted, tr
from prioq_gui.models.job_table import NEIGHBOURS, JobTable
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.column_widths import column_widths
from prioq_gui.ui.jobs.row import Cell, RowPainter
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import tip

_Select = QItemSelectionModel.SelectionFlag
_LEAST_WIDTH = 580
_KEYPAD = Qt.KeyboardModifier.KeypadModifier  # which macOS gives the arrow keys
_FOLDING_KEYS = {Qt.Key.Key_Left.value: True, Qt.Key.Key_Right.value: False}


class _Place(NamedTuple):
    chosen: list[int]
    current: int | None
    group: str | None  # of the current row, whether that is a job or a heading
    scrolled: int


class JobTableView(QTableView):
    chosen_changed = Signal()
    order_changed = Signal()
    play_wanted = Signal()

    def __init__(self, session: Session, table: JobTable) -> None:
        super().__init__()
        self.session = session
        self.table = table
        self.rows = RowPainter(table, session)
        self._kept: _Place | None = None
        self._widths: dict[Column, int] = {}
        self._short_rows: list[int] = []
        self.setModel(table)
        self.setAccessibleName(tr("Finished jobs") if table.finished else tr("Queued jobs"))
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setMinimumWidth(_LEAST_WIDTH)
        self._set_up_headers()
        self._fit_rows()
        self._follow_choices()
        table.modelAboutToBeReset.connect(self._keep_place)
        table.modelReset.connect(self._restore_place)
        self.selectionModel().selectionChanged.connect(self._selection_changed)
        self.selectionModel().currentRowChanged.connect(self._selection_changed)
        session.thumbnails.arrived.connect(self.viewport().update)
        session.view_choices.changed.connect(self._follow_choices)
        session.queue_copy.jobs_changed.connect(self._follow_choices)

    def _set_up_headers(self) -> None:
        side = self.verticalHeader()
        side.hide()
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setMinimumSectionSize(1)
        # Qt's header asks the model about every selected row each time it paints a section.
        top = self.horizontalHeader()
        top.setSelectionModel(QItemSelectionModel(self.table, self))
        top.sectionPressed.disconnect()
        top.sectionEntered.disconnect()
        top.setHighlightSections(False)
        top.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        top.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        top.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        top.sectionClicked.connect(self.sort_by)

    def sort_by(self, section: int) -> None:
        """Step a column through ascending, descending and the tab's default order."""
        if self.table.sorted_by != section:
            self.table.sort_by(Column(section))
        elif not self.table.descending:
            self.table.sort_by(Column(section), descending=True)
        else:
            self.table.sort_by(None)

    def chosen(self, most: int | None = None) -> list[JobView]:
        """The selected jobs, from the top down."""
        spans = self._spans()
        jobs = (job for span in spans for job in self.table.jobs(*span))
        return list({job.id: job for job in islice(jobs, most)}.values())

    def count_chosen(self) -> int:
        """Without visiting them, as there may be very many."""
        spans = self._spans()
        headings = self.table.heading_rows() if self.table.selected_rows > 1 else []
        inside = sum(top <= row <= bottom for row in headings for top, bottom in spans)
        return self.table.selected_rows - inside

    def current_job(self) -> JobView | None:
        """The job to show in detail: the current one if it is selected, or else the first."""
        spans = self._spans()
        row = self.currentIndex().row()
        if any(top <= row <= bottom for top, bottom in spans) and (job := self.table.job(row)):
            return job
        return next(iter(self.chosen(1)), None)

    def _spans(self) -> list[tuple[int, int]]:
        selection = self.selectionModel().selection()
        parts = map(selection.at, range(selection.count()))
        return sorted({(part.top(), part.bottom()) for part in parts})

    def choose(self, job_ids: list[int]) -> None:
        self._select(job_ids, job_ids[0] if job_ids else None)
        self.scrollTo(self.currentIndex())

    def choose_group(self, row: int, adding: bool = False) -> None:
        """Select the jobs of the group that this row is in."""
        group = self._group_at(row)
        at = None if group is None else self.table.heading_row(group)
        if at is not None and (heading := self.table.heading(at)):
            before = [job.id for job in self.chosen()] if adding else []
            job_ids = [*sorted(heading.totals.job_ids), *before]
            self.table.fold([heading.group], False)
            self._select(job_ids, job_ids[0])

    def _select(self, job_ids: list[int], current: int | None) -> None:
        rows = sorted(row for row in map(self.table.row_of, job_ids) if row is not None)
        selection = QItemSelection()
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            span = [row for _, row in run]
            selection.select(self.table.index(span[0], 0), self.table.index(span[-1], max(Column)))
        if current is not None and (row := self.table.row_of(current)) is not None:
            self.selectionModel().setCurrentIndex(self.table.index(row, 0), _Select.NoUpdate)
        self.selectionModel().select(selection, _Select.ClearAndSelect)

    def _group_at(self, row: int) -> str | None:
        if heading := self.table.heading(row):
            return heading.group
        job = self.table.job(row)
        return self.table.group_of(job) if job and self.table.grouped_by else None

    def _keep_place(self) -> None:
        row = self.currentIndex().row()
        current, chosen = self.table.job(row), [job.id for job in self.chosen()]
        scrolled = self.verticalScrollBar().value()
        self._kept = _Place(chosen, current.id if current else None, self._group_at(row), scrolled)

    def _restore_place(self) -> None:
        assert self._kept is not None
        chosen, current, group, scrolled = self._kept
        self._widths = {}
        self._fit_columns()
        self._fit_rows()
        self._select(chosen, current)
        row = None if group is None else self.table.heading_row(group)
        if row is not None and not self.currentIndex().isValid():
            self.selectionModel().setCurrentIndex(self.table.index(row, 0), _Select.NoUpdate)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)
        self._kept = None
        self.order_changed.emit()
        self.chosen_changed.emit()

    def _selection_changed(self) -> None:
        self.table.selected_rows = sum(bottom - top + 1 for top, bottom in self._spans())
        self.viewport().update()
        if self._kept is None:
            self.chosen_changed.emit()

    # Cards or a table

    def _follow_choices(self) -> None:
        queue_copy, choices = self.session.queue_copy, self.session.view_choices
        self.table.group_by(choices.choice("group_by"))
        waiting = queue_copy.unfinished
        jobs = len(queue_copy.jobs) - waiting if self.table.finished else waiting
        if choices.wants_table(jobs, self.rows.is_table) != self.rows.is_table:
            top = self.indexAt(self.viewport().rect().topLeft())
            self.rows.is_table = not self.rows.is_table
            self._fit_rows()
            self.updateGeometries()
            self.scrollTo(top, self.ScrollHint.PositionAtTop)
        self._fit_columns()

    def _fit_rows(self) -> None:
        line, is_table = self.fontMetrics().height(), self.rows.is_table
        height = max(24, line + 6) if is_table else max(64, 4 * line)
        self.verticalHeader().setDefaultSectionSize(height)
        for row in self._short_rows:  # Qt keeps a heading's height for the row's next job
            self.setRowHeight(row, height)
        self._short_rows = [] if is_table else self.table.heading_rows()
        for row in self._short_rows:
            self.setRowHeight(row, 2 * line + 4)
        self.viewport().update()

    def _fit_columns(self) -> None:
        # As if the scroll bar always showed, or it would bring and take columns.
        bar = self.verticalScrollBar()
        room = self.width() - bar.sizeHint().width() * (bar.isVisible() or self.rows.is_table)
        widths = column_widths(
            self.session.view_choices,
            self.rows.is_table,
            self.table.finished,
            room,
            self.fontMetrics().height(),
        )
        if widths != self._widths:
            self._widths = widths
            for column in Column:
                self.setColumnHidden(column, column not in widths)
                self.setColumnWidth(column, widths.get(column, 0))
            policy = Qt.ScrollBarPolicy
            is_wider = sum(widths.values()) > room
            self.setHorizontalScrollBarPolicy(
                policy.ScrollBarAsNeeded if is_wider else policy.ScrollBarAlwaysOff
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        table, rows, width = self.table, self.rows, self.viewport().width()
        first, last = self.rowAt(max(event.rect().top(), 0)), self.rowAt(event.rect().bottom())
        if first < 0:
            return
        cells = [Cell(e, self.columnViewportPosition(e), size) for e, size in self._widths.items()]
        spans, names = self._spans(), table.neighbours(first)
        current = self.currentIndex().row() if self.hasFocus() else -1
        with paint.painting(self.viewport()) as painter:
            for row in range(first, table.rowCount() if last < 0 else last + 1):
                rect = QRectF(0, self.rowViewportPosition(row), width, self.rowHeight(row))
                if (job := table.job(row)) is not None:
                    names = table.neighbours(row) if row % NEIGHBOURS == 0 else names
                    painter.setOpacity(0.4 if job.id in rows.dragged_ids else 1)
                    selected = any(top <= row <= bottom for top, bottom in spans)
                    rows.background(painter, rect, selected, row == current)
                    rows.job(painter, rect, cells, job, names)
                elif (heading := table.heading(row)) is not None:
                    painter.setOpacity(1)
                    rows.heading(painter, rect, heading, row == current)

    def scrollContentsBy(self, across: int, down: int) -> None:
        super().scrollContentsBy(across, down)
        if across:  # headings stay where they are
            self.viewport().update()

    # Keys, clicks and tooltips

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row, plain = self.currentIndex().row(), not event.modifiers() & ~_KEYPAD
        heading, group = self.table.heading(row), self._group_at(row)
        if plain and heading and event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self.table.fold([heading.group], not heading.is_folded)
        elif plain and group is not None and event.key() in _FOLDING_KEYS:
            self.table.fold([group], _FOLDING_KEYS[event.key()])
        elif plain and event.key() == Qt.Key.Key_Space:
            self.play_wanted.emit()
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        heading = self.table.heading(row := self.rowAt(round(event.position().y())))
        if heading is None:
            super().mousePressEvent(event)
        elif event.button() == Qt.MouseButton.LeftButton and not event.modifiers():
            self.table.fold([heading.group], not heading.is_folded)
        else:  # a right click then opens the menu for the whole group
            self.choose_group(row, adding=bool(event.modifiers()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.table.job(self.rowAt(round(event.position().y()))) is not None:
            self.play_wanted.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or event.type() != QEvent.Type.ToolTip:
            return super().viewportEvent(event)
        index = self.indexAt(event.pos())
        job = self.table.job(index.row())
        heading = self.table.heading(index.row())
        text = self._explain(job, index.column()) if job else heading.text if heading else ""
        QToolTip.showText(event.globalPos(), tip(text), self.viewport(), self.visualRect(index))
        return True

    def _explain(self, job: JobView, section: int) -> str:
        text = self.table.text(job, section)
        match section:
            case Column.JOB:
                who = job.changed_by if self.session.queue_copy.has_team else ""
                changed = tr("Last changed by {}").format(who) if who else ""
                return "\n".join(filter(None, (text, self.table.about(job), job.file, changed)))
            case Column.PRIORITY:
                return tr("10 goes first, 0 goes last")
            case Column.PROGRESS:
                return "\n".join(filter(None, (job.error or text, job.recovered, *job.problems)))
            case Column.READY:
                return explain_ready(job)
            case Column.QUALITY if job.samples:
                return counted(job.samples, tr("1 sample"), tr("{} samples"))
        return text
