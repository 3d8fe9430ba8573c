"""The one owner of the queue's state: it changes, saves, and only then acts and announces."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from prioq_gui.api.machine_needs import Capabilities, parse_tags
from prioq_gui.api.views import Forecast, JobView
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.hours import parse_hours
from prioq_gui.home import Home
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.clock import Clock
from prioq_gui.jobs.dependencies import PastJob
from prioq_gui.jobs.describe import view_job
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.made_by import is_kept_off
from prioq_gui.jobs.records import KnownFrame, Lane
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.recipes.library import built_in_lanes
from prioq_gui.service import fatal, off_thread
from prioq_gui.service.attempts.dispatcher import Admit, Dispatcher, RemoteAttempts
from prioq_gui.service.job_log import log_changes
from prioq_gui.store.drives import SeenDrives
from prioq_gui.store.errors import SaveError
from prioq_gui.store.job_store import JobStore
from prioq_gui.store.lane_starts import load_starts
from prioq_gui.store.reviews import ReviewStore
from prioq_gui.store.settings import Settings, load_settings, save_settings

_SAVE_AGAIN_SECONDS = 2.0
_JOBS_ANNOUNCED_AT_ONCE = 10
_SECONDS_PER_ANNOUNCED_JOB = 0.002
_LARGEST_ID = 2**63 - 1

_log = logging.getLogger(__name__)


class Queue:
    """Other parts read it, change jobs inside `editing`, and follow it with the `on_` calls."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._on_announce: list[Callable[[Iterable[LiveJob]], None]] = []
        self._on_save: list[Callable[[Changes], None]] = [log_changes]
        self._on_view: list[Callable[[LiveJob, JobView], None]] = []
        self._changed_claims: set[str] = set()
        self._claims_timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        self._settings = load_settings(home, built_in_lanes())
        self.drives_seen = SeenDrives(home.data)
        self.store = JobStore(home.data)
        self.reviews = ReviewStore(home.data, self.store.find_damage)
        self.state_machine = StateMachine(
            self.settings.slots, Clock(time.time, time.monotonic), self._past_job
        )
        self.dispatcher = Dispatcher(home, self.state_machine, self.wake)
        self._spreader = ThreadPoolExecutor(1)
        self._step_due = False
        self._changes_in_steps = 0
        self._alarm: asyncio.TimerHandle | None = None
        self._stepped = asyncio.Event()
        self._save_problem: str | None = None
        self._apply_settings()
        for name, start in load_starts(home.data).items():
            ago = max(time.time() - start, 0)
            self.state_machine.scheduler.lane(name).last_start = time.monotonic() - ago
        self.state_machine.load(self.store.load(self.state_machine.jobs.values))
        self.state_machine.pause(self.settings.paused)

    def begin(self, on_farm: RemoteAttempts, admit: Admit) -> None:
        """Adopt what was running, and start work. Call it before the first await."""
        self.dispatcher.adopt_all(on_farm, admit)
        self.spread_soon()
        self.wake()

    # Looking

    def find(self, job_id: int, even_removed: bool = False) -> LiveJob:
        """A job from the queue or the history."""
        live = self.state_machine.jobs.get(job_id) or self._ended_job(job_id)
        if live is None or (live.progress.removed and not even_removed):
            raise BadInputError(f"There is no job {job_id}.")
        return live

    def unfinished(self, job_id: int) -> LiveJob:
        live = self.find(job_id)
        if live.progress.end:
            raise PrioQError(f"Job {job_id} has already ended ({live.state}).")
        return live

    def ended_jobs(self, newest: int) -> list[LiveJob]:
        """The jobs that have ended, newest first, and without their tasks and files."""
        ended = self.store.with_history(lambda history: list(history.ended_jobs(newest)))
        return [live for live in ended if live.id not in self.state_machine.jobs]

    def ended_after(self, turn: int, count: int) -> list[tuple[int, LiveJob]]:
        return self.store.with_history(lambda history: history.ended_after(turn, count))

    def _ended_job(self, job_id: int) -> LiveJob | None:
        if unsaved := self.state_machine.changes.progress.get(job_id):
            return unsaved
        if not 0 < job_id <= _LARGEST_ID:
            return None
        return self.store.with_history(lambda history: history.ended_job(job_id))

    def _past_job(self, job_id: int) -> PastJob | None:
        live = self._ended_job(job_id)
        return None if live is None else PastJob(live.job.name, live.state)

    @property
    def has_work(self) -> bool:
        state_machine = self.state_machine
        waiting = state_machine.scheduler.has_offers() or state_machine.absences.waiting
        return bool(state_machine.runs or (waiting and not state_machine.paused) or self._alarm)

    def has_carried_out(self, call: str) -> bool:
        """Whether the request with this key made its change, perhaps before a restart."""
        return bool(call) and self.store.with_history(lambda history: history.has_call(call))

    @property
    def save_problem(self) -> str | None:
        """Why the last save failed, until one succeeds."""
        return self._save_problem

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def lanes(self) -> dict[str, Lane]:
        """The user's lanes, and then those that the recipes of unfinished jobs name."""
        return self.settings.lanes | self.state_machine.scheduler.recipe_lanes | self.settings.lanes

    def view(self, live: LiveJob, forecast: Forecast | None) -> JobView:
        view = view_job(live, forecast, self.state_machine.waits_for(live))
        if (decision := self.reviews.decisions.get(live.id)) and decision.edition == live.edition:
            view.review = decision.verdict
        if (findings := self.reviews.flagged.get(live.id)) and findings.edition == live.edition:
            view.flagged = findings.count
        for add_to in self._on_view:
            add_to(live, view)
        return view

    def on_view(self, add_to: Callable[[LiveJob, JobView], None]) -> None:
        """Let this fill in more of each job's view."""
        self._on_view.append(add_to)

    def on_save(self, observer: Callable[[Changes], None]) -> None:
        """Call this after each save, with what was saved."""
        self._on_save.append(observer)

    def on_announce(self, listener: Callable[[Iterable[LiveJob]], None]) -> Callable[[], None]:
        """Call this with the jobs that clients should see again. Returns what ends the calls."""
        self._on_announce.append(listener)
        return lambda: self._on_announce.remove(listener)

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._stepped.wait()

    async def saved(self) -> None:
        """Wait for the next step, which saves all that has been heard so far."""
        self.wake()
        await self._stepped.wait()

    def save_before_telling(self) -> None:
        """Save what tasks have reported since the last step, which a client is about to hear."""
        if self.state_machine.changes.progress and not self._save_problem:
            with contextlib.suppress(SaveError):  # the next step reports it, and tries again
                self._commit()

    # Changing

    @contextlib.contextmanager
    def editing(self, call: str = "") -> Iterator[StateMachine]:
        """Changes made inside are saved on leaving, or else undone. Never await inside.

        `call` is the key of the request that they complete.
        """
        self._commit()
        try:
            yield self.state_machine
            if call:
                self.state_machine.note_call(call)
            self._commit()
        except Exception:
            self._roll_back()
            raise
        finally:
            self.wake()

    @contextlib.contextmanager
    def starting_nothing(self) -> Iterator[None]:
        """Around a change in several steps, so that no task starts because it is only half made."""
        self._changes_in_steps += 1
        try:
            yield
        finally:
            self._changes_in_steps -= 1
            self.wake()

    def take_in_saved(self, live: LiveJob) -> None:
        """A new job that `store.save_new` has written."""
        self.state_machine.add_saved(live)
        self._announce([live])  # at once, since it is saved even if the next save fails
        self.wake()

    def spread_soon(self) -> None:
        self._spreader.submit(self.store.spread)

    def leave_if_replaced(self) -> None:
        """End the process if its data directory is no longer its own: any write would harm."""
        if self.store.was_replaced():
            _log.warning("The data directory was deleted or replaced, so this process leaves")
            self.dispatcher.kill_all_at_once()
            os._exit(0)

    def announce_again(self, job_id: int) -> None:
        """Tell clients to look at a job again."""
        with contextlib.suppress(BadInputError):
            self._announce([self.find(job_id)])

    def change_settings(self, settings: Settings) -> None:
        save_settings(self.home, settings)
        self._settings = settings
        self._apply_settings()
        self.wake()

    def _apply_settings(self) -> None:
        scheduler = self.state_machine.scheduler
        scheduler.here.set_up(self.settings.slots, parse_hours(self.settings.hours))
        scheduler.here.capabilities = Capabilities(tags=parse_tags(self.settings.tags))
        scheduler.keep_hours(time.time())
        scheduler.configure_lanes(self.settings.lanes)
        runs = self.state_machine.runs.values()
        scheduler.configure_shares(self.settings.fair, self.settings.weights, runs)
        self.state_machine.pause(self.settings.paused)
        off_thread.set_stall_seconds(self.settings.stall_seconds)

    def wake(self) -> None:
        """Take a step soon. All that happens before it shares one flush."""
        if not self._step_due:
            self._step_due = True
            self._loop.call_soon(self._step)

    def _step(self) -> None:
        self._step_due = False
        if self._alarm is not None:
            self._alarm.cancel()
        began, could_save = time.monotonic(), not self._save_problem
        state_machine = self.state_machine
        if could_save and not self._changes_in_steps:
            state_machine.start_tasks()
        try:
            self._commit()
            # From before the save, during which a lane's gap may have ended.
            due = None if state_machine.paused else state_machine.scheduler.next_time(began)
            due = due if could_save else began
            delay = None if due is None else max(due - time.monotonic(), 0.001)
        except SaveError as error:
            if could_save:
                _log.error("%s", error)
            self._save_problem = str(error)
            self._announce(())
            delay = _SAVE_AGAIN_SECONDS
        self._alarm = None if delay is None else self._loop.call_later(delay, self.wake)
        self._stepped.set()
        self._stepped.clear()

    def _commit(self) -> None:
        changes = self.state_machine.changes
        self.leave_if_replaced()
        self.store.save(changes)
        self.state_machine.changes = Changes()
        self._save_problem = None
        try:
            self._act_on(changes)
        except (
            Exception
        ) as error:  # it is saved and half done, so it can be neither kept nor undone
            fatal.crash(error)

    def _act_on(self, changes: Changes) -> None:
        for run in changes.start:
            environment = self.store.environment(run.live.job)
            self.dispatcher.start(run, environment, self.settings, self._known_to(run))
        for run in changes.extended:
            self.dispatcher.extend(run, self.settings, self._known_to(run))
        for run in changes.kill:
            self.dispatcher.kill(run)
        for run in changes.give_way:
            self.dispatcher.give_way(run)
        self.dispatcher.delete_finished_files()
        if len(changes.jobs) > 1:
            self.spread_soon()
        self._announce(changes.announce.values())
        self._changed_claims |= changes.claims
        if self._changed_claims and self._claims_timer is None:
            self._announce_claims()
        for observer in self._on_save:
            observer(changes)

    def _known_to(self, run: RunningAttempt) -> list[KnownFrame]:
        if not run.stop.samples:  # no other kind of stop reuses frames
            return []
        files = [run.live.job.plan.source.path, *run.live.job.earlier_files]
        frames = run.frames_left
        known = self.store.with_history(
            lambda history: history.known_frames(files, frames, limits.KNOWN_FRAMES)
        )
        if not run.live.job.kept_off:
            return known
        return [e for e in known if not any(is_kept_off(run.at, m) for m in e.evidence.made_by)]

    def _announce_claims(self) -> None:
        """Announce the jobs whose turn now follows another job's than before.

        Thousands may share a key, so the next announcement waits in proportion to their number.
        """
        waiting = self.state_machine.claims.jobs_with(self._changed_claims)
        self._changed_claims.clear()
        self._claims_timer = None
        if len(waiting) > _JOBS_ANNOUNCED_AT_ONCE:
            pause = len(waiting) * _SECONDS_PER_ANNOUNCED_JOB
            self._claims_timer = self._loop.call_later(pause, self._announce_claims)
        self._announce(waiting)

    def _roll_back(self) -> None:
        try:
            self.state_machine.undo(self.store.reload)
        except Exception as error:
            fatal.crash(error)

    def _announce(self, live_jobs: Iterable[LiveJob]) -> None:
        for listener in self._on_announce:
            listener(live_jobs)
