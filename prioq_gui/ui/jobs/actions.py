"""What can be done to the selected jobs, for menus, buttons and keys alike."""

import os
from collections.abc import Callable, Coroutine
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from prioq_gui.api import protocol
from prioq_gui.api.shots import can_be_approved, in_shot_order, is_viewable, newest_versions
from prioq_gui.api.views import JobView, Loss, TaskView
from prioq_gui.models.drop_target import at_the_end, one_step
from prioq_gui.models.formatting import counted, duration, named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.farm.bad_machine_sheet import BadMachineSheet
from prioq_gui.ui.jobs import other_programs
from prioq_gui.ui.jobs.edit_many_sheet import EditManySheet
from prioq_gui.ui.jobs.fit_sheet import FitSheet
from prioq_gui.ui.jobs.log_view import LogSheet, most_relevant_task
from prioq_gui.ui.jobs.table import JobTableView
from prioq_gui.ui.studio.give_sheet import GiveSheet
from prioq_gui.ui.studio.sort_sheet import SortSheet
from prioq_gui.ui.submit.sheet import SubmitSheet
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.question import DueSheet, Question
from prioq_gui.ui.widgets.sheet import SheetStack

Act = Callable[[list[JobView]], None]
Applies = Callable[[JobView], object]

_MOST_JOBS_CHECKED = 2000  # only so many selected jobs decide which actions are enabled
_MOST_OPENED_UNASKED = 4
_MOST_OPENED = 30


class _Rule(NamedTuple):
    act: Act
    applies: Applies
    only_looks: bool  # then the job may be anyone's


def _waits(job: JobView) -> bool:
    return job.end_time is None


