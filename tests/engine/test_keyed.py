import asyncio
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, Queue

import pytest

from prioq_gui.engine import SAIPQueue, SAIQueue, SAPIPQueue, SAPIQueue


@contextmanager
def running(queue, *interval):
    thread = threading.Thread(target=queue.run, args=interval, daemon=True)
    thread.start()
    try:
        yield
    finally:
        queue.stop()
        thread.join(10)
    assert not thread.is_alive()


class Gate:
    """A handler that reports each start, and then waits to be let through."""

    def __init__(self):
        self.started, self.open = Queue(), threading.Event()

    def __call__(self, name, data):
        self.started.put(name)
        assert self.open.wait(10)
        return data

    def assert_starts(self, *names):
        assert sorted(self.started.get(timeout=10) for _ in names) == list(names)
        with pytest.raises(Empty):
            self.started.get(timeout=0.05)


@pytest.mark.parametrize(("kind", "interval"), [(SAIPQueue, ()), (SAPIPQueue, (0.001,))])
def test_lowest_first_and_waiting_names_merge(kind, interval):
    calls = []
    queue = kind(lambda name, data: calls.append((name, data)) or data, 1)
    added = [("a", 5), ("b", 1), ("c", 1), ("d", -(10**30)), ("a", 1), ("b", 9), ("b", 1)]
    readers = [queue.add_element(name, n, priority) for n, (name, priority) in enumerate(added)]
    with pytest.raises(TypeError, match="whole number"):
        queue.add_element("e", None, "1")
    with running(queue, *interval):
        assert readers[0].read(10) is readers[4].read(10)
    assert calls == [("d", [3]), ("b", [1, 5, 6]), ("c", [2]), ("a", [0, 4])]


def test_a_hundred_threads_read_one_result():
    queue = SAIQueue(lambda name, data: [name], 1)
    reader = queue.add_element("a", None)
    with pytest.raises(TimeoutError):
        reader.read(0.01)
    with ThreadPoolExecutor(100) as pool:
        reads = [pool.submit(reader.read, 30) for _ in range(100)]
        with running(queue):
            assert all(read.result() is reader.read() for read in reads)
    assert reader.read() == ["a"]


def test_an_awaiter_that_gives_up_spares_the_others():
    gate = Gate()
    queue = SAIQueue(gate, 1)

    async def main():
        reader = queue.add_element("a", 1)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(reader, 0.01)
        gate.open.set()
        return await reader

    with running(queue):
        assert asyncio.run(main()) == [1]


def test_a_failure_reaches_every_reader_and_frees_the_slot():
    queue = SAIQueue(lambda name, data: 1 / name, 1)
    failing, later = [queue.add_element(0, n) for n in range(2)], queue.add_element(2, None)
    with running(queue):
        for reader in failing * 2:
            with pytest.raises(ZeroDivisionError):
                reader.read(10)
        assert later.read(10) == 0.5


def test_a_running_name_is_overtaken_and_the_limit_can_change():
    gate = Gate()
    queue = SAIQueue(gate, 2)
    with running(queue):
        readers = [queue.add_element("a", 0)]
        gate.assert_starts("a")
        readers += [queue.add_element(name, n) for n, name in enumerate("abc", 1)]
        gate.assert_starts("b")
        queue.set_limit(4)
        gate.assert_starts("c")
        gate.open.set()
        assert [reader.read(10) for reader in readers] == [[0], [1], [2], [3]]


def test_starts_stay_apart_after_idling():
    queue = SAPIQueue(lambda name, data: time.monotonic(), 8)
    with running(queue, 0.05):
        time.sleep(0.2)
        readers = [queue.add_element(n, None) for n in range(4)]
        starts = [reader.read(10) for reader in readers]
    # The handler reads the clock a moment after it is called, and may be preempted in between.
    assert min(b - a for a, b in itertools.pairwise(starts)) >= 0.04


def test_stop_keeps_what_waits():
    queue = SAPIQueue(lambda name, data: name, 1)
    first, second = queue.add_element("a", None), queue.add_element("b", None)
    with running(queue, 3600):
        assert first.read(10) == "a"
    queue.stop()
    queue.run(3600)
    with running(queue, 0):
        assert second.read(10) == "b"
