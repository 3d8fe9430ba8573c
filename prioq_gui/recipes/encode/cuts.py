"""The list from which a cut's movie is made, as the source of a job."""

import os
from collections import Counter
from pathlib import Path

import msgspec

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.wording import counted
from prioq_gui.jobs.clips import CUT_FORMAT, CutList
from prioq_gui.jobs.records import Source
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


def inspect_cut(path: str, tools: Tools) -> Source:
    # A list names files to read, so only the queue's own are taken.
    if Path(path).parent.parent != Path(tools.cache).with_name("cuts"):
        raise BadInputError(f"{os.path.basename(path)} is not a cut that this queue has made.")
    cut = read_cut(path)
    fps = Counter(clip.fps for clip in cut.clips).most_common(1)[0][0]
    seconds = sum(clip.length / clip.fps for clip in cut.clips)
    if seconds * fps > limits.FRAMES_PER_JOB:
        raise BadInputError(f"A cut can have at most {limits.FRAMES_PER_JOB:,} frames.")
    sizes = [(clip.width, clip.height) for clip in cut.clips if clip.width] or [_USUAL_SIZE]
    width, height = max(sizes, key=lambda size: size[0] * size[1])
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
