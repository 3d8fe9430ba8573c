"""The unfinished or the finished jobs as rows: filtered, sorted and grouped by us, not by Qt."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, QTimer

from prioq_gui.api.views import JobView
from prioq_gui.models import job_text
from prioq_gui.models.arrangement import Arrangement, Key, Rules
from prioq_gui.models.columns import Column, column_title
from prioq_gui.models.forks import stops_line
from prioq_gui.models.formatting import joined, machine_name, moment, tr
from prioq_gui.models.group_totals import GroupTotals
from prioq_gui.models.queue_copy import QueueCopy
from prioq_gui.models.short_names import Neighbours, neighbours_of

Index = QModelIndex | QPersistentModelIndex

ROOT = QModelIndex()
_MOST_CHANGES_ROW_BY_ROW = 40
_MOST_SELECTED_ROW_BY_ROW = 200  # to move one row, Qt visits every selected cell
_SLICE_SECONDS = 0.008
_JOBS_PER_CLOCK_CHECK = 500
NEIGHBOURS = 200  # rows whose names are compared with each other
_CELL_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_TEXT_ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole)


class Heading(NamedTuple):
    group: str
    title: str
    totals: GroupTotals
    is_folded: bool

    @property
    def text(self) -> str:
        counts = (phrase.text for phrase in self.totals.counts())
        return joined(self.title, *counts, tr("folded") if self.is_folded else "")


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
        self._machines: dict[int, str] = {}
        self._folded_unfiltered: frozenset[str] = frozenset()
        self._shown = self._next = Arrangement(Rules(finished), self._machines)
        self._to_place: list[int] = []  # ids not yet put into `_next`
        self._slice_timer = QTimer(self, singleShot=True, interval=0)
        self._slice_timer.timeout.connect(self._arrange_a_slice)
        queue_copy.jobs_changed.connect(self._follow)
        queue_copy.forecast_changed.connect(self._follow)
        queue_copy.status_changed.connect(self._follow_machines)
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
        """Groups do not change this, as the jobs of each are in run order."""
        return not self.finished and self.sorted_by is None

    @property
    def is_rearranging(self) -> bool:
        return self._next is not self._shown

    def set_filter(self, matches: Callable[[JobView], bool] | None) -> None:
        """A filter unfolds every group, so that all it finds is seen, until it is cleared."""
        rules = self._next.rules
        if rules.matches is None:
            self._folded_unfiltered = rules.folded
        folded = self._folded_unfiltered if matches is None else frozenset()
        self._rearrange(rules._replace(matches=matches, folded=folded))

    def sort_by(self, column: Column | None, descending: bool = False) -> None:
        self._rearrange(self._next.rules._replace(sorted_by=column, descending=descending))

    def group_by(self, field: str) -> None:
        if field != self._next.rules.grouped_by:
            self._folded_unfiltered = frozenset()
            self._rearrange(self._next.rules._replace(grouped_by=field, folded=frozenset()))

    def fold(self, groups: Iterable[str], folded: bool) -> None:
        before = self._next.rules.folded
        if (after := before.union(groups) if folded else before.difference(groups)) != before:
            self._rearrange(self._next.rules._replace(folded=after))

    def fold_all(self, folded: bool) -> None:
        self.fold(self._shown.groups, folded)

    def group_of(self, job: JobView) -> str:
        field = self._next.rules.grouped_by
        return str(getattr(job, field)) if field else ""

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
        shown = self._shown
        if not 0 <= row < len(shown.rows) or (key := shown.key_at(row))[1] == 1:
            return None
        title = job_text.group_title(self.grouped_by, key[0])
        return Heading(key[0], title, shown.groups[key[0]], key[0] in shown.rules.folded)

    def heading_row(self, group: str) -> int | None:
        shown = self._shown
        return shown.row_of(shown.heading_key(group)) if group in shown.groups else None

    def heading_rows(self) -> list[int]:
        return [self._shown.row_of(self._shown.heading_key(group)) for group in self._shown.groups]

    def row_of(self, job_id: int) -> int | None:
        key = self._shown.keys.get(job_id)
        if key is None or key[0] in self._shown.rules.folded:
            return None
        return self._shown.row_of(key)

    def neighbours(self, row: int) -> Neighbours:
        """The names around a row. They come in fixed blocks, so that scrolling changes no name."""
        first = row - row % NEIGHBOURS
        jobs = self.jobs(first, min(first + NEIGHBOURS, len(self._shown.rows)) - 1)
        return neighbours_of(tuple(job.name for job in jobs))

    def text(self, job: JobView, column: int) -> str:
        match column:
            case Column.JOB:
                return job.name
            case Column.PRIORITY:
                return str(job.priority)
            case Column.ROUTE:
                return stops_line(job.stops)
            case Column.PROGRESS:
                return job_text.progress_phrase(job, self.queue_copy).text
            case Column.DUE:
                return moment(job.due) if job.due else ""
            case Column.OWNER:
                return job.owner
            case Column.PROJECT:
                return job.project
            case Column.QUALITY:
                return job_text.quality_text(job)
            case Column.MACHINE:
                return self._machines.get(job.id, "")
            case Column.REVIEW:
                return job_text.review_phrase(job).text
        when = job.end_time or job.ready_time
        return joined(moment(when) if when else "", job_text.lateness_text(job) if job.late else "")

    def about(self, job: JobView) -> str:
        due = tr("due {}").format(moment(job.due)) if job.due and not job.end_time else ""
        return joined(job.summary, due, job.project, job.owner if self.queue_copy.has_team else "")

    # Qt's model interface

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._shown.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(Column)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        is_heading = self.grouped_by and self.job(index.row()) is None
        return Qt.ItemFlag.ItemIsEnabled if is_heading else _CELL_FLAGS

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role not in _TEXT_ROLES or not index.isValid():
            return None
        if job := self.job(index.row()):
            return self.text(job, index.column())
        heading = self.heading(index.row())
        return heading.text if heading and index.column() == Column.JOB else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        if orientation != Qt.Orientation.Horizontal or role not in _TEXT_ROLES:
            return None
        title = column_title(Column(section), self.finished)
        return f"{title} {'▴' if self.descending else '▾'}" if section == self.sorted_by else title

    # Applying changes

    def _rearrange(self, rules: Rules) -> None:
        self._next, self._to_place = (
            Arrangement(rules, self._machines),
            list(reversed(self.queue_copy.jobs)),
        )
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
        if self.is_rearranging:
            self._to_place += job_ids
        moves: dict[int, Key | None] = {}
        for job_id in job_ids:
            if (key := shown.key_for(jobs.get(job_id))) != shown.keys.get(job_id):
                moves[job_id] = key
            elif key is not None:
                shown.refresh(jobs[job_id])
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

    def _follow_machines(self) -> None:
        status, names = self.queue_copy.status, dict[int, list[str]]()
        for machine in status.machines if status else ():
            for job_id in set(machine.jobs):
                names.setdefault(job_id, []).append(machine_name(status, machine.name))
        job_ids = {*self._machines, *names}
        self._machines.clear()
        self._machines.update({job_id: ", ".join(each) for job_id, each in names.items()})
        self._follow(job_ids if self._next.rules.sorted_by == Column.MACHINE else set())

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
            self.dataChanged.emit(self.index(0, 0), self.index(rows - 1, len(Column) - 1))
