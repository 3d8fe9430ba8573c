"""A route of three frame-by-frame stops on four slots, against the least time it could take."""

from statistics import median

import tomli_w

from prioq_gui.client import JobRequest
from tests.benchmarks.bench import fresh_queue
from tests.support.real_queue import write

SLOTS, RUNS = 4, 3
# The frames, the seconds for one at each stop, and whether each stop has a lane of one.
CASES = [(40, (1, 1, 1), False), (24, (2, 0.5, 1), False), (24, (1, 1, 1), True)]


def ideal(frames, seconds, in_lanes):
    """With no start-up, and no slot ever idle. In lanes, the slowest stop sets the pace."""
    if in_lanes:
        return sum(seconds) + (frames - 1) * max(seconds)
    return frames * sum(seconds) / SLOTS


def measured(frames, seconds, in_lanes):
    """From the add to the job's end. The stops sleep, so that two cores can fill four slots."""
    with fresh_queue() as queue:
        queue.set("slots", SLOTS)
        for name, each in zip("abc", seconds, strict=True):
            script = f'sleep {each}; cat "$1" > "$2/{name}$3.txt"'
            lane = name if in_lanes else ""
            queue.recipe(
                name,
                script,
                f"{name}{{frame}}.txt",
                ["{frame}"],
                lane=lane,
                extensions=[".a"] if name == "a" else [],
            )
        stops = [{"recipe": name} for name in "abc"]
        write(queue.home / "routes" / "three.toml", tomli_w.dumps({"stops": stops}))
        scene = str(write(queue.folder / "shot.a"))
        (job_id,) = queue.client.add(JobRequest(file=scene, route="three", frames=f"1-{frames}"))
        job = queue.wait_for(job_id, "done")
        assert job.stop_details[2].made == frames
        return (job.end_time - job.add_time).total_seconds()


if __name__ == "__main__":
    for case in CASES:
        ratios = [measured(*case) / ideal(*case) for _ in range(RUNS)]
        each = ", ".join(f"{ratio:.3f}" for ratio in ratios)
        print(f"{case}: ideal {ideal(*case):g} s, median {median(ratios):.3f} ({each})")
