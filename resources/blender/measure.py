"""Times trial frames, or renders the middle of one with the given numbers of samples."""

import math
import os
import sys
import time
from statistics import mean
from typing import Any, NamedTuple

import bpy

sys.dont_write_bytecode = True  # a new file inside a signed Mac app would break its seal
sys.path.insert(0, os.path.dirname(__file__))
import prioq_probe as probe  # noqa: E402
import prioq_scene as shared  # noqa: E402
import prioq_simulations as simulations  # noqa: E402
from prioq_choices import chosen_scene  # noqa: E402

_ENOUGH_SECONDS = 0.7  # of sampling, for a time to be told from noise
_SECONDS_FOR_ALL_SAMPLES = 2.0
_SHOWN_PIXELS = (480, 270)


class Timed(NamedTuple):
    wall: float
    processor: float


class Trials:
    def __init__(self, scene: bpy.types.Scene, orders: dict[str, Any]) -> None:
        self._scene, self._orders = scene, orders
        self._is_on_cpu = scene.render.engine == "CYCLES" and (
            scene.cycles.device == "CPU"
            or not bpy.context.preferences.addons["cycles"].preferences.has_active_device()
        )
        if orders["main_pass"]:
            scene.render.save_output = True
        for slot in shared.file_slots(scene):
            slot.redirect(orders["folder"], f"node-{slot.key}-####")

    def cost(self) -> list[tuple[int, float]]:
        """Seconds for a frame, from 1 sample up to the job's own."""
        full, (first, *others) = self._orders["full"], self._orders["frames"]
        self._scene.frame_set(first)
        self._time(1)  # which also loads the textures and compiles the shaders
        least, samples = self._time(1), 1
        while True:
            samples = min(samples * 4, full)
            if (
                self._sampling(most := self._time(samples), least) > _ENOUGH_SECONDS
                or samples == full
            ):
                break
        base = min(least) if self._orders["is_busy"] else least.wall
        pace = self._sampling(most, least) / (samples - 1)
        points = [(1, base), (samples, base + pace * (samples - 1))]
        points += self._with_more_samples(samples, base, pace)
        alike = [points[1][1]]
        for frame in others:
            self._scene.frame_set(frame)
            alike.append(base + self._sampling(self._time(samples), least))
        return [(count, seconds * mean(alike) / alike[0]) for count, seconds in points]

    def _with_more_samples(self, timed: int, base: float, pace: float) -> list[tuple[int, float]]:
        """Adaptive sampling makes them ever cheaper, which a small picture shows at little cost."""
        scene, full = self._scene, self._orders["full"]
        counts = [count for count in (full // 16, full // 4, full) if count > timed]
        points = [(count, base + pace * (count - 1)) for count in counts]
        if not (counts and scene.render.engine == "CYCLES" and scene.cycles.use_adaptive_sampling):
            return points
        own = scene.render.resolution_percentage
        side = math.sqrt(min(_SECONDS_FOR_ALL_SAMPLES / (pace * full), 1))
        percent = max(round(own * side), min(own, 3))
        with probe.changed(scene, [(scene.render, "resolution_percentage", percent)]):
            least = self._time(1)
            small = [self._sampling(self._time(count), least) for count in counts]
        floor = base + pace * (timed - 1)
        return [
            (count, min(seconds, max(base + each * (own / percent) ** 2, floor)))
            for (count, seconds), each in zip(points, small, strict=True)
        ]

    def _sampling(self, more: Timed, fewer: Timed) -> float:
        """The seconds that the further samples would take with no other render beside them."""
        seconds = more.wall - fewer.wall
        if self._orders["is_busy"] and self._is_on_cpu:
            seconds = (more.processor - fewer.processor) / self._scene.render.threads
        return max(seconds, 1e-4)

    def _time(self, samples: int, name: str = "trial") -> Timed:
        scene = self._scene
        scene.render.filepath = shared.as_literal(os.path.join(self._orders["folder"], name))
        wall, processor = time.perf_counter(), time.process_time()
        with probe.changed(scene, probe.with_samples(scene, samples)), probe.unannounced():
            bpy.ops.render.render(write_still=True, scene=scene.name)
        return Timed(time.perf_counter() - wall, time.process_time() - processor)

    def show(self) -> None:
        """Only the middle, at the frame's own size, where noise looks as it will."""
        scene, render = self._scene, self._scene.render
        if self._orders["simulate"]:
            simulations.play_up_to(scene, None, self._orders["frames"][0])
        scene.frame_set(self._orders["frames"][0])
        if not render.use_border:
            sides = (render.resolution_x, render.resolution_y)
            for axis, side, shown in zip("xy", sides, _SHOWN_PIXELS, strict=True):
                half = min(shown / (side * render.resolution_percentage / 100), 1) / 2
                setattr(render, f"border_min_{axis}", 0.5 - half)
                setattr(render, f"border_max_{axis}", 0.5 + half)
        render.use_border = render.use_crop_to_border = True
        for number, samples in enumerate(self._orders["show"]):
            self._time(samples, f"shown-{number}")


def main() -> None:
    orders = shared.read_orders()
    if (scene := chosen_scene(orders | {"samples": orders["full"]})) is None:
        return
    trials = Trials(scene, orders)
    if "show" in orders:
        trials.show()
        shared.say(done={})
    else:
        startup = time.time() - orders["started"]
        shared.say(done={"startup": startup, "points": trials.cost()})


main()
