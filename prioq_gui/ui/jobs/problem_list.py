"""The selected job's problems, each with the button that mends it."""

from PySide6.QtGui import QAction

from prioq_gui.api.views import JobView
from prioq_gui.ui.jobs.actions import JobActions
from prioq_gui.ui.widgets.warning_lines import WarningLines


def remedy_for(problem: str, actions: JobActions) -> QAction | None:
    """By the queue's wording, which is all that a warning carries."""
    remedies = {
        actions.open_scene: ("the scene looks for it", "Report Missing Files", "The simulation of"),
        actions.edit: (
            "scripts or drivers",
            "empty at a restart",
            "This may need about",
        ),
        actions.play: ("is all black", "and will be fitted"),
        actions.show_log: (" was passed over.",),
    }
    return next((e for e, signs in remedies.items() if any(s in problem for s in signs)), None)


class ProblemList(WarningLines):
    def __init__(self, job_actions: JobActions) -> None:
        super().__init__()
        self._job_actions, self._job_id = job_actions, 0
        self.remedy_wanted.connect(self._mend)

    def show_job(self, job: JobView) -> None:
        self._job_id = job.id
        self.show_warnings({text: self._label(text, job) for text in job.problems}, job.remarks)

    def _label(self, problem: str, job: JobView) -> str:
        action = remedy_for(problem, self._job_actions)
        return action.iconText() if action and self._job_actions.fitting(action, [job]) else ""

    def _mend(self, problem: str) -> None:
        if action := remedy_for(problem, self._job_actions):
            self._job_actions.run(action, [self._job_id])
