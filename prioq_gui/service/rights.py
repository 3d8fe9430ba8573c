"""The rights with which a job's work starts. They are its author's as of now."""

from collections.abc import Callable
from pathlib import Path

from prioq_gui.api.watches import WatchRule
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Stop
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.intake.file_plans import scripts_not_allowed
from prioq_gui.service.queue import Queue
from prioq_gui.service.sharing.host import SharingHost


class Rights:
    def __init__(
        self, queue: Queue, sharing: SharingHost, watch_rule: Callable[[str], WatchRule | None]
    ) -> None:
        self._queue, self._sharing, self._watch_rule = queue, sharing, watch_rule
        self._granted = sharing.grants
        queue.on_save(self._follow_grants)

    def admit(self, live: LiveJob, stop: Stop | None = None) -> GuestAccess | None:
        """What the job's next task may reach, or None for all. It raises if none may start."""
        job, plan, stop = live.job, live.job.plan, stop or live.stop
        rule = self._watch_rule(plan.watched) if plan.file_runs_scripts else None
        if rule is not None and not rule.allow_scripts:
            raise scripts_not_allowed(plan.source.name)
        if not (guest := author_of(live)):
            return None
        access = self._sharing.access(guest).lending(plan.within or ())
        if plan.needs_commands or stop.command or stop.needs_leave:
            access.check_may_run(job.title)
        return access

    def _follow_grants(self, _: Changes) -> None:
        """Stop the running tasks of a guest who has lost something. Starting them again checks."""
        (folders, commands), self._granted = self._granted, self._sharing.grants
        unshared, demoted = folders - self._granted[0], commands - self._granted[1]
        for run in self._queue.state_machine.runs.values() if unshared or demoted else ():
            if author_of(run.live) and not self._may_go_on(run.live, run.stop, unshared):
                self._queue.state_machine.interrupt(run)
                self._queue.wake()

    def _may_go_on(self, live: LiveJob, stop: Stop, unshared: frozenset[str]) -> bool:
        try:
            self.admit(live, stop)
        except PrioQError:
            return False
        paths = [live.job.plan.source.path, stop.folder, *stop.folders]
        return not any(Path(path).is_relative_to(each) for path in paths for each in unshared)


def author_of(live: LiveJob) -> str:
    """The guest who asked for this work, unless the host did."""
    job = live.job
    is_own_command = job.by_guest and live.stop.command and not job.earlier_owners
    return job.plan.guest or (job.owner if is_own_command else "")
