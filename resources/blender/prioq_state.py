"""The state of a frame: one digest of all that goes into its files, apart from their metadata."""

import os
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import prioq_files as files
import prioq_scene as shared
from prioq_digest import DoubtError, Reader, digest
from prioq_objects import ObjectReader

_FORMAT = 1  # raise it when the state covers more, so that older evidence matches nothing
_READ_WHOLE = ((3, 4), (5, 3))  # the series whose data this is tested to cover
_ENGINES = ("CYCLES", "BLENDER_EEVEE", "BLENDER_EEVEE_NEXT", "BLENDER_WORKBENCH")


class FrameState:
    """Make it at the frame, before any setting is lowered for a probe."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self._scene, self._frame = scene, scene.frame_current
        self._seconds = 0.0
        self._doubt = ""
        self._is_partial = False
        self._evaluations: dict[tuple[str, float], str] = {}
        with self._reading():
            self._settings = self._read_settings()

    @property
    def is_in_doubt(self) -> bool:
        return bool(self._doubt)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around a render. Only then does Blender evaluate the scene as it is rendered."""
        handlers = bpy.app.handlers.frame_change_post
        self._evaluations = {}
        handlers.append(hear := self._hear)
        try:
            yield
        finally:
            handlers.remove(hear)

    def report(self) -> dict[str, Any]:
        with self._reading():
            if changed := files.changed_since_read():
                raise DoubtError(f"{os.path.basename(changed)} changed while it rendered")
            if not (self._evaluations or self._doubt):
                raise DoubtError("it renders no view layer")
        seconds, self._seconds = self._seconds, 0.0
        if self._doubt:
            return {"doubt": self._doubt, "reading_seconds": seconds}
        state = digest(self._settings, sorted(self._evaluations.items()))
        return {"state": state, "is_partial": self._is_partial, "reading_seconds": seconds}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Whatever goes wrong here only means that the frame is rendered."""
        began = time.perf_counter()
        try:
            yield
        except DoubtError as error:
            self._doubt = self._doubt or str(error)
        except Exception:
            print(traceback.format_exc().replace("Error: ", "Error, "))  # not Blender's own fault
            self._doubt = self._doubt or "part of the scene could not be read"
        self._seconds += time.perf_counter() - began

    def _read_settings(self) -> str:
        scene, render = self._scene, self._scene.render
        if render.engine not in _ENGINES:
            raise DoubtError("its render engine is an add-on")
        if render.use_stamp:
            raise DoubtError("it burns its stamps into the picture")
        if render.use_freestyle:
            raise DoubtError("it draws Freestyle lines")
        if render.use_sequencer and any(each.type != "SOUND" for each in shared.strips(scene)):
            raise DoubtError("it has strips in the sequencer")
        if any(
            node.type == "R_LAYERS" and node.scene != scene
            for node in shared.compositor_nodes(scene)
        ):
            raise DoubtError("its compositor uses another scene")
        reader = Reader(scene)
        reader.depends_on_frame = render.engine == "CYCLES" and scene.cycles.use_animated_seed
        handlers = bpy.app.handlers
        reader.is_partial = (
            render.engine == "BLENDER_WORKBENCH"
            or not _READ_WHOLE[0] <= bpy.app.version[:2] <= _READ_WHOLE[1]
            or not getattr(scene.eevee, "gi_cache_info", "No ").startswith("No ")  # baked light
            or bool(handlers.render_init or handlers.render_pre)
        )
        evaluated = scene.evaluated_get(scene.view_layers[0].depsgraph)
        layers = [(each.name, each.use, each.samples) for each in scene.view_layers]
        state = reader.finish(reader.struct(scene), reader.struct(evaluated), layers, _program())
        self._is_partial = reader.is_partial
        return state

    def _hear(self, _: object, depsgraph: bpy.types.Depsgraph) -> None:
        """Called for each view layer, and at each moment that motion blur or vectors need."""
        scene = depsgraph.scene_eval
        moment = scene.frame_current + scene.frame_subframe - self._frame
        key = depsgraph.view_layer.name, round(moment, 3)
        if depsgraph.mode == "RENDER" and not self._doubt and key not in self._evaluations:
            with self._reading():
                self._evaluations[key] = self._read_evaluation(depsgraph)

    def _read_evaluation(self, depsgraph: bpy.types.Depsgraph) -> str:
        scene, layer = depsgraph.scene_eval, depsgraph.view_layer_eval
        reader = Reader(scene, depsgraph)
        reader.depends_on_names = scene.render.engine == "BLENDER_WORKBENCH" or any(
            getattr(layer, f"use_pass_cryptomatte_{kind}")
            for kind in ("object", "material", "asset")
        )
        cameras = [scene.camera]
        if scene.render.use_multiview:  # each view finds its camera by name
            reader.depends_on_names = True
            cameras += [each for each in self._scene.objects if each.type == "CAMERA"]
        dicing = scene.cycles.dicing_camera if scene.render.engine == "CYCLES" else None
        state = reader.finish(
            [reader.value(each) for each in (*cameras, dicing, scene.world, layer)],
            ObjectReader(reader, depsgraph).read_all(),
            reader.custom(scene, layer, scene.world),
        )
        self._is_partial |= reader.is_partial
        return state


def _program() -> object:
    """Blender itself, and what it takes from outside the file."""
    preferences = bpy.context.preferences
    cycles = preferences.addons["cycles"].preferences if "cycles" in preferences.addons else None
    devices = cycles and (cycles.compute_device_type, [d.name for d in cycles.devices if d.use])
    limits = [
        getattr(preferences.system, n, "") for n in ("gl_texture_limit", "anisotropic_filter")
    ]
    space = getattr(getattr(bpy.data, "colorspace", None), "working_space", "")
    configs = [os.environ.get(name, "") for name in ("OCIO", "BLENDER_OCIO")]
    colour = [files.stamps_beside(each) if os.path.isfile(each) else each for each in configs]
    return _FORMAT, bpy.app.version, bpy.app.build_hash, devices, limits, space, colour
