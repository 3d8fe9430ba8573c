"""A day's work for a real queue, for the power-cut run to record.

After each step it prints the call that acknowledged it, and what the queue then said it held.
"""

import json
import os
import signal
import sys
from pathlib import Path

from prioq_gui.api import protocol
from prioq_gui.api.watches import WatchRule
from prioq_gui.client import JobRequest
from tests.support.real_queue import RealQueue, until_exists, write

MARK = "PRIOQ_TEST_MARK"


def summary(waiting, ended, slots, watches):
    """In the same form from the running queue and from a recovered store."""
    ranked = sorted(waiting, key=lambda job: (-job.priority, job.place))
    jobs = [[job.id, job.name, job.priority, job.held] for job in ranked]
    return {"waiting": jobs, "ended": sorted(map(list, ended)), "slots": slots, "watches": watches}


def told_by(queue):
    jobs, status = queue.jobs(), queue.status()
    return summary(
        [job for job in jobs if not job.end_time],
        [(job.id, job.state) for job in jobs if job.end_time],
        status.slots,
        [watch.id for watch in status.watches],
    )


def work(disk, outside):
    queue = RealQueue(disk / "data" / "home", outside)

    def step(what):
        call = queue.client._calls
        print(json.dumps({"what": what, "call": call, "state": told_by(queue)}), flush=True)

    def ask(request):
        result = queue.client.send(request)
        step(type(request).__name__)
        return result

    def add(*requests):
        environment = {MARK: "kept", "PATH": os.environ["PATH"]}
        return ask(protocol.Add([*requests], os.urandom(8).hex(), str(outside), environment)).ids

    def held(name, **fields):
        command = ["sh", "-c", until_exists(outside / name)]
        return JobRequest(command=command, name=name, hold=True, **fields)

    def finish(job, gate):
        ask(protocol.Hold([job], False))
        (outside / gate).touch()
        queue.wait_for(job, "done")
        step("a job is done")

    (first,) = add(held("first"))
    ask(protocol.SetSetting("low_priority", False))
    ask(protocol.SetSetting("slots", 2))
    a, b, c, d = add(*(held(name) for name in "abcd"))
    ask(protocol.Cancel([d]))
    ask(protocol.Move([c, b], first))
    ask(protocol.SetPriority([a], 9))
    finish(b, "b")
    ask(protocol.Cancel([a, first]))
    os.kill(queue.status().pid, signal.SIGKILL)
    ask(protocol.Restore([first, d]))
    ask(protocol.Edit(c, held("edited")))
    ask(protocol.Remove([d]))
    (outside / "inbox").mkdir()
    watch = ask(protocol.AddWatch(WatchRule(folder=str(outside / "inbox"))))
    script = f'{until_exists(outside / "render")}; printf "a frame" > "$2/f$3.txt"'
    queue.recipe("anim", script, "f{frame}.txt", ["{frame}"])
    scene, output = write(outside / "shot.anim"), disk / "show" / "frames"
    (render,) = add(JobRequest(file=str(scene), frames="1-3", output=str(output), hold=True))
    finish(render, "render")
    ask(protocol.RemoveWatch(watch))
    finish(c, "edited")
    queue.client.send(protocol.Shutdown())


if __name__ == "__main__":
    work(*map(Path, sys.argv[1:]))
