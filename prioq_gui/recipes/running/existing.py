"""Whether a file that is there already may stand for one that a task would make."""

import os
from collections.abc import Callable
from functools import cached_property

from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.media.file_types import IMAGES, VIDEOS, extension_of
from prioq_gui.recipes.planning.source_files import files_of
from prioq_gui.recipes.programs.find import Tools

# Given a whole file, a clause on how it is not what the job asks for, or nothing.
Mismatch = Callable[[str], str]


class ExistingFiles:
    def __init__(self, order: task_messages.TaskOrder, tools: Tools) -> None:
        self._order, self._tools = order, tools

    def is_damaged(self, path: str) -> bool:
        """Pictures and movies are decoded to their ends. Other files are taken on trust."""
        if extension_of(path) in IMAGES:
            from prioq_gui.recipes.media.pictures.read import is_damaged

            return is_damaged(path)
        if extension_of(path) in VIDEOS:
            from prioq_gui.recipes.media.video.damage import fails_to_decode

            return fails_to_decode(path, self._tools)
        return False

    def outdated(self, path: str, frame: int | None) -> str:
        """A clause if something that the file is made from has changed since, or nothing."""
        made = os.stat(path).st_mtime_ns
        for each in self._inputs_of(frame):
            is_new = bool(self._order.passengers) and not each.kept
            if is_new or (os.path.exists(each.path) and os.stat(each.path).st_mtime_ns > made):
                return f"{os.path.basename(each.path)} has changed since it was made"
        return ""

    def forget_inputs(self) -> None:
        """Call when more have arrived."""
        vars(self).pop("_inputs", None)

    def _inputs_of(self, frame: int | None) -> list[Passenger]:
        """A render's frames have none: a scene is saved far more often than it changes them."""
        if frame is not None and frame in self._inputs:
            return self._inputs[frame]
        if self._order.stop.frames and not self._order.passengers:
            return []
        return [each for files in self._inputs.values() for each in files]

    @cached_property
    def _inputs(self) -> dict[int | None, list[Passenger]]:
        found: dict[int | None, list[Passenger]] = {}
        for each in self._order.passengers or files_of(self._order.source):
            found.setdefault(each.frame, []).append(each)
        return found
