"""The one owner of the queue's state: it changes, saves, and only then acts and announces."""

import asyncio
import contextlib
import getpass
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache

from prioq_gui import __version__
from prioq_gui.api.farm import MachineView
from prioq_gui.api.needs import Capabilities, parse_tags
from prioq_gui.api.views import FinishAction, LaneView, Notice, QueueStatus
from prioq_gui.api.watches import WatchView
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.hours import parse_hours
from prioq_gui.home import Home
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.clock import Clock, local_time
from prioq_gui.jobs.describe import view_machine
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Change
from prioq_gui.jobs.relations import PastJob
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.service.attempts.dispatcher import Dispatcher
from prioq_gui.store.documents import load_document, save_document
from prioq_gui.store.errors import SaveError
from prioq_gui.store.job_store import JobStore
from prioq_gui.store.lane_starts import load_starts
from prioq_gui.store.settings import Lane, Settings

_SAVE_AGAIN_SECONDS = 2.0
_LARGEST_ID = 2**63 - 1


class Queue:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.listeners: list[Callable[[Iterable[LiveJob]], None]] = []
        self.observers: list[Callable[[Changes], None]] = []  # told of each save
        # Parts of the status that others keep.
        self.trouble: dict[str, Notice] = {}
        self.watches: dict[int, WatchView] = {}
        self.when_finished: FinishAction = "nothing"
        self.countdown_end: datetime | None = None
        self.shared_at = self.farm_at = ""
        self.farm_machines: Callable[[], list[MachineView]] = list
        self.load: float | None = None
        self._loop = asyncio.get_running_loop()
        self._settings_file = home.config / "settings.json"
        self.settings = load_document(self._settings_file, Settings, home.data / "damaged")
        self.store = JobStore(home.data)
        self.state_machine = StateMachine(
            self.settings.slots, Clock(time.time, time.monotonic), self._past_job
        )
        self.dispatcher = Dispatcher(home, self.state_machine, self.wake)
        self._spreader = ThreadPoolExecutor(1)
        self._step_due = False
        self._alarm: asyncio.TimerHandle | None = None
        self._stepped = asyncio.Event()
        self._save_problem: str | None = None
        self._apply_settings()
        for name, start in load_starts(home.data).items():
            ago = max(time.time() - start, 0)
            self.state_machine.scheduler.lane(name).last_start = time.monotonic() - ago
        self.state_machine.load(self.store.load(self.state_machine.jobs.values))
        self.state_machine.pause(self.settings.paused)

    def begin(self) -> None:
        """Call before the first await, once the farm is there to adopt its own attempts."""
        self.dispatcher.adopt_all()
        self._spreader.submit(self.store.spread)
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

    def ended_jobs(self, newest: int = -1) -> list[LiveJob]:
        """Newest first, and without their tasks and files."""
        ended = self.store.with_history(lambda history: list(history.ended_jobs(newest)))
        return [live for live in ended if live.id not in self.state_machine.jobs]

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
        waiting = self.state_machine.scheduler.has_offers() and not self.state_machine.paused
        return bool(self.state_machine.runs or waiting or self._alarm)

    def status(self) -> QueueStatus:
        settings, scheduler = self.settings, self.state_machine.scheduler
        here = scheduler.here
        machines = [view_machine(here), *self.farm_machines()]
        machines[0].hours, machines[0].load = settings.hours, self.load if self.farm_at else None
        notices = [*self.store.notices, *self.trouble.values()]
        notices = [notice for notice in notices if notice.id not in settings.dismissed_notices]
        if self._save_problem:
            text = f"{self._save_problem} Nothing new starts until it can."
            notices.insert(0, Notice(id="cannot-save", text=text))
        return QueueStatus(
            pid=os.getpid(),
            version=__version__,
            paused=settings.paused,
            notify=settings.notify,
            slots=sum(machine.slots for machine in machines),
            busy=sum(machine.busy for machine in machines),
            hours=settings.hours,
            slots_change=None if here.next_change is None else local_time(here.next_change),
            shared_at=self.shared_at,
            jobs=len(self.state_machine.jobs),
            lanes=[
                LaneView(
                    name=name,
                    limit=lane.limit,
                    gap=lane.gap,
                    per_machine=lane.per_machine,
                    busy=scheduler.lane(name).busy,
                )
                for name, lane in settings.lanes.items()
            ],
            notices=notices,
            watches=list(self.watches.values()),
            when_finished=self.when_finished,
            countdown_end=self.countdown_end,
            machines=machines,
            farm_at=self.farm_at,
        )

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._stepped.wait()

    async def saved(self) -> None:
        """Wait for the next step, which saves all that has been heard so far."""
        self.wake()
        await self._stepped.wait()

    # Changing

    @contextlib.contextmanager
    def editing(self) -> Iterator[StateMachine]:
        """Changes made inside are saved on leaving, or else undone. Never await inside."""
        self._commit()
        try:
            yield self.state_machine
            self._commit()
        except Exception:
            self._roll_back()
            raise
        finally:
            self.wake()

    def note(self, live: LiveJob, who: str, what: str) -> None:
        """Record who changed a job. Call while editing."""
        change = Change(time=time.time(), who=who, what=what)
        live.job.changes = [*live.job.changes, change][-limits.CHANGES_PER_JOB :]
        if not live.progress.end:
            self.state_machine.changes.edited(live)

    def complain(self, subject: str, text: str) -> None:
        """Show a notice, or with no text take it down. Dismissing it hides no later one."""
        if not text:
            self.trouble.pop(subject, None)
        elif subject not in self.trouble or self.trouble[subject].text != text:
            self.trouble[subject] = Notice(id=f"{subject}-{time.time_ns()}", text=text)
        self.wake()

    def mention(self, job_id: int) -> None:
        """Tell clients to look at a job again."""
        with contextlib.suppress(BadInputError):
            self._announce([self.find(job_id)])

    def change_settings(self, settings: Settings) -> None:
        save_document(self._settings_file, settings)
        self.settings = settings
        self._apply_settings()
        self.wake()

    def _apply_settings(self) -> None:
        scheduler = self.state_machine.scheduler
        scheduler.here.set_up(self.settings.slots, parse_hours(self.settings.hours))
        scheduler.here.capabilities = Capabilities(tags=parse_tags(self.settings.tags))
        scheduler.keep_hours(time.time())
        for name in {*scheduler.lanes, *self.settings.lanes}:
            lane = self.settings.lanes.get(name, Lane())
            scheduler.set_lane(name, lane.limit, lane.gap, lane.per_machine)
        self.state_machine.pause(self.settings.paused)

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
        if could_save:
            self.state_machine.start_tasks()
        try:
            self._commit()
            # From before the save, during which a lane's gap may have ended.
            due = (
                None if self.state_machine.paused else self.state_machine.scheduler.next_time(began)
            )
            due = due if could_save else began
            delay = None if due is None else max(due - time.monotonic(), 0.001)
        except SaveError as error:
            self._save_problem = str(error)
            self._announce(())
            delay = _SAVE_AGAIN_SECONDS
        self._alarm = None if delay is None else self._loop.call_later(delay, self.wake)
        self._stepped.set()
        self._stepped.clear()

    def _commit(self) -> None:
        changes = self.state_machine.changes
        self.store.save(changes)
        self.state_machine.changes = Changes()
        self._save_problem = None
        for run in changes.start:
            self.dispatcher.start(run, self.store.environment(run.live.job), self.settings)
        for run in changes.kill:
            self.dispatcher.kill(run)
        for run in changes.give_way:
            self.dispatcher.give_way(run)
        self.dispatcher.forget_landed()
        if len(changes.jobs) > 1:
            self._spreader.submit(self.store.spread)
        self._announce(changes.announce.values())
        for observer in self.observers:
            observer(changes)

    def _roll_back(self) -> None:
        touched = list(self.state_machine.changes.announce)
        for job_id in touched:
            self.state_machine.forget(job_id)
        self.state_machine.changes = Changes()
        self.state_machine.load(self.store.reload(touched))

    def _announce(self, live_jobs: Iterable[LiveJob]) -> None:
        for listener in self.listeners:
            listener(live_jobs)


@cache
def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return ""
