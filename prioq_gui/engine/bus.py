"""Stops, routes, and a bus that carries passengers from each stop to the next."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, overload

from .errors import SimultaneousRoutesException


class BusStop:
    """Where passengers wait. The handler and the callback run with no lock held."""

    def __init__(
        self,
        name: str = "",
        arriving_passengers_handler: Callable[["BusStop", list[Any]], object] | None = None,
        waiting_passengers_callback: Callable[["BusStop"], object] | None = None,
    ) -> None:
        self.name = name
        self.arriving_passengers_handler = arriving_passengers_handler
        self.waiting_passengers_callback = waiting_passengers_callback
        self._lock = threading.Lock()
        self._waiting: list[Any] = []
        self._announced = False

    @property
    def waiting(self) -> list[Any]:
        with self._lock:
            return list(self._waiting)

    def wait_for_bus(self, passenger: Any) -> None:
        """Add one passenger, even if it is a list."""
        with self._lock:
            self._waiting.append(passenger)
        self._announce()

    def __repr__(self) -> str:
        return f"BusStop({self.name!r})"

    def _announce(self) -> None:
        with self._lock:
            if self._announced or not self._waiting:
                return
            self._announced = True
        if self.waiting_passengers_callback is not None:
            self.waiting_passengers_callback(self)

    def _board(self) -> list[Any]:
        with self._lock:
            boarding, self._waiting, self._announced = self._waiting, [], False
            return boarding

    def _take_back(self, passengers: list[Any]) -> None:
        with self._lock:
            self._waiting[:0] = passengers


class BusRoute:
    """Stops in order. A stop may come more than once.

    Passengers ride from each stop to the next, unless `after` makes the route branch. By position,
    it gives the earlier stops whose passengers a stop gets.
    """

    def __init__(
        self,
        stops: Iterable[BusStop],
        name: str = "",
        after: Mapping[int, Iterable[int]] | None = None,
    ) -> None:
        self._stops = tuple(stops)
        self.name = name
        before: list[tuple[int, ...]] = [(at - 1,) if at else () for at in range(len(self._stops))]
        for position, earlier in (after or {}).items():
            earlier = tuple(dict.fromkeys(earlier))
            if not (0 <= position < len(before) and all(0 <= at < position for at in earlier)):
                raise ValueError(f"Stop {position} cannot come after {earlier}.")
            before[position] = earlier
        self._before = tuple(before)
        self._following: list[list[int]] = [[] for _ in before]
        for position, earlier in enumerate(before):
            for at in earlier:
                self._following[at].append(position)
        for stop in self._stops:
            if not isinstance(stop, BusStop):
                raise TypeError(f"A route is made of BusStop objects, not {stop!r}.")

    @property
    def stops(self) -> list[BusStop]:
        return list(self._stops)

    def before(self, position: int) -> tuple[int, ...]:
        """The positions of the stops whose passengers this one gets."""
        return self._before[position]

    def following(self, position: int) -> tuple[int, ...]:
        """The positions of the stops that get this one's passengers."""
        return tuple(self._following[position])

    def downstream(self, position: int) -> list[int]:
        """This position, and all that its passengers can lead to, in order."""
        reached = {position: None}
        for later in range(position + 1, len(self)):
            if any(at in reached for at in self._before[later]):
                reached[later] = None
        return list(reached)

    def __len__(self) -> int:
        return len(self._stops)

    def __iter__(self) -> Iterator[BusStop]:
        return iter(self._stops)

    @overload
    def __getitem__(self, index: int) -> BusStop: ...
    @overload
    def __getitem__(self, index: slice) -> "BusRoute": ...
    def __getitem__(self, index: int | slice) -> "BusStop | BusRoute":
        if not isinstance(index, slice):
            return self._stops[index]
        kept = {old: new for new, old in enumerate(range(len(self))[index])}
        after = {
            new: [kept[at] for at in self._before[old] if kept.get(at, new) < new]
            for old, new in kept.items()
            if self._before[old] != ((old - 1,) if old else ())
        }
        return BusRoute(self._stops[index], self.name, after)

    def __contains__(self, part: object) -> bool:
        """True for one of the stops, or for a route that is an unbroken run of them."""
        if not isinstance(part, BusRoute):
            return part in self._stops
        starts = range(len(self) - len(part) + 1)
        alike = (at for at in starts if self._stops[at : at + len(part)] == part._stops)
        return any(self[at : at + len(part)] == part for at in alike)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BusRoute):
            return False
        return (self._stops, self._before) == (other._stops, other._before)

    def __hash__(self) -> int:
        return hash(self._stops)

    def __repr__(self) -> str:
        return f"BusRoute({self.stops!r}, {self.name!r})"


class Trip:
    """One ride along a route. It stands at each stop for as long as its driver likes."""

    def __init__(self, route: BusRoute) -> None:
        self.route = route
        self.position = 0  # the index of the stop at which it stands
        self._aboard: dict[int, list[Any]] = {}  # by the position at which they boarded

    @property
    def stop(self) -> BusStop:
        return self.route[self.position]

    @property
    def has_ended(self) -> bool:
        return self.position == len(self.route) - 1

    def board(self) -> None:
        """Take on those who wait at this stop."""
        if self.route.following(self.position):
            self._aboard.setdefault(self.position, []).extend(self.stop._board())

    def drive_on(self) -> None:
        """Go to the next stop and let off those bound for it. If its handler raises, they stay."""
        there = self.position + 1
        stop, before = self.route[there], self.route.before(there)
        arriving = [passenger for at in before for passenger in self._aboard.get(at, ())]
        if arriving and stop.arriving_passengers_handler is not None:
            stop.arriving_passengers_handler(stop, arriving)
        for at in before:
            if self.route.following(at)[-1] == there:
                self._aboard.pop(at, None)
        self.position = there

    def abandon(self) -> list[BusStop]:
        """Send those aboard back to wait where they boarded, and return those stops."""
        aboard, self._aboard = self._aboard, {}
        for at in reversed(aboard):
            self.route[at]._take_back(aboard[at])
        return [self.route[at] for at in aboard]


_Stops = Generator[tuple[BusStop, BusRoute], None, None]


class Bus:
    """Makes one trip at a time."""

    def __init__(self) -> None:
        self._on_trip = threading.Lock()

    def depart(self, route: BusRoute) -> _Stops:
        """A trip whose every `next` serves one stop and yields it with the stops after it.

        If the trip is closed, or a handler raises, those aboard go back to where they boarded.
        """
        if self._on_trip.locked():
            raise self._refusal(route)
        return self._drive(route)

    def _drive(self, route: BusRoute) -> _Stops:
        if not route:
            return
        if not self._on_trip.acquire(blocking=False):
            raise self._refusal(route)
        trip, closed = Trip(route), False
        try:
            while not trip.has_ended:
                trip.board()
                yield trip.stop, route[trip.position + 1 :]
                trip.drive_on()
        except GeneratorExit:
            closed = True
            raise
        finally:
            boarded_at = trip.abandon()
            self._on_trip.release()
            # After a handler's failure the callback waits for the next passenger instead: one
            # that schedules this route would otherwise repeat the failure without end.
            for stop in boarded_at if closed else ():
                stop._announce()
        yield route[-1], route[:0]

    @staticmethod
    def _refusal(route: BusRoute) -> SimultaneousRoutesException:
        return SimultaneousRoutesException(f"The bus is on a trip, so {route!r} cannot depart.")
