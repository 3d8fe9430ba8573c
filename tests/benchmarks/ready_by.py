"""Seeded trials of `prioq fit --yes` on shots that would be far too late: [TRIALS] [SEED]."""

import json
import random
import sys
from datetime import datetime, timedelta

from tests.benchmarks.bench import fresh_queue
from tests.support.media import make_scene

# The cube comes closer, so that frames cost more and more.
SCENE = """
scene.render.resolution_x, scene.render.resolution_y = {width}, {width} * 9 // 16
scene.cycles.samples, scene.cycles.use_adaptive_sampling = {samples}, {adaptive}
bpy.ops.mesh.primitive_plane_add(size={floor}, location=(0, 0, -1))
for frame, size in ((1, 0.5), (scene.frame_end, {grown})):
    cube.scale = (size,) * 3
    cube.keyframe_insert("scale", frame=frame)
"""


def trial(queue, chance):
    """The share of the time that it used, counted from the start of `prioq fit`."""
    jobs, is_running = [], chance.random() < 0.5
    for shot in range(chance.choice([1, 1, 2])):
        look = SCENE.format(
            width=chance.choice([240, 320]),
            samples=chance.choice([512, 1024]),
            adaptive=chance.random() < 0.5,
            floor=chance.choice([6, 40]),
            grown=chance.choice([0.6, 2]),
        )
        scene = make_scene(queue.folder / f"{shot}" / "shot.blend", chance.randint(30, 60), look)
        flags = [
            "--route",
            chance.choice(["render", "review"]),
            *([] if is_running else ["--hold"]),
        ]
        jobs.append(queue.add(scene, *flags))
    start = datetime.now().astimezone()
    time = timedelta(seconds=chance.randint(50, 65) + 20 * (len(jobs) - 1))
    fit = json.loads(
        queue.cli("fit", *jobs, "--by", (start + time).isoformat(), "--yes", "--json").stdout
    )
    queue.cli("wait", *jobs)
    used = (max(queue.show(job).end_time for job in jobs) - start) / time
    samples = [(each["samples"], each["full_samples"]) for each in fit["offers"][0]["jobs"]]
    print(f"{used:.0%} of {time.seconds} s; samples {samples}; running {is_running}", flush=True)
    return used


def main(trials=10, seed=1):
    chance, shares = random.Random(int(seed)), []
    for _ in range(int(trials)):
        with fresh_queue() as queue:
            shares.append(trial(queue, chance))
    met = sum(0.7 <= share <= 1 for share in shares)
    print(f"On time: {sum(share <= 1 for share in shares)}; also using 70% or more: {met}")


if __name__ == "__main__":
    main(*sys.argv[1:])
