"""What can be done to the selected jobs, for menus, buttons and keys alike."""

import os
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from prioq_gui.api.shots import can_be_approved, in_shot_order, is_viewable, newest_versions
from prioq_gui.api.views import JobDetail, JobView, Loss, TaskView
from prioq_gui.models.drop_target import at_the_end, one_step
from prioq_gui.models.formatting import duration, named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs import other_programs
from prioq_gui.ui.jobs.edit_many_sheet import EditManySheet
from prioq_gui.ui.jobs.fit_sheet import FitSheet
from prioq_gui.ui.jobs.log_view import LogSheet, most_relevant_task
from prioq_gui.ui.jobs.table import JobTableView
from prioq_gui.ui.submit.sheet import SubmitSheet
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.question import DueSheet, Question
from prioq_gui.ui.widgets.sheet import SheetStack

Applies = Callable[[JobView], object]

_MOST_JOBS_CHECKED = 2000  # only so many selected jobs decide which actions are enabled


def _waits(job: JobView) -> bool:
    return job.end_time is None


def _has_files(job: JobDetail) -> bool:
    return is_viewable(job) and any(stop.files for stop in job.stop_details)


def _cost(loss: Loss) -> str:
    if loss.frame is None:
        text = tr("{0} is stopped and waits again. It loses {1} of work.")
    else:
        text = tr("{0} is stopped and waits again. It loses {1} of work on frame {2}.")
    return text.format(loss.name, duration(loss.seconds), loss.frame)


