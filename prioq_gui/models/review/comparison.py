"""What each shot is compared with, and which of its frames differ from that."""

import asyncio
from itertools import chain, islice
from typing import Literal

from PySide6.QtCore import QObject, Signal

from prioq_gui.api.review import ClipName, Version
from prioq_gui.api.review_requests import FindChanges, GetClips
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.review.cut import Shot

Mode = Literal["wipe", "flip", "difference"]
Against = Version | int | None  # a version of each shot, or one job for all
_Pair = tuple[ClipName, str, ClipName, str]  # two clips, each with its edition

_PAIRS_AT_ONCE = 12


class Comparison(QObject):
    changed = Signal()

    def __init__(self, connection: QueueConnection) -> None:
        super().__init__()
        self._connection = connection
        self.against: Against = None
        self.mode: Mode = "wipe"
        self.is_flipped = False
        self._shots: list[Shot] = []
        self._others: dict[ClipName, Shot] = {}
        self._differs: dict[_Pair, dict[int, bool]] = {}
        self._clips = Refresher(connection, self._fetch_others)
        self._changes = Refresher(connection, self._find_changes)

    def choose(self, against: Against) -> None:
        self.against, self._others, self.is_flipped = against, {}, False
        self._changes.stop()
        self._clips.restart()
        self.changed.emit()

    def set_mode(self, mode: Mode) -> None:
        """Flipping again shows the other side."""
        self.is_flipped = mode == "flip" and not (self.mode == "flip" and self.is_flipped)
        self.mode = mode
        self.changed.emit()

    def follow(self, shots: list[Shot]) -> None:
        self._shots = shots
        self._clips.request()

    @property
    def is_busy(self) -> bool:
        waits = any(self._name_for(shot) and not self.other_of(shot) for shot in self._shots)
        return waits or not all(each[1] for each in map(self.changes_in, self._shots) if each)

    def other_of(self, shot: Shot) -> Shot | None:
        return self._others.get(name) if (name := self._name_for(shot)) else None

    def changes_in(self, shot: Shot) -> tuple[list[int], bool] | None:
        """The frames that differ, and whether all are compared. None if none could be the same."""
        if (other := self.other_of(shot)) is None or not _may_match(shot, other):
            return None
        differs = self._differs.get(_pair(shot, other), {})
        is_all = len(differs) >= len(shot.shown) - len(shot.drafted)
        return sorted(frame for frame, does in differs.items() if does), is_all

    def _name_for(self, shot: Shot) -> ClipName | None:
        if isinstance(self.against, int):
            return ClipName(self.against)
        has_it = self.against is not None and self.against in shot.view.versions
        return ClipName(shot.job, self.against) if self.against and has_it else None

    async def _fetch_others(self) -> None:
        names = [*dict.fromkeys(filter(None, map(self._name_for, self._shots)))]
        views = await self._connection.send(GetClips(names)) if names else []
        self._others = {view.clip: Shot(view) for view in views}
        pairs = {_pair(shot, other) for shot in self._shots if (other := self.other_of(shot))}
        self._differs = {pair: self._differs.get(pair, {}) for pair in pairs}
        self._changes.request()
        self.changed.emit()

    async def _find_changes(self) -> None:
        for shot in self._shots:
            if (other := self.other_of(shot)) is not None and _may_match(shot, other):
                await self._compare(shot, other, self._differs.setdefault(_pair(shot, other), {}))

    async def _compare(self, shot: Shot, other: Shot, differs: dict[int, bool]) -> None:
        frames = (f for f in chain(*shot.shown.spans) if f not in differs and f not in shot.drafted)
        while batch := [*islice(frames, _PAIRS_AT_ONCE)]:
            its = {frame: shot.counterpart(frame, other) for frame in batch}
            pairs = [(own, n) for own, n in its.items() if n is not None and n in other.shown]
            request = FindChanges(shot.view.clip, other.view.clip, pairs)
            same = {own for own, _ in pairs}.difference(await self._connection.send(request))
            differs |= {frame: frame not in same for frame in batch}
            self.changed.emit()
            await asyncio.sleep(0)


def _pair(shot: Shot, other: Shot) -> _Pair:
    return shot.view.clip, shot.view.edition, other.view.clip, other.view.edition


def _may_match(shot: Shot, other: Shot) -> bool:
    one, two = shot.view, other.view
    is_alike = (one.is_movie, one.width, one.height) == (two.is_movie, two.width, two.height)
    return is_alike and two.clip.version in ("own", "previous")
