"""A job's position on its route, and the files that ride with it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from prioq_gui.common.frames import unpack_frames
from prioq_gui.engine.bus import BusRoute, BusStop
from prioq_gui.jobs.records import DROPPED, MadeFile, Passenger, Progress, Stop

MadeFiles = dict[tuple[int, str], MadeFile]  # by the stop's index and the path


def files_sent_on(stops: Sequence[Stop], index: int, made: MadeFiles) -> list[Passenger]:
    """What a stop sends on, in frame order. Of work done twice, only the newest counts."""
    files = [file for file in made.values() if file.stop == index and not file.passenger.extra]
    if files and stops[index].frames:  # an edit may have narrowed them
        wanted = {None, *unpack_frames(stops[index].frames)}
        files = [file for file in files if file.passenger.frame in wanted]

    def work_of(file: MadeFile) -> int | None:
        return file.passenger.frame if stops[index].frames else None

    newest_task: dict[int | None, int] = {}
    for file in files:
        newest_task[work_of(file)] = max(newest_task.get(work_of(file), 0), file.task)
    current = [file.passenger for file in files if file.task == newest_task[work_of(file)]]
    return sorted(current, key=lambda passenger: (passenger.frame or 0, passenger.path))


def route_of(stops: Sequence[Stop]) -> BusRoute:
    """How the stops lead to each other. All jobs whose routes have one shape share it."""
    return _route(tuple(stop.after for stop in stops))


@lru_cache(maxsize=256)
def _route(shape: tuple[tuple[int, ...] | None, ...]) -> BusRoute:
    after = {index: earlier for index, earlier in enumerate(shape) if earlier is not None}
    return BusRoute([BusStop() for _ in shape], after=after)


class JobTrip:
    """Which stops of its route a job has served. Nothing else writes that in `Progress`."""

    __slots__ = ("_files", "_progress", "_stops", "route")

    def __init__(self, stops: Sequence[Stop], progress: Progress, files: MadeFiles) -> None:
        self._stops = stops
        self._progress = progress
        self._files = files
        self.route = route_of(stops)

    @property
    def position(self) -> int:
        """The index of the first stop that is not done."""
        return self._progress.stop

    @property
    def has_ended(self) -> bool:
        return self.position == len(self._stops)

    def is_done(self, index: int) -> bool:
        return index < self.position or index in self._progress.ahead

    def has_reached(self, index: int) -> bool:
        """Whether every stop that leads to this one is done."""
        return all(map(self.is_done, self.route.before(index)))

    def arrived(self, index: int) -> list[Passenger]:
        """The files that get off at this stop, branch by branch. With none, it reads the source."""
        return [each for files in self.sent_by(self.route.before(index)).values() for each in files]

    def sent_by(self, indexes: Sequence[int]) -> dict[int, list[Passenger]]:
        """What these stops send on, by the stop that made it."""
        sent: dict[int, list[Passenger]] = {} if indexes else {DROPPED: []}
        for at in indexes:
            if self._stops[at].hands_on:
                sent |= self.sent_by(self.route.before(at))
            else:
                sent[at] = files_sent_on(self._stops, at, self._files)
        return sent

    def leave(self, index: int) -> None:
        """Count a stop as done."""
        self._serve({*self._served(), index})

    def go_back(self, indexes: Iterable[int]) -> None:
        """Count these stops as not done."""
        self._serve(self._served().difference(indexes))

    def _served(self) -> set[int]:
        return {*range(self.position), *self._progress.ahead}

    def _serve(self, served: set[int]) -> None:
        first = min(set(range(len(self._stops))) - served, default=len(self._stops))
        self._progress.stop = first
        self._progress.ahead = sorted(at for at in served if first < at < len(self._stops))
