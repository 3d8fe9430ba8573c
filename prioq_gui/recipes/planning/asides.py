"""Which sources of a project are unlikely to be wanted: old versions, textures and renders."""

import re
from collections.abc import Callable

from prioq_gui.api.found import Aside
from prioq_gui.common.file_versions import split_versions
from prioq_gui.recipes.media.file_types import VIDEOS, extension_of
from prioq_gui.recipes.planning.folder_walk import Item
from prioq_gui.recipes.planning.stills import is_texture_folder, is_texture_name

_OLD_FOLDER = re.compile(r"(?:[0-9z]*[._ -])?(?:old|archived?|backups?|autosaves?)", re.I)
_RENDER_FOLDER = re.compile(
    r"(?:[0-9]*[._ -])?(?:renders?|outputs?|out|dailies|playblasts?|previews?|.*_frames)", re.I
)
_USUAL_MOVIE = ".mp4"  # what an encode makes, unless it is told otherwise


def mark_asides(items: list[Item]) -> None:
    """Set the `aside` of these items. A folder of nothing but textures, say, is wanted as it is."""
    by_root: dict[str, list[Item]] = {}
    for item in items:
        if item.place.root:
            by_root.setdefault(item.place.root, []).append(item)
    for tree in by_root.values():
        _mark(tree, "old", lambda item: any(map(_OLD_FOLDER.fullmatch, item.place.subfolders)))
        _mark(tree, "texture", _is_texture)
        if any(item.is_scene and not item.aside for item in tree):
            _mark(tree, "render", _is_in_render_folder)
    _mark_old_versions([item for item in items if not item.aside])
    for tree in by_root.values():
        _mark(tree, "copy", _copies_in(tree).__contains__)
        _mark(tree, "picture", lambda item: item.is_picture)


def _mark(tree: list[Item], aside: Aside, applies: Callable[[Item], bool]) -> None:
    left = [item for item in tree if not item.aside]
    if len(marked := list(filter(applies, left))) < len(left):
        for item in marked:
            item.aside = aside


def _is_texture(item: Item) -> bool:
    if item.is_picture and is_texture_name(item.stem):
        return True
    return not item.is_scene and any(map(is_texture_folder, item.place.subfolders))


def _is_in_render_folder(item: Item) -> bool:
    return not item.is_scene and any(map(_RENDER_FOLDER.fullmatch, item.place.subfolders))


def _mark_old_versions(items: list[Item]) -> None:
    families: dict[str, list[tuple[list[tuple[int, int]], Item]]] = {}
    for item in items:
        rest, versions = split_versions(re.sub("#+", "#", item.path))
        families.setdefault(rest, []).append((versions, item))
    for family in families.values():
        highest = max(versions for versions, _ in family)
        for versions, item in family:
            if versions < highest:
                item.aside = "old"


def _copies_in(tree: list[Item]) -> set[Item]:
    """What is named like a scene, a sequence or a camera's clip beside it, and so came of it."""

    def name(item: Item) -> tuple[tuple[str, ...], str]:
        return item.place.subfolders, item.stem.casefold()

    def rank(item: Item) -> int:
        extension = extension_of(item.path)
        order = (item.is_scene, item.is_sequence, extension in VIDEOS and extension != _USUAL_MOVIE)
        return order.index(True) if any(order) else len(order)

    first: dict[tuple[tuple[str, ...], str], int] = {}
    for item in tree:
        first[name(item)] = min(first.get(name(item), rank(item)), rank(item))
    return {item for item in tree if not item.is_picture and rank(item) > first[name(item)]}
