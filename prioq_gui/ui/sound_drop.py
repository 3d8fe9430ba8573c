"""A sound file that is dropped on a job's row, or on the submit sheet."""

import os

from PySide6.QtCore import QPoint, QRect, QSize

from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.table import JobTableView
from prioq_gui.ui.submit.sheet import SubmitSheet
from prioq_gui.ui.widgets.empty_page import DropOverlay
from prioq_gui.ui.widgets.sheet import SheetStack
from prioq_gui.ui.widgets.toast import Toast


class SoundDrop:
    """Its points are in the window."""

    def __init__(
        self, session: Session, sheets: SheetStack, overlay: DropOverlay, toast: Toast
    ) -> None:
        self._session, self._stack, self._overlay, self._toast = session, sheets, overlay, toast

    def hover(self, point: QPoint) -> None:
        if self._sheet is not None:
            self._overlay.show_text(tr("Drop to add this sound"))
        elif found := self._job_at(point):
            self._overlay.show_text(tr("Add this sound to {}").format(named(found[0])), found[1])
        else:
            self._overlay.hide()

    def give_to_sheet(self, path: str) -> bool:
        """False if no sheet is open."""
        if (sheet := self._sheet) is not None:
            sheet.form.add_sound(path)
        return sheet is not None

    def give_to_job(self, path: str, point: QPoint) -> bool:
        """False if no job there can take it."""
        if found := self._job_at(point):
            self._session.spawn(self._add(found[0], path))
        return found is not None

    async def _add(self, jobs: list[JobView], path: str) -> None:
        for job in jobs:
            await self._session.add_sound(job.id, path)
        said = tr("The movies of {} will have the sound of {}.")
        self._toast.show_message(said.format(named(jobs), os.path.basename(path)))

    @property
    def _sheet(self) -> SubmitSheet | None:
        sheets = self._stack.sheets
        return sheets[-1] if sheets and isinstance(sheets[-1], SubmitSheet) else None

    def _takes_sound(self, job: JobView) -> bool:
        return job.kind != "command" and self._session.rights.may_change(job)

    def _job_at(self, point: QPoint) -> tuple[list[JobView], QRect] | None:
        """With the place of its row. A row that is selected stands for the whole selection."""
        window = self._stack.window()
        under = window.childAt(point)
        table = under.parentWidget() if under else None
        if not isinstance(table, JobTableView) or under is not table.viewport():
            return None
        row = table.indexAt(under.mapFrom(window, point)).row()
        job = table.table.job(row) if row >= 0 else None
        if job is None or not self._takes_sound(job):
            return None
        is_selected = table.selectionModel().isRowSelected(row)
        jobs = [*filter(self._takes_sound, table.chosen())] if is_selected else [job]
        corner = under.mapTo(window, QPoint(0, table.rowViewportPosition(row)))
        return jobs, QRect(corner, QSize(under.width(), table.rowHeight(row)))
