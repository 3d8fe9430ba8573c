"""How close the forecast of a real mixed queue's end is, a fifth of the way in."""

import random
import sys
import time

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest
from tests.benchmarks.bench import fresh_queue
from tests.support.media import make_scene, make_sequence, make_video


def mixed_jobs(folder, chance):
    jobs = []
    for number in range(10):
        width, samples = chance.choice((320, 400, 480)), chance.choice((8, 12, 16))
        look = f"scene.render.resolution_x, scene.render.resolution_y = {width}, {width * 3 // 4}"
        look += f"\nscene.cycles.samples = {samples}"
        scene = make_scene(folder / f"shot{number}" / "a.blend", chance.randint(45, 100), look)
        jobs.append(JobRequest(file=str(scene), route="dailies" if number % 2 else ""))
    for number in range(6):
        video = make_video(folder / f"take{number}.mov", chance.randint(15, 35), "1280x720")
        jobs.append(JobRequest(file=str(video)))
    for number in range(4):
        frames = range(1, chance.randint(40, 100))
        first = make_sequence(folder / f"plate{number}", frames, size=(640, 360))[0]
        jobs.append(JobRequest(file=str(first)))
    jobs += [JobRequest(command=["sleep", str(chance.randint(3, 12))]) for _ in range(4)]
    chance.shuffle(jobs)
    for job in jobs:
        job.priority = chance.randint(3, 7)
    return jobs


def main(seed=1):
    with fresh_queue() as queue:
        queue.client.send(protocol.Pause())
        ids = queue.client.add(*mixed_jobs(queue.folder, random.Random(seed)))
        queue.client.send(protocol.Pause(False))
        began, forecasts = time.time(), []
        while (forecast := queue.client.send(protocol.GetForecast())).jobs:
            end = max(each.ready_time for each in forecast.jobs.values())
            forecasts.append((forecast.time.timestamp() - began, end.timestamp() - began))
            time.sleep(2)
        total = max(queue.wait_for(job, "done").end_time for job in ids).timestamp() - began
        print(f"{len(ids)} jobs took {total:.0f} s")
        for share in (0, 0.1, 0.2, 0.4, 0.6, 0.8):
            made, end = min(forecasts, key=lambda each: abs(each[0] - share * total))
            print(f"{share:4.0%} in ({made:3.0f} s): {end:4.0f} s, {end / total - 1:+.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
