"""A job, or an earlier version of it, as a clip to play."""

import asyncio
import os
import zlib
from dataclasses import dataclass, field

from msgspec.structs import replace

from prioq_gui.api.review import ClipName, Version
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames
from prioq_gui.jobs import clips
from prioq_gui.jobs.clips import Clip, MovieFacts
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import DROPPED
from prioq_gui.recipes.encode.plan import USUAL_FPS
from prioq_gui.recipes.media.sequences import names_in, usual_step
from prioq_gui.service.queue import Queue
from prioq_gui.service.review import clip_files as files
from prioq_gui.service.review.decoders import Decoders
from prioq_gui.service.review.versions import Versions

_CARD_SECONDS = 2
_SECONDS_KEPT = 300.0


@dataclass(kw_only=True)
class Found:
    clip: Clip
    edition: str
    frames: str = ""  # all that it will have
    drafted: list[int] = field(default_factory=list)
    problem: str = ""
    search_path: str | None = None


class Clips:
    def __init__(self, queue: Queue, decoders: Decoders) -> None:
        self._queue, self._decoders = queue, decoders
        self._found: dict[ClipName, Found] = {}
        self._movies: dict[tuple[str, object], MovieFacts] = {}
        self._forgetting: asyncio.TimerHandle | None = None

    async def last_found(self, name: ClipName) -> Found:
        """As the viewer was last told of it, since a long job is slow to look up for each frame."""
        if name not in self._found:
            return await self.find(self._queue.find(name.job), name.version, Versions(self._queue))
        self._keep_for_a_while()
        return self._found[name]

    async def find(self, live: LiveJob, version: Version, versions: Versions) -> Found:
        found = await self._build(live, version, versions)
        self._found.pop(name := ClipName(live.id, version), None)
        self._found[name] = found
        if len(self._found) > 2 * limits.SHOTS_IN_A_CUT:
            del self._found[next(iter(self._found))]
        self._keep_for_a_while()
        return found

    def versions_of(self, live: LiveJob, own: Found, versions: Versions) -> list[Version]:
        source, draft = live.job.plan.source, versions.draft_of(live)
        has_result = files.made_movie(live) if own.clip.movie else files.made_pictures(live)[1]
        has: dict[Version, object] = {
            "previous": self._was_remade(live) or versions.previous_of(live),
            "draft": draft and draft.progress.pictures,
            "movie": not own.clip.movie and files.made_movie(live),
            "source": source.kind in ("video", "sequence", "image") and has_result,
        }
        return [version for version, is_there in has.items() if is_there]

    async def own(self, live: LiveJob) -> Found:
        """Its frames if it has any, and otherwise its movie. No draft stands in."""
        planned, (stop, pictures) = files.planned_frames(live), files.made_pictures(live)
        movie = files.made_movie(live)
        if pictures or (planned and not movie):
            return self._of_pictures(live, pictures, stop, planned if stop == 0 else [])
        if movie and not files.source_pictures(live):
            return await self._of_movie(live, movie.path, movie.mtime_ns)
        return await self._of_source(live)

    async def _build(self, live: LiveJob, version: Version, versions: Versions) -> Found:
        if version == "own":
            return self._with_draft(live, await self.own(live), versions)
        if version == "source":
            return await self._of_source(live)
        if version == "movie" and (movie := files.made_movie(live)):
            first = (await self.own(live)).clip.first
            return await self._of_movie(live, movie.path, movie.mtime_ns, first)
        if version == "previous" and self._was_remade(live):
            return self._as_it_was(live)
        other = {"previous": versions.previous_of, "draft": versions.draft_of}.get(version)
        if other and (job := other(live)):
            return await self.own(self._queue.find(job.id))
        clip = self._card(live)
        return Found(clip=clip, edition="", problem="It has no such version.")

    def _with_draft(self, live: LiveJob, own: Found, versions: Versions) -> Found:
        missing = set(files.planned_frames(live)).difference(own.clip.pictures)
        if missing and not own.clip.movie and (draft := versions.draft_of(live)):
            pictures = files.made_pictures(self._queue.find(draft.id))[1]
            own.drafted = sorted(missing.intersection(pictures))
            own.clip.pictures |= {frame: pictures[frame] for frame in own.drafted}
            own.clip.within = own.clip.within or draft.job.plan.within
        return own

    def _was_remade(self, live: LiveJob) -> bool:
        is_patched = live.progress.newest_run and self._queue.home.earlier_folder(live.id).exists()
        return bool(is_patched or live.job.earlier_output)

    def _as_it_was(self, live: LiveJob) -> Found:
        folder = str(self._queue.home.earlier_folder(live.id))
        kept = {name: os.path.join(folder, name) for name in names_in(folder)}
        now = files.made_pictures(live)[1]
        if live.progress.newest_run and kept:
            pictures = files.before_patch(live, now, kept)
        else:
            old = self._queue.store.with_history(lambda past: past.frames_before(live.job))
            pictures = files.before_update(live, now, old, kept)
        found = self._of_pictures(live, pictures, 0, [])
        found.clip.name = os.path.basename(next(iter(live.job.earlier_files), found.clip.name))
        found.clip.within = found.clip.within and [*found.clip.within, folder]
        return found

    async def _of_source(self, live: LiveJob) -> Found:
        source = live.job.plan.source
        if source.kind == "video":
            return await self._of_movie(live, source.path, source.stamp)
        found = self._of_pictures(live, files.source_pictures(live), DROPPED, [])
        found.edition += "-source"
        if live.progress.end and not found.clip.pictures:
            found.problem = "It has no pictures to show."
        return found

    def _of_pictures(
        self, live: LiveJob, pictures: files.Pictures, stop: int, planned: list[int]
    ) -> Found:
        clip, frames = self._card(live), planned or sorted(pictures)
        if frames:
            clip.first, clip.step = frames[0], usual_step(frames)
            clip.length = frames[-1] - frames[0] + clip.step
        clip.pictures, clip.reading = pictures, files.reading_after(live, stop)
        return Found(clip=clip, edition=live.edition, frames=format_frames(frames))

    async def _of_movie(self, live: LiveJob, path: str, stamp: object, first: int = 1) -> Found:
        is_source = path == live.job.plan.source.path
        reading = files.reading_after(live, DROPPED) if is_source else {}
        found = Found(clip=self._card(live), edition=f"{zlib.crc32(f'{path}{stamp}'.encode()):x}")
        found.search_path = self._decoders.search_path(live.job)
        if (facts := self._movies.get((path, stamp))) is None:
            frame = clips.Frame(path=path, index=0, reading=reading, within=found.clip.within)
            try:
                facts = await self._decoders.ask(
                    clips.Describe(frame), MovieFacts, found.search_path
                )
            except (PrioQError, OSError) as error:
                found.problem = str(error)
                return found
            self._movies[path, stamp] = facts
        spare = {facts.width - found.clip.width, facts.height - found.clip.height}
        size = found.clip if spare <= {0, 1} else facts  # an odd size was padded
        found.clip = replace(
            found.clip,
            first=first,
            length=facts.frames,
            fps=facts.fps,
            width=size.width,
            height=size.height,
            pixel_aspect=facts.pixel_aspect,
            movie=path,
            sound=path if facts.has_sound else "",
            reading=reading,
        )
        found.frames = f"{first}-{first + facts.frames - 1}"
        return found

    def _card(self, live: LiveJob) -> Clip:
        source, stops = live.job.plan.source, live.job.plan.stops
        rates = (stop.settings.get("frames_fps") for stop in stops)
        fps = next(filter(None, rates), source.fps or USUAL_FPS)
        return Clip(
            name=live.job.title,
            first=1,
            length=max(round(_CARD_SECONDS * fps), 1),
            fps=fps,
            width=source.width,
            height=source.height,
            pixel_aspect=files.pixel_aspect(live),
            within=live.job.plan.within,
        )

    def _keep_for_a_while(self) -> None:
        def forget() -> None:
            self._found.clear()
            self._movies.clear()

        if self._forgetting is not None:
            self._forgetting.cancel()
        self._forgetting = asyncio.get_running_loop().call_later(_SECONDS_KEPT, forget)


def check_shot_count(count: int) -> None:
    if not 1 <= count <= limits.SHOTS_IN_A_CUT:
        raise BadInputError(f"A cut has from 1 to {limits.SHOTS_IN_A_CUT} shots, not {count:,}.")
