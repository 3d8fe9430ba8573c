"""A job's position on its route, and the files that ride with it."""

from collections.abc import Sequence

from prioq_gui.common.frames import unpack_frames
from prioq_gui.engine.bus import BusRoute, BusStop, Trip
from prioq_gui.jobs.records import MadeFile, Passenger, Progress, Stop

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


class JobTrip:
    """The engine's `Trip` over a job's stops and one more, at which the job is done.

    `Progress.stop` is where the trip is saved, and nothing else writes it. After a restart the
    trip is driven up to there again, with the files that each stop is recorded to have made.
    """

    __slots__ = ("_arrived", "_files", "_progress", "_stops", "_trip")

    def __init__(self, stops: Sequence[Stop], progress: Progress, files: MadeFiles) -> None:
        self._stops = stops
        self._progress = progress
        self._files = files
        self._trip: Trip | None = None  # made on first use, as most jobs only wait
        self._arrived: list[Passenger] = []

    @property
    def position(self) -> int:
        """The index of the stop that the job is at."""
        return self._progress.stop if self._trip is None else self._trip.position

    @property
    def has_ended(self) -> bool:
        return self.position == len(self._stops)

    @property
    def arrived(self) -> list[Passenger]:
        """The files that got off at this stop, in frame order."""
        self._resumed()
        return self._arrived

    def drive_on(self) -> None:
        """Leave a stop whose work is done, and take its files to the next."""
        self._drive(self._resumed())
        self._progress.stop = self.position

    def go_back(self, position: int) -> None:
        self._trip, self._progress.stop = None, position

    def _resumed(self) -> Trip:
        if self._trip is None:
            stops = [BusStop(stop.name, self._get_off) for stop in self._stops]
            self._trip, self._arrived = Trip(BusRoute([*stops, BusStop("Done")])), []
            while self._trip.position < self._progress.stop:
                self._drive(self._trip)
        return self._trip

    def _drive(self, trip: Trip) -> None:
        here, arrived, self._arrived = trip.position, self._arrived, []
        if here + 1 < len(self._stops):
            handed_on = arrived if self._stops[here].hands_on else []
            for passenger in handed_on or files_sent_on(self._stops, here, self._files):
                trip.stop.wait_for_bus(passenger)
        trip.board()
        trip.drive_on()

    def _get_off(self, _: BusStop, passengers: list[Passenger]) -> None:
        self._arrived = passengers
