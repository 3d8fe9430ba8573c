"""Timecode as a count of frames, with or without dropped numbers."""

import re
from fractions import Fraction
from typing import NamedTuple, Self

TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d\d\d?)")


class Timecode(NamedTuple):
    frame: int  # since midnight
    per_second: int
    dropped: int = 0  # numbers that each minute skips, except every tenth minute

    @classmethod
    def of(cls, text: str, rate: Fraction) -> Self:
        """Midnight, unless the text is a timecode."""
        per_second = max(round(rate), 1)
        if not (found := TIMECODE.fullmatch(text)):
            return cls(0, per_second)
        drops = found[4] != ":" and rate.denominator == 1001 and per_second % 30 == 0
        dropped, minutes = per_second // 15 if drops else 0, 60 * int(found[1]) + int(found[2])
        number = (60 * minutes + int(found[3])) * per_second + int(found[5])
        return cls(number - dropped * (minutes - minutes // 10), per_second, dropped)

    @property
    def _ten_minutes(self) -> int:
        return 600 * self.per_second - 9 * self.dropped

    def later(self, frames: int) -> Self:
        return self._replace(frame=(self.frame + frames) % (144 * self._ten_minutes))

    @property
    def separator(self) -> str:
        return ";" if self.dropped else ":"

    def __str__(self) -> str:
        tens, rest = divmod(self.frame, self._ten_minutes)
        minutes = max(rest - self.dropped, 0) // (60 * self.per_second - self.dropped)
        seconds, frame = divmod(self.frame + self.dropped * (9 * tens + minutes), self.per_second)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return f"{clock}{self.separator}{frame:02}"

    def signs(self, frames_on: str) -> list[str]:
        """Each separator, and for each digit an expression of ffmpeg's, as `frames_on` is."""
        tens, dropped, rate = self._ten_minutes, self.dropped, self.per_second
        number = f"mod({frames_on}+{self.frame},{144 * tens})"
        if dropped:
            minutes = f"floor(max(mod({number},{tens})-{dropped},0)/{60 * rate - dropped})"
            number = f"({number}+{dropped}*(9*floor({number}/{tens})+{minutes}))"
        signs = []
        for unit, wrap, after in (
            (3600 * rate, 24, ":"),
            (60 * rate, 60, ":"),
            (rate, 60, self.separator),
            (1, rate, ""),
        ):
            value = f"mod(floor({number}/{unit}),{wrap})"
            powers = (100, 10, 1) if wrap > 100 else (10, 1)
            signs += [*(f"mod(floor({value}/{power}),10)" for power in powers), *after]
        return signs
