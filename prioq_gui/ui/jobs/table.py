"""The table of jobs: its columns, and a selection that is kept through updates."""

from itertools import groupby, islice

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QToolTip

from prioq_gui.api.views import JobView
from prioq_gui.models.arrangement import Column
from prioq_gui.models.forecast import explain_ready
from prioq_gui.models.formatting import tr
from prioq_gui.models.job_table import JobTable
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.row import JobRowDelegate
from prioq_gui.ui.widgets.basic import tip

_Select = QItemSelectionModel.SelectionFlag
# Each column's least width, its share of the spare width, and its greatest width.
_WIDTHS = {
    Column.PRIORITY: (120, 0.08, 180),
    Column.ROUTE: (80, 0.08, 150),
    Column.PROGRESS: (150, 0.16, 420),
    Column.READY: (96, 0.02, 120),
}
_LEAST_WIDTH = 680


class JobTableView(QTableView):
    chosen_changed = Signal()
    order_changed = Signal()
    play_wanted = Signal()

    def __init__(self, session: Session, table: JobTable) -> None:
        super().__init__()
        self.session = session
        self.table = table
        self.delegate = JobRowDelegate(self, table, session)
        self._kept: tuple[list[int], int | None, int] | None = None
        self.setModel(table)
        self.setItemDelegate(self.delegate)
        self.setAccessibleName(tr("Finished jobs") if table.finished else tr("Queued jobs"))
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setMinimumWidth(_LEAST_WIDTH - 70)
        self.setColumnHidden(Column.PRIORITY, table.finished)
        self._set_up_headers()
        table.modelAboutToBeReset.connect(self._keep_place)
        table.modelReset.connect(self._restore_place)
        self.selectionModel().selectionChanged.connect(self._selection_changed)
        self.selectionModel().currentRowChanged.connect(self._selection_changed)
        session.thumbnails.arrived.connect(self.viewport().update)

    def _set_up_headers(self) -> None:
        side = self.verticalHeader()
        side.hide()
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setDefaultSectionSize(max(64, 4 * self.fontMetrics().height()))
        # Qt's header asks the model about every selected row each time it paints a section.
        top = self.horizontalHeader()
        top.setSelectionModel(QItemSelectionModel(self.table, self))
        top.sectionPressed.disconnect()
        top.sectionEntered.disconnect()
        top.setHighlightSections(False)
        top.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        top.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        top.setSectionResizeMode(Column.JOB, QHeaderView.ResizeMode.Stretch)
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

    def current_job(self) -> JobView | None:
        """The job to show in detail: the current one if it is selected, or else the first."""
        spans = self._spans()
        row = self.currentIndex().row()
        if any(top <= row <= bottom for top, bottom in spans):
            return self.table.job(row)
        return self.table.job(min(spans)[0]) if spans else None

    def _spans(self) -> list[tuple[int, int]]:
        selection = self.selectionModel().selection()
        parts = map(selection.at, range(selection.count()))
        return sorted({(part.top(), part.bottom()) for part in parts})

    def choose(self, job_ids: list[int]) -> None:
        self._select(job_ids, job_ids[0] if job_ids else None)
        self.scrollTo(self.currentIndex())

    def _select(self, job_ids: list[int], current: int | None) -> None:
        rows = sorted(row for row in map(self.table.row_of, job_ids) if row is not None)
        selection = QItemSelection()
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            span = [row for _, row in run]
            selection.select(self.table.index(span[0], 0), self.table.index(span[-1], Column.READY))
        if current is not None and (row := self.table.row_of(current)) is not None:
            self.selectionModel().setCurrentIndex(self.table.index(row, 0), _Select.NoUpdate)
        self.selectionModel().select(selection, _Select.ClearAndSelect)

    def _keep_place(self) -> None:
        current = self.table.job(self.currentIndex().row())
        chosen = [job.id for job in self.chosen()]
        self._kept = chosen, current.id if current else None, self.verticalScrollBar().value()

    def _restore_place(self) -> None:
        assert self._kept is not None
        chosen, current, scrolled = self._kept
        self.setColumnHidden(Column.PRIORITY, self.table.finished)
        self._fit_columns()
        for row in self.table.heading_rows():
            self.setRowHeight(row, 2 * self.fontMetrics().height() + 4)
        self._select(chosen, current)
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

    def _fit_columns(self) -> None:
        spare = max(self.viewport().width() - _LEAST_WIDTH, 0)
        for section, (least, share, most) in _WIDTHS.items():
            freed = 110 if self.table.finished and section == Column.PROGRESS else 0
            self.setColumnWidth(section, min(round(least + share * spare), most) + freed)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.modifiers():
            self.play_wanted.emit()
        else:
            super().keyPressEvent(event)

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
        text = self._explain(job, index.column()) if job else ""
        QToolTip.showText(event.globalPos(), tip(text), self.viewport(), self.visualRect(index))
        return True

    def _explain(self, job: JobView, section: int) -> str:
        text = self.table.text(job, section)
        match section:
            case Column.JOB:
                changed = tr("Last changed by {}").format(job.changed_by) if job.changed_by else ""
                return "\n".join(filter(None, (text, self.table.about(job), job.file, changed)))
            case Column.PRIORITY:
                return tr("10 goes first, 0 goes last")
            case Column.PROGRESS:
                return "\n".join(filter(None, (text, job.recovered, *job.warnings)))
            case Column.READY:
                return explain_ready(job)
        return text
