"""Where the stops of a branching route lie on its map."""

from typing import NamedTuple

from prioq_gui.api.branches import depths, line_of
from prioq_gui.api.views import StopView

START = -1  # in place of a stop's index: the dropped file, where several stops take that


class Forks(NamedTuple):
    places: dict[int, tuple[int, int]]  # by stop, its column and its line
    legs: list[tuple[int, int]]  # from one stop to another

    @property
    def columns(self) -> int:
        return 1 + max(column for column, _ in self.places.values())

    @property
    def lines(self) -> int:
        return 1 + max(line for _, line in self.places.values())


def forks_of(stops: list[StopView]) -> Forks | None:
    """None for a route that runs straight. The first stop after a fork stays on its line."""
    before = _before(stops)
    if before == [*map(_above, range(len(stops)))]:
        return None
    has_start = before.count([]) > 1
    places = {START: (0, 0)} if has_start else {}
    legs: list[tuple[int, int]] = []
    for index, (earlier, depth) in enumerate(zip(before, depths(before), strict=True)):
        earlier = earlier or ([START] if has_start else [])
        left = {start for start, _ in legs}
        free = [places[at][1] for at in earlier if at not in left]
        unused = 1 + max((line for _, line in places.values()), default=-1)
        places[index] = depth + has_start, min(free, default=unused)
        legs += [(at, index) for at in earlier]
    return Forks(places, legs)


def stops_line(stops: list[StopView]) -> str:
    return line_of([stop.name for stop in stops], _before(stops), " → ")


def _before(stops: list[StopView]) -> list[list[int]]:
    return [_above(at) if stop.after is None else stop.after for at, stop in enumerate(stops)]


def _above(index: int) -> list[int]:
    return [index - 1] if index else []
