"""A job's problems, one to a line with the button that mends it, and then its routine remarks."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame

from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import tr
from prioq_gui.models.reasons import without_folders
from prioq_gui.ui.jobs.actions import JobActions
from prioq_gui.ui.widgets.basic import Banner, button, column, discard, label, tip

_PROBLEMS_SHOWN = 3
_MOST_REMARKS = 5


def remedy_for(problem: str, actions: JobActions) -> QAction | None:
    """By the queue's wording, which is all that a warning carries."""
    remedies = {
        actions.open_scene: ("the scene looks for it", "Report Missing Files", "The simulation of"),
        actions.edit: (
            "scripts or drivers",
            "empty at a restart",
            "This may need about",
            " will be replaced",
        ),
        actions.play: ("is all black", "and will be fitted"),
        actions.show_log: (" was passed over.",),
    }
    return next((e for e, signs in remedies.items() if any(s in problem for s in signs)), None)


class ProblemList(QFrame):
    def __init__(self, job_actions: JobActions) -> None:
        super().__init__()
        self._job_actions = job_actions
        self._job: JobView | None = None
        self._shown: list[tuple[str, QAction | None]] = []
        self._shows_all = False
        self.lines: list[Banner] = []
        self._more = button("", self._show_all, "link")
        self.remarks = label(look="muted", wrap=True)
        self._column = column(self._more, self.remarks, spacing=4)
        self.setLayout(self._column)
        self.hide()

    def show_job(self, job: JobView) -> None:
        self._shows_all &= self._job is not None and self._job.id == job.id
        self._job, problems = job, job.problems
        count = len(problems) if self._shows_all else _PROBLEMS_SHOWN
        wanted = [(text, self._remedy(text, job)) for text in problems[:count]]
        if wanted != self._shown:
            self._shown = wanted
            for line in self.lines:
                self._column.removeWidget(line)
                discard(line)
            self.lines = [self._add_line(at, *each) for at, each in enumerate(wanted)]
        self._more.setText(tr("Show {} more").format(len(problems) - count))
        self._more.setVisible(len(problems) > count)
        remarks = job.remarks[:_MOST_REMARKS]
        self.remarks.setText("\n".join(without_folders(text, "…/") for text in remarks))
        self.remarks.setToolTip(tip("\n".join(job.remarks)))
        self.remarks.setVisible(bool(remarks))
        self.setVisible(bool(job.warnings))

    def _remedy(self, problem: str, job: JobView) -> QAction | None:
        action = remedy_for(problem, self._job_actions)
        return action if action and self._job_actions.fitting(action, [job]) else None

    def _add_line(self, at: int, text: str, action: QAction | None) -> Banner:
        def mend() -> None:
            if action is not None and self._job is not None:
                self._job_actions.run(action, [self._job.id])

        line = Banner("warning", *([button(action.iconText(), mend, "link")] if action else []))
        self._column.insertWidget(at, line)
        line.set_text(without_folders(text, "…/"))
        line.setToolTip(tip(text))
        line.label.setAccessibleDescription(text)
        return line

    def _show_all(self) -> None:
        if self._job is not None:
            self._shows_all = True
            self.show_job(self._job)
