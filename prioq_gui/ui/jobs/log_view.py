"""An attempt's log, in the detail panel or large in a sheet."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QFontDatabase, QTextCursor
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from prioq_gui.api.views import JobDetail, JobView, TaskView
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.log_tail import LogName, LogTail
from prioq_gui.models.session import Session
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets.basic import button, column, row
from prioq_gui.ui.widgets.fields import Choice
from prioq_gui.ui.widgets.sheet import Sheet

_LINES_KEPT = 10_000
_MOST_JOBS = 200
_LONGEST_LINE = 2000  # Qt takes seconds to lay out a far longer one


def most_relevant_task(job: JobDetail, stop: int | None = None) -> TaskView | None:
    """The task whose log someone most likely wants: still failed, else running, else the last."""

    def interest(task: TaskView) -> tuple[bool, bool, int]:
        still_failed = task.state == job.stops[task.stop].state == "failed"
        return still_failed, task.state == "running", task.number

    begun = (task for task in job.tasks if task.attempts and stop in (None, task.stop))
    return max(begun, key=interest, default=None)


class LogView(QPlainTextEdit):
    def __init__(self, session: Session) -> None:
        super().__init__(readOnly=True, maximumBlockCount=_LINES_KEPT)
        face = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        face.setPointSizeF(font(0.92).pointSizeF())
        self.setFont(face)
        self.setAccessibleName(tr("Log"))
        self.setPlaceholderText(tr("Nothing has been written yet."))
        self.setTabChangesFocus(True)
        self.tail = LogTail(session.connection)
        self.tail.cleared.connect(self.clear)
        self.tail.grew.connect(self._append)

    def follow(self, job_id: int, task: TaskView | None, attempt: int = -1) -> None:
        if task is None or not task.attempts:
            self.tail.follow(None)
        else:
            run = task.attempts[attempt]
            self.tail.follow(LogName(job_id, task.number, run.number), run.end_time is None)

    def _append(self, text: str) -> None:
        bar = self.verticalScrollBar()
        at_the_end = bar.value() >= bar.maximum() - 1
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        if cursor.positionInBlock() > _LONGEST_LINE:
            cursor.insertBlock()
        cursor.insertText(
            "\n".join(
                line[at : at + _LONGEST_LINE]
                for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
                for at in range(0, len(line) or 1, _LONGEST_LINE)
            )
        )
        if at_the_end:
            bar.setValue(bar.maximum())


class LogSheet(Sheet):
    other_job_wanted = Signal(object)  # its id

    def __init__(
        self, session: Session, job: JobDetail, task: TaskView | None, selected: list[JobView]
    ) -> None:
        super().__init__(session, tr("Log of {}").format(job.name), tr("Close"), QSize(1000, 760))
        self._job = job
        self.view = LogView(session)
        self.attempt_choice = Choice()
        self.attempt_choice.setAccessibleName(tr("Task and try"))
        self.attempt_choice.chosen.connect(self._show)
        self.close_button.hide()
        self.footer.insertWidget(0, button(tr("Copy the log"), self._copy))
        names = {str(each.id): each.name for each in selected[:_MOST_JOBS]}
        self.job_choice = Choice(names | {str(job.id): job.name}, str(job.id))
        self.job_choice.setAccessibleName(tr("Job"))
        self.job_choice.chosen.connect(self._turn_to)
        self.set_body(column(row(self.job_choice, self.attempt_choice), self.view))
        self.job_choice.setVisible(len(selected) > 1)
        session.selected_job.detail_changed.connect(self._follow_job)
        self.closed.connect(lambda: self.view.tail.follow(None))
        self._show(f"{task.number}.{len(task.attempts) - 1}" if task and task.attempts else "")

    def _turn_to(self, job_id: str) -> None:
        self.dismiss()
        self.other_job_wanted.emit(int(job_id))

    def _follow_job(self) -> None:
        job = self.session.selected_job.detail
        if self.is_open and job is not None and job.id == self._job.id:
            self._job = job
            self._show(self.attempt_choice.value)

    def _show(self, wanted: str) -> None:
        runs = {
            f"{task.number}.{at}": (task, at)
            for task in self._job.tasks
            for at in range(len(task.attempts))
        }
        wanted = wanted if wanted in runs else next(iter(runs), "")
        self.attempt_choice.set_choices({key: _name(*run) for key, run in runs.items()}, wanted)
        self.view.follow(self._job.id, *runs.get(wanted, (None, -1)))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.view.toPlainText())


def _name(task: TaskView, at: int) -> str:
    run = task.attempts[at]
    outcome = {
        None: tr("running"),
        "done": tr("done"),
        "failed": tr("failed"),
        "interrupted": tr("interrupted"),
        "yielded": tr("gave way"),
        "declined": tr("passed over"),
        "cancelled": tr("cancelled"),
    }[run.outcome]
    where = tr("on {}").format(run.machine) if run.machine else ""
    return joined(
        task.name, tr("try {}").format(run.number), where, moment(run.start_time), outcome
    )
