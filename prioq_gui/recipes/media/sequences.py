"""Numbered files: which belong together, and what each frame is called."""

import os
import re
from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct

from prioq_gui.common import limits

_DIGITS = re.compile(r"[0-9]+")
_VERSION_MARK = re.compile(r"(?:^|[._ -])v$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"#+|@+|%0?[0-9]*d|\$F[0-9]*")


class Pattern(Struct, frozen=True):
    folder: str
    head: str
    pad: int
    tail: str

    def name(self, frame: int) -> str:
        sign = "-" if frame < 0 else ""
        return f"{self.head}{sign}{abs(frame):0{self.pad}d}{self.tail}"

    def path(self, frame: int) -> str:
        return os.path.join(self.folder, self.name(frame))

    @property
    def text(self) -> str:
        return os.path.join(self.folder, f"{self.head}{'#' * self.pad}{self.tail}")

    @property
    def stem(self) -> str:
        """A name for the whole sequence; frames called only by number go by their folder."""
        name = self.head.rstrip("._- ") + os.path.splitext("x" + self.tail)[0][1:]
        return name.lstrip("._- ") or os.path.basename(self.folder) or "frames"


def split_name(name: str) -> tuple[str, str, str] | None:
    """What precedes the frame number, its digits, and what follows. `_v2` is no frame number."""
    for found in reversed(list(_DIGITS.finditer(os.path.splitext(name)[0]))):
        head, digits = name[: found.start()], found[0]
        if int(digits) > limits.FRAME_NUMBER:
            return None
        if not _VERSION_MARK.search(head):
            if head == "-" or head.endswith((".-", "_-")):
                head, digits = head[:-1], f"-{digits}"
            return head, digits, name[found.end() :]
    return None


def group_names(folder: str, names: Iterable[str]) -> dict[Pattern, list[int]]:
    """The numbered names among these, as sequences with their frames in order."""
    numbered: dict[tuple[str, str], list[str]] = {}
    for name in names:
        if parts := split_name(name):
            numbered.setdefault((parts[0], parts[2]), []).append(parts[1])
    for head, tail in list(numbered):
        # In f-0001, f0000, f0001 the dash is a minus; without a frame 0 it is only a separator.
        if head.endswith("-") and 0 in map(int, numbered.get((head[:-1], tail), ())):
            below = numbered[head, tail]
            if all(int(digits) > 0 for digits in below):
                numbered[head[:-1], tail] += [f"-{digits}" for digits in below]
                del numbered[head, tail]
    groups: dict[Pattern, list[int]] = {}
    for (head, tail), numbers in numbered.items():
        bare = [number.lstrip("-") for number in numbers]
        pads = {len(digits) for digits in bare if digits[0] == "0"} | {min(map(len, bare))}
        for number, digits in zip(numbers, bare, strict=True):
            pad = max(pad for pad in pads if pad <= len(digits))
            groups.setdefault(Pattern(folder, head, pad, tail), []).append(int(number))
    return {pattern: sorted(set(frames)) for pattern, frames in groups.items()}


class Folders:
    """Lists each folder once, so that a thousand dropped frames cost one listing."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[Pattern, list[int]]] = {}
        self._by_name: dict[str, dict[str, Pattern]] = {}

    def sequence_of(self, path: str) -> tuple[Pattern, list[int]] | None:
        """The sequence that a frame's path, or a pattern such as `a.####.exr`, stands for."""
        folder, name = os.path.split(path)
        groups = self._list(folder)
        if (pattern := self._by_name[folder].get(name)) is not None:
            return (pattern, groups[pattern]) if len(groups[pattern]) > 1 else None
        if os.path.lexists(path):
            return None
        for found in reversed(list(_PLACEHOLDER.finditer(name))):
            ends = (name[: found.start()], name[found.end() :])
            if matches := [each for each in groups if (each.head, each.tail) == ends]:
                pattern = max(matches, key=lambda each: (each.text == path, len(groups[each])))
                return pattern, groups[pattern]
        return None

    def _list(self, folder: str) -> dict[Pattern, list[int]]:
        if folder not in self._groups:
            groups = self._groups[folder] = group_names(folder, names_in(folder))
            self._by_name[folder] = {
                pattern.name(frame): pattern for pattern in groups for frame in groups[pattern]
            }
        return self._groups[folder]


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def usual_step(frames: list[int]) -> int:
    """The step between frames, such as 2 on twos. It is 1 if they have no steady rhythm."""
    steps = [later - earlier for earlier, later in pairwise(frames)]
    smallest = min(steps, default=1)
    return smallest if all(step % smallest == 0 for step in steps) else 1
