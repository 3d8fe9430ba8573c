"""From one task's last act to the next one's first, on one slot."""

import subprocess
from itertools import pairwise
from statistics import median

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest
from tests.benchmarks.bench import add_waiting, fresh_queue, wait_until_spread

TASKS = 100


def start_times(waiting):
    """Each task only reads the clock, so a gap also holds a program's own start and end."""
    with fresh_queue() as queue:
        queue.set("slots", 1)
        queue.set("max_jobs", waiting + TASKS)
        queue.client.send(protocol.Pause())
        add_waiting(queue, waiting, priority=1)
        jobs = queue.client.add(*[JobRequest(command=["date", "+%s.%N"])] * TASKS)
        wait_until_spread(queue)
        queue.client.send(protocol.Pause(False))
        next(u for u in queue.client.updates(jobs[-1:]) if u.jobs and u.jobs[0].state == "done")
        queue.client.close()
        return [float(queue.client.send(protocol.ReadLog(job, 1, 1)).text) for job in jobs]


def median_gap(times):
    return median(later - earlier for earlier, later in pairwise(times)) * 1000


if __name__ == "__main__":
    loop = f"for n in $(seq {TASKS}); do date +%s.%N; done"
    bare = map(float, subprocess.check_output(["sh", "-c", loop]).split())
    print(f"a bare shell loop: median {median_gap(bare):.1f} ms")
    for count in (100, 100_000):
        print(f"{count:,} waiting: median {median_gap(start_times(count)):.1f} ms")
