"""From what was dropped to the things that jobs are made of."""

import os

from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.file_types import IMAGES, extension_of
from prioq_gui.recipes.media.sequences import Folders, names_in
from prioq_gui.recipes.planning.ignored_files import is_ignored
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.programs.find import Tools

_DEEPEST_FOLDER = 4


def find_sources(paths: list[str], cwd: str, library: Library) -> list[str]:
    """The sources in these paths. What is missing or unknown stays, for inspection to explain."""
    folders = Folders()
    found: list[str] = []
    for typed in paths:
        path = os.path.normpath(os.path.join(cwd, typed))
        if os.path.isdir(path):
            found += _in_folder(path, library, folders, _DEEPEST_FOLDER) or [path]
        else:
            found.append(_as_source(path, folders))
    return list(dict.fromkeys(found))


def _as_source(path: str, folders: Folders) -> str:
    sequence = folders.sequence_of(path) if extension_of(path) in IMAGES else None
    return sequence[0].text if sequence else path


def _in_folder(folder: str, library: Library, folders: Folders, depth: int) -> list[str]:
    """A folder's sources. Subfolders and single pictures count only if there is nothing else."""
    paths = [os.path.join(folder, name) for name in sorted(names_in(folder))]
    paths = [path for path in paths if not is_ignored(path)]
    known = {path: _as_source(path, folders) for path in paths if library.recipe_for(path)}
    main = [
        source
        for path, source in known.items()
        if source != path or extension_of(path) not in IMAGES
    ]
    if known or depth == 0:
        return main or list(known)
    inner = filter(os.path.isdir, paths)
    return [path for each in inner for path in _in_folder(each, library, folders, depth - 1)]


def inspect_source(path: str, library: Library, tools: Tools) -> Source:
    name, recipe = os.path.basename(path), library.recipe_for(path)
    if os.path.isdir(path):
        raise BadInputError(f"There is no scene, video or image sequence in {path}.")
    if not os.path.exists(path):
        if recipe is not None and Folders().sequence_of(path) and extension_of(path) in IMAGES:
            return recipe.inspect(path, tools)
        raise BadInputError(f"There is no file {path}.")
    if recipe is None:
        raise BadInputError(
            f"PrioQ does not know what to do with {name}. It takes Blender scenes, videos and "
            "image sequences; a recipe file can teach it other kinds."
        )
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise BadInputError(f"{path} is not a file that you may read.")
    stamp = stamp_of(path)
    if os.path.getsize(path) == 0 and extension_of(path) not in IMAGES:
        raise BadInputError(f"{name} is empty. Its copy or save may not have finished.")
    source = recipe.inspect(path, tools)
    for program in recipe.programs:
        tools.find(program)  # so that a missing one is named now, and not at night
        if program.matching_parts and program.name not in source.versions:
            source.versions[program.name] = tools.version(program)
    source.stamp = source.stamp or stamp
    return source
