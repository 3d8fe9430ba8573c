"""Renders or probes each frame as PrioQ asks for it, into a folder of its own."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import bpy

sys.dont_write_bytecode = True  # a new file inside a signed Mac app would break its seal
sys.path.insert(0, os.path.dirname(__file__))
import prioq_probe as probe  # noqa: E402
import prioq_scene as shared  # noqa: E402
import prioq_simulations as simulations  # noqa: E402
from prioq_choices import chosen_scene  # noqa: E402
from prioq_state import FrameState  # noqa: E402

_POLL_SECONDS = 0.002
_LONGEST_WAIT_SECONDS = 3600  # after which PrioQ must have been killed


class Renderer:
    def __init__(self, scene: bpy.types.Scene, orders: dict[str, Any]) -> None:
        self._scene, self._orders = scene, orders
        self._slots = shared.file_slots(scene)
        has_lost_a_bake = simulations.bakes_on_disk(scene) < orders.get("bakes_on_disk", 0)
        self._simulates = orders["simulate"] or has_lost_a_bake
        self._frame: int | None = None
        self._state: FrameState | None = None

    def doubt(self) -> str:
        """Why no frame of this file can be compared with another, or nothing."""
        if self._simulates:  # a probe changes settings, at which Blender forgets what it played
            return "it has a simulation that is not baked"
        if self._orders["scripts"] and any(text.use_module for text in bpy.data.texts):
            return "its scripts run"
        handlers = bpy.app.handlers
        if (handlers.render_init or handlers.render_pre) and self._orders["reuse"] != "yes":
            return "an add-on acts before each render, and would act before each probe too"
        return ""

    def obey(self, step: dict[str, Any]) -> None:
        frame, scene = step["frame"], self._scene
        folder = os.path.join(self._orders["folder"], str(frame))
        if frame != self._frame:
            self._go_to(frame, folder)
        began = time.perf_counter()
        if step["reads_state"]:
            self._state = self._state or FrameState(scene)
        state = self._state
        with state.watching() if state else nullcontext():
            if step["kind"] == "render":
                bpy.ops.render.render(write_still=not self._orders["main_pass"], scene=scene.name)
            elif not state.is_in_doubt:
                probe.render_quickly(scene, folder if step["kind"] == "probe" else None)
        report = state.report() | {"stamps": probe.stamps(scene)} if state else {}
        shared.say(done=report | {"seconds": time.perf_counter() - began})

    def _go_to(self, frame: int, folder: str) -> None:
        scene, main_pass = self._scene, self._orders["main_pass"]
        if self._simulates:
            simulations.play_up_to(scene, self._frame, frame)
        shared.say(began=frame, time=time.time())
        os.mkdir(folder)
        scene.frame_set(frame)
        scene.render.filepath = shared.as_literal(os.path.join(folder, "frame"))
        for slot in self._slots:
            slot.redirect(folder, "frame####" if slot.key == main_pass else f"node-{slot.key}-####")
        self._frame, self._state = frame, None


def _steps(path: str) -> Iterator[dict[str, Any]]:
    """PrioQ adds a line to this file for each, and an empty one at the end.

    A pipe would not get through every script that starts Blender.
    """
    with open(path, encoding="ascii") as file:
        line, since = "", time.monotonic()
        while line != "\n" and (waited := time.monotonic() - since) < _LONGEST_WAIT_SECONDS:
            line += file.readline()
            if line.endswith("}\n"):
                yield json.loads(line)
                line, since = "", time.monotonic()
            elif line != "\n":
                time.sleep(min(max(waited / 20, _POLL_SECONDS), 1))


def main() -> None:
    orders = shared.read_orders()
    if (scene := chosen_scene(orders)) is None:
        return
    if bpy.app.version >= (5, 0):  # which prints no progress unless its log is turned up
        bpy.app.handlers.render_stats.append(
            lambda stats: print(f"Fra:{scene.frame_current} {stats}", flush=True)
        )
    renderer = Renderer(scene, orders)
    shared.say(done={"doubt": renderer.doubt()})
    for step in _steps(orders["steps"]):
        renderer.obey(step)


main()
