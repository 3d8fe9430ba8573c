"""`prioq fit` with a real scene. Whether its plans are kept is for the benchmark to say."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from prioq_gui.api import protocol
from prioq_gui.api.fit import Offer, OfferedJob
from tests.support.media import make_scene, on_each_frame, read_pixels
from tests.support.real_queue import eventually, lines

NOISY = """
scene.cycles.samples, scene.cycles.use_adaptive_sampling = 4000, False
scene.world.color, bpy.data.lights[0].shadow_soft_size = (0, 0, 0), 6
"""


def in_seconds(seconds):
    return (datetime.now() + timedelta(seconds=seconds)).astimezone()


def offer(way, queue, *job_ids):
    jobs = [queue.show(each) for each in job_ids]
    offered = [
        OfferedJob(
            id=e.id, name="", samples=e.samples, full_samples=e.samples, ready_time=e.add_time
        )
        for e in jobs
    ]
    return Offer(way=way, text="", ready_time=in_seconds(0), jobs=offered)


def test_samples_are_lowered_only_with_consent(queue, tmp_path):
    queue.cli("pause")
    job = queue.add(make_scene(tmp_path / "shot.blend", 5000, NOISY))
    by = ["--by", in_seconds(1200).isoformat(), "--json"]
    fit = json.loads(queue.cli("fit", job, *by, "--pictures").stdout)
    assert (fit["offers"][0]["way"], fit["applied"]) == ("samples", False)
    assert (queue.show(job).samples, queue.show(job).due) == (4000, None)
    fewer, full = map(read_pixels, fit["pictures"])
    assert fewer.shape == full.shape == (48, 64, 3) and np.abs(fewer - full).max() > 0
    for path in fit["pictures"]:
        Path(path).unlink()

    offered = json.loads(queue.cli("fit", job, *by, "--yes").stdout)["offers"][0]["jobs"][0]
    queue.cli("resume")
    made = eventually(lambda: queue.show(job).outputs)
    assert 1 <= offered["samples"] < 4000 and queue.show(job).due is not None
    assert f"samples\0{offered['samples']}".encode() in Path(made[0]).read_bytes()

    told = queue.cli("fit", job, "--by", in_seconds(4).isoformat(), "--yes", status=None)
    assert told.returncode and ("Nothing on offer" in told.stderr or "has passed" in told.stderr)
    assert queue.show(job).samples == offered["samples"]


def test_a_job_that_falls_behind_its_plan_warns_long_before_it_is_due(queue, tmp_path):
    slow = make_scene(tmp_path / "shot.blend", 5000, on_each_frame("time.sleep(0.3)"))
    job = queue.add(slow, "--set", "scripts=yes", "--hold")
    queue.client.send(protocol.ApplyFit([job], in_seconds(600), offer("as-is", queue, job)))
    eventually(lambda: any("behind its plan" in each for each in queue.show(job).warnings))


def test_every_second_frame_of_all_shots_comes_before_the_last_of_any(queue, tmp_path):
    order, jobs = tmp_path / "order", []
    for name in "ab":
        hook = f"print({name!r}, frame, sep='', file=open({str(order)!r}, 'a'))"
        changes = on_each_frame(f"{hook}; time.sleep(2 * (frame in (2, 4, 6) and {name == 'a'}))")
        scene = make_scene(tmp_path / name / "shot.blend", 10, f"{changes}scene.cycles.samples = 2")
        jobs.append(queue.add(scene, "--set", "scripts=yes", "--hold"))
    queue.client.send(protocol.ApplyFit(jobs, in_seconds(600), offer("halves", queue, *jobs)))
    assert [len(queue.wait_for(job, "done").outputs) for job in jobs] == [10, 10]
    begun = lines(order)
    assert begun[:5] == ["a1", "a9", "a5", "a3", "a7"]
    assert begun.index("b7") < begun.index("a10")
