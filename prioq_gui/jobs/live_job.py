"""A job together with its tasks and files."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.views import State
from prioq_gui.common import limits
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.machines import Machine
from prioq_gui.jobs.records import (
    Absence,
    Attempt,
    Job,
    MadeFile,
    Passenger,
    Progress,
    Revision,
    Stop,
    StopProgress,
    Task,
)
from prioq_gui.jobs.task_messages import Failed, Reused
from prioq_gui.jobs.transfers import Transfer
from prioq_gui.jobs.trip import JobTrip, MadeFiles, files_sent_on


class PassedOver(NamedTuple):
    reason: str
    sure: bool  # or else the job may yet turn out to be at fault


_NOBODY: Mapping[str, PassedOver] = MappingProxyType({})
_NO_STOPS: frozenset[int] = frozenset()
_UNREVISED = Revision(task=0, count=0, back_to=0)


@dataclass(eq=False, slots=True)
class RunningAttempt:
    """An attempt in flight, with what is known of it only in memory."""

    live: "LiveJob"
    task: Task
    attempt: Attempt
    frames: list[int]
    machine: Machine
    first_mark: float = 0.0  # what `worked` said as it started
    mark: float | None = None  # likewise, as the frame under way began
    fraction: float = 0.0
    frame: int | None = None
    frame_began: float | None = None
    failure: Failed | None = None
    reused: Reused | None = None
    values_seen: set[int] = field(default_factory=set)
    giving_way: bool = False
    interrupted_on_purpose: bool = False  # being stopped on purpose, to run again later
    silent: bool = False
    transfer: Transfer | None = None
    absence: Absence | None = (
        None  # a drive of its was away at some time, so a failure is not its own
    )

    @property
    def stop(self) -> Stop:
        return self.live.job.plan.stops[self.task.stop]

    @property
    def at(self) -> LiveStop:
        return self.live.stops[self.task.stop]

    @property
    def is_fetching(self) -> bool:
        return self.transfer is not None and not self.transfer.is_output

    @property
    def frames_left(self) -> list[int]:
        return self.at.frames_left(self.task)

    @property
    def can_give_way(self) -> bool:
        """Only a render can stop after its frame and lose nothing."""
        return bool(self.frames) and not self.stop.is_one_run

    @property
    def weight(self) -> int:
        return limits.SLOTS if self.task.alone else self.stop.weight

    @property
    def tag(self) -> str:
        return attempt_tag(self.live.job.id, self.task.number, self.attempt.number)

    def take_over(self, other: "RunningAttempt") -> None:
        """Take what another record of the same attempt has heard."""
        heard = ("first_mark", "mark", "fraction", "frame", "frame_began", "failure", "values_seen")
        for name in (*heard, "reused", "silent", "absence"):
            setattr(self, name, getattr(other, name))

    def worked(self, now: float) -> float:
        return self.machine.worked(self.stop, now)


def attempt_tag(job: int, task: int, attempt: int) -> str:
    return f"{job}-{task}-{attempt}"


class LiveJob:
    __slots__ = (
        "_by_frame",
        "absence",
        "absent_at",
        "asked_to_wait",
        "blocked",
        "claims",
        "drive_away",
        "failed_in_a_row",
        "files",
        "frozen",
        "job",
        "logged_state",
        "open_tasks",
        "passed_over",
        "progress",
        "runs",
        "stops",
        "tasks",
        "trip",
        "waits_for",
    )

    def __init__(
        self,
        job: Job,
        progress: Progress | None = None,
        tasks: Iterable[Task] = (),
        files: Iterable[MadeFile] = (),
    ) -> None:
        self.job = job
        revision = job.revision or _UNREVISED
        self.progress = progress or Progress(first_task=job.first_task, revisions=revision.count)
        self.tasks = list(tasks)
        for task in self.tasks:
            if task.number < revision.task and task.state in ("queued", "running"):
                task.state = "cancelled"
        self.open_tasks = [task for task in self.tasks if task.state in ("queued", "running")]
        self.files: MadeFiles = {}
        self._by_frame: dict[tuple[int, int], dict[str, Passenger]] = {}
        self.trip = JobTrip(job.plan.stops, self.progress, self.files)
        self.stops = tuple(LiveStop(self, index) for index in range(len(job.plan.stops)))
        _upgrade(self.progress)
        for file in files:
            if file.task >= revision.void.get(file.stop, 0):
                self.add_file(file)
        if self.progress.revisions != revision.count:
            self._catch_up_with(revision)
        self.runs: list[RunningAttempt] = []
        self.waits_for = ""  # the name of an unfinished job that it runs after
        self.claims: tuple[str, ...] = ()  # see `jobs.claims`
        self.logged_state: State = "queued"  # its state when it was last looked at for the log
        self.blocked: str | None = None  # why the job it runs after will never be done
        self.failed_in_a_row = 0
        self.frozen = False  # it is about to be replaced
        self.passed_over = _NOBODY  # by machine
        self.absence: Absence | None = None  # what its last attempt found to be away
        self.absent_at = _NO_STOPS  # the indexes of the stops that found so; with none, any may
        self.drive_away: Absence | None = None  # a drive of its stop that is known to be
        self.asked_to_wait = ""  # a sentence, while that delays its next attempt

    def _catch_up_with(self, revision: Revision) -> None:
        progress = self.progress
        progress.revisions = revision.count
        stops = range(len(self.job.plan.stops))
        progress.timings = {
            stop: timing
            for stop, timing in progress.timings.items()
            if stop in stops and revision.void.get(stop) != revision.task
        }
        changed = [at for at in stops[revision.back_to :] if at not in revision.spared]
        # With every stop before them done, the job's own error was about the changed ones.
        if revision.back_to <= self.trip.position and not progress.end:
            progress.error, progress.missing = None, ""
        self.trip.go_back(changed)
        progress.stops = {at: each for at, each in progress.stops.items() if at in stops}
        for at in progress.stops.keys() & changed:
            progress.stops[at] = StopProgress(redo=progress.stops[at].redo)
        self.note_going_back()

    def note_going_back(self) -> None:
        stops = self.progress.stops.items()
        self.progress.back_to = min(
            (at for at, e in stops if e.going_back is not None), default=None
        )

    @property
    def id(self) -> int:
        return self.job.id

    @property
    def edition(self) -> str:
        """Changes when its first stop is to make anything anew, and so ends a review."""
        frames = zlib.crc32(self.job.plan.stops[0].frames.encode())
        return f"{self.job.first_task}-{self.progress.newest_run}-{frames:x}"

    @property
    def next_task(self) -> int:
        return self.job.first_task + len(self.tasks)

    @property
    def request(self) -> JobRequest:
        """What was asked for, with what has been changed since."""
        job = self.job
        asked = job.request or JobRequest()
        return replace(asked, priority=job.priority, hold=job.held, due=job.due, after=job.after)

    @property
    def open_stops(self) -> list[LiveStop]:
        """Those that are not done, and that files have reached or are flowing to."""
        found: list[LiveStop] = []
        for each in self.stops[self.trip.position :]:
            is_fed = each.stop.flows and each.before[0] in found
            if not each.is_done and (
                is_fed or self.trip.has_reached(each.index) or each.open_tasks
            ):
                found.append(each)
        return found

    @property
    def failed_stops(self) -> list[LiveStop]:
        stops = self.progress.stops
        return [self.stops[at] for at in sorted(stops) if stops[at].error] if stops else []

    @property
    def current(self) -> LiveStop:
        """The stop that speaks for the job: the first at work, or the last once all are done."""
        if self.runs:
            return self.stops[min(run.task.stop for run in self.runs)]
        first = self.stops[min(self.trip.position, len(self.stops) - 1)]
        if self.progress.end or not self.failed_stops:
            return first
        return next((each for each in self.stops if each.has_work), first)

    @property
    def stop(self) -> Stop:
        return self.current.stop

    @property
    def rendering_stop(self) -> LiveStop | None:
        """The first that makes frames."""
        return next((each for each in self.stops if each.stop.frames), None)

    @property
    def is_branching(self) -> bool:
        return any(stop.after is not None for stop in self.job.plan.stops)

    @property
    def is_flowing(self) -> bool:
        return any(stop.flows for stop in self.job.plan.stops)

    @property
    def drives(self) -> list[str]:
        """Those that its open stops need."""
        if len(self.stops) == 1:
            return self.stop.drives
        wanted = (each.stop.drives for each in self.open_stops if not each.progress.error)
        return list(dict.fromkeys(drive for drives in wanted for drive in drives))

    @property
    def awaited(self) -> Absence | None:
        return self.drive_away or self.absence

    @property
    def error(self) -> str | None:
        """Why it goes no further. A failed stop counts only once the others can do no more."""
        progress = self.progress
        if progress.error or progress.end or not (failed := self.failed_stops):
            return progress.error or self.blocked
        if any(each.has_work or (each.runs and each not in failed) for each in self.stops):
            return self.blocked
        if not (self.is_branching or self.is_flowing):
            return failed[0].progress.error
        names = ", ".join(each.stop.name for each in failed)
        return f"{names} failed. {failed[0].progress.error}"

    @property
    def state(self) -> State:
        if self.progress.end:
            return self.progress.end
        if self.runs:
            return "running"
        if self.error:
            return "failed"
        return "held" if self.job.held else "queued"

    def copy(self) -> "LiveJob":
        """A copy for the forecast to run ahead, with no files and only the open tasks."""
        tasks = [
            replace(task, attempts=[replace(attempt) for attempt in task.attempts[-1:]])
            for task in self.open_tasks
        ]
        timings = {stop: replace(timing) for stop, timing in self.progress.timings.items()}
        job = replace(self.job, first_task=self.next_task, identity="")
        stops = {at: replace(each) for at, each in self.progress.stops.items()}
        twin = LiveJob(job, replace(self.progress, timings=timings, stops=stops), tasks)
        twin.passed_over, twin.absence = self.passed_over, self.awaited
        for each in self.stops if self.tasks else ():
            if each.stop.frames and not each.is_done:
                twin.stops[each.index].count_like(each)
        return twin

    def pass_over(self, machine: str, reason: str, sure: bool) -> None:
        self.passed_over = {**self.passed_over, machine: PassedOver(reason, sure)}

    def clear_passed_over(self, whom: Callable[[str, PassedOver], bool]) -> None:
        if self.passed_over:
            self.passed_over = {
                machine: why for machine, why in self.passed_over.items() if not whom(machine, why)
            }

    def recount(self) -> None:
        """Forget which frames are left. Call after changing the stop, or the frames wanted."""
        for each in self.stops:
            each.recount()

    def add_file(self, file: MadeFile) -> None:
        passenger = file.passenger
        self.files[file.stop, passenger.path] = file
        if passenger.frame is not None:
            self._by_frame.setdefault((file.stop, passenger.frame), {})[passenger.path] = passenger

    def frames_made(self, stop: int) -> set[int]:
        made = {
            frame
            for (index, frame), files in self._by_frame.items()
            if index == stop and not all(file.extra for file in files.values())
        }
        return made.difference(unpack_frames(self.stops[stop].progress.redo))

    def files_of_frame(self, stop: int, frame: int) -> list[Passenger]:
        """Like `made_at`, for one frame."""
        made = {(stop, path): self.files[stop, path] for path in self._by_frame[stop, frame]}
        newest = max(file.task for file in made.values() if not file.passenger.extra)
        current = (file.passenger for _, file in sorted(made.items()) if file.task == newest)
        return [passenger for passenger in current if not passenger.extra]

    def made_at(self, stop: int) -> list[Passenger]:
        return files_sent_on(self.job.plan.stops, stop, self.files)

    def owned_by(self, stop: int, frames: list[int]) -> list[Passenger]:
        """Earlier files of this stop that a task may be about to make again."""
        if frames:
            made = [p for f in frames for p in self._by_frame.get((stop, f), {}).values()]
        else:
            made = [file.passenger for file in self.files.values() if file.stop == stop]
        return [*made, *self.progress.unconfirmed]


def _upgrade(progress: Progress) -> None:
    """Earlier releases had a job at one stop at a time, and noted that stop's troubles directly."""
    if progress.stops:
        return
    if progress.failed_frames:
        progress.stops[progress.stop] = StopProgress(failed_frames=progress.failed_frames)
    if progress.back_to is not None:
        progress.stops[progress.back_to] = StopProgress(
            redo=progress.redo, going_back=progress.redo
        )
    elif progress.redo:
        progress.stops.setdefault(progress.stop, StopProgress()).redo = progress.redo
    if progress.stops:
        progress.failed_frames, progress.redo = {}, ""
