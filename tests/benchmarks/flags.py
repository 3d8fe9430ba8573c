"""Hits on faults planted in real renders, and false alarms on the clean shots: [SEED]."""

import random
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from prioq_gui.common.frames import unpack_frames
from tests.benchmarks.bench import fresh_queue
from tests.support.media import make_picture, make_scene, read_pixels
from tests.support.real_queue import eventually
from tests.support.viewing import clip

FRAMES = 40
STAGE = """
import math, random
scene.render.resolution_x, scene.render.resolution_y = 256, 144
scene.cycles.samples, scene.cycles.use_animated_seed = 4, True
scene.render.image_settings.file_format = "OPEN_EXR"
cube.animation_data_clear()
bpy.ops.mesh.primitive_plane_add(size=30, location=(0, 0, -1))
camera, light = scene.camera, bpy.data.objects["Light"]
surface = cube.data.materials[0].node_tree.nodes["Principled BSDF"]
def key(thing, path, value_at):
    for frame in range(1, scene.frame_end + 1):
        setattr(thing, path, value_at(frame))
        thing.keyframe_insert(path, frame=frame)
"""
CLEAN = {
    "still, with noise": "",
    "slow move": "key(cube, 'location', lambda f: (0, f / 20 - 1, 0))",
    "on twos": "key(cube, 'location', lambda f: (0, f // 2 / 5 - 2, 0))",
    "fast spin": "key(cube, 'rotation_euler', lambda f: (0, 0, f * 0.6))",
    "bounce": "key(cube, 'location', lambda f: (0, 0, 2 * abs(math.sin(f * math.pi / 10))))",
    "small, fast": "cube.scale *= 0.3; key(cube, 'location', lambda f: (f % 9 - 4, f % 9 - 4, 0))",
    "pan": "key(camera, 'rotation_euler', lambda f: (1.1, 0, 0.4 + f / 50))",
    "hand-held": "random.seed(1); key(camera.data, 'shift_x', lambda f: random.gauss(0, 0.004))",
    "cuts": "key(camera.data, 'lens', lambda f: (50, 20, 90, 35)[f // 11])",
    "fade": "key(light.data, 'energy', lambda f: 2000 * max(1 - f / 30, 0))",
    "red and violet": "surface.inputs[0].default_value = (0.8, 0.05, 0.1, 1)\n"
    "light.data.color = (0.6, 0.3, 1)",
}
LOST_TEXTURE = """
texture = cube.data.materials[0].node_tree.nodes.new("ShaderNodeTexImage")
texture.image = bpy.data.images.load({path!r})
cube.data.materials[0].node_tree.links.new(texture.outputs[0], surface.inputs[0])
cube.scale *= {size}
light.data.energy, light.data.color = {energy}, {colour}
scene.render.image_settings.file_format = {kind!r}
"""


def tile(pixels, share, chance):
    height, width = (round(side * share) for side in pixels.shape[:2])
    top, left = chance.randint(40, 140 - height), chance.randint(60, 200 - width)
    pixels[top : top + height, left : left + width, :3] = 0


def scale(pixels, by):
    pixels[:, :, :3] *= by


def shift(pixels, by):
    pixels[:] = np.roll(pixels, by, axis=1)


FAULTS = {
    "one NaN pixel": lambda pixels, chance: pixels[70, 90, 1:2].fill(np.nan),
    "one infinite pixel": lambda pixels, chance: pixels[70, 90, :1].fill(np.inf),
    "a black frame": lambda pixels, chance: scale(pixels, 0),
    "a stop darker": lambda pixels, chance: scale(pixels, 0.5),
    "a third of a stop brighter": lambda pixels, chance: scale(pixels, 1.26),
    "a black tile of 6% of the area": lambda pixels, chance: tile(pixels, 0.25, chance),
    "a black tile of 1%": lambda pixels, chance: tile(pixels, 0.1, chance),
    "the picture jumps a tenth": lambda pixels, chance: shift(pixels, 26),
}


def flagged(queue, job):
    queue.wait_for(job, "done")
    eventually(lambda: clip(queue.client, job).is_examined)
    return {kind: unpack_frames(frames) for kind, frames in queue.show(job).flags.items()}


def planted(queue, paths, folder, chance):
    """Each fault once, on frames at least four apart. Returns those that were flagged."""
    copies = [Path(shutil.copy(path, folder)) for path in paths]
    places = dict(zip(range(4, FRAMES, 4), chance.sample([*FAULTS], len(FAULTS)), strict=False))
    for frame, fault in places.items():
        FAULTS[fault](pixels := read_pixels(copies[frame - 1]), chance)
        assert oiio.ImageBuf(pixels).write(str(copies[frame - 1]))
    found = {f for frames in flagged(queue, queue.add(copies[0])).values() for f in frames}
    return [fault for frame, fault in places.items() if frame in found], len(found - {*places})


def main(seed=1):
    chance, hits, alarms = random.Random(int(seed)), Counter(), 0
    with fresh_queue() as queue:
        queue.set("previews", False)
        queue.set("low_priority", False)
        for name, look in CLEAN.items():
            job = queue.add(make_scene(queue.folder / name / "shot.blend", FRAMES, STAGE + look))
            flags = flagged(queue, job)
            alarms += len({frame for frames in flags.values() for frame in frames})
            (folder := queue.folder / name / "planted").mkdir()
            found, others = planted(queue, queue.show(job).outputs, folder, chance)
            hits.update(found)
            print(f"{name}: clean {flags}; {len(found)} hits, and {others} other flags", flush=True)
        print(f"False alarms: {alarms} of {FRAMES * len(CLEAN)} clean frames")
        for fault in FAULTS:
            print(f"{fault}: {hits[fault]} of {len(CLEAN)}")
        for size, energy, colour, kind in [
            (1, 1000, (1, 1, 1), "PNG"),
            (1, 1000, (1, 1, 1), "OPEN_EXR"),
            (0.2, 1000, (1, 1, 1), "PNG"),
            (1, 100, (1, 1, 1), "PNG"),
            (1, 8000, (1, 1, 1), "PNG"),
            (1, 1000, (1, 0.8, 0.55), "PNG"),
        ]:
            folder = queue.folder / f"{size} {energy} {colour} {kind}"
            texture = make_picture(folder / "wood.png")
            look = LOST_TEXTURE.format(
                path=str(texture), size=size, energy=energy, colour=colour, kind=kind
            )
            scene = make_scene(folder / "shot.blend", 1, STAGE + look)
            texture.unlink()
            print(f"Missing texture, {folder.name}: {flagged(queue, queue.add(scene))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
