"""The four keyed queues: threads and a clock around `KeyedCore`."""

import math
import threading
import time
from collections.abc import Callable, Generator, Hashable
from concurrent.futures import Future
from numbers import Integral
from typing import Any

from .keyed_core import Entry, KeyedCore

Handler = Callable[[Any, list[Any]], Any]


class Reader:
    """The result of one entry, for any number of threads and coroutines."""

    def __init__(self) -> None:
        self._outcome: Future[tuple[Any, BaseException | None]] = Future()
        # A running future cannot be cancelled, so one awaiter giving up spares the others.
        self._outcome.set_running_or_notify_cancel()

    def read(self, timeout: float | None = None) -> Any:
        """Wait for the handler, and return or raise what it did. Raises TimeoutError if late."""
        value, error = self._outcome.result(timeout)
        if error is not None:
            raise error
        return value

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio  # Slow to import, and already loaded wherever this runs.

        yield from asyncio.wrap_future(self._outcome).__await__()
        return self.read()


class _KeyedQueue:
    def __init__(self, handler: Handler, limit: int) -> None:
        self._handler = handler
        self._core = KeyedCore(0)
        self._readers: dict[Hashable, Reader] = {}
        self._changed = threading.Condition()
        self._running = False
        self._stopping = False
        self._last_began: float | None = -math.inf  # None while a thread is on its way.
        self.set_limit(limit)

    def set_limit(self, limit: int) -> None:
        """Change how many handlers run at once. Those already running go on."""
        if not isinstance(limit, Integral) or limit < 0:
            raise ValueError(f"The limit must be a whole number, 0 or more, not {limit!r}.")
        with self._changed:
            self._core.pace.limit = limit
            self._changed.notify()

    def stop(self) -> None:
        """Make `run` return, or the next `run` if none has begun. What waits is kept."""
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def _add(self, name: Hashable, data: Any, priority: int) -> Reader:
        if not isinstance(priority, Integral):
            raise TypeError(f"Priority must be a whole number, not {priority!r}.")
        with self._changed:
            self._core.add(name, data, priority)
            self._changed.notify()
            return self._readers.setdefault(name, Reader())

    def _run(self, interval: float) -> None:
        if not 0 <= interval <= threading.TIMEOUT_MAX:
            raise ValueError(f"The interval must be 0 or more seconds, not {interval!r}.")
        with self._changed:
            if self._running:
                raise RuntimeError("This queue is already running.")
            self._running = True
            self._core.pace.gap = interval
        try:
            while entry_and_reader := self._wait_for_turn():
                try:
                    threading.Thread(target=self._work, args=entry_and_reader).start()
                except RuntimeError as error:  # The system has no more threads to give.
                    self._last_began = time.monotonic()
                    self._finish(*entry_and_reader, None, error)
        finally:
            with self._changed:
                self._running = self._stopping = False

    def _wait_for_turn(self) -> tuple[Entry, Reader] | None:
        with self._changed:
            while not self._stopping:
                began, now = self._last_began, time.monotonic()
                self._core.started((), now if began is None else began)
                if entry := self._core.take(now):
                    self._last_began = None
                    return entry, self._readers.pop(entry.name)
                due = self._core.next_time(now)
                self._changed.wait(None if due is None else due - now)
        return None

    def _work(self, entry: Entry, reader: Reader) -> None:
        value, failure = None, None
        try:
            # No lock here: waiting for one would come between this moment and the real start.
            self._last_began = time.monotonic()
            value = self._handler(entry.name, entry.data)
        except BaseException as error:
            failure = error
        self._finish(entry, reader, value, failure)

    def _finish(
        self, entry: Entry, reader: Reader, value: Any, error: BaseException | None
    ) -> None:
        with self._changed:
            self._core.finish(entry.name)
            self._changed.notify()
        reader._outcome.set_result((value, error))


class _Prioritised(_KeyedQueue):
    def add_element(self, name: Hashable, data: Any, priority: int) -> Reader:
        """Queue `data` under `name`. The lowest priority number goes first."""
        return self._add(name, data, priority)


class _InArrivalOrder(_KeyedQueue):
    def add_element(self, name: Hashable, data: Any) -> Reader:
        """Queue `data` under `name`."""
        return self._add(name, data, 0)


class _Paced(_KeyedQueue):
    def run(self, interval: float) -> None:
        """Start handlers at least `interval` seconds apart, until `stop`."""
        self._run(interval)


class _Unpaced(_KeyedQueue):
    def run(self) -> None:
        """Start handlers as soon as there is room, until `stop`."""
        self._run(0.0)


class SAPIPQueue(_Prioritised, _Paced):
    """Safe, asynchronous, periodic, indexed, priority queue."""


class SAIPQueue(_Prioritised, _Unpaced):
    """Safe, asynchronous, indexed, priority queue."""


class SAPIQueue(_InArrivalOrder, _Paced):
    """Safe, asynchronous, periodic, indexed queue."""


class SAIQueue(_InArrivalOrder, _Unpaced):
    """Safe, asynchronous, indexed queue."""
