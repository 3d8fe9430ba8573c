"""The properties by which the open scene names the files and folders that it reads."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import prioq_scene as shared

_BLOCKS = ("movieclips", "sounds", "fonts", "cache_files", "volumes", "texts")
_WITH_NODES = ("materials", "worlds", "lights", "scenes", "textures", "linestyles")
_FILE_SOURCES = ("FILE", "SEQUENCE", "MOVIE", "TILED")
_OF_AN_IMAGE = (
    *("source", "alpha_mode", "use_half_precision", "use_view_as_render", "use_deinterlace"),
    *("views_format", "use_multiview"),
)


class Link(NamedTuple):
    owner: Any
    name: str
    library: Any  # whose folder a relative path starts from
    is_key: bool = False  # a modifier keeps its node group's inputs as custom properties

    def read(self) -> str:
        return self.owner[self.name] if self.is_key else getattr(self.owner, self.name)

    def write(self, path: str) -> None:
        if self.is_key:
            self.owner[self.name] = path
            self.owner.id_data.update_tag()
        else:
            setattr(self.owner, self.name, path)
        if isinstance(self.owner, bpy.types.Image) and self.owner.use_multiview:
            _replace(self.owner)


def _replace(old: bpy.types.Image) -> None:
    """An image keeps a path for each of its views, which only a new one takes from its own."""
    if os.path.isfile(old.filepath) and old.views_format == "INDIVIDUAL" and old.users:
        new = bpy.data.images.load(old.filepath)
        for name in _OF_AN_IMAGE:
            setattr(new, name, getattr(old, name))
        new.colorspace_settings.name = old.colorspace_settings.name
        old.user_remap(new)


def absolute(path: str, library: Any = None) -> str:
    return named_by(absolute(library.filepath) if library else bpy.data.filepath, path)


def named_by(file: str, path: str) -> str:
    """Blender takes either slash on every system, though its Python functions do not."""
    if path.startswith("//"):
        path = os.path.join(os.path.dirname(file), path[2:].replace("\\", "/").lstrip("/"))
    return os.path.normpath(path)


def links() -> Iterator[Link]:
    """All but libraries, packed files, and the places that a render writes to."""
    data = bpy.data
    blocks = [image for image in data.images if image.source in _FILE_SOURCES]
    for block in [*blocks, *(each for kind in _BLOCKS for each in getattr(data, kind))]:
        if not getattr(block, "packed_file", None):
            yield Link(block, "filepath", block.library)
    for cache in data.cache_files:
        yield from (Link(layer, "filepath", cache.library) for layer in cache.layers)
    for brush in data.brushes:
        yield from _paths_of(brush)
    for camera in data.cameras:
        yield from _paths_of(camera)
    for scene in data.scenes:
        yield from _of_scene(scene)
    for thing in data.objects:
        for modifier in thing.modifiers:
            yield from _of_modifier(modifier)
    for node in _nodes():
        if node.type != "OUTPUT_FILE":
            yield from _paths_of(node)
    yield from socket_links()


def socket_links() -> Iterator[Link]:
    """Those of the nodes that import a file, which not every Blender lists among its paths."""
    for node in _nodes():
        for socket in node.inputs:
            if _is_for_a_file(socket) and not socket.is_linked:
                yield Link(socket, "default_value", socket.id_data.library)
    for thing in bpy.data.objects:
        for modifier in thing.modifiers:
            if modifier.type == "NODES" and hasattr(modifier.node_group, "interface"):
                yield from _inputs_of(modifier)


def cache_library(cache: Any) -> Any:
    """The library that a point cache lies beside, if it is not beside the scene."""
    return cache.id_data.library if cache.use_library_path else None


def _nodes() -> Iterator[Any]:
    owners = (each for kind in _WITH_NODES for each in getattr(bpy.data, kind))
    trees = [*bpy.data.node_groups, *(getattr(each, "node_tree", None) for each in owners)]
    return (node for tree in trees if tree for node in tree.nodes)


def _is_for_a_file(socket: Any) -> bool:
    return "FilePath" in socket.bl_rna.identifier


def _inputs_of(modifier: Any) -> Iterator[Link]:
    library = modifier.id_data.library
    inputs = getattr(getattr(modifier, "properties", None), "inputs", None)  # from Blender 5.2
    for item in modifier.node_group.interface.items_tree:
        if _is_for_a_file(item) and item.in_out == "INPUT":
            if inputs is not None:
                yield Link(getattr(inputs, item.identifier), "value", library)
            elif item.identifier in modifier:
                yield Link(modifier, item.identifier, library, is_key=True)


_path_names: dict[str, list[str]] = {}


def _paths_of(struct: Any) -> Iterator[Link]:
    if (kind := struct.bl_rna.identifier) not in _path_names:
        _path_names[kind] = [
            each.identifier
            for each in struct.bl_rna.properties
            if each.type == "STRING"
            and each.subtype in ("FILE_PATH", "DIR_PATH")
            and not each.is_readonly
        ]
    return (Link(struct, name, struct.id_data.library) for name in _path_names[kind])


def _of_scene(scene: Any) -> Iterator[Link]:
    for strip in shared.strips(scene):
        if strip.type in ("MOVIE", "IMAGE"):
            yield Link(strip, "filepath" if strip.type == "MOVIE" else "directory", scene.library)
    if scene.rigidbody_world:
        yield from _of_cache(scene.rigidbody_world.point_cache)


def _of_modifier(modifier: Any) -> Iterator[Link]:
    for each in (modifier, *getattr(modifier, "bakes", ())):
        yield from _paths_of(each)
    if domain := getattr(modifier, "domain_settings", None):
        yield Link(domain, "cache_directory", modifier.id_data.library)
    surfaces = getattr(getattr(modifier, "canvas_settings", None), "canvas_surfaces", ())
    for each in (modifier, getattr(modifier, "particle_system", None), *surfaces):
        if cache := getattr(each, "point_cache", None):
            yield from _of_cache(cache)


def _of_cache(active: Any) -> Iterator[Link]:
    for cache in active.point_caches:
        yield Link(cache, "filepath", cache_library(cache))
