"""Opens the scene again, with other paths to its libraries.

Reloading a library would not do: a rig whose library is missing as the scene opens loses its pose.
So Blender is given passing copies of the files that link others, with those paths changed.
"""

import os
import tempfile
from collections.abc import Callable

import bpy
import prioq_blend as blend
import prioq_name
import prioq_scene as shared
from prioq_links import absolute

Finder = Callable[[str, str], str]  # from a library's path as typed, and the file that has it


def reopen(find: Finder, before_evaluation: Callable[[], object]) -> bool:
    """False if the scene could not be told its own place again."""
    known_as, file = bpy.data.filepath, prioq_name.opened_file()
    with tempfile.TemporaryDirectory(dir=os.path.dirname(shared.argument())) as folder:
        stand_ins: dict[str, str] = {}
        _stand_in(file, find, folder, stand_ins)
        real = {stand_in: path for path, stand_in in stand_ins.items() if stand_in != path}

        @bpy.app.handlers.persistent
        def take_real_places(*_: object) -> None:
            places = [(each, absolute(each.filepath)) for each in bpy.data.libraries]
            prioq_name.move_to(known_as)
            for library, path in places:
                if not getattr(library, "is_archive", False):  # which follows its parent
                    library.filepath = real.get(path, path)
            before_evaluation()

        bpy.app.handlers.load_post.insert(0, take_real_places)
        bpy.ops.wm.open_mainfile(filepath=stand_ins[file])
        bpy.app.handlers.load_post.remove(take_real_places)
    return bpy.data.filepath == known_as


def _stand_in(path: str, find: Finder, folder: str, made: dict[str, str]) -> str:
    """The file to open for this one, which is itself if it links no other."""
    if path in made:
        return made[path]
    made[path] = path
    if not os.path.isfile(path):
        return path
    os.mkdir(own := os.path.join(folder, str(len(made))))
    stand_in = os.path.join(own, os.path.basename(path))
    if is_compressed := blend.is_compressed(path):
        blend.write_plain(path, stand_in)
    if linked := blend.library_paths(stand_in if is_compressed else path):
        made[path] = stand_in
        if not is_compressed:
            blend.write_plain(path, stand_in)
        paths = {at: _stand_in(find(linked[at], path), find, folder, made) for at in linked}
        blend.set_library_paths(stand_in, paths)
    elif is_compressed:
        os.remove(stand_in)
    return made[path]
