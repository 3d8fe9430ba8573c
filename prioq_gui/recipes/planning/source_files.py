"""The files that a source consists of."""

import os
from collections.abc import Iterable, Iterator

import msgspec

from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.records import Passenger, Source
from prioq_gui.recipes.media.sequences import Pattern


def files_of(source: Source) -> list[Passenger]:
    if source.kind != "sequence":
        return [Passenger(path=source.path, size=0, mtime_ns=0)]
    pattern = msgspec.convert(source.facts["pattern"], Pattern)
    return [
        Passenger(path=pattern.path(frame), size=0, mtime_ns=0, frame=frame)
        for frame in unpack_frames(source.frames)
    ]


def files_under(paths: Iterable[str]) -> Iterator[str]:
    """Those that are files, and the files in those that are folders, such as a cache's."""
    for path in paths:
        if os.path.isfile(path):
            yield path
        for folder, inner, names in os.walk(path):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            found = (os.path.join(folder, name) for name in sorted(names) if name[0] != ".")
            yield from filter(os.path.isfile, found)
