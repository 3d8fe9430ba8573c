"""The unfinished or the finished jobs as rows: filtered, sorted and grouped by us, not by Qt."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, QTimer

from prioq_gui.api.activity import describe_activity
from prioq_gui.api.views import JobView
from prioq_gui.models.arrangement import Arrangement, Column, Key, Rules
from prioq_gui.models.forks import stops_line
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.queue_copy import QueueCopy

Index = QModelIndex | QPersistentModelIndex

ROOT = QModelIndex()
_MOST_CHANGES_ROW_BY_ROW = 40
_MOST_SELECTED_ROW_BY_ROW = 200  # to move one row, Qt visits every selected cell
_SLICE_SECONDS = 0.008
_JOBS_PER_CLOCK_CHECK = 500
_CELL_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_TEXT_ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole)


class Heading(NamedTuple):
    group: str
    jobs: int


class JobTable(QAbstractTableModel):
    """The Qt model of one tab's jobs.

    A long list is rearranged in short slices of time, so that the window stays responsive. The
    old rows show until the new ones are complete.
    """

    def __init__(self, queue_copy: QueueCopy, finished: bool) -> None:
        super().__init__()
        self.queue_copy = queue_copy
        self.finished = finished
        self.selected_rows = 0
        self._shown = self._next = Arrangement(Rules(finished))
        self._to_place: list[int] = []  # ids not yet put into `_next`
        self._slice_timer = QTimer(self, singleShot=True, interval=0)
        self._slice_timer.timeout.connect(self._arrange_a_slice)
        queue_copy.jobs_changed.connect(self._follow)
        queue_copy.forecast_changed.connect(self._follow)
        queue_copy.status_changed.connect(self._repaint)
        self._rearrange(self._next.rules)

    # What is shown

    @property
    def sorted_by(self) -> Column | None:
        return self._shown.rules.sorted_by

    @property
    def descending(self) -> bool:
        return self._shown.rules.descending

    @property
    def grouped_by(self) -> str:
        return self._shown.rules.grouped_by

    @property
    def in_run_order(self) -> bool:
        return not self.finished and self.sorted_by is None and not self.grouped_by

    def set_filter(self, matches: Callable[[JobView], bool] | None) -> None:
        self._rearrange(self._next.rules._replace(matches=matches))

    def sort_by(self, column: Column | None, descending: bool = False) -> None:
        self._rearrange(self._next.rules._replace(sorted_by=column, descending=descending))

    def group_by(self, field: str) -> None:
        self._rearrange(self._next.rules._replace(grouped_by=field))

    # Looking up

    def job(self, row: int) -> JobView | None:
        shown = self._shown
        return shown.jobs.get(shown.key_at(row)[-1]) if 0 <= row < len(shown.rows) else None

    def jobs(self, first: int, last: int) -> Iterator[JobView]:
        shown = self._shown
        low, high = sorted((shown.flipped(first), shown.flipped(last)))
        keys = shown.rows.islice(low, high + 1, reverse=self.descending)
        return (shown.jobs[key[-1]] for key in keys if key[1] == 1)

    def heading(self, row: int) -> Heading | None:
        group, kind, *_ = self._shown.key_at(row)
        return None if kind == 1 else Heading(group, self._shown.groups[group])

    def heading_rows(self) -> list[int]:
        return [self._shown.row_of(self._shown.heading_key(group)) for group in self._shown.groups]

    def row_of(self, job_id: int) -> int | None:
        key = self._shown.keys.get(job_id)
        return None if key is None else self._shown.row_of(key)

    def text(self, job: JobView, column: int) -> str:
        match column:
            case Column.JOB:
                return job.name
            case Column.PRIORITY:
                return str(job.priority)
            case Column.ROUTE:
                return stops_line(job.stops)
            case Column.PROGRESS if job.state == "failed" and job.error:
                return job.error
            case Column.PROGRESS:
                status = self.queue_copy.status
                return describe_activity(job, status) if status else job.activity
        when = job.end_time or job.ready_time
        return moment(when) if when else ""

    def about(self, job: JobView) -> str:
        due = tr("due {}").format(moment(job.due)) if job.due and not job.end_time else ""
        return joined(job.summary, due, job.project, job.owner)

    # Qt's model interface

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._shown.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(Column)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid() or (self.grouped_by and self.heading(index.row())):
            return Qt.ItemFlag.NoItemFlags
        return _CELL_FLAGS

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role not in _TEXT_ROLES or not index.isValid():
            return None
        if job := self.job(index.row()):
            return self.text(job, index.column())
        return self._shown.key_at(index.row())[0] if index.column() == Column.JOB else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        if orientation != Qt.Orientation.Horizontal or role not in _TEXT_ROLES:
            return None
        last = (tr("Result"), tr("Ended")) if self.finished else (tr("Progress"), tr("Ready"))
        title = (tr("Job"), tr("Priority"), tr("Route"), *last)[section]
        return f"{title} {'▴' if self.descending else '▾'}" if section == self.sorted_by else title

    # Applying changes

    def _rearrange(self, rules: Rules) -> None:
        self._next, self._to_place = Arrangement(rules), list(reversed(self.queue_copy.jobs))
        self._arrange_a_slice()

    def _arrange_a_slice(self) -> None:
        until, coming, jobs = time.monotonic() + _SLICE_SECONDS, self._next, self.queue_copy.jobs
        while self._to_place:
            if time.monotonic() > until:
                return self._slice_timer.start()
            for _ in range(min(_JOBS_PER_CLOCK_CHECK, len(self._to_place))):
                job = jobs.get(job_id := self._to_place.pop())
                coming.put(job_id, job, coming.key_for(job))
        self._slice_timer.stop()
        self.beginResetModel()
        self._shown = coming
        return self.endResetModel()

    def _follow(self, job_ids: set[int]) -> None:
        shown, jobs = self._shown, self.queue_copy.jobs
        if self._next is not shown:
            self._to_place += job_ids
        moves: dict[int, Key | None] = {}
        for job_id in job_ids:
            if (key := shown.key_for(jobs.get(job_id))) != shown.keys.get(job_id):
                moves[job_id] = key
            elif key is not None:
                shown.jobs[job_id] = jobs[job_id]
        many_selected = self.selected_rows > _MOST_SELECTED_ROW_BY_ROW
        if len(moves) > _MOST_CHANGES_ROW_BY_ROW or (moves and (self.grouped_by or many_selected)):
            self.beginResetModel()
            for job_id, key in moves.items():
                shown.put(job_id, jobs.get(job_id), key)
            self.endResetModel()
        else:
            for job_id, key in moves.items():
                self._move(job_id, key)
        self._repaint()

    def _move(self, job_id: int, key: Key | None) -> None:
        row = self.row_of(job_id)
        gap = 0 if key is None else self._shown.gap_for(key)
        finish: Callable[[], None] | None = None
        if row is None:
            self.beginInsertRows(ROOT, gap, gap)
            finish = self.endInsertRows
        elif key is None:
            self.beginRemoveRows(ROOT, row, row)
            finish = self.endRemoveRows
        elif gap not in (row, row + 1):
            self.beginMoveRows(ROOT, row, row, ROOT, gap)
            finish = self.endMoveRows
        self._shown.put(job_id, self.queue_copy.jobs.get(job_id), key)
        if finish is not None:
            finish()

    def _repaint(self) -> None:
        if rows := len(self._shown.rows):
            self.dataChanged.emit(self.index(0, 0), self.index(rows - 1, Column.READY))
