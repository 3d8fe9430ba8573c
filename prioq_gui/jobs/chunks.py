"""Which frames of a stop are done, and which make up the next task."""

import math
from collections.abc import Iterable
from itertools import islice

SMALLEST_CHUNK = 10
LARGEST_CHUNK = 1000
MOST_FRAMES_IN_A_TASK = 3000  # after which it takes no further chunk
STARTUP_SHARE = 0.003


class StopFrames:
    def __init__(self, frames: list[int], done: set[int], spoken_for: Iterable[int]) -> None:
        self.total = len(frames)
        self.done = done.intersection(frames)
        taken = self.done.union(spoken_for)
        self.unassigned = dict.fromkeys(frame for frame in frames if frame not in taken)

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
