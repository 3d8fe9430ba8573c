"""Stops, routes, and a bus that carries passengers from each stop to the next."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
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
    """Stops in order. A stop may come more than once."""

    def __init__(self, stops: Iterable[BusStop], name: str = "") -> None:
        self._stops = tuple(stops)
        self.name = name
        for stop in self._stops:
            if not isinstance(stop, BusStop):
                raise TypeError(f"A route is made of BusStop objects, not {stop!r}.")

    @property
    def stops(self) -> list[BusStop]:
        return list(self._stops)

    def __len__(self) -> int:
        return len(self._stops)

    def __iter__(self) -> Iterator[BusStop]:
        return iter(self._stops)

    @overload
    def __getitem__(self, index: int) -> BusStop: ...
    @overload
    def __getitem__(self, index: slice) -> "BusRoute": ...
    def __getitem__(self, index: int | slice) -> "BusStop | BusRoute":
        if isinstance(index, slice):
            return BusRoute(self._stops[index], self.name)
        return self._stops[index]

    def __contains__(self, part: object) -> bool:
        """True for one of the stops, or for a route that is an unbroken run of them."""
        if not isinstance(part, BusRoute):
            return part in self._stops
        starts = range(len(self) - len(part) + 1)
        return any(self._stops[start : start + len(part)] == part._stops for start in starts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BusRoute) and self._stops == other._stops

    def __hash__(self) -> int:
        return hash(self._stops)

    def __repr__(self) -> str:
        return f"BusRoute({self.stops!r}, {self.name!r})"


class Trip:
    """One ride along a route. It stands at each stop for as long as its driver likes."""

    def __init__(self, route: BusRoute) -> None:
        self.route = route
        self.position = 0  # the index of the stop at which it stands
        self._aboard: list[Any] = []
        self._boarded_at = route[0]

    @property
    def stop(self) -> BusStop:
        return self.route[self.position]

    @property
    def has_ended(self) -> bool:
        return self.position == len(self.route) - 1

    def board(self) -> None:
        """Take on those who wait at this stop."""
        self._boarded_at = self.stop
        self._aboard += self.stop._board()

    def drive_on(self) -> None:
        """Go to the next stop and let everyone off. If its handler raises, they stay aboard."""
        stop = self.route[self.position + 1]
        if self._aboard and stop.arriving_passengers_handler is not None:
            stop.arriving_passengers_handler(stop, list(self._aboard))
        self._aboard = []
        self.position += 1

    def abandon(self) -> BusStop:
        """Send those aboard back to wait where they boarded, and return that stop."""
        self._boarded_at._take_back(self._aboard)
        self._aboard = []
        return self._boarded_at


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
            if closed:
                boarded_at._announce()
        yield route[-1], route[:0]

    @staticmethod
    def _refusal(route: BusRoute) -> SimultaneousRoutesException:
        return SimultaneousRoutesException(f"The bus is on a trip, so {route!r} cannot depart.")