class JobActions(QObject):
    changed = Signal()
    cannot_move = Signal()
    view_wanted = Signal(object, object, bool)  # jobs' ids, a frame or None, and whether to compare

    def __init__(self, session: Session, sheet_stack: SheetStack) -> None:
        super().__init__(sheet_stack)
        self._session, self._present = session, sheet_stack.present
        self._parent = sheet_stack
        self.table_view: JobTableView | None = None
        self.log_task: Callable[[], TaskView | None] = lambda: None
        self.applicable: set[QAction] = set()
        self._on_jobs: dict[QAction, Applies] = {}
        self._on_detail: dict[QAction, Callable[[JobDetail], object]] = {}
        self._covered = False
        self._update_timer = QTimer(self, singleShot=True, interval=100)
        self._update_timer.timeout.connect(self.update_actions)
        self._make_actions()
        session.queue_copy.jobs_changed.connect(self._update_soon)
        session.selected_job.detail_changed.connect(self.update_actions)

    def _make_actions(self) -> None:
        actions, jobs, one = self._session.actions, self._for_jobs, self._for_detail
        self.show_folder = one(
            tr("Show folder"), "Ctrl+Shift+O", self._open_folder, lambda j: j.folder
        )
        self.play = self._action(tr("Play"), "Ctrl+P", self._play)
        self.play_project = self._action(tr("Play the project"), "Ctrl+Shift+L", self._play_project)
        self.other_player = one(tr("Open in another player"), "", self._open_in_player, _has_files)
        self.open_scene = one(
            tr("Open in Blender"), "Ctrl+Shift+B", self._open_scene, lambda j: j.samples
        )
        self.approve = jobs(tr("Approve"), "", self._approve, self._can_approve)
        self.show_log = one(tr("Show log"), "Ctrl+L", self._open_log, most_relevant_task)
        self.show_log.setIconText(tr("Log"))
        self.hold = jobs(
            tr("Hold"),
            "Ctrl+Shift+H",
            partial(actions.hold, held=True),
            lambda j: _waits(j) and not j.held and j.state != "failed",
        )
        self.resume = jobs(
            tr("Resume"),
            "Ctrl+Shift+G",
            partial(actions.hold, held=False),
            lambda j: _waits(j) and j.held,
        )
        self.retry = jobs(
            tr("Retry"), "Ctrl+R", actions.retry, lambda j: j.state in ("failed", "cancelled")
        )
        self.locate = jobs(
            tr("Locate its files…"),
            "",
            self.ask_where,
            lambda j: j.missing or j.waiting_for or (j.end_time and j.file),
        )
        self.locate.setIconText(tr("Locate…"))
        self.restart = jobs(
            tr("Restart its tasks"), "", actions.restart, lambda j: j.state == "running"
        )
        self.edit = jobs(tr("Edit…"), "Ctrl+E", self._edit, lambda j: j.file or _waits(j))
        self.due = jobs(tr("Set a due time…"), "Ctrl+T", self._ask_due, _waits)
        self.duplicate = jobs(tr("Duplicate"), "Ctrl+D", actions.duplicate, lambda j: True)
        self.refresh = jobs(tr("Render what changed"), "Ctrl+U", actions.refresh, lambda j: j.file)
        self.final = jobs(
            tr("Make the final"), "Ctrl+Shift+F", actions.make_finals, lambda j: j.draft
        )
        self.final.setIconText(tr("Make final"))
        self.fit = jobs(
            tr("Ready by…"), "Ctrl+B", self.ask_fit, lambda j: _waits(j) and j.state != "failed"
        )
        self.run_now = one(tr("Run now"), "Ctrl+Return", self._run_now, self._can_run_now)
        self.up = jobs(tr("Move up"), "Alt+Up", partial(self._step, True), _waits)
        self.down = jobs(tr("Move down"), "Alt+Down", partial(self._step, False), _waits)
        self.top = jobs(tr("Move to the top"), "Alt+Home", partial(self._to_end, True), _waits)
        self.bottom = jobs(
            tr("Move to the bottom"), "Alt+End", partial(self._to_end, False), _waits
        )
        self.raise_ = jobs(
            tr("Raise priority"), "Alt+Right", partial(actions.shift_priority, by=1), _waits
        )
        self.lower = jobs(
            tr("Lower priority"), "Alt+Left", partial(actions.shift_priority, by=-1), _waits
        )
        self.cancel = jobs(
            tr("Cancel"), "Ctrl+Backspace", partial(self._end, actions.cancel), _waits
        )
        self.remove = jobs(tr("Remove"), "Del", partial(self._end, actions.remove), lambda j: True)

    def _can_run_now(self, job: JobDetail) -> bool:
        return job.state in ("queued", "held") and self._session.rights.may_supervise

    def fill(self, menu: QMenu) -> None:
        groups = (
            (self.play, self.play_project, self.other_player, self.approve),
            (self.show_folder, self.open_scene, self.show_log),
            (self.hold, self.resume, self.retry, self.locate, self.restart),
            (self.edit, self.due, self.fit, self.duplicate, self.refresh, self.final),
            (self.run_now, self.top, self.up, self.down, self.bottom, self.raise_, self.lower),
            (self.cancel, self.remove),
        )
        for group in groups:
            menu.addActions(group)
            menu.addSeparator()

    def set_covered(self, covered: bool) -> None:
        """Disable the actions while a sheet is open, so that keys cannot reach jobs behind it."""
        self._covered = covered
        self.update_actions()

    def update_actions(self) -> None:
        jobs = self._chosen(_MOST_JOBS_CHECKED)
        detail = self._session.selected_job.detail if jobs else None
        looking = (self.play, self.play_project)
        can_look = any(map(is_viewable, jobs))
        jobs = list(filter(self._session.rights.may_change, jobs))
        self.applicable = {
            action for action, applies in self._on_jobs.items() if any(map(applies, jobs))
        }
        if detail is not None:
            self.applicable |= {
                action for action, applies in self._on_detail.items() if applies(detail)
            }
        self.applicable.update(looking if can_look else ())
        for action in (*self._on_jobs, *self._on_detail, *looking):
            action.setEnabled(action in self.applicable and not self._covered)
        dismisses = jobs and all(job.state == "failed" for job in jobs)
        self.cancel.setText(tr("Dismiss") if dismisses else tr("Cancel"))
        self.changed.emit()

    def _chosen(self, most: int | None = None) -> list[JobView]:
        """The selection, or else the job that is still shown in detail after it ended."""
        if self.table_view is None:
            return []
        shown = self._session.selected_job.job_id
        return self.table_view.chosen(most) or self._session.queue_copy.find(
            [shown] if shown else []
        )

    def _update_soon(self) -> None:
        if not self._update_timer.isActive():
            self._update_timer.start()

    def _action(self, text: str, keys: str, act: Callable[[], None]) -> QAction:
        action = QAction(text, self)
        action.setShortcut(QKeySequence(keys))
        action.setEnabled(False)
        action.triggered.connect(lambda: act())
        return action

    def _for_jobs(
        self, text: str, keys: str, act: Callable[[list[JobView]], None], applies: Applies
    ) -> QAction:
        def run() -> None:
            if jobs := list(
                filter(applies, filter(self._session.rights.may_change, self._chosen()))
            ):
                act(jobs)

        action = self._action(text, keys, run)
        self._on_jobs[action] = applies
        return action

    def _for_detail(
        self,
        text: str,
        keys: str,
        act: Callable[[JobDetail], None],
        applies: Callable[[JobDetail], object],
    ) -> QAction:
        def run() -> None:
            if (job := self._session.selected_job.detail) is not None:
                act(job)

        action = self._action(text, keys, run)
        self._on_detail[action] = applies
        return action

    def _open_folder(self, job: JobDetail) -> None:
        self._session.spawn(file_dialogs.open_from_queue(self._session.rights, job.folder))

    def _play(self) -> None:
        self._view(in_shot_order(filter(is_viewable, self._chosen())))

    def _play_project(self) -> None:
        projects = {job.project for job in self._chosen()}
        jobs = self._session.queue_copy.jobs.values()
        self._view(newest_versions(job for job in jobs if job.project in projects))

    def _view(self, jobs: list[JobView]) -> None:
        if jobs:
            self.view_wanted.emit([job.id for job in jobs], None, False)

    def _open_in_player(self, job: JobDetail) -> None:
        self._session.spawn(other_programs.open_in_player(self._session, job.id))

    def _open_scene(self, job: JobDetail) -> None:
        self._session.spawn(other_programs.open_scene(self._session, job))

    def _can_approve(self, job: JobView) -> bool:
        return can_be_approved(job) and self._session.rights.may_supervise

    def _approve(self, jobs: list[JobView]) -> None:
        self._session.actions.approve([job.id for job in jobs])

    def ask_where(self, jobs: list[JobView]) -> None:
        """The others that moved with the first are mended with it."""
        job = jobs[0]
        name = os.path.basename(job.missing or job.waiting_for or job.file) or job.name
        take = partial(self._session.actions.locate, job)
        file_dialogs.choose_folder(self._parent, "", take, tr("Where is {} now?").format(name))

    def _run_now(self, job: JobDetail) -> None:
        async def ask() -> None:
            losses = await self._session.actions.weigh_run_now(job)
            run = partial(self._session.actions.run_now, job, losses)
            if losses:
                title, about = tr("Run {} now?").format(job.name), "\n".join(map(_cost, losses))
                self._present(Question(self._session, title, about, tr("Run it now"), run))
            else:
                run()

        self._session.spawn(ask())

    def _open_log(self, job: JobDetail) -> None:
        self._present(LogSheet(self._session, job, self.log_task() or most_relevant_task(job)))

    def _edit(self, jobs: list[JobView]) -> None:
        detail = self._session.selected_job.detail
        if detail is not None and detail.file and [detail.id] == [job.id for job in jobs]:
            self._present(SubmitSheet(self._session, detail))
        else:
            self._present(EditManySheet(self._session, jobs))

    def ask_fit(self, jobs: list[JobView]) -> None:
        if mine := [*filter(self._session.rights.may_change, jobs)]:
            self._present(FitSheet(self._session, mine))

    def _ask_due(self, jobs: list[JobView]) -> None:
        self._present(DueSheet(self._session, jobs))

    def _step(self, up: bool, jobs: list[JobView]) -> None:
        if not self._session.queue.in_run_order:
            self.cannot_move.emit()
        elif target := one_step(self._session.queue, {job.id for job in jobs}, up):
            self._session.actions.move(jobs, target)

    def _to_end(self, top: bool, jobs: list[JobView]) -> None:
        if target := at_the_end(self._session.queue_copy, {job.id for job in jobs}, top):
            self._session.actions.move(jobs, target)

    def _end(self, act: Callable[[list[JobView]], None], jobs: list[JobView]) -> None:
        """Cancel or remove jobs. Ask first if any is running, as undo cannot restore its work."""
        running = [job for job in jobs if job.state == "running"]
        if not running:
            act(jobs)
            return
        title = tr("Stop {} now?").format(named(running))
        about = tr("Frames and files that are finished are kept. The work under way is lost.")
        question = Question(self._session, title, about, tr("Stop it"), partial(act, jobs))
        question.close_button.setText(tr("Let it run"))
        self._present(question)
