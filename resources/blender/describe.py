"""Writes what PrioQ needs to know of the open file, as JSON. It changes nothing on disk."""

import glob
import json
import os
import re
import sys
from typing import Any

import bpy

sys.dont_write_bytecode = True  # a new file inside a signed Mac app would break its seal
sys.path.insert(0, os.path.dirname(__file__))
import prioq_cards as cards  # noqa: E402
import prioq_copy as copy  # noqa: E402
import prioq_links as links  # noqa: E402
import prioq_name as file_name  # noqa: E402
import prioq_paths as paths  # noqa: E402
import prioq_scene as shared  # noqa: E402
import prioq_simulations as simulations  # noqa: E402

COMPOSITOR_OUTPUTS = ("COMPOSITE", "GROUP_OUTPUT", "OUTPUT_FILE")
BYTES_PER_PIXEL = {"JPEG": 0.4, "WEBP": 0.3, "PNG": 2.0, "OPEN_EXR_MULTILAYER": 16.0}


def describe_scene(scene: bpy.types.Scene) -> dict[str, Any]:
    render = scene.render
    saves_output = getattr(render, "save_output", True)
    movie = _movie(scene) if render.is_movie_format and saves_output else None
    outputs = paths.describe_paths(scene)
    strips = shared.strips(scene)
    has_cut = render.use_sequencer and any(strip.type != "SOUND" for strip in strips)
    nodes = shared.compositor_nodes(scene)
    renders_3d = not nodes or any(node.type == "R_LAYERS" for node in nodes)
    is_cropped = render.use_border and render.use_crop_to_border
    crop = [render.border_max_x - render.border_min_x, render.border_max_y - render.border_min_y]
    marked = [marker.camera for marker in scene.timeline_markers if marker.camera]
    camera = scene.camera or next(iter(marked), None)
    return {
        "name": scene.name,
        "first": scene.frame_start,
        "last": scene.frame_end,
        "step": scene.frame_step,
        "fps": render.fps / render.fps_base,
        "width": render.resolution_x,
        "height": render.resolution_y,
        "percent": render.resolution_percentage,
        "engine": render.engine,
        "samples": _samples(scene),
        "least_samples": _least_samples(scene),
        "crop": crop if is_cropped else [1, 1],
        "camera": camera.name if camera else "",
        "cameras": [thing.name for thing in scene.objects if thing.type == "CAMERA"],
        "needs_camera": renders_3d and not has_cut,
        "view_layers": [layer.name for layer in scene.view_layers],
        "has_layer_on": any(layer.use for layer in scene.view_layers),
        "layers_on": [layer.name for layer in scene.view_layers if layer.use],
        "composites_to_nowhere": bool(nodes)
        and not has_cut
        and not any(node.type in COMPOSITOR_OUTPUTS for node in nodes),
        "has_separate_views": render.use_multiview
        and render.image_settings.views_format == "INDIVIDUAL",
        "saves_output": saves_output,
        "cuts": paths.camera_cuts(scene),
        "bytes_per_pixel": BYTES_PER_PIXEL.get(render.image_settings.file_format, 5.0),
        "movie": movie,
        "has_sound": _has_sound(scene, set()),
        "bakes_on_disk": simulations.bakes_on_disk(scene),
        "look": _look(scene),
        **outputs,
    }


def _movie(scene: bpy.types.Scene) -> dict[str, Any]:
    image, ffmpeg = scene.render.image_settings, scene.render.ffmpeg
    is_ffmpeg = image.file_format == "FFMPEG"
    return {
        "codec": ffmpeg.codec if is_ffmpeg else image.file_format,
        "profile": getattr(ffmpeg, "ffmpeg_prores_profile", ""),
        "has_alpha": image.color_mode == "RGBA",
        "volume": ffmpeg.audio_volume,
    }


def _has_sound(scene: bpy.types.Scene, seen: set[Any]) -> bool:
    """A scene strip brings the sound of its scene."""
    seen.add(scene)
    strips = [strip for strip in shared.strips(scene) if not strip.mute]
    inner = {strip.scene for strip in strips if strip.type == "SCENE" and strip.scene}
    return (
        any(strip.type == "SOUND" for strip in strips)
        or any(thing.type == "SPEAKER" and thing.data.sound for thing in scene.objects)
        or any(_has_sound(each, seen) for each in inner - seen)
    )


