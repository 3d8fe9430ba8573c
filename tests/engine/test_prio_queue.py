import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prioq_gui.engine import PrioQueue, QueueFullError
from prioq_gui.engine.places import between


def commands(queue):
    return [item["command"] for item in queue]


@pytest.mark.parametrize(
    ("given_priority", "conformed"),
    [(100, 10), (10.5, 10), (1.2, 1), (1.9, 1), (-1, 0), (math.inf, 10), (-math.inf, 0),
     (10**400, 10), (Decimal("7.9"), 7)],
)  # fmt: skip
def test_numbers_are_cut_and_clamped(given_priority, conformed):
    priority = PrioQueue().push("x", given_priority)["priority"]
    assert (priority, type(priority)) == (conformed, int)


@pytest.mark.parametrize(
    ("bad", "error"),
    [("Max", TypeError), ("5", TypeError), (None, TypeError), (1j, TypeError),
     (math.nan, ValueError)],
)  # fmt: skip
def test_other_priorities_are_refused(bad, error):
    queue = PrioQueue()
    with pytest.raises(error, match="0 to 10"):
        queue.push("x", bad)
    assert (len(queue), queue.peek(), queue.pop()) == (0, None, None)


def test_items_are_plain_dicts_with_increasing_times(monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 10**18)
    queue, command = PrioQueue(), ["ls"]
    first, second = queue.push(command, 1), queue.push(command, 1)
    assert type(first) is dict and list(first) == ["command", "priority", "add_time"]
    assert first["command"] is command
    assert first["add_time"].tzinfo and first["add_time"] < second["add_time"]


def test_a_full_queue_takes_only_push_back_and_restore():
    queue = PrioQueue(1)
    queue.push("a", 1)
    with pytest.raises(ValueError) as raised:
        queue.push("no", 9)
    assert raised.type is QueueFullError
    popped = queue.pop()
    queue.push("b", 1)
    queue.push_back(popped)
    queue.restore("c", 1, (1,))
    queue.max_size = 4
    queue.push("d", 1)
    assert commands(queue) == list("cabd")


def test_extend_is_all_or_nothing():
    queue, good = PrioQueue(3), {"command": "a", "priority": 1}
    with pytest.raises(TypeError):
        queue.extend([good, {"command": "b", "priority": "Max"}])
    with pytest.raises(ValueError, match="Entry 2"):
        queue.extend([good, {"command": "b"}])
    with pytest.raises(QueueFullError):
        queue.extend(itertools.repeat(good))
    queue.extend(iter([good, {"command": "b", "priority": 2}]))
    assert commands(queue) == ["b", "a"]


def test_items_that_are_not_where_the_caller_thinks():
    queue = PrioQueue()
    kept, gone = queue.push("kept", 1), queue.push("gone", 1)
    queue.remove(gone)
    with pytest.raises(ValueError, match="already"):
        queue.push_back(kept)
    with pytest.raises(ValueError, match="not in"):
        queue.move_before(kept, gone)
    with pytest.raises(IndexError):
        queue[-2]
    assert commands(queue) == ["kept"]


def test_pushes_go_behind_places_restored_from_a_faster_clock():
    queue = PrioQueue()
    queue.restore("saved", 5, (4 * 10**15, 3, 9))
    queue.push("new", 5)
    assert commands(queue) == ["saved", "new"]


def test_the_queue_may_change_during_iteration():
    queue, visited = PrioQueue(), []
    queue.extend({"command": n, "priority": 9} for n in range(200))
    for item in queue:
        visited.append(item["command"])
        queue.set_priority(item, 1)
        queue.push("later", 0)
    assert visited == list(range(200))


def test_threads_lose_and_repeat_nothing():
    queue = PrioQueue()

    def push_then_pop(number):
        queue.push(number, number % 11)
        return queue.pop()["command"]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(push_then_pop, range(2000))) == list(range(2000))


@pytest.mark.parametrize("move", [PrioQueue.move_before, PrioQueue.move_after])
def test_repeated_moves_keep_places_short(move):
    queue = PrioQueue()
    items = [queue.push(n, 1) for n in range(500)]
    for item in items[2:]:
        move(queue, item, items[1])
    assert max(len(queue.place(item)) for item in items) <= 4


places = st.lists(st.integers(-3, 3), min_size=1, max_size=4).map(tuple)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(places, min_size=2, max_size=2, unique=True).map(sorted), st.integers(-9, 9))
def test_there_is_a_place_between_any_two(pair, serial):
    low, high = pair
    assert between(None, low, serial) < low < between(low, high, serial) < high
    assert high < between(high, None, serial) < (high[0] + 1,)
    assert between(low, high, serial)[-1] == serial


ACTIONS = ["push", "push", "pop", "bounce", "before", "after", "priority", "remove"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), *[st.integers(0, 20)] * 2), min_size=25))
def test_the_queue_agrees_with_a_list(steps):
    queue, model = PrioQueue(), []
    for number, (action, a, b) in enumerate(steps):
        if action == "push" or not model:
            model.append(queue.push(number, a % 3))
        item, other = model[a % len(model)], model[b % len(model)]
        if action == "pop":
            assert queue.pop() is model.pop(0)
        elif action == "bounce":
            popped = [queue.pop() for _ in model]
            model.append(queue.push(number, a % 3))
            for returning in popped[1::2] + popped[::2]:
                queue.push_back(returning)
        elif action == "remove":
            queue.remove(item)
            model.remove(item)
        elif action == "priority":
            place = queue.place(item)
            queue.set_priority(item, b % 3)
            assert (item["priority"], queue.place(item)) == (b % 3, place)
            model.sort(key=queue.place)
        elif action in ("before", "after"):
            getattr(queue, f"move_{action}")(item, other)
            assert item["priority"] == other["priority"]
            if item is not other:
                model.remove(item)
                model.insert(model.index(other) + (action == "after"), item)
        model.sort(key=lambda entry: -entry["priority"])
        assert list(queue) == model == [queue[i] for i in range(len(queue))]
        assert [queue.index(entry) for entry in model] == list(range(len(model)))
    rebuilt = PrioQueue()
    for item in reversed(model):
        rebuilt.restore(item["command"], item["priority"], queue.place(item))
    assert commands(rebuilt) == commands(model)