def _has_files(job: JobView) -> bool:
    return is_viewable(job) and any(stop.progress for stop in job.stops)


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
        self._rules: dict[QAction, _Rule] = {}
        self._covered = False
        self._update_timer = QTimer(self, singleShot=True, interval=100)
        self._update_timer.timeout.connect(self.update_actions)
        self._make_actions()
        session.queue_copy.jobs_changed.connect(self._update_soon)
        session.selected_job.detail_changed.connect(self.update_actions)

    def _make_actions(self) -> None:
        actions, jobs = self._session.actions, self._for_jobs
        look = partial(self._for_jobs, only_looks=True)
        self.show_folder = look(
            tr("Show folder"), "Ctrl+Shift+O", self._open_folders, lambda j: j.folder
        )
        self.play = look(tr("Play"), "Ctrl+P", lambda j: self._view(in_shot_order(j)), is_viewable)
        self.play_project = look(
            tr("Play the project"), "Ctrl+Shift+L", self._play_project, is_viewable
        )
        self.other_player = look(tr("Open in another player"), "", self._open_in_player, _has_files)
        self.open_scene = look(
            tr("Open in Blender"), "Ctrl+Shift+B", self._open_scenes, lambda j: j.samples
        )
        self.approve = jobs(tr("Approve"), "", self._approve, self._can_approve)
        self.show_log = look(tr("Show log"), "Ctrl+L", self._open_log, self._has_log)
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
        self.machines = jobs(
            tr("Redo or avoid a machine…"), "", self._ask_machine, self._has_machines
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
            tr("Ready by…"), "Ctrl+B", self._ask_fit, lambda j: _waits(j) and j.state != "failed"
        )
        self.run_now = jobs(tr("Run now"), "Ctrl+Return", self._run_now, self._can_run_now)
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
        self.give = jobs(tr("Give to…"), "", self._ask_owner, self._can_give)
        self.unlock = jobs(tr("Unlock for its artist"), "", self._unlock, self._can_unlock)
        self.cancel = jobs(
            tr("Cancel"), "Ctrl+Backspace", partial(self._end, actions.cancel), _waits
        )
        self.remove = jobs(tr("Remove"), "Del", partial(self._end, actions.remove), lambda j: True)

    def _can_run_now(self, job: JobView) -> bool:
        return job.state in ("queued", "held") and self._session.rights.may_supervise

    def _machines_of(self, jobs: list[JobView]) -> list[str]:
        """Those that they are kept off or have run on come first, and the queue's own last."""
        names = [name for job in jobs for name in job.kept_off]
        detail = self._session.selected_job.detail
        if detail is not None and any(job.id == detail.id for job in jobs):
            names += [e.machine for task in detail.tasks for e in task.attempts if e.machine]
        names += [each.name for each in self._session.farm.machines if each.name]
        return list(dict.fromkeys([*names, ""])) if names or self._session.farm.machines else []

    def _has_machines(self, job: JobView) -> bool:
        return self._session.rights.may_supervise and bool(self._machines_of([job]))

    def _ask_machine(self, jobs: list[JobView]) -> None:
        self._present(BadMachineSheet(self._session, self._machines_of(jobs), jobs))

    def _can_give(self, job: JobView) -> bool:
        return self._session.queue_copy.has_team and self._session.rights.may_supervise

    def _can_unlock(self, job: JobView) -> bool:
        return bool(job.locks) and self._session.rights.may_supervise

    def fill(self, menu: QMenu) -> None:
        groups = (
            (self.play, self.play_project, self.other_player, self.approve),
            (self.show_folder, self.open_scene, self.show_log),
            (self.hold, self.resume, self.retry, self.locate, self.restart, self.machines),
            (self.edit, self.due, self.fit, self.duplicate, self.refresh, self.final),
            (self.run_now, self.top, self.up, self.down, self.bottom, self.raise_, self.lower),
            (self.give, self.unlock),
            (self.cancel, self.remove),
        )
        for group in groups:
            menu.addActions(group)
            menu.addSeparator()

    def set_covered(self, covered: bool) -> None:
        """Disable the actions while a sheet is open, so that keys cannot reach jobs behind it."""
        self._covered = covered
        self.update_actions()

    def fitting(self, action: QAction, jobs: list[JobView]) -> list[JobView]:
        """Those of the jobs that the action would act on."""
        rule, may_change = self._rules[action], self._session.rights.may_change
        return [job for job in jobs if rule.applies(job) and (rule.only_looks or may_change(job))]

    def run(self, action: QAction, job_ids: list[int]) -> None:
        """Act on these jobs as they now are, whatever is selected."""
        if jobs := self.fitting(action, self._session.queue_copy.find(job_ids)):
            self._rules[action].act(jobs)

    def update_actions(self) -> None:
        chosen = self._chosen(_MOST_JOBS_CHECKED)
        jobs = list(filter(self._session.rights.may_change, chosen))
        self.applicable = {
            action
            for action, rule in self._rules.items()
            if any(map(rule.applies, chosen if rule.only_looks else jobs))
        }
        for action in self._rules:
            action.setEnabled(action in self.applicable and not self._covered)
        for action in (self.give, self.unlock):
            action.setVisible(self._session.queue_copy.has_team)
        self.machines.setVisible(self.machines in self.applicable)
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

    def _for_jobs(
        self, text: str, keys: str, act: Act, applies: Applies, only_looks: bool = False
    ) -> QAction:
        action = QAction(text, self)
        action.setShortcut(QKeySequence(keys))
        action.setEnabled(False)
        action.triggered.connect(lambda: self.run(action, [job.id for job in self._chosen()]))
        self._rules[action] = _Rule(act, applies, only_looks)
        return action

    def _open_folders(self, jobs: list[JobView]) -> None:
        rights, one_each = self._session.rights, {job.folder: job for job in jobs}.values()
        self._open_each([*one_each], lambda job: file_dialogs.open_from_queue(rights, job.folder))

    def _open_in_player(self, jobs: list[JobView]) -> None:
        self._open_each(jobs, lambda job: other_programs.open_in_player(self._session, job.id))

    def _open_scenes(self, jobs: list[JobView]) -> None:
        one_each = {job.file: job for job in jobs}.values()
        self._open_each([*one_each], partial(other_programs.open_scene, self._session))

    def _open_each(
        self, jobs: list[JobView], show: Callable[[JobView], Coroutine[None, None, None]]
    ) -> None:
        """Each opens a window of another program, so many are asked about first."""

        def show_all() -> None:
            for job in jobs[:_MOST_OPENED]:
                self._session.spawn(show(job))

        if len(jobs) <= _MOST_OPENED_UNASKED:
            show_all()
            return
        title = tr("Open {} windows?").format(min(len(jobs), _MOST_OPENED))
        about = tr("Each opens in a window of its own.")
        if len(jobs) > _MOST_OPENED:
            about += " " + tr("Only the first {} of {} are opened.").format(_MOST_OPENED, len(jobs))
        self._present(Question(self._session, title, about, tr("Open them"), show_all))

    def _play_project(self, chosen: list[JobView]) -> None:
        projects = {job.project for job in chosen}
        jobs = self._session.queue_copy.jobs.values()
        self._view(newest_versions(job for job in jobs if job.project in projects))

    def _view(self, jobs: list[JobView]) -> None:
        if jobs:
            self.view_wanted.emit([job.id for job in jobs], None, False)

    def _can_approve(self, job: JobView) -> bool:
        return can_be_approved(job) and self._session.rights.may_supervise

    def _approve(self, jobs: list[JobView]) -> None:
        self._session.actions.approve([job.id for job in jobs])

    def ask_where(self, jobs: list[JobView]) -> None:
        """The others that moved with the first are mended with it."""
        job = jobs[0]
        name = os.path.basename(job.missing or job.waiting_for or job.file) or job.name
        take = partial(self._session.actions.locate, jobs)
        file_dialogs.choose_folder(self._parent, "", take, tr("Where is {} now?").format(name))

    def _run_now(self, jobs: list[JobView]) -> None:
        async def ask() -> None:
            losses = await self._session.actions.weigh_run_now(jobs[0])
            run = partial(self._session.actions.run_now, jobs, losses)
            if not losses:
                run()
                return
            lines = [*map(_cost, losses)]
            if others := len(jobs) - 1:
                lines.append(
                    counted(others, tr("The other job goes next."), tr("The other {} go next."))
                )
            title, about = tr("Run {} now?").format(jobs[0].name), "\n".join(lines)
            self._present(Question(self._session, title, about, tr("Run it now"), run))

        self._session.spawn(ask())

    def _has_log(self, job: JobView) -> bool:
        """Only the job that is shown in detail is known for certain."""
        detail = self._session.selected_job.detail
        if detail is not None and detail.id == job.id:
            return most_relevant_task(detail) is not None
        return job.state in ("running", "failed", "done") or job.progress > 0

    def _open_log(self, jobs: list[JobView], job_id: int | None = None) -> None:
        """The sheet can turn to the logs of the other jobs."""

        async def open_sheet() -> None:
            shown = self._session.selected_job.detail
            if (
                shown is not None
                and job_id in (shown.id, None)
                and any(j.id == shown.id for j in jobs)
            ):
                job, task = shown, self.log_task()
            else:
                request = protocol.Show(job_id or jobs[0].id, False, False)
                job, task = await self._session.connection.send(request), None
            sheet = LogSheet(self._session, job, task or most_relevant_task(job), jobs)
            sheet.other_job_wanted.connect(partial(self._open_log, jobs))
            self._present(sheet)

        self._session.spawn(open_sheet())

    def _edit(self, jobs: list[JobView]) -> None:
        detail = self._session.selected_job.detail
        if detail is not None and detail.file and [detail.id] == [job.id for job in jobs]:
            self._present(SubmitSheet(self._session, detail))
        else:
            self._present(EditManySheet(self._session, jobs))

    def _ask_fit(self, jobs: list[JobView]) -> None:
        self._present(FitSheet(self._session, jobs))

    def _ask_due(self, jobs: list[JobView]) -> None:
        self._present(DueSheet(self._session, jobs))

    def _ask_owner(self, jobs: list[JobView]) -> None:
        async def open_sheet() -> None:
            self._present(GiveSheet(self._session, jobs, await self._session.studio.owners()))

        self._session.spawn(open_sheet())

    def _unlock(self, jobs: list[JobView]) -> None:
        self._session.spawn(self._session.studio.unlock([job.id for job in jobs]))

    @property
    def may_sort(self) -> bool:
        return self._session.rights.may_supervise

    def ask_to_sort(self) -> None:
        self._present(SortSheet(self._session))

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
