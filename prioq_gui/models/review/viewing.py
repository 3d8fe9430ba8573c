"""The jobs in the viewer: their clips, kept up to date, and the frames that it needs next."""

import time
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace
from PySide6.QtCore import QObject, QSizeF, Signal

from prioq_gui.api.protocol import Show
from prioq_gui.api.review import ClipName, Showing
from prioq_gui.api.review_requests import Examine, GetClips
from prioq_gui.common.errors import BadInputError
from prioq_gui.models.formatting import tr
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.review.comparison import Comparison
from prioq_gui.models.review.cut import Cut, FrameKey, Shot
from prioq_gui.models.review.frame_cache import FrameCache
from prioq_gui.models.review.player import Player
from prioq_gui.models.review.sound import Sound
from prioq_gui.models.session import Session

USUAL_CACHE_MB = 2000

_SECONDS_BETWEEN_FETCHES = 0.4
_SECONDS_BETWEEN_PLANS = 0.25
_FRAMES_AHEAD, _FRAMES_BEHIND = 1000, 3
_RUN_BACKWARDS = 24  # frames of a movie that are decoded forwards, to be played backwards


class Viewing(QObject):
    cut_changed = Signal()
    picture_changed = Signal()
    failed = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, connection = session, session.connection
        self.job_ids: list[int] = []
        self.problem = ""  # to show while there is no shot
        self.showing = Showing()
        self.room = QSizeF(1280, 720)  # for the picture, in the screen's own pixels
        self.zoom: float | None = None  # the screen's pixels for one of the picture's; None fits
        self.cache = FrameCache(connection, 0)
        self.player = Player(self._must_wait_for)
        self.sound = Sound(connection, self.player)
        self.comparison = Comparison(connection)
        self._shots: dict[int, Shot] = {}
        self._stale: set[int] = set()
        self._showings: dict[Shot, Showing] = {}
        self._wanted_frame: int | None = None
        self._planned = 0.0
        self._clips = Refresher(connection, self._fetch_clips, _SECONDS_BETWEEN_FETCHES)
        session.queue_copy.jobs_changed.connect(self._follow)
        self.cache.arrived.connect(self._take_frame)
        self.player.jumped.connect(self.plan)
        self.player.moved.connect(self._keep_up)
        self.comparison.changed.connect(self._keep_up)
        self.sound.failed.connect(self.failed)

    @property
    def cut(self) -> Cut:
        return self.player.cut

    @property
    def here(self) -> tuple[Shot, int] | None:
        return self.cut.at(self.player.position) if self.cut.shots else None

    def open(self, job_ids: list[int], frame: int | None = None) -> None:
        self.close()
        self.job_ids, self._stale, self._wanted_frame = job_ids, set(job_ids), frame
        self._clips.restart()

    def close(self) -> None:
        self._clips.stop()
        self.problem = ""
        self.job_ids, self._shots, self.zoom, self.showing = [], {}, None, Showing()
        self.comparison.choose(None)
        self._arrange()
        self.cache.clear()
        self.sound.close()

    def reorder(self, job_ids: list[int]) -> None:
        self.job_ids = [*job_ids, *(job for job in self.job_ids if job not in job_ids)]
        self._arrange()

    def show_as(self, showing: Showing) -> None:
        self.showing = showing
        self.resize(self.room, self.zoom)

    def resize(self, room: QSizeF, zoom: float | None) -> None:
        self.room, self.zoom, self._showings = room, zoom, {}
        self.plan()
        self.picture_changed.emit()

    def keys_at(self, position: int) -> tuple[FrameKey | None, FrameKey | None]:
        """Its own picture, and the one that it is compared with."""
        shot, frame = self.cut.at(position)
        if (showing := self._showings.get(shot)) is None:
            showing = self._showings[shot] = replace(self.showing, least_width=self._width(shot))
        other = self.comparison.other_of(shot)
        its = shot.counterpart(frame, other) if other else None
        return shot.key(frame, showing), other.key(
            its, showing
        ) if other and its is not None else None

    def is_current(self, key: FrameKey) -> bool:
        """Whether it is shown as frames are now."""
        shot = self._shots.get(key.clip.job)
        return shot is not None and key.showing == self._showings.get(shot)

    def plan(self) -> None:
        self._planned = time.monotonic()
        self.cache.most_bytes = self._session.preferences.get("viewer_mb", USUAL_CACHE_MB) * 10**6
        positions = self._positions() if self.cut.shots else ()
        self.cache.want(key for each in positions for key in self.keys_at(each) if key)
        if self.cache.frames:
            self.sound.follow()
        self.player.look_again()

    def _positions(self) -> Iterator[int]:
        here, ahead = self.player.position, islice(self.player.upcoming(), _FRAMES_AHEAD)
        yield here
        while run := [*islice(ahead, _RUN_BACKWARDS)]:
            is_movie = self.cut.at(run[0])[0].view.is_movie
            yield from reversed(run) if self.player.speed < 0 and is_movie else run
            if run[0] == here and not self.player.speed:
                yield from range(max(here - _FRAMES_BEHIND, 0), here)

    def _width(self, shot: Shot) -> int:
        """The picture's, halved for as long as no detail is lost on screen."""
        width, height, room = shot.view.width, max(shot.view.height, 1), self.room
        needed = min(room.width(), room.height() * width / height)
        needed = needed if self.zoom is None else self.zoom * width
        while width // 2 >= max(needed, 1):
            width //= 2
        return 0 if width == shot.view.width else width

    def _must_wait_for(self, position: int) -> bool:
        """Not for a frame that the cache has no room for yet."""
        keys = [key for key in self.keys_at(position) if key and key not in self.cache.frames]
        return any(position == self.player.position or self.cache.is_wanted(key) for key in keys)

    def _keep_up(self) -> None:
        if self.player.run is None or time.monotonic() - self._planned > _SECONDS_BETWEEN_PLANS:
            self.plan()
        self.picture_changed.emit()

    def _take_frame(self, key: FrameKey, is_new_size: bool) -> None:
        if self.cut.shots and key in self.keys_at(self.player.position):
            self.picture_changed.emit()
        if len(self.cache.frames) == 1 or is_new_size:
            self.plan()
            self._examine()
        self.player.look_again()

    def _examine(self) -> None:
        """Only once a picture is up, so that looking for flags does not hold that back."""
        jobs = [shot.job for shot in self.cut.shots if shot.shown and not shot.view.is_examined]
        if jobs and self.cache.frames:
            self._session.spawn(self._session.connection.send(Examine(jobs)))

    def _follow(self, job_ids: set[int]) -> None:
        known = self._session.queue_copy.jobs
        stale = job_ids.intersection(self.job_ids)
        if gone := stale.difference(known):  # they return if they are restored
            self._shots = {job: shot for job, shot in self._shots.items() if job not in gone}
            self._stale, stale = self._stale - gone, stale - gone
            self.problem = tr("That job has been removed.")
            self._arrange()
        if self.job_ids and any(job.draft for job in self._session.queue_copy.find(job_ids)):
            stale |= {job for job, shot in self._shots.items() if shot.is_unfinished}
        if stale or self.comparison.against in job_ids:
            self._stale |= stale
            self._clips.request()

    def refresh(self) -> None:
        self._stale.update(self._shots)
        self._clips.request()

    async def _fetch_clips(self) -> None:
        names = [ClipName(job) for job in dict.fromkeys(self.job_ids) if job in self._stale]
        self._stale = set()
        try:
            views = await self._session.connection.send(GetClips(names)) if names else []
        except BadInputError as error:
            self.problem = str(error)
            self.failed.emit(self.problem)
            self.picture_changed.emit()
            return
        self._shots |= {view.clip.job: Shot(view) for view in views}
        self._arrange()
        if self._wanted_frame is not None and self.cut.shots:
            self.player.seek(self.cut.position_of(0, self._wanted_frame))
        self._wanted_frame = None
        self._examine()
        queue_copy = self._session.queue_copy
        for job in [name.job for name in names if name.job not in queue_copy.jobs]:
            old = await self._session.connection.send(Show(job, False, False))
            queue_copy.add_older([old], is_all=False)

    def _arrange(self) -> None:
        shots = [self._shots[job] for job in self.job_ids if job in self._shots]
        self._showings = {}
        self.player.set_cut(Cut(shots))
        self.comparison.follow(shots)
        self.plan()
        self.cut_changed.emit()
        self.picture_changed.emit()
