"""A job together with its tasks and files."""

import copy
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
from prioq_gui.jobs.chunks import StopFrames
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
    Task,
)
from prioq_gui.jobs.task_messages import Failed, Reused
from prioq_gui.jobs.trip import JobTrip, MadeFiles, files_sent_on


class PassedOver(NamedTuple):
    reason: str
    sure: bool  # or else the job may yet turn out to be at fault


_NOBODY: Mapping[str, PassedOver] = MappingProxyType({})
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
    absence: Absence | None = (
        None  # a drive of its was away at some time, so a failure is not its own
    )

    @property
    def stop(self) -> Stop:
        return self.live.job.plan.stops[self.task.stop]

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
        "_stop_frames",
        "absence",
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
        self._stop_frames: StopFrames | None = None
        self.trip = JobTrip(job.plan.stops, self.progress, self.files)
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
        if revision.back_to <= self.trip.position:
            self.trip.go_back(revision.back_to)
            progress.failed_frames = {}
            if not progress.end:
                progress.error, progress.missing = None, ""
        if progress.back_to is not None and progress.back_to >= self.trip.position:
            progress.back_to = None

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
    def stop(self) -> Stop:
        """The stop it is at, or the last one once it is done."""
        stops = self.job.plan.stops
        return stops[min(self.trip.position, len(stops) - 1)]

    @property
    def awaited(self) -> Absence | None:
        return self.drive_away or self.absence

    @property
    def queued_task(self) -> Task | None:
        return next((task for task in self.open_tasks if task.state == "queued"), None)

    @property
    def weight(self) -> int:
        """The slots that its next task takes. No machine has more than the limit."""
        return limits.SLOTS if (task := self.queued_task) and task.alone else self.stop.weight

    @property
    def error(self) -> str | None:
        return self.progress.error or self.blocked

    @property
    def state(self) -> State:
        if self.progress.end:
            return self.progress.end
        if self.runs:
            return "running"
        if self.error:
            return "failed"
        return "held" if self.job.held else "queued"

    @property
    def stop_frames(self) -> StopFrames:
        """The frames of the current stop. Made on first use, as most jobs only wait."""
        if self._stop_frames is None:
            spoken_for = [f for task in self.open_tasks for f in unpack_frames(task.frames)]
            self._stop_frames = StopFrames(
                unpack_frames(self.stop.frames),
                self.frames_made(self.trip.position),
                [*spoken_for, *self.progress.failed_frames],
            )
        return self._stop_frames

    def copy(self) -> "LiveJob":
        """A copy for the forecast to run ahead, with no files and only the open tasks."""
        tasks = [
            replace(task, attempts=[replace(attempt) for attempt in task.attempts[-1:]])
            for task in self.open_tasks
        ]
        timings = {stop: replace(timing) for stop, timing in self.progress.timings.items()}
        job = replace(self.job, first_task=self.next_task, identity="")
        twin = LiveJob(job, replace(self.progress, timings=timings), tasks)
        twin.passed_over, twin.absence = self.passed_over, self.awaited
        if self.tasks and self.stop.frames:
            twin._stop_frames = copy.copy(self.stop_frames)
            twin._stop_frames.done, twin._stop_frames.unassigned = (
                set(self.stop_frames.done),
                {**self.stop_frames.unassigned},
            )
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
        self._stop_frames = None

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
        return made.difference(unpack_frames(self.progress.redo))

    def frames_left(self, task: Task) -> list[int]:
        done, failed = self.stop_frames.done, self.progress.failed_frames
        return [f for f in unpack_frames(task.frames) if f not in done and f not in failed]

    def made_at(self, stop: int) -> list[Passenger]:
        return files_sent_on(self.job.plan.stops, stop, self.files)

    def owned_by(self, stop: int, frames: list[int]) -> list[Passenger]:
        """Earlier files of this stop that a task may be about to make again."""
        if frames:
            made = [p for f in frames for p in self._by_frame.get((stop, f), {}).values()]
        else:
            made = [file.passenger for file in self.files.values() if file.stop == stop]
        return [*made, *self.progress.unconfirmed]
