"""Whether a worker sees a task's files as the queue does. A drive may block any of this."""

import os

import msgspec

from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.files import is_alike
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.base import Recipe
from prioq_gui.recipes.library import Library
from prioq_gui.service.attempts.process import Launch
from prioq_gui.service.farm.file_messages import Input, Inputs
from prioq_gui.service.farm.messages import AttemptRequest
from prioq_gui.service.farm.worker.path_map import PathMap


def _is_same_file(path: str, file: Input) -> bool:
    """Whether this computer has, at that path, the file that the queue has."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return False
    return is_alike(found, file.size, file.mtime_ns) and os.access(path, os.R_OK)


def shared_files(inputs: Inputs, paths: PathMap) -> dict[str, str]:
    """This computer's path for each input that it has too."""
    shared = {}
    for file in inputs.files:
        checkpoint(path := paths.here(file.path))
        if _is_same_file(path, file):
            shared[file.path] = path
    return shared


def is_all_shared(request: AttemptRequest, inputs: Inputs, paths: PathMap) -> bool:
    """A file that a scene names by its full path must be the same one without any map."""
    fixed = set(request.fixed_inputs)
    if not all(_is_same_file(each.path, each) for each in inputs.files if each.path in fixed):
        return False
    check_visible(request, paths)
    return bool(request.marker)


def check_visible(request: AttemptRequest, paths: PathMap) -> None:
    """Raises if it does not. It removes the marker, which proves to the queue that it does."""
    here = paths.here
    for path in map(here, request.inputs):
        checkpoint(path)
        if not os.access(path, os.R_OK):
            raise PrioQError(f"It cannot see {path}. Connect that drive, or map the folder.")
    for path in request.fixed_inputs:
        if not os.access(path, os.R_OK):
            raise PrioQError(
                f"It cannot see {path}, which the scene names by its full path. "
                + _relative_paths_advice(request.launch)
            )
    if marker := here(request.marker):
        checkpoint(folder := os.path.dirname(marker))
        try:
            os.unlink(marker)
        except (FileNotFoundError, NotADirectoryError):
            use = "the output goes" if request.launch.order else "the command runs"
            raise PrioQError(
                f"It cannot see {folder}, where {use}. Connect that drive, or map the folder."
            ) from None
        except OSError as error:
            if not request.launch.order and os.path.lexists(marker):  # a command may only read
                return
            raise PrioQError(f"It cannot write to {folder}: {error.strerror}.") from None


def _relative_paths_advice(launch: Launch) -> str:
    source = msgspec.json.decode(launch.order or b"", type=task_messages.TaskOrder).source
    return (Library(None).recipe_for(source.path) or Recipe).relative_paths_advice
