"""The list from which a cut's movie is made, as the source of a job."""

import os
from collections import Counter
from pathlib import Path

import msgspec

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.wording import counted
from prioq_gui.jobs.clips import CUT_FORMAT, Clip, CutList
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.programs.find import Tools

_USUAL_SIZE = (1280, 720)


def read_cut(path: str) -> CutList:
    try:
        cut = msgspec.json.decode(Path(path).read_bytes(), type=CutList)
    except msgspec.DecodeError:
        raise BadInputError("The list of this cut is damaged. Export the cut again.") from None
    if cut.format > CUT_FORMAT:
        raise BadInputError("This cut was made by a newer version of PrioQ.")
    return cut


def _size_for(clips: list[Clip]) -> tuple[int, int]:
    """The largest of those that have the commonest shape, with square pixels."""
    sizes = [Geometry(e.width, e.height, 1, e.pixel_aspect).square for e in clips if e.height]
    shapes = Counter(round(size.aspect, 1) for size in sizes)
    ranked = sorted(sizes, key=lambda size: (shapes[round(size.aspect, 1)], size.width))
    return ranked[-1].size if ranked else _USUAL_SIZE


def inspect_cut(path: str, tools: Tools) -> Source:
    # A list names files to read, so only the queue's own are taken.
    if Path(path).parent.parent != Path(tools.cache).with_name("cuts"):
        raise BadInputError(f"{os.path.basename(path)} is not a cut that this queue has made.")
    cut = read_cut(path)
    fps = Counter(clip.fps for clip in cut.clips).most_common(1)[0][0]
    seconds = sum(clip.length / clip.fps for clip in cut.clips)
    if seconds * fps > limits.FRAMES_PER_JOB:
        raise BadInputError(f"A cut can have at most {limits.FRAMES_PER_JOB:,} frames.")
    width, height = _size_for(cut.clips)
    reads = {clip.movie for clip in cut.clips if clip.movie}
    reads |= {os.path.dirname(each) for clip in cut.clips for each in clip.pictures.values()}
    others = ", ".join(clip.name for clip in cut.clips if clip.fps != fps)
    rates = f"The cut has {fps:.5g} frames a second, so frames of {others} are dropped or repeated."
    return Source(
        kind="cut",
        path=path,
        name=cut.movie,
        summary=f"Cut · {counted(len(cut.clips), 'shot')}",
        width=width,
        height=height,
        fps=fps,
        reads=sorted(reads),
        warnings=[rates] * bool(others),
        facts={"seconds": seconds, "movie": os.path.join(os.path.dirname(path), cut.movie)},
    )
