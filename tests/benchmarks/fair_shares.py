"""How close real renders and commands come to their fair shares, and what a sort costs."""

import contextlib
import random
import time
from collections import Counter
from datetime import datetime, timedelta

import psutil

from prioq_gui.api import protocol, studio_requests
from prioq_gui.client import JobRequest
from tests.benchmarks.bench import add_waiting, fresh_queue, timed
from tests.support.media import make_scene

WEIGHTS = {"flood": 1, "film": 2, "advert": 1}


def contest(queue, requests_of, seconds):
    """Each project's part of the time for which its tasks ran, after a flood had a head start."""
    queue.client.send(studio_requests.SetShares(WEIGHTS, "project"))
    queue.client.add(*requests_of("flood"))
    time.sleep(10)
    queue.client.add(*requests_of("film"), *requests_of("advert"))
    process, began, spent = psutil.Process(queue.status().pid), time.time(), Counter()
    while time.time() < began + seconds:  # by looking, and not by the queue's own count
        time.sleep(0.1)
        spent.update(projects_running(process))
    total = sum(WEIGHTS.values())
    parts = (f"{e} {spent[e] / spent.total():.1%} of {WEIGHTS[e] / total:.0%}" for e in WEIGHTS)
    return ", ".join(parts)


def projects_running(queue_process):
    for child in queue_process.children():
        with contextlib.suppress(psutil.Error):
            if "PRIOQ_FIELD_PROJECT" in (variables := child.environ()):
                yield variables["PRIOQ_FIELD_PROJECT"]


def main():
    chance = random.Random(1)

    def commands(project):
        count, longest = (2000, 3) if project == "flood" else (300, 1.5)
        sleeps = (["sleep", f"{chance.uniform(0.2, longest):.2f}"] for _ in range(count))
        return [JobRequest(command=e, project=project, fields={"project": project}) for e in sleeps]

    def scenes(project):
        look = "scene.render.resolution_x, scene.render.resolution_y = 320, 180"
        scene = str(make_scene(queue.folder / project / "a.blend", 5000, look))
        fields = {"project": project, "fields": {"project": project}, "settings": {"reuse": "no"}}
        return [JobRequest(file=scene, **fields)]

    for name, requests_of, seconds in (("commands", commands, 60), ("scenes", scenes, 300)):
        with fresh_queue() as queue:
            print(f"{name}, {seconds} s: {contest(queue, requests_of, seconds)}", flush=True)
    for count in (60, 500):
        with fresh_queue() as queue:
            queue.client.send(protocol.Pause())
            for _ in range(count):
                due = datetime.now() + timedelta(seconds=chance.uniform(0, 12) * count)
                add_waiting(queue, 1, due=due.astimezone(), priority=chance.choice((4, 5, 6)))
            seconds = timed(queue.client.send, studio_requests.PlanSort())
            plan = queue.client.send(studio_requests.PlanSort())
            print(f"sorting {count} jobs: {seconds:.1f} s; late {plan.late}, then {plan.new_late}")


if __name__ == "__main__":
    main()
