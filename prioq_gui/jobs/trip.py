"""A job's files on their way from stop to stop."""

from collections.abc import Callable, Sequence
from functools import partial

from prioq_gui.engine.bus import Bus, BusRoute, BusStop
from prioq_gui.jobs.records import Passenger, Stop


class JobTrip:
    """Drives the bus one leg at a time, since a stop's work may take all night.

    Only what each stop made is stored. After a crash the legs are driven again from that, so
    there is no moment at which a passenger exists only on the bus.
    """

    def __init__(self, stops: Sequence[Stop], made_at: Callable[[int], list[Passenger]]) -> None:
        self._stops = stops
        self._made_at = made_at
        self._bus = Bus()
        self._route = BusRoute(
            [BusStop(stop.name, partial(self._arrive, index)) for index, stop in enumerate(stops)]
        )
        self._arrived: dict[int, list[Passenger]] = {}
        self._position = 0

    def passengers_at(self, index: int) -> list[Passenger]:
        """Those who get off at this stop. Every stop before it must be done."""
        while self._position < index:
            self._drive_on()
        return self._arrived.get(index, [])

    def _drive_on(self) -> None:
        here = self._position
        handed_on = self._arrived.get(here, []) if self._stops[here].hands_on else []
        for passenger in handed_on or self._made_at(here):
            self._route[here].wait_for_bus(passenger)
        for _ in self._bus.depart(self._route[here : here + 2]):
            pass
        self._position += 1

    def _arrive(self, index: int, _stop: BusStop, passengers: list[Passenger]) -> None:
        self._arrived[index] = list(passengers)
