"""Orders in which to render frames, so that a whole shot can be judged early."""

from collections import deque
from collections.abc import Sequence

_COARSEST = 8


def coarse_to_fine(frames: list[int]) -> list[int]:
    """Every eighth frame, then those that make it every fourth, every second, and all."""
    passes = (frames[:: _COARSEST >> halvings] for halvings in range(_COARSEST.bit_length()))
    return list(dict.fromkeys(frame for each in passes for frame in each))


def spread_out(frames: list[int], rest: Sequence[int] = (), previews: int = 9) -> list[int]:
    """The first, last, middle and further middle frames, and then the others as in `rest`."""
    early = [0, len(frames) - 1]
    spans = deque([(0, len(frames) - 1)])
    while len(early) < previews:
        low, high = spans.popleft()
        early.append((low + high) // 2)
        spans += [(low, early[-1]), (early[-1], high)]
    return list(dict.fromkeys([*(frames[index] for index in early), *rest, *frames]))
