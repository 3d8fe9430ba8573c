"""The state machine. Every change to every unfinished job passes through here."""

import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal

from prioq_gui.api.machine_needs import is_among
from prioq_gui.api.reports import Report
from prioq_gui.common import limits
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs import (
    advance,
    attempt_news,
    attempts,
    machine_faults,
    made_by,
    task_messages,
    tasks,
)
from prioq_gui.jobs.absences import Absences, explain_loss
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.claims import Claims
from prioq_gui.jobs.clock import Clock
from prioq_gui.jobs.dependencies import Dependencies, PastJob
from prioq_gui.jobs.drafts import Drafts
from prioq_gui.jobs.duplicates import WaitingJobs
from prioq_gui.jobs.giving_way import in_the_way
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.machines import HERE
from prioq_gui.jobs.records import (
    Absence,
    Attempt,
    Change,
    Job,
    MadeFile,
    Plan,
    Progress,
    Promise,
    Task,
    Unsorted,
)
from prioq_gui.jobs.scheduler import Scheduler
from prioq_gui.jobs.transfers import Transfer

_LITTER_KEPT = 16
_LABELS = ("name", "project", "existing", "timeout", "request", "earlier_files")


def check_not_cancelling(live: LiveJob) -> None:
    if live.progress.cancelling:
        raise PrioQError(f"{live.job.title} is still being cancelled. Try again in a moment.")