def _least_samples(scene: bpy.types.Scene) -> int:
    if scene.render.engine != "CYCLES":
        return 0
    return min([scene.cycles.samples, *filter(None, (each.samples for each in scene.view_layers))])


def _samples(scene: bpy.types.Scene) -> int:
    if scene.render.engine == "CYCLES":
        return scene.cycles.samples
    return scene.eevee.taa_render_samples if "EEVEE" in scene.render.engine else 1


def _look(scene: bpy.types.Scene) -> dict[str, Any]:
    image, render, shown = scene.render.image_settings, scene.render, scene
    space = getattr(getattr(bpy.data, "colorspace", None), "working_space", "scene_linear")
    if getattr(image, "color_management", "") == "OVERRIDE":
        if image.has_linear_colorspace:
            space = image.linear_colorspace_settings.name or space
        else:
            shown = image
    view = shown.view_settings
    return {
        "config": _colour_config(),
        "space": space,
        "is_linear": image.file_format == "DPX" and bpy.app.version >= (3, 6),
        "pixel_aspect": render.pixel_aspect_x / render.pixel_aspect_y,
        "view_layer": next((layer.name for layer in scene.view_layers if layer.use), ""),
        "display": shown.display_settings.display_device,
        "view": view.view_transform,
        "look": "" if view.look == "None" else view.look,
        "exposure": view.exposure,
        "gamma": view.gamma,
        "is_approximate": view.use_curve_mapping or getattr(view, "use_white_balance", False),
    }


def _colour_config() -> str:
    if told := getattr(getattr(bpy.data, "colorspace", None), "ocio_config_path", ""):
        return told
    variables = ["BLENDER_OCIO", "OCIO"] if bpy.app.version >= (5, 0) else ["OCIO"]
    folders = [
        os.path.join(bpy.utils.resource_path(kind), "datafiles", "colormanagement")
        for kind in ("USER", "LOCAL", "SYSTEM")
    ]
    folders.append(bpy.utils.system_resource("DATAFILES", path="colormanagement") or "")
    configs = [os.environ.get(name, "") for name in variables]
    configs += [os.path.join(folder, "config.ocio") for folder in folders]
    return next((each for each in configs if os.path.isfile(each) or "://" in each), "")


def _named_caches() -> list[Any]:
    return [
        cache
        for scene in bpy.data.scenes
        for _, cache in simulations.point_caches(scene)
        if (cache.filepath if cache.use_external else cache.use_disk_cache and cache.is_baked)
    ]


def needed_files() -> list[str]:
    """Less those that no render needs, such as the source of a text or an unused picture."""
    used = {
        links.absolute(image.filepath, image.library)
        for image in bpy.data.images
        if image.users > image.use_fake_user
    }
    needless = {links.absolute(block.filepath, block.library) for block in bpy.data.images} - used
    needless |= {links.absolute(text.filepath, text.library) for text in bpy.data.texts}
    needless -= {
        links.absolute(link.read(), link.library)
        for link in links.links()
        if not isinstance(link.owner, bpy.types.Image | bpy.types.Text)
    }
    needless |= {
        links.absolute(fluid.cache_directory)
        for _, fluid in simulations.fluids(bpy.data.objects)
        if fluid.cache_type == "REPLAY"
    }
    needless |= copy.weak_references()
    needless |= {
        links.absolute(modifier.filepath, thing.library)
        for thing in bpy.data.objects
        for modifier in thing.modifiers
        if modifier.type == "OCEAN" and not modifier.is_cached
    }
    named = {os.path.normpath(path) for path in bpy.utils.blend_paths(absolute=True) if path}
    named |= {links.absolute(to.read(), to.library) for to in links.socket_links() if to.read()}
    caches = set(map(_cache_folder, _named_caches()))
    needless |= {_own_cache_folder(None)} - caches
    return sorted(
        path
        for path in (named - needless) | caches | _other_views()
        if not (copy.is_blenders_own(path) or copy.is_outside(path))
        and (_matches(path) or "datafiles" + os.sep + "assets" not in path)
    )


def _own_cache_folder(library: Any) -> str:
    file = links.absolute(library.filepath) if library else bpy.data.filepath
    folder, name = os.path.split(file)
    return os.path.join(folder, f"blendcache_{os.path.splitext(name)[0]}")


