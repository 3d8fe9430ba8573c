"""A quick render of a frame, and the stamps that Blender would write into its files."""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import prioq_scene as shared

SAMPLES = 2
_LEAST_PIXELS = 8  # along the shorter side; Blender refuses a picture with none


@contextmanager
def changed(scene: bpy.types.Scene, changes: list[tuple[Any, str, object]]) -> Iterator[None]:
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in changes]
    try:
        _apply(scene, changes)
        yield
    finally:
        _apply(scene, before[::-1])


def _apply(scene: bpy.types.Scene, changes: list[tuple[Any, str, object]]) -> None:
    for owner, name, value in changes:
        setattr(owner, name, value)
    scene.update_tag()  # with persistent data, Cycles would keep the old number of samples


@contextmanager
def unannounced() -> Iterator[None]:
    """So that no add-on saves a trial render, or tells anyone that a frame is done."""
    handlers = bpy.app.handlers
    lists = [handlers.render_post, handlers.render_complete, handlers.render_write]
    before = [list(each) for each in lists]
    for each in lists:
        each.clear()
    try:
        yield
    finally:
        for each, its_handlers in zip(lists, before, strict=True):
            each.extend(its_handlers)


def with_samples(scene: bpy.types.Scene, samples: int) -> list[tuple[Any, str, object]]:
    if scene.render.engine != "CYCLES":
        return [(scene.eevee, "taa_render_samples", samples)]
    return [(scene.cycles, "samples", samples), (scene.cycles, "use_layer_samples", "IGNORE")]


def render_quickly(scene: bpy.types.Scene, folder: str | None) -> None:
    """Into `folder`, at full size and through the compositor, so that every layer shows.

    With no folder it renders a few pixels, only to have the scene evaluated.
    """
    render = scene.render
    changes = with_samples(scene, SAMPLES if folder else 1)
    if render.engine == "CYCLES":
        changes.append((scene.cycles, "use_denoising", False))
    if folder:
        changes.append((render, "filepath", shared.as_literal(os.path.join(folder, "probe"))))
    else:
        percent = -(-100 * _LEAST_PIXELS // min(render.resolution_x, render.resolution_y))
        percent = min(percent, render.resolution_percentage)
        changes += [(render, "resolution_percentage", percent), (render, "use_border", False)]
        changes.append((render, "use_compositing", False))
    with changed(scene, changes), unannounced():
        saves = bool(folder) and getattr(render, "save_output", True)
        bpy.ops.render.render(write_still=saves, scene=scene.name)


def stamps(scene: bpy.types.Scene) -> dict[str, str]:
    """Those that can differ between two frames with the same state."""
    frame, digits = scene.frame_current, len(str(scene.frame_end))
    passed = [marker for marker in scene.timeline_markers if marker.frame <= frame]
    marker = max(passed, key=lambda each: each.frame, default=None)
    return {
        "File": bpy.data.filepath,
        "Date": time.strftime("%Y/%m/%d %H:%M:%S"),
        "Time": _timecode(frame, scene.render.fps, scene.render.fps_base),
        "Frame": f"{frame:0{digits}}",
        "FrameRange": f"{scene.frame_start}:{scene.frame_end}",
        "Camera": scene.camera.name if scene.camera else "<none>",
        "Scene": scene.name,
        "Marker": marker.name if marker else "<none>",
    }


def _timecode(frame: int, fps: int, base: float) -> str:
    """Blender works it out in single precision, which decides some roundings."""
    (seconds,) = struct.unpack("f", struct.pack("f", abs(frame) * base / fps))
    whole = int(seconds)
    frames = int((seconds - whole) * fps / base + 0.5)
    sign = "-" if frame < 0 else ""
    return f"{sign}{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}:{frames:02}"
