"""Which frames of a stop are done, and which make up the next task."""

import copy
import math
from collections.abc import Iterable
from itertools import islice

SMALLEST_CHUNK = 10
LARGEST_CHUNK = 1000
MOST_FRAMES_IN_A_TASK = 3000  # after which it takes no further chunk
STARTUP_SHARE = 0.003
FLOWING_SECONDS = 0.25  # of work in a chunk, which hides the cost of asking for the next


class StopFrames:
    def __init__(
        self,
        frames: list[int],
        done: set[int],
        spoken_for: Iterable[int],
        arrived: set[int] | None = None,
    ) -> None:
        """With `arrived`, the other frames have yet to come from the stop before."""
        self.total = len(frames)
        self.done = done.intersection(frames)
        taken = self.done.union(spoken_for)
        self.to_come = set() if arrived is None else set(frames) - taken - arrived
        taken |= self.to_come
        self.unassigned = dict.fromkeys(frame for frame in frames if frame not in taken)

    def copy(self) -> "StopFrames":
        twin = copy.copy(self)
        twin.done, twin.to_come = set(self.done), set(self.to_come)
        twin.unassigned = dict(self.unassigned)
        return twin

    def arrive(self, frame: int) -> None:
        if frame in self.to_come:
            self.to_come.remove(frame)
            self.unassigned[frame] = None

    def take(self, count: int) -> list[int]:
        chunk = list(islice(self.unassigned, count))
        for frame in chunk:
            del self.unassigned[frame]
        return chunk


def chunk_size(left: int, at_once: int, startup_seconds: float, frame_seconds: float) -> int:
    """How many frames the next task gets: enough to hide start-up, with some left for each slot.

    A long chunk holds nobody up, because it can give way between frames.
    """
    worthwhile = startup_seconds / STARTUP_SHARE / frame_seconds if frame_seconds > 0 else 0
    wanted = min(max(math.ceil(worthwhile), SMALLEST_CHUNK), LARGEST_CHUNK)
    return min(wanted, math.ceil(left / at_once))


def flowing_chunk_size(left: int, at_once: int, frame_seconds: float) -> int:
    """For a task that asks for more as it goes, and so holds back no frame from a free slot."""
    wanted = int(FLOWING_SECONDS / frame_seconds) if frame_seconds > 0 else 1
    return max(min(wanted, left // at_once), 1)
