"""Shots end to end. A position counts frames from the start of the first."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from prioq_gui.api.review import ClipName, ClipView, Showing
from prioq_gui.common.frame_set import FrameSet


class FrameKey(NamedTuple):
    clip: ClipName
    edition: str
    frame: int
    is_draft: bool
    showing: Showing


class Shot:
    def __init__(self, view: ClipView) -> None:
        self.view = view
        self.job = view.clip.job
        self.span = range(view.first, view.first + view.length)
        self.planned, self.shown = FrameSet(view.frames), FrameSet(view.frames_shown)
        self.drafted = FrameSet(view.frames_drafted)
        self.reused, self.changed = FrameSet(view.frames_reused), FrameSet(view.frames_changed)
        self.sent_back = FrameSet(view.frames_sent_back)
        self.flags = {kind: FrameSet(frames) for kind, frames in view.flags.items()}
        self.flagged_count = len({f for each in self.flags.values() for s in each.spans for f in s})
        self.noted = sorted({note.frame for note in view.notes if note.frame is not None})

    @property
    def is_unfinished(self) -> bool:
        return bool(self.drafted) or len(self.shown) < len(self.planned)

    def numbered(self, frame: int) -> int | None:
        """The number that it goes by: on twos, 1 stands for 2 as well. None if it has no frames."""
        return frame - (frame - self.span.start) % self.view.step if self.planned else None

    def key(self, frame: int, showing: Showing) -> FrameKey | None:
        """Of the best picture that there is for this frame."""
        if (shown := self.shown.standing_in_for(frame)) is None:
            return None
        return FrameKey(self.view.clip, self.view.edition, shown, shown in self.drafted, showing)

    def counterpart(self, frame: int, other: "Shot") -> int | None:
        """The other's frame of the same number, or else of the same time from its start."""
        overlaps = other.span.start < self.span.stop and self.span.start < other.span.stop
        has_numbers = overlaps and not (self.view.is_movie or other.view.is_movie)
        seconds = (frame - self.span.start + 0.5) / self.view.fps
        its = frame if has_numbers else other.span.start + int(seconds * other.view.fps)
        return its if its in other.span else None


class Cut:
    def __init__(self, shots: list[Shot]) -> None:
        self.shots = shots
        self.starts = [0, *accumulate(len(shot.span) for shot in shots)]
        self.times = [0.0, *accumulate(len(shot.span) / shot.view.fps for shot in shots)]
        self.length = self.starts[-1]

    def index_at(self, position: int) -> int:
        return min(max(bisect_right(self.starts, position) - 1, 0), len(self.shots) - 1)

    def at(self, position: int) -> tuple[Shot, int]:
        shot = self.shots[index := self.index_at(position)]
        return shot, shot.span.start + position - self.starts[index]

    def position_of(self, index: int, frame: int) -> int:
        span = self.shots[index].span
        return self.starts[index] + min(max(frame - span.start, 0), len(span) - 1)

    def time_of(self, position: int) -> float:
        index = self.index_at(position)
        return self.times[index] + (position - self.starts[index]) / self.shots[index].view.fps

    def index_at_time(self, time: float) -> int:
        return min(max(bisect_right(self.times, time) - 1, 0), len(self.shots) - 1)

    def position_at(self, time: float) -> int:
        index = self.index_at_time(time)
        frames = int((time - self.times[index]) * self.shots[index].view.fps + 1e-6)
        return min(self.starts[index] + max(frames, 0), self.starts[index + 1] - 1)

    def step(self, position: int, direction: int) -> int:
        """The next position with a frame of its own. A shot on twos has every second."""
        index = self.index_at(position)
        shot, frame = self.at(position)
        if direction < 0 and position == self.starts[index] and index:
            shot, frame, index = self.shots[index - 1], self.shots[index - 1].span.stop, index - 1
        found = shot.planned.after(frame) if direction > 0 else shot.planned.up_to(frame - 1)
        if found is not None:
            return self.position_of(index, found)
        is_last = index == len(self.shots) - 1
        return (
            self.starts[index] if direction < 0 else position if is_last else self.starts[index + 1]
        )
