"""What the preview movie costs beside a real render of many quick frames."""

import re
import sys
import time

from tests.benchmarks.bench import fresh_queue
from tests.support.media import frame_count, make_scene
from tests.support.real_queue import eventually


def main(frames=5000, width=64, height=48):
    with fresh_queue() as queue:
        size = f"scene.render.resolution_x, scene.render.resolution_y = {width}, {height}"
        scene = make_scene(queue.folder / "shot.blend", frames, size)
        began = time.monotonic()
        job = queue.add(scene)
        queue.cli("wait", job)
        seconds = time.monotonic() - began
        eventually(lambda: queue.show(job).preview_frames == frames)
        log = (queue.home / "logs" / "service.log").read_text()
        costs = [float(cost) for cost in re.findall(r"Preview of .* in ([\d.]+) s", log)]
        print(f"render: {frames} frames in {seconds:.0f} s")
        print(
            f"preview: {frame_count(queue.show(job).preview)} frames, {len(costs)} encodes, "
            f"{sum(costs):.1f} s of one core, {sum(costs) / seconds:.1%} of the render's time"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
