"""The playhead. It keeps to the clock, and waits rather than skip a frame that is not loaded."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from prioq_gui.models.review.cut import Cut

_TICK_MILLISECONDS = 4
_FASTEST = 8
_FRAMES_TO_GO_ON = 24  # loaded ahead, after a wait


class Run(NamedTuple):
    """Playing since a moment. It never changes, so the sound's thread can read it."""

    cut: Cut
    began: float  # by `time.perf_counter`
    origin: float  # the cut's time then
    speed: int
    start: float  # of the part that is played
    end: float
    loops: bool

    def time_at(self, now: float) -> float:
        """It goes on past the end; see `wrapped`."""
        return self.origin + (now - self.began) * self.speed

    def wrapped(self, time: float) -> float | None:
        """None once it is over."""
        if self.loops:
            return self.start + (time - self.start) % (self.end - self.start)
        return time if self.start - 1e-9 <= time < self.end else None


class Player(QObject):
    moved = Signal()
    jumped = Signal()  # by anything but playing on
    changed = Signal()

    def __init__(self, must_wait_for: Callable[[int], bool]) -> None:
        super().__init__()
        self._must_wait_for = must_wait_for
        self.cut = Cut([])
        self.position = self.speed = 0
        self.loops = True
        self.marks: tuple[int | None, int | None] = (None, None)  # in and out
        self.run: Run | None = None  # None while it is stopped or waits
        self._timer = QTimer(self, interval=_TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    @property
    def part(self) -> range:
        first, last = self.marks
        return range(first or 0, self.cut.length if last is None else last + 1)

    @property
    def is_waiting(self) -> bool:
        return bool(self.speed) and self.run is None

    def set_cut(self, cut: Cut) -> None:
        """It stays on its shot and frame, and plays on."""
        old, self.cut = self.cut, cut
        layouts = [[(shot.job, shot.span, shot.view.fps) for shot in e.shots] for e in (old, cut)]
        if layouts[0] == layouts[1]:
            self.run = self.run and self.run._replace(cut=cut)
            return
        self.marks, jobs, position = (None, None), [shot.job for shot in cut.shots], 0
        if old.shots and (here := old.at(self.position))[0].job in jobs:
            position = cut.position_of(jobs.index(here[0].job), here[1])
        self.speed *= bool(cut.shots)
        self.seek(position)

    def seek(self, position: int) -> None:
        self.position = max(min(position, self.cut.length - 1), 0)
        self._start()
        self.moved.emit()

    def step(self, frames: int) -> None:
        position, self.speed = self.position, 0
        for _ in range(abs(frames) if self.cut.shots else 0):
            position = self.cut.step(position, frames)
        self.seek(position)

    def play(self, speed: int) -> None:
        self.speed, part = speed * bool(self.cut.shots), self.part
        if self.speed and self.position not in (part[:-1] if speed > 0 else part[1:]):
            self.position = part[0] if speed > 0 else part[-1]
        self.seek(self.position)

    def shuttle(self, direction: int) -> None:
        """As J and L do: again in the same direction doubles the speed."""
        is_same = self.speed * direction > 0
        self.play(direction * min(abs(self.speed) * 2, _FASTEST) if is_same else direction)

    def set_loops(self, loops: bool) -> None:
        self.loops = loops
        self._start()

    def mark(self, first: int | None, last: int | None) -> None:
        self.marks = first, last
        self._start()

    def upcoming(self) -> Iterator[int]:
        """Each position of the part once, from the playhead on."""
        here, part = self.position, self.part
        part = part if here in part else range(self.cut.length)
        if self.speed < 0:
            yield from range(here, part.start - 1, -1)
            yield from range(part.stop - 1, here, -1)
        else:
            yield from range(here, part.stop)
            yield from range(part.start, here)

    def look_again(self) -> None:
        """Call when a frame has arrived."""
        ahead = islice(self.upcoming(), _FRAMES_TO_GO_ON)
        if self.is_waiting and not any(map(self._must_wait_for, ahead)):
            self._set_going()

    def _start(self) -> None:
        self.run = None
        self._timer.stop()
        if self.speed and self.position not in self.part:
            self.position = self.part[0]
        self.jumped.emit()
        if self.is_waiting and not self._must_wait_for(self.position):
            self._set_going()
        self.changed.emit()

    def _set_going(self) -> None:
        cut, part, is_backwards = self.cut, self.part, self.speed < 0
        origin = cut.time_of(self.position + is_backwards) - 1e-4 * is_backwards
        times = cut.time_of(part.start), cut.time_of(part.stop)
        self.run = Run(cut, time.perf_counter(), origin, self.speed, *times, self.loops)
        self._timer.start()

    def _tick(self) -> None:
        assert self.run is not None
        if (now := self.run.wrapped(self.run.time_at(time.perf_counter()))) is None:
            self.position, self.speed = self.part[-1 if self.speed > 0 else 0], 0
            self.seek(self.position)
        elif (position := self.cut.position_at(now)) != self.position:
            self.position = position
            if self._must_wait_for(position):
                self._start()
            self.moved.emit()
