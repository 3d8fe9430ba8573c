"""What each number in a file's name is: a version, a label such as 4k, or the frame."""

import os
import re
from itertools import pairwise
from typing import NamedTuple

from prioq_gui.common import limits
from prioq_gui.common.file_versions import VERSION_MARK

# A dash is a minus only at the start or after a dot or underscore. Elsewhere it separates.
_NUMBER = re.compile(r"(?:(?<![^._])-)?[0-9]+")
_BEFORE_VERSION = re.compile(VERSION_MARK + "$")
# A renderer that is told to write "shot_v2" writes "shot_v20001.png".
_VERSION_WITH_FRAME = range(5, 8)
_LABEL = re.compile(
    r"(?<![0-9])(?:[0-9]{3,5}x[0-9]{3,5}|[1-9][0-9]?k|(?:360|480|540|576|720|1080|1440|2160)[pi]"
    r"|[1-9][0-9]*(?:bits?|fps|mm|px|dpi|spp)|[23]d|[1-4]x"
    r"|(?<![a-z])(?:(?:rec|bt)\.?(?:601|709|2020|2100)|aces2065-1))(?![a-z0-9])",
    re.IGNORECASE,
)
_BEFORE_SHOT = re.compile(r"(?<![a-z])(?:sh|shot|sq|seq|sc|scene|ep|take|tk)[._ -]?$", re.I)
_USUAL_FIRST_FRAME = "1001"
_LARGEST_STEP = 4


class Numbered(NamedTuple):
    """A name, cut around one of its numbers."""

    head: str
    digits: str
    tail: str

    @property
    def width(self) -> int:
        return len(self.digits.lstrip("-"))


def numbers_in(name: str, with_labels: bool = False) -> list[Numbered]:
    """Each number that could be the frame's, from left to right."""
    stem = os.path.splitext(name)[0]
    labels = [] if with_labels else [range(*found.span()) for found in _LABEL.finditer(stem)]
    numbers = []
    for found in _NUMBER.finditer(stem):
        number = Numbered(name[: found.start()], found[0], name[found.end() :])
        if abs(int(number.digits)) > limits.FRAME_NUMBER:
            return []  # a time or a serial number, so the file stands alone
        is_version = _BEFORE_VERSION.search(number.head) and number.width not in _VERSION_WITH_FRAME
        if not is_version and not any(found.end() - 1 in label for label in labels):
            numbers.append(number)
    return numbers


def frame_numbers(names: list[str]) -> list[Numbered]:
    """Each numbered name, cut around its frame. Names of one shape decide together where it is."""
    shapes: dict[tuple[str, int], list[list[Numbered]]] = {}
    for name in names:
        if numbers := numbers_in(name):
            shapes.setdefault((_NUMBER.sub("/", name), len(numbers)), []).append(numbers)
    found: list[Numbered] = []
    for alike in shapes.values():
        *earlier, last = zip(*alike, strict=True)
        found += next((each for each in reversed(earlier) if _outranks(each, last)), last)
    return found


def _outranks(earlier: tuple[Numbered, ...], last: tuple[Numbered, ...]) -> bool:
    """Whether an earlier number counts the frames, as in `a_0001_cam2`, and not the last one."""
    runs, last_runs = (len({(n.head, n.tail) for n in each}) for each in (earlier, last))
    values = sorted({int(number.digits) for number in earlier})
    step = min((later - value for value, later in pairwise(values)), default=0)
    if runs == len(earlier) or step > _LARGEST_STEP or is_shot_number(earlier[0]):
        return False
    if min(number.width for number in earlier) > max(number.width for number in last):
        # Cameras and eyes are few, and are joined to their word. Frames are many.
        return runs < last_runs or last[0].head[-1:].isalpha()
    like_a_frame = last[0].digits.startswith("0") or last[0].digits == _USUAL_FIRST_FRAME
    return len({number.digits for number in last}) == 1 and not like_a_frame


def is_shot_number(number: Numbered) -> bool:
    """Such as the number of `sh0010` or `shot_010`, but not of `shot_0001`."""
    found = _BEFORE_SHOT.search(number.head)
    return found is not None and (number.width < 4 or found[0].lower() in ("sh", "sq"))
