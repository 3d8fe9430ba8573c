"""What a worker may read and write for one attempt. It reads the disk."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger
from prioq_gui.jobs.task_messages import TaskOrder
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.colour.config_files import config_files
from prioq_gui.recipes.media.sequences import Pattern, names_in
from prioq_gui.recipes.planning.source_files import files_of, files_under
from prioq_gui.recipes.running.requirements import requirements_of
from prioq_gui.service.farm.file_messages import Input, Inputs

COLOUR_VARIABLES = ("OCIO", "BLENDER_OCIO")


class Grant(Struct, kw_only=True):
    """It is saved beside the attempt's other files, so a restart of the queue does not lose it."""

    format: Literal[1] = 1
    order: TaskOrder
    travels: bool
    opens_source: bool
    marker: str = ""  # see `AttemptRequest`
    umask: int = -1
    colour_configs: list[str] = []  # that its environment names

    def inputs(self) -> Inputs:
        order, source = self.order, self.order.source
        if absence := requirements_of(source, order.stop, order.passengers).absence():
            raise PrioQError(absence.sentence)
        scene = source.facts.get("snapshot", "")
        scene = scene if os.path.exists(scene) else source.path
        arrived = order.passengers or files_of(source)
        named = [scene if each.path == source.path else each.path for each in arrived]
        named += [scene, *source.reads] if self.opens_source else []
        paths = [*files_under(named)]
        check_still_within(order.within, paths)
        paths += Library(None).recipe(order.stop.recipe).other_inputs(order)
        paths += (each for config in self.colour_configs for each in config_files(config))
        if len(paths) > limits.FILES_SENT_AT_ONCE:
            raise BadInputError(f"It needs more than {limits.FILES_SENT_AT_ONCE:,} files.")
        files = _described(paths, False)
        files += _described([*{*self._existing()}.difference(paths)], True)
        folders = [*filter(os.path.isdir, named), os.path.dirname(source.path), *order.stop.bases]
        return Inputs(files, folders)

    def known(self) -> dict[str, Passenger]:
        """The files of the frames that it may reuse, by path."""
        return {each.path: each for known in self.order.known for each in known.files.values()}

    def _existing(self) -> Iterator[str]:
        """What a job that keeps existing files may keep, which the worker has to judge."""
        from prioq_gui.recipes.programs.find import Tools
        from prioq_gui.recipes.running.existing import ExistingFiles

        order = self.order
        if order.existing != "keep":
            return
        existing = ExistingFiles(order, Tools(order.programs, order.folder))
        owned = {each.path for each in order.owned}
        for folder in {*(each.folder for each in self._patterns()), order.stop.folder}:
            for path in (os.path.join(folder, name) for name in names_in(folder)):
                for frame in self._frames_of(path):
                    if path not in owned and not existing.outdated(path, frame):
                        check_still_within(order.within, [path])
                        yield path

    def may_write(self, path: str, frame: int | None) -> bool:
        """Whether this is the planned name of one of the attempt's outputs."""
        return frame in self._frames_of(path)

    def _holds(self, path: str) -> bool:
        """Whether it lies in the folders that the stop writes in."""
        stop = self.order.stop
        folders = filter(None, [stop.folder, *stop.folders])
        is_plain = os.path.normpath(path) == path and "\0" not in path
        return is_plain and any(Path(path).is_relative_to(each) for each in folders)

    def believed(self, news: task_messages.News, announced: set[str]) -> task_messages.News | None:
        """What counts of a worker's news. Files count only if it could have written them.

        A recipe may also write outside its stop's folders. Such a file must be new, and then turn
        up just as it was described. `announced` gathers those.
        """
        match news:
            case task_messages.Scratch(path):
                is_its_own = os.path.basename(path).startswith(f".prioq-{self.order.tag}-")
                return news if is_its_own else None
            case task_messages.Placing(file) if not self._has_made(file.path):
                is_owned = any(each.path == file.path for each in self.order.owned)
                if os.path.lexists(file.path) and not is_owned:
                    return stray(file.path)
                announced.add(file.path)
            case task_messages.Made(file) if not self._has_made(file.path):
                with contextlib.suppress(OSError):
                    if file.path in announced and file.is_still(os.stat(file.path)):
                        return news
                return stray(file.path)
            case task_messages.Known(known):
                is_its_own = all(
                    self.may_write(each.path, known.frame) or self._has_made(each.path)
                    for each in known.files.values()
                )
                return news if is_its_own and known.files else None
        return news

    def _has_made(self, path: str) -> bool:
        """A worker proves that it shares the drive by removing the marker."""
        if not (self.marker and self._holds(path)):
            return False
        try:
            os.close(os.open(self.marker, os.O_WRONLY))  # which a file server's cache cannot answer
        except OSError as error:
            return error.errno in (errno.ENOENT, errno.ESTALE)
        return False

    def _frames_of(self, path: str) -> list[int | None]:
        """The frame of which this may be a file, or None for the stop's one output."""
        order, (folder, name) = self.order, os.path.split(path)
        stem, extension = os.path.splitext(order.stop.output)
        if not (patterns := self._patterns()):
            is_it = re.fullmatch(rf"{re.escape(stem)}(_v\d+)?{re.escape(extension)}", path)
            return [None] if is_it else []
        for pattern in (each for each in patterns if each.folder == folder):
            rest, extension = map(re.escape, os.path.splitext(f"_{pattern.tail}"))
            head, ending = re.escape(pattern.head), rf"(?:{extension}|\.jpg)"
            # After the number may come a stereo view, such as _L.
            found = re.fullmatch(rf"{head}(-?\d{{1,10}}){rest[1:]}(?:\D[^.]*)?{ending}", name)
            if found and (not order.stop.frames or int(found[1]) in order.frames):
                return [int(found[1])]
        return []

    def _patterns(self) -> list[Pattern]:
        stop = self.order.stop
        if patterns := [*_patterns_in(stop.settings)]:
            return patterns
        folder, name = os.path.split(stop.output)
        if "head" in stop.settings:  # the Images recipe's
            return [Pattern(folder, stop.settings["head"], 4, os.path.splitext(name)[1])]
        return []


def stray(path: str) -> task_messages.Failed:
    text = f"It reported {path[:300]}, which is not among the outputs of this task."
    return task_messages.Failed(text, unfit=True)


def _patterns_in(value: Any) -> Iterator[Pattern]:
    if isinstance(value, dict) and {"folder", "head", "pad", "tail"} <= value.keys():
        yield msgspec.convert(value, Pattern)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _patterns_in(each)


def _described(paths: list[str], is_output: bool) -> list[Input]:
    found = ((path, os.stat(path)) for path in dict.fromkeys(paths) if os.path.isfile(path))
    return [Input(path, each.st_size, each.st_mtime_ns, is_output) for path, each in found]