def _cache_folder(cache: Any) -> str:
    library = links.cache_library(cache)
    if cache.use_external:
        return links.absolute(cache.filepath, library)
    return _own_cache_folder(library)


def _views_of(path: str) -> set[str]:
    """A picture with a file for each eye is named by one of them."""
    stem, extension = os.path.splitext(path)
    ends = {view.file_suffix for scene in bpy.data.scenes for view in scene.render.views}
    starts = {stem.removesuffix(end) for end in ends if end and stem.endswith(end)}
    return set(filter(_matches, (start + end + extension for start in starts for end in ends)))


def _other_views() -> set[str]:
    named = [
        links.absolute(image.filepath, image.library)
        for image in bpy.data.images
        if image.use_multiview and image.users > image.use_fake_user and not image.packed_file
    ]
    for scene in bpy.data.scenes:
        for strip in shared.strips(scene):
            if strip.type == "MOVIE" and strip.use_multiview:
                named.append(links.absolute(strip.filepath, scene.library))
            elif strip.type == "IMAGE" and strip.use_multiview:
                folder = links.absolute(strip.directory, scene.library)
                named += [os.path.join(folder, each.filename) for each in strip.elements]
    return {view for path in named for view in _views_of(path)}


def _matches(path: str) -> list[str]:
    return glob.glob(re.sub("<UDIM>|<UVTILE>", "*", glob.escape(path)))


def _files_of(path: str, sequences: set[str]) -> list[str]:
    """A sequence is named by one of its files."""
    if path not in sequences or not (number := re.search(r"\d+(?=\D*$)", os.path.basename(path))):
        return _matches(path)
    folder, name = os.path.split(path)
    head, tail = name[: number.start()], name[number.end() :]
    is_member = re.compile(rf"{re.escape(head)}\d+{re.escape(tail)}").fullmatch
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []
    return sorted(os.path.join(folder, each) for each in names if is_member(each))


def _sequences() -> set[str]:
    data = bpy.data
    blocks = [each for each in (*data.images, *data.movieclips) if each.source == "SEQUENCE"]
    blocks += [each for each in (*data.volumes, *data.cache_files) if each.is_sequence]
    named = {links.absolute(block.filepath, block.library) for block in blocks}
    return named.union(*map(_views_of, named))


def _is_lost(files: list[str]) -> bool:
    return all(os.path.isfile(file) and not os.path.getsize(file) for file in files)


def needs_scripts() -> bool:
    """Asked after the scenes are evaluated, which is when Blender turns drivers down."""
    bpy.context.evaluated_depsgraph_get()
    return bpy.app.autoexec_fail or any(text.use_module for text in bpy.data.texts)


def describe_file() -> dict[str, Any]:
    file_name.go_by(file_name.original_name())
    if refusal := copy.mend():
        shared.say(refused=refusal)
        sys.exit(1)
    sequences = _sequences()
    needed = {path: _files_of(path, sequences) for path in needed_files()}
    as_typed = {os.path.normpath(path) for path in bpy.utils.blend_paths() if path[:2] != "//"}
    if copy.roots():  # where they are mended whenever the scene is opened
        as_typed.clear()
    description = {
        "known_as": os.path.basename(bpy.data.filepath),
        "version": bpy.app.version,
        "saved_by": tuple(bpy.data.version),
        "active": bpy.context.scene.name,
        "missing": [path for path in needed if _is_lost(needed[path])],
        "reads": [file for path in needed for file in needed[path] or [path]],
        "fixed_reads": [file for path in needed if path in as_typed for file in needed[path]],
        "needs_scripts": needs_scripts(),
        "scenes": [describe_scene(scene) for scene in bpy.data.scenes if not scene.library],
    }
    unbaked = simulations.unbaked_by_scene()
    for scene in description["scenes"]:
        scene["unbaked"] = unbaked[scene["name"]]
    return description


def write(description: dict[str, Any]) -> None:
    with open(shared.argument(), "w", encoding="ascii") as file:
        json.dump(description, file)


if bpy.data.filepath:
    write(described := describe_file())  # first, since asking a graphics driver can crash
    write(described | {"cards": list(cards.offered())})
