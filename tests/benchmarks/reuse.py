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


def through_prioq(queue, *command):
    """From the start of the command to the end of `prioq wait`."""
    seconds = timed(run, *installed_prioq(), *command) + timed(run, *installed_prioq(), "wait")
    job = queue.show(queue.jobs()[-1].id)
    print(f"PrioQ {seconds:.1f} s, {job.frames_reused} reused", flush=True)
    return seconds, job.outputs


def bare(scene):
    seconds = timed(run, "blender", "-b", "-noaudio", scene, "-o", "//bare/shot_", "-a")
    print(f"Bare {seconds:.1f} s", flush=True)
    return seconds


def ratio(scene, bare_seconds, seconds, outputs):
    assert len(outputs) == 100
    for path in map(Path, outputs):
        assert (read_pixels(path) == read_pixels(scene.parent / "bare" / path.name)).all(), path
    return seconds / bare_seconds


def main(runs=3):
    ratios = {"nothing to reuse": [], "a tenth changed": [], "on twos": []}
    for _ in range(int(runs)):
        with fresh_queue() as queue:
            scene = make_scene(queue.folder / "ones" / "shot.blend", 100, MOVING)
            first, own = through_prioq(queue, "add", scene, "--existing", "replace"), bare(scene)
            ratios["nothing to reuse"].append(ratio(scene, own, *first))
            # There and back, so that the bare render is of the same scene. Ten frames are replaced.
            for look in (LIFTED, MOVING):
                make_scene(scene, 100, look)
                update = through_prioq(queue, "update", 1)
            ratios["a tenth changed"].append(ratio(scene, own, *update))
            scene = make_scene(queue.folder / "twos" / "shot.blend", 100, ON_TWOS)
            held = through_prioq(queue, "add", scene)
            ratios["on twos"].append(ratio(scene, bare(scene), *held))
    for name, found in ratios.items():
        print(f"{name}: {median(found):.3f}x ({', '.join(f'{each:.3f}' for each in found)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
