"""How busy a farm's slots stay on sleeping tasks: [WORKERS SLOTS_EACH SECONDS ROUNDS]."""

import sys
import time

from prioq_gui.client import JobRequest
from tests.benchmarks.bench import cpu_seconds, fresh_queue, megabytes
from tests.support.real_farm import RealFarm
from tests.support.real_queue import eventually


def main(workers=8, slots_each=25, seconds=10, rounds=6):
    with fresh_queue() as queue:
        farm, slots = RealFarm(queue), workers * slots_each
        for number in range(workers):
            farm.join(f"worker{number}", "--slots", slots_each)
            farm.wait_for(f"worker{number}")
        parts = {
            "queue process": [queue.status().pid],
            "bridge": [farm.bridge().pid],
            "workers": [each.pid for each in farm.workers.values()],
        }
        before = {name: sum(map(cpu_seconds, pids)) for name, pids in parts.items()}
        began, tasks = time.monotonic(), slots * rounds
        jobs = queue.client.add(*[JobRequest(command=["sleep", str(seconds)])] * tasks)
        eventually(lambda: not queue.status().jobs, 10 * rounds * seconds)
        took = time.monotonic() - began
        assert [job.state for job in queue.jobs()] == ["done"] * len(jobs)
        print(f"{tasks} tasks of {seconds} s on {workers} x {slots_each} slots took {took:.1f} s")
        print(f"slots busy, from the submit to the last end: {rounds * seconds / took:.1%}")
        for name, pids in parts.items():
            each = (sum(map(cpu_seconds, pids)) - before[name]) / tasks
            memory = max(map(megabytes, pids))
            print(f"{name}: {each * 1000:.1f} ms of processor a task, {memory:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
