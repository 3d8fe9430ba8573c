"""Inspecting one source, or saying why it cannot be a job."""

import os

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.sounds import SOUNDS
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.file_types import IMAGES, extension_of
from prioq_gui.recipes.media.sequences import Folders
from prioq_gui.recipes.planning.passed_over import strays_words
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.programs.find import Tools

NO_FILE = "There is no file"


def inspect_source(path: str, library: Library, tools: Tools) -> Source:
    name, recipe = os.path.basename(path), library.recipe_for(path)
    if os.path.isdir(path):
        if not os.access(path, os.R_OK | os.X_OK):
            raise BadInputError(f"{path} is not a folder that you may read.")
        raise BadInputError(f"There is no scene, video or image sequence in {path}.")
    if not os.path.exists(path):
        folders = Folders()
        if recipe is not None and folders.sequence_of(path) and extension_of(path) in IMAGES:
            source = recipe.inspect(path, tools)
            if strays := folders.strays_of(source.path):
                source.warnings.append(f"Left out of this sequence, {strays_words(strays)}")
            return source
        raise BadInputError(f"{NO_FILE} {path}.")
    if recipe is None and extension_of(path) in SOUNDS:
        raise BadInputError(
            f"{name} is only sound. Drop it by itself on a job, or on the sheet of a scene or a "
            "video (--set audio=FILE)."
        )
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
    for program in (each for each in recipe.programs if not each.is_optional):
        tools.find(program)  # so that a missing one is named now, and not at night
        if program.matching_parts and program.name not in source.versions:
            source.versions[program.name] = tools.version(program)
    source.stamp = source.stamp or stamp
    return source
