"""Which of a job's files are its frames or its movie. None of them is touched."""

import os
from typing import Any

import msgspec

from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.file_types import IMAGES, VIDEOS, extension_of
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.planning.source_files import files_of

Pictures = dict[int, str]  # paths, by frame
_ALTERING = ("slate", "trim", "aspect", "size")  # settings of an Encode stop


def planned_frames(live: LiveJob) -> list[int]:
    return sorted(unpack_frames(live.job.plan.stops[0].frames))


def made_pictures(live: LiveJob) -> tuple[int, Pictures]:
    """Those of the first stop that has made any, with its index."""
    for index, stop in enumerate(live.job.plan.stops):
        files = live.made_at(index) if stop.recipe != "deliver" else []
        if stop.frames:
            done = live.frames_made(index)
            files = [file for file in files if file.frame in done]
        if pictures := _numbered(files):
            return index, pictures
    return 0, {}


def source_pictures(live: LiveJob) -> Pictures:
    source = live.job.plan.source
    return _numbered(files_of(source)) if source.kind in ("sequence", "image") else {}


def made_movie(live: LiveJob) -> Passenger | None:
    """The first that shows the whole shot, or else any; none while it is to be made again."""
    done = [at for at in live.stops if at.is_done]
    done.sort(
        key=lambda at: at.stop.recipe == "deliver" or any(map(at.stop.settings.get, _ALTERING))
    )
    files = (file for at in done for file in live.made_at(at.index))
    return next((file for file in files if extension_of(file.path) in VIDEOS), None)


def reading_after(live: LiveJob, stop: int) -> dict[str, Any]:
    """How the job's next conversion reads that stop's files, so that the viewer agrees with it."""
    stops = live.job.plan.stops
    readers = [each.settings for each in stops[stop + 1 :] if "colour_space" in each.settings]
    settings = readers[0] if readers else {"look": stops[0].settings.get("look")}
    if not readers and stop > 0:  # the scene's view has been applied
        return {}
    return {key: settings[key] for key in Reading.__struct_fields__ if key in settings}


def pixel_aspect(live: LiveJob) -> float:
    plan = live.job.plan
    if stored := plan.source.facts.get("description", {}).get("geometry"):
        return msgspec.convert(stored, Geometry).upright.pixel_aspect
    return float((plan.stops[0].settings.get("look") or {}).get("pixel_aspect") or 1)


def before_patch(live: LiveJob, now: Pictures, kept: dict[str, str]) -> Pictures:
    """The frames as they were before some were made again. `kept` has the copies, by name."""
    since = live.progress.newest_run
    again = {f.passenger.path for f in live.files.values() if f.task >= since and not f.stop}
    before = {f: kept.get(os.path.basename(p)) if p in again else p for f, p in now.items()}
    return {frame: path for frame, path in before.items() if path}


def before_update(live: LiveJob, now: Pictures, old: Pictures, kept: dict[str, str]) -> Pictures:
    """Likewise, before it started afresh. `old` are the frames whose paths it has not taken."""
    if live.job.earlier_output != live.job.plan.stops[0].folder:
        return old
    copies = {
        f.passenger.path for f in live.files.values() if f.passenger.seconds_saved is not None
    }
    before = {f: kept.get(os.path.basename(p), p * (p in copies)) for f, p in now.items()}
    return {frame: path for frame, path in before.items() if path} | old


def _numbered(files: list[Passenger]) -> Pictures:
    pictures = [file for file in files if extension_of(file.path) in IMAGES]
    if any(file.frame is None for file in pictures):
        return {number: file.path for number, file in enumerate(pictures, 1)}
    return {file.frame or 0: file.path for file in reversed(pictures)}
