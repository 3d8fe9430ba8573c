import threading
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prioq_gui.engine import (
    Bus,
    BusRoute,
    BusScheduler,
    BusStop,
    DisjointRoutesBusScheduler,
    GroupedQueue,
    SAIQueue,
    SimultaneousRoutesException,
)


@pytest.fixture
def arrivals():
    return []


@pytest.fixture
def route(arrivals):
    return BusRoute([BusStop(n, lambda s, p: arrivals.append((s.name, p))) for n in "abcd"], "line")


def test_the_callback_marks_a_stop_filling():
    calls = []
    stop = BusStop("a", waiting_passengers_callback=calls.append)
    stop.wait_for_bus([1, 2])
    stop.wait_for_bus(3)
    assert (stop.waiting, calls) == ([[1, 2], 3], [stop])
    list(Bus().depart(BusRoute([stop, BusStop()])))
    stop.wait_for_bus(4)
    assert calls == [stop, stop]


def test_routes_are_sequences(route):
    a, b, c, d = route.stops
    assert (len(route), route[-1], route[1:3].stops) == (4, d, [b, c])
    assert b in route and BusRoute([b, c]) in route and route in route
    assert not any(x in route for x in (BusStop("a"), BusRoute([a, c]), BusRoute([c, b])))
    assert BusRoute([a, b]) in BusRoute([a, a, b])


def test_a_loop_unboards_and_then_boards(route, arrivals):
    a, b = route[:2]
    b.arriving_passengers_handler = lambda stop, passengers: stop.wait_for_bus(sum(passengers))
    a.wait_for_bus(1)
    a.wait_for_bus(2)
    trip = Bus().depart(BusRoute([a, b, a]))
    assert a.waiting == [1, 2]
    assert next(trip) == (a, BusRoute([b, a]))
    a.wait_for_bus("late")
    assert list(trip) == [(b, BusRoute([a])), (a, BusRoute([]))]
    assert (arrivals, a.waiting) == ([("a", [3])], ["late"])


def test_one_trip_at_a_time(route, arrivals):
    bus = Bus()
    trip, unstarted = bus.depart(route[:2]), bus.depart(route)
    next(trip)
    with pytest.raises(SimultaneousRoutesException):
        bus.depart(route)
    with pytest.raises(SimultaneousRoutesException):
        next(unstarted)
    next(trip)
    second = bus.depart(route)
    next(second)
    trip.close()
    with pytest.raises(SimultaneousRoutesException):
        bus.depart(route)
    assert arrivals == []


def test_closing_returns_those_aboard(route):
    bus, calls = Bus(), []
    route[0].wait_for_bus(1)
    route[0].waiting_passengers_callback = calls.append
    trip = bus.depart(route)
    next(trip)
    trip.close()
    assert (route[0].waiting, calls) == ([1], [route[0]])
    trip = bus.depart(route)
    next(trip)
    route[0].wait_for_bus(2)
    trip.close()
    assert route[0].waiting == [1, 2]


def test_run_waits_for_routes_and_ends_after_those_scheduled(route, arrivals):
    scheduler = BusScheduler(Bus())
    thread = threading.Thread(target=scheduler.run, daemon=True)
    thread.start()
    thread.join(0.05)
    assert thread.is_alive()
    route[0].wait_for_bus(1)
    route[2].wait_for_bus(2)
    assert all(scheduler.schedule(part) for part in (route[2:], route[:2], route[:2]))
    scheduler.end()
    thread.join(10)
    assert not thread.is_alive() and arrivals == [("d", [2]), ("b", [1])]
    scheduler.end()
    scheduler.schedule(route)
    scheduler.run()
    assert (scheduler.run_next(), scheduler.run_next()) == (True, False)


def test_a_failing_handler_loses_nobody_and_does_not_spin(route, arrivals):
    errors = []
    scheduler = DisjointRoutesBusScheduler(Bus(), lambda *failure: errors.append(failure))
    a, b, c, _ = route
    a.waiting_passengers_callback = lambda stop: scheduler.schedule(route)
    b.arriving_passengers_handler = lambda stop, passengers: 1 / 0
    a.wait_for_bus(1)
    c.wait_for_bus(2)
    assert not scheduler.schedule(route[2:])
    assert (scheduler.run_next(), scheduler.run_next()) == (True, False)
    assert [(r, type(error)) for r, error in errors] == [(route, ZeroDivisionError)]
    assert (a.waiting, arrivals) == ([1], [("d", [2])])
    b.arriving_passengers_handler = None
    a.wait_for_bus(3)
    assert scheduler.run_next() and a.waiting == []


