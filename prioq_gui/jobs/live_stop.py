"""One stop of a job in the queue: its frames, its tasks, and whether it has anything to do."""

from typing import TYPE_CHECKING

from prioq_gui.api.machine_needs import Needs
from prioq_gui.common import limits
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.chunks import StopFrames
from prioq_gui.jobs.records import Passenger, Stop, StopProgress, Task

if TYPE_CHECKING:
    from prioq_gui.jobs.live_job import LiveJob, RunningAttempt

_UNTROUBLED = StopProgress()


class LiveStop:
    __slots__ = ("_frames", "index", "live", "stays_home")

    def __init__(self, live: "LiveJob", index: int) -> None:
        self.live, self.index = live, index
        self._frames: StopFrames | None = None
        self.stays_home = False  # since a worker could not see its folders

    @property
    def stop(self) -> Stop:
        return self.live.job.plan.stops[self.index]

    @property
    def needs(self) -> Needs:
        return Needs(at_home=True) if self.stays_home else self.stop.needs

    @property
    def progress(self) -> StopProgress:
        """To read. Change it through `edit`."""
        return self.live.progress.stops.get(self.index, _UNTROUBLED)

    def edit(self) -> StopProgress:
        return self.live.progress.stops.setdefault(self.index, StopProgress())

    @property
    def is_done(self) -> bool:
        return self.live.trip.is_done(self.index)

    @property
    def before(self) -> list["LiveStop"]:
        return [self.live.stops[at] for at in self.live.trip.route.before(self.index)]

    @property
    def following(self) -> list["LiveStop"]:
        return [self.live.stops[at] for at in self.live.trip.route.following(self.index)]

    @property
    def downstream(self) -> list["LiveStop"]:
        """This stop, and every one that it leads to."""
        return [self.live.stops[at] for at in self.live.trip.route.downstream(self.index)]

    @property
    def is_going_back(self) -> bool:
        """Whether the job is about to return to this stop, or to one that leads to it."""
        return self.live.progress.back_to is not None and any(
            each.progress.going_back is not None and self in each.downstream
            for each in self.live.stops
        )

    # Tasks

    @property
    def runs(self) -> list["RunningAttempt"]:
        return [run for run in self.live.runs if run.task.stop == self.index]

    @property
    def open_tasks(self) -> list[Task]:
        return [task for task in self.live.open_tasks if task.stop == self.index]

    @property
    def queued_task(self) -> Task | None:
        return next((task for task in self.open_tasks if task.state == "queued"), None)

    @property
    def weight(self) -> int:
        """The slots that its next task takes. No machine has more than the limit."""
        return limits.SLOTS if (task := self.queued_task) and task.alone else self.stop.weight

    @property
    def has_work(self) -> bool:
        """Whether it has a task to start, as far as its own route can tell."""
        stop, live = self.stop, self.live
        if self.is_done or self.progress.error:
            return False
        if self.queued_task:
            return True
        if not (stop.flows or live.trip.has_reached(self.index)):
            return bool(self.branches_to_gather) and not self.open_tasks
        if not stop.frames or stop.in_order:
            return not self.open_tasks
        if not live.tasks:  # most jobs only wait, and their frames are not counted meanwhile
            return not stop.flows
        waiting = len(self.frames.unassigned)
        is_short = waiting < stop.chunk and self.frames.to_come and not self.before[0].is_stuck
        return bool(waiting) and not is_short

    @property
    def is_stuck(self) -> bool:
        """Whether a failure here, or at a stop that leads here, has ended all work toward it."""
        live = self.live
        if self.is_done or not live.failed_stops:
            return False
        leading = [each for each in live.stops[: self.index + 1] if self in each.downstream]
        return not any(each.runs or each.has_work for each in leading)

    @property
    def branches_to_gather(self) -> list[int]:
        """The stops before it that are done, once the others are stuck and if any is new to it."""
        if not (self.stop.gathers and self.live.failed_stops):
            return []
        done = [each.index for each in self.before if each.is_done]
        is_settled = all(each.is_done or each.is_stuck for each in self.before)
        is_partial = len(done) < len(self.before)
        return done if is_settled and is_partial and done != self.progress.gathered else []

    # Frames and files

    @property
    def frames(self) -> StopFrames:
        """Made on first use, as most jobs only wait."""
        if self._frames is None:
            spoken_for = [f for task in self.open_tasks for f in unpack_frames(task.frames)]
            is_fed = self.stop.flows and not self.before[0].is_done
            self._frames = StopFrames(
                unpack_frames(self.stop.frames),
                self.live.frames_made(self.index),
                [*spoken_for, *self.progress.failed_frames],
                self.before[0].frames.done if is_fed else None,
            )
        return self._frames

    def recount(self) -> None:
        self._frames = None

    def count_like(self, other: "LiveStop") -> None:
        self._frames = other.frames.copy()

    def count_frame(self, frame: int) -> None:
        """Note that a frame is made, and let it ride on to the stops that flow from this one."""
        self.frames.done.add(frame)
        for each in self.following:
            if each.stop.flows:
                each.frames.arrive(frame)

    def frames_left(self, task: Task) -> list[int]:
        done, failed = self.frames.done, self.progress.failed_frames
        return [f for f in unpack_frames(task.frames) if f not in done and f not in failed]

    def arrived_for(self, task: Task, frames: list[int]) -> list[Passenger]:
        """The files that a task gets for these of its frames."""
        live = self.live
        if self.stop.flows:
            return [each for f in frames for each in live.files_of_frame(self.before[0].index, f)]
        return [each for files in self.branches_for(task).values() for each in files]

    def branches_for(self, task: Task) -> dict[int, list[Passenger]]:
        """The files that a task gets, by the stop that made them."""
        trip = self.live.trip
        return trip.sent_by(task.branches or trip.route.before(self.index))

    @property
    def pace(self) -> tuple[float, float]:
        """The seconds that a task takes to start, and for each frame; 0 while unknown."""
        progress = self.live.progress
        if self is self.live.rendering_stop:
            return progress.startup_seconds, progress.frame_seconds
        if (timing := progress.timings.get(self.index)) is None or not timing.count:
            return 0.0, 0.0
        return timing.startup, timing.seconds / timing.count
