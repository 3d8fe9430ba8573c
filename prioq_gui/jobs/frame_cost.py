"""What one of a job's frames was measured to cost, at any number of samples."""

from itertools import pairwise

from msgspec import Struct


class FrameCost(Struct, kw_only=True, frozen=True):
    startup: float
    points: list[tuple[int, float]]  # samples and seconds, from 1 sample up to the job's own
    can_skip: bool = True  # a frame needs none of those before it

    def seconds(self, samples: int) -> float:
        for (fewer, quick), (more, slow) in pairwise(self.points):
            if samples <= more:
                return quick + (slow - quick) * (samples - fewer) / (more - fewer)
        return self.points[-1][1]