def test_failures_are_logged_by_default(route, caplog):
    scheduler = BusScheduler(Bus())
    elsewhere = scheduler.bus.depart(route)
    next(elsewhere)
    scheduler.schedule(route)
    assert scheduler.run_next() and "SimultaneousRoutesException" in caplog.text


def test_only_what_the_bus_has_not_reached_is_skipped(route, arrivals):
    scheduler, answers = DisjointRoutesBusScheduler(Bus()), []

    def at_second_stop(stop, passengers):
        route[2].wait_for_bus("covered")
        answers.extend(scheduler.schedule(part) for part in (route[2:], route[:2], route[1:3]))

    route[1].arriving_passengers_handler = at_second_stop
    route[0].wait_for_bus(1)
    scheduler.schedule(route)
    scheduler.run_next()
    assert (answers, arrivals) == ([False, True, True], [("d", ["covered"])])


_stop_numbers = st.integers(0, 3)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(_stop_numbers | st.lists(_stop_numbers, max_size=4) | st.none(), min_size=15),
    st.sets(_stop_numbers, max_size=1),
)
def test_the_scheduler_agrees_with_lists(steps, broken):
    """A number is a passenger at that stop, a list is a route to schedule, and None is a trip."""
    arrived, expected, waiting, due = [], [], [[], [], [], []], []

    def unboard(stop, passengers):
        if stop.name in broken:
            raise OSError
        arrived.append((stop.name, passengers))

    stops = [BusStop(number, unboard) for number in range(4)]
    scheduler = DisjointRoutesBusScheduler(Bus(), lambda *_: None)
    for passenger, step in enumerate(steps):
        if isinstance(step, int):
            stops[step].wait_for_bus(passenger)
            waiting[step].append(passenger)
        elif step is not None:
            is_new = not any(bytes(step) in bytes(other) for other in due)
            assert scheduler.schedule(BusRoute(stops[number] for number in step)) == is_new
            due += [step] * is_new
        else:
            assert scheduler.run_next() == bool(due)
            for here, there in pairwise(due.pop(0) if due else []):
                if waiting[here] and there not in broken:
                    expected.append((there, waiting[here]))
                    waiting[here] = []
        assert (arrived, [stop.waiting for stop in stops]) == (expected, waiting)


class Calls(list):
    """A callable that is falsy until its first call."""

    def __call__(self, *arguments):
        self.append(arguments)


def test_falsy_handlers_and_callbacks_are_called():
    arrived, announced, failed = Calls(), Calls(), Calls()
    first, second = BusStop("a", None, announced), BusStop("b", arrived)
    broken = BusStop("c", lambda *_: 1 / 0)
    scheduler = BusScheduler(Bus(), failed)
    for last in (second, broken):
        first.wait_for_bus("frame")
        scheduler.schedule(BusRoute([first, last]))
        scheduler.run_next()
    assert arrived == [(second, ["frame"])]
    assert announced == [(first,), (first,)]
    assert [type(error) for _, error in failed] == [ZeroDivisionError]


def test_falsy_handlers_of_the_other_queues_are_called():
    emitted, handled = Calls(), Calls()
    GroupedQueue(emitted, interval=0).process_signals([{}])
    keyed = SAIQueue(handled, 1)
    threading.Thread(target=keyed.run).start()
    keyed.add_element("", 0).read(60)
    keyed.stop()
    assert (emitted, handled) == ([([{}],)], [("", [0])])


def test_a_route_forks_and_joins_and_keeps_its_shape_when_sliced(arrivals):
    def pass_on(stop, passengers):
        arrivals.append((stop.name, passengers))
        stop.wait_for_bus(stop.name)

    stops = [BusStop(name, pass_on) for name in "abcd"]
    forked = BusRoute(stops, after={2: [0], 3: [1, 2]})
    stops[0].wait_for_bus(1)
    list(Bus().depart(forked))
    assert arrivals == [("b", [1]), ("c", [1]), ("d", ["b", "c"])]
    assert (forked.following(0), forked.downstream(2)) == ((1, 2), [2, 3])
    assert forked[1:] == BusRoute(stops[1:], after={1: [], 2: [0, 1]})
    assert forked[1:] in forked and BusRoute(stops[1:]) not in forked
    stops[0].wait_for_bus(2)
    trip = Bus().depart(forked)
    next(trip), next(trip)
    trip.close()
    assert (stops[0].waiting, stops[1].waiting) == ([2], ["b"])
    with pytest.raises(ValueError, match="cannot come after"):
        BusRoute(stops, after={1: [2]})
