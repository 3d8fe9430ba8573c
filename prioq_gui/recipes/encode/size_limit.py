"""Making a movie as good as it can be within a size."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.running.subprocesses import write_log

_AIM, _NEAR_ENOUGH = 0.96, 0.88  # shares of the limit
_SOUND_SHARE = 0.15
_LEAST_KILOBITS_A_CHANNEL = 16
_LEAST_BITS_A_PIXEL, _LEAST_BITRATE, _MOST_BITRATE = 0.002, 8000, 400e6
_HEADER_BYTES, _BYTES_A_FRAME, _BYTES_A_SOUND_SECOND = 2000, 16, 400
_TRIES = 7


class Budget(NamedTuple):
    limit: float  # in bytes
    seconds: float
    rate: float
    channels: int  # of all its sound tracks

    @property
    def kilobits_a_channel(self) -> int:
        share = _SOUND_SHARE * self.limit * 8 / self.seconds / 1000 / max(self.channels, 1)
        return max(int(share), _LEAST_KILOBITS_A_CHANNEL)

    def bitrate(self, sound_kilobits: float) -> float:
        """What is left for the picture."""
        return (_AIM * self.limit - self._overhead) * 8 / self.seconds - 1000 * sound_kilobits

    @property
    def _overhead(self) -> float:
        a_second = self.rate * _BYTES_A_FRAME + (_BYTES_A_SOUND_SECOND if self.channels else 0)
        return _HEADER_BYTES + self.seconds * a_second

    def check(self, pixels: int) -> None:
        picture = max(_LEAST_BITS_A_PIXEL * pixels * self.rate, _LEAST_BITRATE)
        bits = picture + 1000 * _LEAST_KILOBITS_A_CHANNEL * self.channels
        if self.limit < (least := (bits * self.seconds / 8 + self._overhead) / _AIM):
            raise BadInputError(
                f"{self.seconds:,.1f} s of this picture cannot fit in {self.limit / 1e6:g} MB. "
                f"Allow at least {math.ceil(least / 1e4) / 100:g} MB, lower its height, or trim it."
            )


def fit(movie: Path, limit: float, first: float, encode: Callable[[float], None]) -> None:
    """Have `encode` write the movie at other bitrates until it is just within the limit.

    A picture that is too simple to use the room stays smaller.
    """
    best, tried = movie.with_stem("best"), list[tuple[float, int]]()
    bitrate = min(max(first, _LEAST_BITRATE), _MOST_BITRATE)
    for _ in range(_TRIES):
        encode(bitrate)
        size = movie.stat().st_size
        write_log(f"At {bitrate / 1000:,.0f} kbit/s it has {size:,} bytes, of {limit:,.0f}.")
        fitting = max((other for _, other in tried if other <= limit), default=0)
        if fitting < size <= limit:
            movie.replace(best)
        is_all_it_needs = all(other <= limit for _, other in tried) and size < 1.02 * fitting
        if _NEAR_ENOUGH * limit <= size <= limit or is_all_it_needs:
            break
        tried.append((bitrate, size))
        bitrate = min(max(_next_bitrate(tried, _AIM * limit), 1000), _MOST_BITRATE)
    if not best.exists():
        raise BadInputError(
            f"The movie does not fit in {limit / 1e6:g} MB: the smallest had "
            f"{min(size for _, size in tried) / 1e6:.3g} MB. Allow more, or lower its height."
        )
    best.replace(movie)


def _next_bitrate(tried: list[tuple[float, int]], aim: float) -> float:
    under = max((each for each in tried if each[1] < aim), default=None)
    over = min((each for each in tried if each[1] > aim), default=None)
    if under and over:
        return under[0] + (over[0] - under[0]) * (aim - under[1]) / (over[1] - under[1])
    bitrate, size = tried[-1]
    # Sound and headers do not change with the bitrate, so each further step is a bolder one.
    return float(bitrate * min(max((aim / size) ** (0.9 + 0.3 * len(tried)), 0.25), 4))
