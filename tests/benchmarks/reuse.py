"""100 frames with nothing, most or half to reuse, by turns with bare Blender: [RUNS]."""

import sys
from pathlib import Path
from statistics import median

from tests.benchmarks.bench import fresh_queue, installed_prioq, run, timed
from tests.support.media import make_scene, read_pixels

LOOK = """
scene.render.resolution_x, scene.render.resolution_y = 320, 180
scene.cycles.samples, scene.cycles.use_adaptive_sampling = 128, False
cube.animation_data_clear()
for frame in range(1, 101):
    cube.location.y, cube.location.z = {y}, {z}
    cube.keyframe_insert("location", frame=frame)
"""
MOVING = LOOK.format(y="frame / 50 - 1", z=0)
LIFTED = LOOK.format(y="frame / 50 - 1", z="0.3 * (40 < frame <= 50)")
ON_TWOS = LOOK.format(y="(frame + 1) // 2 / 25 - 1", z=0)


def against_bare(queue, scene, *command):
    """From the start of the command to the end of `prioq wait`. The frames must be the same."""
    ours = timed(run, *installed_prioq(), *command) + timed(run, *installed_prioq(), "wait")
    job = queue.show(queue.jobs()[-1].id)
    folder = scene.parent / "bare"
    bare = timed(run, "blender", "-b", "-noaudio", scene, "-o", folder / "shot_", "-a")
    assert len(job.outputs) == 100
    for path in job.outputs:
        assert (read_pixels(path) == read_pixels(folder / Path(path).name)).all(), path
    print(f"PrioQ {ours:.1f} s, {job.frames_reused} reused; bare {bare:.1f} s", flush=True)
    return ours / bare


def main(runs=3):
    ratios = {"nothing to reuse": [], "a tenth changed": [], "on twos": []}
    for _ in range(int(runs)):
        with fresh_queue() as queue:
            scene = make_scene(queue.folder / "ones" / "shot.blend", 100, MOVING)
            ratios["nothing to reuse"].append(against_bare(queue, scene, "add", scene))
            make_scene(scene, 100, LIFTED)
            ratios["a tenth changed"].append(against_bare(queue, scene, "update", 1))
            scene = make_scene(queue.folder / "twos" / "shot.blend", 100, ON_TWOS)
            ratios["on twos"].append(against_bare(queue, scene, "add", scene))
    for name, found in ratios.items():
        print(f"{name}: {median(found):.3f}x ({', '.join(f'{each:.3f}' for each in found)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
