"""The sheet that shows the order with the fewest late jobs, before it is taken."""

from itertools import accumulate, pairwise

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter

from prioq_gui.api.studio import SortedJob, SortPlan
from prioq_gui.models.formatting import counted, joined, moment, tr
from prioq_gui.models.session import Session
from prioq_gui.models.short_names import Neighbours
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import check_box, column, label
from prioq_gui.ui.widgets.painted_list import PaintedList
from prioq_gui.ui.widgets.sheet import Sheet

_COLUMN_SHARES = (0, 0.38, 0.15, 0.14, 0.18, 0.15)
_GAP = 14


class SortSheet(Sheet):
    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Make the fewest jobs late"), tr("Reorder"), QSize(920, 560))
        self.plan: SortPlan | None = None
        self._neighbours = Neighbours()
        self.summary = label(wrap=True)
        self.keep = check_box(tr("Change no priorities"))
        self.keep.clicked.connect(self._ask)
        self.jobs = PaintedList[SortedJob](tr("The new order"), 1.9, _describe, self._draw)
        self.footer.insertWidget(0, self.keep)
        self.set_body(column(self.summary, self.jobs, spacing=12))
        self._ask()

    def _ask(self) -> None:
        async def ask() -> None:
            try:
                self._show(await self.session.studio.plan_sort(self.keep.isChecked()))
            finally:
                if self.is_open:
                    self.keep.setEnabled(True)

        self.plan = None
        self.summary.setText(tr("Trying other orders…"))
        self.keep.setEnabled(False)
        self.accept_button.setEnabled(False)
        self.run_request(ask, then_close=False, abortable=True)

    def _show(self, plan: SortPlan) -> None:
        self.plan, self._neighbours = plan, Neighbours([job.name for job in plan.jobs])
        self.summary.setText(_summary(plan))
        self.jobs.show_items(plan.jobs)
        self.accept_button.setEnabled(bool(plan.first))

    def accept(self) -> None:
        if self.plan is not None:
            self.session.actions.sort(self.plan)
            self.dismiss()

    def _draw(self, painter: QPainter, rect: QRectF, job: SortedJob) -> None:
        edges = [rect.left() + share * rect.width() for share in accumulate(_COLUMN_SHARES)]
        name, *rest = _cells(job)
        name = paint.fitted_name(name, font(), edges[1] - edges[0] - _GAP, self._neighbours)
        priority = "muted" if job.new_priority == job.priority else "text"
        inks = ("text", priority, "muted", "muted", "bad" if job.new_late else "good")
        for (left, right), text, ink in zip(pairwise(edges), (name, *rest), inks, strict=True):
            cell = QRectF(left, rect.top(), right - left - _GAP, rect.height())
            paint.text(painter, cell, text, ink)


def _summary(plan: SortPlan) -> str:
    late = counted(plan.new_late, tr("1 job will be late"), tr("{} jobs will be late"))
    late = late if plan.new_late else tr("No job will be late")
    if not plan.first:
        advice = tr(" For those, see Job > Ready by.") if plan.late else ""
        return tr("{}, and no other order is better.").format(late) + advice
    if plan.new_late == plan.late:
        return tr("{}, as now. The jobs go in the order in which they are due.").format(late)
    raised = sum(job.new_priority != job.priority for job in plan.jobs)
    higher = counted(
        raised,
        tr(" The priority of 1 job is raised."),
        tr(" The priorities of {} jobs are raised."),
    )
    return tr("{}, in place of {}.").format(late, plan.late) + (higher if raised else "")


def _cells(job: SortedJob) -> tuple[str, str, str, str, str]:
    is_raised = job.new_priority != job.priority
    outcomes = {
        "still late": tr("Still late"),
        "becomes late": tr("Becomes late"),
        "now on time": tr("Now on time"),
    }
    return (
        job.name,
        tr("Priority {}").format(
            f"{job.priority} → {job.new_priority}" if is_raised else job.priority
        ),
        tr("Due {}").format(moment(job.due)) if job.due else "",
        tr("Ready {}").format(moment(job.new_ready_time)) if job.new_ready_time else "",
        outcomes.get(job.outcome, ""),
    )


def _describe(job: SortedJob) -> str:
    return joined(*_cells(job))
