"""Schedulers that drive one bus along the routes asked for, in order."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from .bus import Bus, BusRoute

_log = logging.getLogger(__name__)


def _log_error(route: BusRoute, error: Exception) -> None:
    _log.error("A trip on %r failed", route, exc_info=error)


class BusScheduler:
    """Takes routes from any thread, and drives them in the thread that calls `run`."""

    def __init__(
        self, bus: Bus, on_error: Callable[[BusRoute, Exception], object] | None = None
    ) -> None:
        self.bus = bus
        self._on_error = _log_error if on_error is None else on_error
        self._changed = threading.Condition()
        self._scheduled: deque[BusRoute] = deque()
        self._ahead: BusRoute | None = None  # What the current trip has not reached.
        self._departures = 0
        self._end_after: int | None = None

    def schedule(self, route: BusRoute) -> bool:
        """Ask for a trip, and return whether it was scheduled."""
        if not isinstance(route, BusRoute):
            raise TypeError(f"Only a BusRoute can be scheduled, not {route!r}.")
        with self._changed:
            if self._is_covered(route):
                return False
            self._scheduled.append(route)
            self._changed.notify_all()
            return True

    def end(self) -> None:
        """Make `run` return after the routes scheduled so far. Later ones wait for another run."""
        with self._changed:
            self._end_after = self._departures + len(self._scheduled)
            self._changed.notify_all()

    def run(self) -> None:
        """Drive routes, waiting when there are none, until `end`."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._has_ended() or self._can_depart())
                if self._has_ended():
                    self._end_after = None
                    return
            self.run_next()

    def run_next(self) -> bool:
        """Drive one scheduled route. False if there is none, or a trip is under way."""
        with self._changed:
            if not self._can_depart():
                return False
            route = self._ahead = self._scheduled.popleft()
            self._departures += 1
        try:
            self._drive(route)
        finally:
            with self._changed:
                self._ahead = None
                self._changed.notify_all()
        return True

    def _is_covered(self, route: BusRoute) -> bool:
        return False

    def _has_ended(self) -> bool:
        return self._end_after is not None and self._departures >= self._end_after

    def _can_depart(self) -> bool:
        return bool(self._scheduled) and self._ahead is None

    def _drive(self, route: BusRoute) -> None:
        start = 0
        while True:
            position = start
            try:
                trip = self.bus.depart(route[start:] if start else route)
                for position in range(start, len(route)):
                    with self._changed:  # Before boarding, so no skip counts on a stop just left.
                        self._ahead = route[position + 1 :]
                    next(trip)
                return
            except Exception as error:
                self._report(route, error)
            if position == start:  # Not a handler: someone else has the bus.
                return
            # Go on from the failed stop, because skipped routes count on the rest of this trip.
            start = position

    def _report(self, route: BusRoute, error: Exception) -> None:
        try:
            self._on_error(route, error)
        except Exception as failure:
            _log_error(route, failure)


class DisjointRoutesBusScheduler(BusScheduler):
    """Skips a route that a scheduled trip, or the rest of the current one, will cover anyway."""

    def _is_covered(self, route: BusRoute) -> bool:
        if self._ahead is not None and route in self._ahead:
            return True
        return any(route in scheduled for scheduled in self._scheduled)