class StateMachine:
    """Changes take effect in memory and gather in `changes`, for the queue to save and act on."""

    def __init__(self, slots: int, clock: Clock, look_up: Callable[[int], PastJob | None]) -> None:
        self.jobs: dict[int, LiveJob] = {}
        self.runs: dict[str, RunningAttempt] = {}  # by secret
        self.changes = Changes()
        self.scheduler = Scheduler(slots)
        self.claims = Claims()
        self.absences = Absences()
        self.paused = False
        self.extends_tasks = True  # they ask for more frames, which simulated ones do not
        self.clock = clock
        self._waiting = WaitingJobs()
        self._drafts = Drafts()
        self._frozen: Counter[int] = Counter()  # by id, since a job may leave and come back
        self._by_submission: dict[str, set[int]] = {}
        self._dependencies = Dependencies(self.jobs, look_up)

    # Looking

    @property
    def has_jobs_to_run(self) -> bool:
        """Whether a job runs or will by itself. A pause or a limit may delay it."""
        scheduler, is_busy = self.scheduler, bool(self.runs or self.absences.waiting)
        return is_busy or scheduler.has_offers() or scheduler.has_delayed_retries()

    def waiting_twin(self, identity: str) -> LiveJob | None:
        return self._waiting.twin(identity)

    def waits_for(self, live: LiveJob) -> str:
        """The name of a job that this one runs after or takes turns with; empty if none."""
        holder = self.scheduler.claim_holder(live)
        return live.waits_for or (holder.job.title if holder else "")

    def submitted_as(self, submission: str) -> set[int]:
        return self._by_submission.get(submission, set())

    # Entering and leaving

    def load(self, live_jobs: Sequence[LiveJob]) -> None:
        """Take in saved jobs. Attempts that were in flight still count as running."""
        for live in live_jobs:
            self._enter(live)
            for task in live.open_tasks:
                if task.state == "running":
                    self._track(live, task)
        self._settle(*live_jobs)

    def add_saved(self, live: LiveJob) -> None:
        """A new job that is on the disk already."""
        self.load([live])
        self.changes.has_arrivals = True

    def add(self, live: LiveJob, environment: dict[str, str]) -> None:
        self._enter(live)
        self.changes.edited(live)
        self.changes.environments[live.id] = environment
        self._settle(live)

    def replace(self, job: Job, pictures: int = 0) -> LiveJob:
        """Begin afresh with this in place of the job of its id, of which nothing may be running."""
        assert not ((old := self.jobs.get(job.id)) and old.runs)
        self.forget(job.id)
        live = LiveJob(job, Progress(first_task=job.first_task, pictures=pictures))
        self._enter(live)
        self.changes.advanced(live)
        self._edited(live)
        return live

    def relocate(
        self, old: LiveJob, job: Job, progress: Progress, files: Sequence[MadeFile]
    ) -> LiveJob:
        """Go on with the same work under other paths. Nothing of it may be running."""
        assert not old.runs
        self.forget(job.id)
        live = LiveJob(job, progress, old.tasks, files)
        self.changes.relocated.add(job.id)
        self.changes.files += ((job.id, file) for file in files)
        self.changes.advanced(live)
        if live.progress.missing and not live.progress.end:
            for at in live.failed_stops:
                if at.progress.error == explain_loss(live.progress.missing):
                    at.edit().error = None
            live.progress.error, live.progress.missing = None, ""
        self._enter_unless_ended(live)
        return live

    def revise(self, old: LiveJob, job: Job) -> LiveJob:
        """Go on under a new plan, from what its `revision` keeps. Nothing of it may be running."""
        assert not old.runs
        self.forget(job.id)
        was_open = list(old.open_tasks)
        live = LiveJob(job, old.progress, old.tasks, old.files.values())
        for task in was_open:
            self.changes.advanced(live, task)
        self.changes.advanced(live)
        if live.progress.end != "done" or live.trip.has_ended:
            self._enter_unless_ended(live)
        else:
            self._bring_back(live)
            self._edited(live)
        return live

    def _enter_unless_ended(self, live: LiveJob) -> None:
        if not live.progress.end:
            self._enter(live)
            self._edited(live)

    def relabel(self, live: LiveJob, job: Job) -> None:
        """Take on what an edit has changed without touching the work, which may be running."""
        for field in _LABELS:
            setattr(live.job, field, getattr(job, field))
        self._waiting.leave(live)
        live.job.identity = ""
        if live.progress.end:
            live.job.priority, live.job.due = job.priority, job.due
            self.changes.advanced(live)
        else:
            self._edited(live)

    def give(self, live: LiveJob, owner: str, by_guest: bool) -> None:
        live.job.owner, live.job.by_guest = owner, by_guest
        self.relabel(live, live.job)

    def unlock(self, live: LiveJob) -> None:
        live.job.locks = {}
        self.changes.advanced(live)

    def undo(self, reload: Callable[[list[int]], Sequence[LiveJob]]) -> None:
        """Put every job with unsaved changes back as it was saved, and keep what is never saved."""
        undone, runs = self.changes, dict(self.runs)
        retry_times = {
            (live.id, at.index): self.scheduler.retry_time(at)
            for live in undone.announce.values()
            for at in live.stops
        }
        for job_id in undone.announce:
            self.forget(job_id)
        self.changes = Changes()
        saved = reload(list(undone.announce))
        for live in saved:
            old = undone.announce[live.id]
            live.passed_over, live.failed_in_a_row = old.passed_over, old.failed_in_a_row
            live.absence, live.asked_to_wait = old.absence, old.asked_to_wait
            live.absent_at = old.absent_at
            for at in live.stops:
                if until := retry_times.get((live.id, at.index)):
                    self.scheduler.delay_retry(at, until)
        self.load(saved)
        for run in (run for live in saved for run in live.runs):
            before = runs[run.attempt.secret]
            run.take_over(before)
            run.giving_way |= before.giving_way and before not in undone.give_way
            run.interrupted_on_purpose = before.interrupted_on_purpose and before not in undone.kill

    def forget(self, job_id: int) -> None:
        """Drop a job from memory, so that its saved form can be loaded in its place."""
        if (live := self.jobs.get(job_id)) is not None:
            for run in list(live.runs):
                self._untrack(run)
            self._leave(live)

    def _enter(self, live: LiveJob) -> None:
        self.jobs[live.id] = self.changes.announce[live.id] = live
        self.scheduler.enter(live)
        self.claims.enter(live)
        self._dependencies.enter(live)
        self._waiting.enter(live)
        self._drafts.enter(live)
        live.logged_state, live.frozen = live.state, live.id in self._frozen
        for submission in (live.job.submission, *live.job.joined):
            self._by_submission.setdefault(submission, set()).add(live.id)

    def _leave(self, live: LiveJob) -> None:
        del self.jobs[live.id]
        self.changes.claims.update(self.scheduler.release_claims(live))
        self.scheduler.leave(live)
        self.claims.leave(live)
        self.absences.leave(live)
        self._dependencies.leave(live)
        self._drafts.leave(live)
        self._waiting.leave(live)
        for submission in {live.job.submission, *live.job.joined}:
            self._by_submission[submission].remove(live.id)
            if not self._by_submission[submission]:
                del self._by_submission[submission]

    # What people do

    def note(self, live: LiveJob, who: str, what: str) -> None:
        """Record who changed a job, such as "Ann" and "held it"."""
        change = Change(time=self.clock.wall(), who=who, what=what)
        live.job.changes = [*live.job.changes, change][-limits.CHANGES_PER_JOB :]
        self.changes.notes.append((live, change))
        if not live.progress.end:
            self.changes.edited(live)

    def note_call(self, key: str) -> None:
        """Have the key saved with the change, unless it does no harm to repeat that."""
        for run in self.changes.kill:
            self.changes.advanced(run.live)
        for job_id in self.changes.progress:
            self.changes.calls[key] = job_id
            break

    def set_priority(self, live: LiveJob, priority: float) -> None:
        self.scheduler.set_priority(live, priority)
        live.job.runs_now, live.job.unsorted = False, None
        self._edited(live)
        self.put_drafts_first([live])

    def put_drafts_first(self, live_jobs: Sequence[LiveJob]) -> None:
        """For jobs that have just come to their priority. People may then order them otherwise."""
        for live, side, target in self._drafts.moves_for(live_jobs, self.scheduler):
            self.move([live], side, target)

    def move(
        self, live_jobs: Sequence[LiveJob], side: Literal["before", "after"], target: LiveJob
    ) -> None:
        for live in live_jobs if side == "before" else reversed(live_jobs):
            if live is not target:
                self.scheduler.move(live, side, target)
                live.job.runs_now, live.job.unsorted = False, None
                self._edited(live)

    def put_first(self, live: LiveJob) -> None:
        """Ahead of all others, whatever the fair shares say."""
        self.move([live], "before", next(iter(self.scheduler)))
        self.skip_shares(live)

    def skip_shares(self, live: LiveJob) -> None:
        live.job.runs_now = True
        self._edited(live)

    def put_back(self, live: LiveJob, was: Unsorted) -> None:
        job = live.job
        self.scheduler.put_back(live, was.priority, was.place)
        of_its_place = ("moved", "raised", "lowered")
        job.locks = {lock: who for lock, who in job.locks.items() if lock not in of_its_place}
        job.locks |= {lock: who for lock, who in was.locks.items() if lock in of_its_place}
        job.unsorted, job.decided_priority = None, was.priority
        self._edited(live)

    def hold(self, live: LiveJob, held: bool) -> None:
        if live.job.held != held:
            live.job.held = held
            self._edited(live)

    def set_due(self, live: LiveJob, due: datetime | None, promise: Promise | None = None) -> None:
        live.job.due, live.job.promise = due, promise
        self._edited(live)

    def warn(self, live: LiveJob, text: str) -> None:
        live.progress.warnings = [*dict.fromkeys([*live.progress.warnings, text])]
        self.changes.advanced(live)

    def freeze(self, job_id: int, frozen: bool) -> None:
        """Start no task of a job while it is being replaced. Unlike a hold, this is not saved."""
        self._frozen[job_id] += 1 if frozen else -1
        if not self._frozen[job_id]:
            del self._frozen[job_id]
        if (live := self.jobs.get(job_id)) is not None:
            live.frozen = job_id in self._frozen
            self._settle(live)

    def interrupt(self, run: RunningAttempt, absence: Absence | None = None) -> None:
        """Stop a task now. It goes back to wait, and loses only the work not yet checked."""
        run.interrupted_on_purpose, run.absence = True, absence or run.absence
        self.changes.kill.append(run)

    def pause(self, paused: bool) -> None:
        self.paused = paused
        if paused:
            for run in self.runs.values():
                self.changes.ask_to_give_way(run)

    def cancel(self, live: LiveJob, remove: bool = False) -> None:
        live.progress.removed |= remove
        live.progress.removed_when_ended = bool(remove and live.progress.end)
        self.changes.advanced(live)
        if not live.progress.end:
            live.progress.cancelling = True
            self.changes.kill.extend(live.runs)
            self._settle(live)

    def restore(self, live: LiveJob, plan: Plan | None = None) -> None:
        """Undo a removal or a cancellation. `plan` is as in `retry`."""
        progress = live.progress
        live.job.plan = plan or live.job.plan
        if progress.removed_when_ended or progress.end == "done":
            progress.removed = progress.removed_when_ended = False
            self.changes.advanced(live)
        elif progress.end:
            if progress.error and not live.tasks:  # it only waited for a job that failed
                progress.error = None
            self._bring_back(live)
            live.recount()
            self.changes.advanced(live)
            self._edited(live)

    def _bring_back(self, live: LiveJob) -> None:
        live.progress.end = live.progress.end_time = None
        live.progress.removed = False
        self._enter(live)
        self._dependencies.update_waiting(live)

    def retry(
        self,
        live: LiveJob,
        back_to: int | None = None,
        frames: Sequence[int] = (),
        plan: Plan | None = None,
    ) -> None:
        """Run what is missing. A finished job comes back to its old place.

        A `plan` has the job's own stops, and a new copy of its source.
        """
        progress = live.progress
        check_not_cancelling(live)
        live.job.plan = plan or live.job.plan
        if frames and not back_to and live.trip.is_done(0):
            progress.newest_run = live.next_task
        if progress.end:
            live.job.held = "held" in live.job.locks
            self._bring_back(live)
        if live.blocked:
            self._dependencies.drop_ended(live)
        progress.error, progress.missing, live.absence = None, "", None
        for each in progress.stops.values():
            each.error, each.failed_frames = None, {}
        live.failed_in_a_row = 0
        live.clear_passed_over(lambda *_: True)
        if back_to is not None:
            advance.ask_again(live.stops[back_to], frames, self.changes)
        live.recount()
        self.changes.advanced(live)
        self._edited(live)

    def keep_off(self, live: LiveJob, machine: str, distrust: bool = False) -> None:
        """A render there stops after its frame. With `distrust`, all its work there stops now."""
        job = live.job
        if not is_among(machine, job.kept_off):
            job.kept_off = [*job.kept_off, machine]
        if distrust and not is_among(machine, job.distrusted):
            job.distrusted = [*job.distrusted, machine]
        for run in live.runs:
            if made_by.is_distrusted(run.at, [run.machine.name]):
                self.interrupt(run)
            elif made_by.is_kept_off(run.at, run.machine.name):
                self.changes.ask_to_give_way(run)
        self.relabel(live, job)

    def let_on(self, live: LiveJob, machine: str) -> None:
        """Undo `keep_off`."""
        job = live.job
        job.kept_off = [name for name in job.kept_off if not is_among(name, [machine])]
        job.distrusted = [name for name in job.distrusted if name in job.kept_off]
        self.relabel(live, job)

    def redo_if_restored(self, live: LiveJob, work: made_by.Work) -> None:
        """For a job that has ended, and stays so."""
        for index, frames in work.items():
            advance.ask_again(live.stops[index], frames, self.changes)
        live.recount()
        self.changes.advanced(live)

    def clear_machine_faults(self, machine: str) -> None:
        """Take a machine off the bench, and let it try every job that passed it over."""
        self.scheduler.machine(machine).bench(0.0)
        self.scheduler.machine(machine).last_problem = ""
        for live in [live for live in self.jobs.values() if machine in live.passed_over]:
            live.clear_passed_over(lambda name, _: name == machine)
            self.changes.announce[live.id] = live
            self._settle(live)

    def try_machine_again(self, job_id: int, machine: str) -> None:
        if (live := self.jobs.get(job_id)) is not None:
            live.clear_passed_over(lambda name, _: name == machine)
            self.changes.announce[live.id] = live
            self._settle(live)

    # What drives do

    def set_drive(self, drive: str, absence: Absence | None) -> list[LiveJob]:
        """Note that a drive is away, or back. Returns the jobs to `reconsider`."""
        if self.absences.away.get(drive) == absence or drive not in self.absences.users:
            return []
        if absence is None:
            del self.absences.away[drive]
        else:
            self.absences.away[drive] = absence
            for run in self.runs.values():
                if drive in run.stop.drives:
                    run.absence = absence
        return list(self.absences.users[drive])

    def reconsider(self, live: LiveJob) -> None:
        self._settle(live)

    def set_absence(self, live: LiveJob, absence: Absence | None) -> None:
        live.absence = absence
        self.changes.announce[live.id] = live
        self._settle(live)

    def fail_for_loss(self, live: LiveJob, path: str) -> None:
        live.progress.missing = path
        if live.is_branching and live.absent_at:
            for index in live.absent_at:
                live.stops[index].edit().error = explain_loss(path)
            live.absence = None
        else:
            live.progress.error = explain_loss(path)
        self.changes.advanced(live)
        self._settle(live)

    def _edited(self, live: LiveJob) -> None:
        self.changes.edited(live)
        self._settle(live)

    # What tasks do

    def start_tasks(self) -> None:
        now = self.clock.steady()
        self._settle(*self.scheduler.retries_due(now))
        self.scheduler.keep_hours(self.clock.wall())
        self.scheduler.fair_shares.advance(now)
        self.scheduler.fair_shares.review()
        if self.paused:
            return
        while len(self.runs) < limits.TASKS_AT_ONCE and (taken := self.scheduler.take(now)):
            at, machine = taken
            live, can_extend = at.live, self.extends_tasks and machine.name == HERE
            self._waiting.leave(live)
            slots = min(at.weight, machine.open_slots) or 1
            task = at.queued_task or tasks.add_task(at, self.scheduler, can_extend)
            task.state, live.asked_to_wait = "running", ""
            task.attempts.append(
                Attempt(
                    number=len(task.attempts) + 1,
                    secret=secrets.token_hex(16),
                    started=self.clock.wall(),
                    machine=machine.name,
                    slots=slots,
                )
            )
            self.changes.start.append(self._track(live, task))
            self.changes.advanced(live, task)
            self._settle(live)
        for run in in_the_way(self.scheduler, self.runs.values(), now):
            self.changes.ask_to_give_way(run)

    def hear_report(self, run: RunningAttempt, report: Report) -> None:
        attempt_news.hear_report(run, report, self.changes)

    def hear_news(self, run: RunningAttempt, news: task_messages.News) -> None:
        if not isinstance(news, task_messages.WantsMore):
            attempt_news.hear_news(run, news, self.changes)
            if isinstance(news, task_messages.Made) and run.live.is_flowing:
                self._settle(run.live)
        elif not run.frames_left:  # or else it is old news, read after a restart
            if self.paused or not tasks.extend(run, self.scheduler):
                self.changes.ask_to_give_way(run)
            else:
                self.changes.extended.append(run)
                self.changes.advanced(run.live, run.task)
                self._settle(run.live)

    def set_silent(self, run: RunningAttempt, silent: bool) -> None:
        run.silent = silent
        self.changes.announce[run.live.id] = run.live

    def set_transfer(self, run: RunningAttempt, transfer: Transfer | None, now: float) -> None:
        if run.is_fetching:  # which the next start will not have to do again
            run.first_mark = run.worked(now)
        run.transfer = transfer
        self.changes.announce[run.live.id] = run.live

    def hear_leftovers(self, run: RunningAttempt, leftovers: task_messages.Leftovers) -> None:
        for made in leftovers.placed:
            self.hear_news(run, made)
        if leftovers.unconfirmed or leftovers.litter:
            progress = run.live.progress
            progress.unconfirmed = [*progress.unconfirmed, *leftovers.unconfirmed]
            progress.litter = [*progress.litter, *leftovers.litter][-_LITTER_KEPT:]

    def finish(self, run: RunningAttempt, ending: Ending) -> None:
        live, task = run.live, run.task
        if not run.can_give_way:
            self.scheduler.fair_shares.note_end(run, ending.time - run.attempt.started)
        self._untrack(run)
        self.changes.finished.append(run)
        is_farm = len(self.scheduler.machines) > 1
        blame_machine = is_farm and machine_faults.may_be_the_machine(self.scheduler, run, ending)
        suspects = live.passed_over
        if delay := attempts.conclude(run, ending, blame_machine):
            self.scheduler.delay_retry(run.at, self.clock.steady() + delay)
        spoiled = []
        if is_farm:
            machine_faults.clear_of_suspicion(self.scheduler, live, suspects)
            spoiled = machine_faults.bench_if_failing(
                self.scheduler, run, ending, self.clock.wall()
            )
        if spoiled:
            self.changes.benched.append(run.machine.name)
        if task.state != "queued":
            live.open_tasks.remove(task)
        if task.state == "failed":
            live.recount()
        self.changes.advanced(live, task)
        if task.state == "done" and not task.frames:
            advance.task_is_done(run.at, task, self.changes)
        self._settle(live)
        for victim in filter(None, map(self.jobs.get, spoiled)):
            self._retry_after_benching(victim, run.machine.name, run.attempt.error or "")

    def _retry_after_benching(self, live: LiveJob, machine: str, reason: str) -> None:
        """Retry on other machines what a benched one failed, unless the stop has no retries."""
        progress, passed_over = live.progress, live.passed_over
        has_failed = progress.error or any(
            each.error or each.failed_frames for each in progress.stops.values()
        )
        if has_failed and live.stop.retries and not progress.cancelling:
            self.retry(live)
            live.passed_over = passed_over
            live.pass_over(machine, reason, sure=True)
            self._settle(live)

    def _track(self, live: LiveJob, task: Task) -> RunningAttempt:
        # A task whose frames were all made just before a crash is still a task of frames.
        at = live.stops[task.stop]
        frames = at.frames_left(task) or unpack_frames(task.frames) if task.frames else []
        if at.stop.is_one_run:
            frames = sorted(unpack_frames(at.stop.frames))
        attempt = task.attempts[-1]
        machine = self.scheduler.machine(attempt.machine)
        run = self.runs[attempt.secret] = RunningAttempt(live, task, attempt, frames, machine)
        machine.start_task((live.id, task.number), run.stop, run.weight, self.clock.wall())
        run.first_mark = run.worked(attempt.started)
        live.runs.append(run)
        self.scheduler.fair_shares.advance(self.clock.steady())
        self.scheduler.adopt(run)
        return run

    def _untrack(self, run: RunningAttempt) -> None:
        del self.runs[run.attempt.secret]
        run.live.runs.remove(run)
        run.machine.end_task((run.live.id, run.task.number), run.stop, self.clock.wall())
        self.scheduler.fair_shares.advance(self.clock.steady())
        self.scheduler.release(run)

    # Consequences

    def _settle(self, *live_jobs: LiveJob) -> None:
        """Follow a change through to the jobs it affects; a loop, as chains can be long."""
        pending = list(live_jobs)
        while pending:
            live = pending.pop()
            if self.jobs.get(live.id) is not live:
                continue
            before = (live.waits_for, live.blocked, live.awaited)
            self._dependencies.update_waiting(live)
            self._advance(live)
            self._note_outcome(live)
            if live.progress.end:
                self._leave(live)
            else:
                self.absences.update(live)
                self._update_claims(live)
                self._offer(live)
            if before != (live.waits_for, live.blocked, live.awaited):
                self.changes.announce[live.id] = live
            if before[1] != live.blocked or live.id in self.changes.progress:
                pending += self._dependencies.followers(live.id)

    def _note_outcome(self, live: LiveJob) -> None:
        before, live.logged_state = live.logged_state, live.state
        if live.logged_state != before and live.logged_state in ("done", "failed", "cancelled"):
            self.changes.outcomes.append(live)

    def _update_claims(self, live: LiveJob) -> None:
        """A job holds its claims from its first task, and between tasks, until it stops."""
        if live.state == "running":
            self.changes.claims.update(self.scheduler.hold_claims(live))
        elif live.state != "queued":
            self.changes.claims.update(self.scheduler.release_claims(live))

    def _advance(self, live: LiveJob) -> None:
        """Move on from stops or back to them, and out of the queue once nothing of it runs."""
        advance.advance(live, self.changes)
        if live.runs:
            return
        if live.trip.has_ended:
            self._end(live, "done")
        elif live.progress.cancelling:
            live.progress.error = live.error
            self._end(live, "failed" if live.progress.error else "cancelled")

    def _end(self, live: LiveJob, end: Literal["done", "failed", "cancelled"]) -> None:
        progress = live.progress
        if end != "done" and live.tasks and (at := live.stops[live.trip.position]).stop.frames:
            progress.reached = len(at.frames.done) / at.frames.total
        advance.cancel_tasks(live, live.open_tasks, self.changes)
        progress.end, progress.end_time, progress.cancelling = end, self.clock.wall(), False
        self.changes.advanced(live)

    def _offer(self, live: LiveJob) -> None:
        is_halted = bool(live.job.held or live.error)
        for run in live.runs:
            if is_halted or run.at.progress.error:
                self.changes.ask_to_give_way(run)
        self.scheduler.withdraw(live)
        stopped = is_halted or live.frozen or live.progress.cancelling
        if not (stopped or live.waits_for):
            for at in live.stops[live.trip.position :]:
                if at.has_work and not (at.is_going_back or self.absences.hold_up(at)):
                    self.scheduler.offer(at)
