"""The files that an Encode stop reads beside its source: a sound, a watermark and a LUT."""

import os

from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.base import Settings
from prioq_gui.recipes.encode.options import OPTIONS
from prioq_gui.recipes.encode.settings import EncodeSettings
from prioq_gui.recipes.media.colour.cube import read_cube
from prioq_gui.recipes.media.ffprobe import read_headers
from prioq_gui.recipes.media.file_types import IMAGES, extension_of
from prioq_gui.recipes.media.video.probe import probe_sound
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.programs.find import Tools

_found_usable: dict[str, tuple[str, str]] = {}  # the last of each kind, as a drop's jobs share it


def with_full_paths(planner: Planner, settings: Settings) -> Settings:
    """A guest may name only what is shared. The host's own presets may name any file."""
    full, guests, access = {}, [], planner.access
    typed_by_guest = set(map(str, planner.request.settings.values()))
    for key in (each.key for each in OPTIONS if each.type == "file" and settings[each.key]):
        if access is not None and settings[key] in typed_by_guest:
            full[key] = access.admit(settings[key], planner.cwd)
            guests.append(full[key])
        else:
            full[key] = planner.absolute(settings[key])
    return settings | full | ({"guests_files": guests} if guests else {})


def check_there(settings: EncodeSettings) -> None:
    for what, path in settings.files.items():
        checkpoint(path)
        if not os.path.isfile(path):
            raise BadInputError(f"The {what} {path} is not there.")


def check_usable(settings: EncodeSettings, tools: Tools) -> None:
    check_there(settings)
    for what, path in settings.files.items():
        if _found_usable.get(what) != (file := (path, stamp_of(path))):
            _check(what, path, tools)
            _found_usable[what] = file


def _check(what: str, path: str, tools: Tools) -> None:
    name = os.path.basename(path)
    if what == "LUT":
        read_cube(path)
    elif what == "watermark":
        streams = (
            read_headers(path, tools).get("streams", []) if extension_of(path) in IMAGES else []
        )
        if not any(stream.get("width") for stream in streams):
            raise BadInputError(f"The watermark {name} is not a picture. Save it as a PNG.")
    elif not probe_sound(path, tools):
        raise BadInputError(f"{name} has no sound that ffmpeg can read.")
