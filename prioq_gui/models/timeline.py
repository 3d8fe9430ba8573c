"""What the timeline draws: bars of work, due marks, and the stretch of time in view.

Times here are seconds after the forecast was made.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from prioq_gui.api.views import Forecast, JobView

Slot = tuple[str, int]  # a machine, and the number of one of its slots

LEAST_SECONDS = 120.0


@dataclass(slots=True, eq=False)
class Bar:
    job: int
    machine: str
    first_row: int
    spans: list[tuple[float, float]]  # a start and an end for each row, from the first down
    stops: list[str]

    @property
    def start(self) -> float:
        return min(start for start, _ in self.spans)

    @property
    def end(self) -> float:
        return max(end for _, end in self.spans)


class DueMark(NamedTuple):
    time: float  # the earliest of its jobs'
    jobs: list[JobView]


def join_bookings(forecast: Forecast, rows: Mapping[Slot, int], gap: float) -> list[Bar]:
    """Join a job's tasks that follow each other in a slot, and then those that run side by side.

    Times that differ by no more than `gap` count as the same.
    """
    joined: list[Bar] = []
    reaching: dict[tuple[int, str, int], list[Bar]] = {}  # by job, machine and last row
    for bar in _join_in_rows(forecast, rows, gap):
        (start, end), row = bar.spans[0], bar.first_row
        candidates = reaching.get((bar.job, bar.machine, row - 1), [])
        above = next(
            (e for e in candidates if start < e.spans[-1][1] and end > e.spans[-1][0]), None
        )
        if above is None:
            joined.append(bar)
        else:
            candidates.remove(above)
            left, right = above.spans[-1]
            above.spans.append(
                (
                    left if abs(start - left) <= gap else start,
                    right if abs(end - right) <= gap else end,
                )
            )
            above.stops += [stop for stop in bar.stops if stop not in above.stops]
        reaching.setdefault((bar.job, bar.machine, row), []).append(above or bar)
    return joined


def _join_in_rows(forecast: Forecast, rows: Mapping[Slot, int], gap: float) -> list[Bar]:
    by_row: dict[int, list[Bar]] = {}
    zero = forecast.time.timestamp()
    for booking in forecast.bookings:  # those of a slot come in the order of time
        row = rows[booking.machine, booking.slot]
        start, end = booking.start.timestamp() - zero, booking.end.timestamp() - zero
        bars = by_row.setdefault(row, [])
        if bars and (last := bars[-1]).job == booking.job and start - last.spans[0][1] <= gap:
            last.spans[0] = last.spans[0][0], end
            last.stops += [booking.stop] * (booking.stop not in last.stops)
        else:
            bars.append(Bar(booking.job, booking.machine, row, [(start, end)], [booking.stop]))
    return [bar for row in sorted(by_row) for bar in by_row[row]]


def due_marks(
    jobs: Iterable[JobView], forecast: Forecast, start: float, gap: float
) -> list[DueMark]:
    """Due times that are within `gap` of a mark join it. Those before `start` are drawn there."""
    zero, marks = forecast.time.timestamp(), list[DueMark]()
    times = ((job.due.timestamp() - zero, job) for job in jobs if job.due is not None)
    for time, job in sorted(times, key=lambda pair: pair[0]):
        if marks and max(time, start) - marks[-1].time <= gap:
            marks[-1].jobs.append(job)
        else:
            marks.append(DueMark(max(time, start), [job]))
    return marks


class TimeRange:
    """The part of the whole forecast that is in view."""

    def __init__(self) -> None:
        self.whole = self.length = LEAST_SECONDS
        self.start = 0.0

    @property
    def is_zoomed(self) -> bool:
        return self.length < self.whole

    def set_whole(self, whole: float) -> None:
        length, self.whole = self.length if self.is_zoomed else whole, whole
        self.show(self.start, length)

    def zoom(self, factor: float, fixed: float) -> None:
        """The time at the fraction `fixed` of the width stays where it is."""
        length = self._allowed(self.length / factor)
        self.show(self.start + (self.length - length) * fixed, length)

    def show(self, start: float, length: float) -> None:
        self.length = self._allowed(length)
        self.start = min(max(start, 0), self.whole - self.length)

    def _allowed(self, length: float) -> float:
        return (
            self.whole
            if length > self.whole * 0.999
            else min(max(length, LEAST_SECONDS), self.whole)
        )
