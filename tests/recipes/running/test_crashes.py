"""Real renders and routes, through real kills."""

import os
import shutil
import signal

import pytest

from prioq_gui.api import protocol
from prioq_gui.api.routes import RouteStop
from prioq_gui.client import JobRequest
from tests.support.media import frame_count, make_scene, make_sequence, on_each_frame
from tests.support.real_queue import eventually, lines


class Gated:
    """A scene that notes each frame it begins, and waits in frame 3 until it is let on."""

    def __init__(self, folder, frames=5):
        self.seen, self.gate = folder / "seen", folder / "gate"
        self.render = folder / "render"
        hook = on_each_frame(
            f"print(frame, file=open({str(self.seen)!r}, 'a'), flush=True)\n"
            f"    while frame == 3 and not os.path.exists({str(self.gate)!r}): time.sleep(0.05)"
        )
        self.path = make_scene(folder / "shot.blend", frames, hook)

    def add(self, queue, *arguments):
        job_id = queue.add(self.path, "--set", "scripts=yes", *arguments)
        eventually(lambda: "3" in lines(self.seen) and (self.render / "shot_0002.png").exists())
        return job_id

    def stamps(self):
        return {path.name: path.stat().st_mtime_ns for path in self.render.glob("shot_*.png")}


def delivered(folder):
    return [path for path in folder.rglob("*") if not path.is_dir() or path.name.startswith(".")]


def hidden(folder):
    return list(folder.rglob(".prioq*")) + list(folder.glob(".*.blend"))


def wrap_ffmpeg(queue, folder):
    """The first full encode makes its movie, and then hangs before it can say so."""
    wrapper, hung = folder / "bin" / "ffmpeg", folder / "hung"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\n{shutil.which("ffmpeg")} "$@" || exit\n'
        f'case "$*" in *movie.mp4) mkdir "{hung}" 2>/dev/null && sleep 600;; esac\nexit 0\n'
    )
    wrapper.chmod(0o755)
    queue.set("ffmpeg", str(wrapper))
    return hung


def test_killing_everything_at_each_stop_ends_in_one_delivered_movie(queue, tmp_path):
    scene, hung = Gated(tmp_path), wrap_ffmpeg(queue, tmp_path)
    job_id = scene.add(queue, "--route", "dailies")
    before = scene.stamps()
    queue.kill_everything()
    scene.gate.touch()

    queue.show(job_id)
    eventually(hung.exists)
    queue.cli("pause")
    queue.kill_everything()
    assert not (tmp_path / "render" / "shot.mp4").exists()
    assert lines(scene.seen) == ["1", "2", "3", "3", "4", "5"]
    assert scene.stamps().items() >= before.items()

    queue.cli("resume")
    while not any(path.name.startswith(".prioq") for path in (tmp_path / "dailies").rglob("*")):
        if queue.show(job_id).state == "done":
            break
    queue.kill_everything()
    job = queue.wait_for(job_id, "done")
    (movie,) = delivered(tmp_path / "dailies")
    assert movie.relative_to(tmp_path).parts[1::2] == ("shot", "shot.mp4")
    assert movie.read_bytes() == (tmp_path / "render" / "shot.mp4").read_bytes()
    assert frame_count(movie) == 5
    assert (job.warnings, hidden(tmp_path)) == ([], [])


KILL_AT = """
import os, signal, sys
from prioq_gui.recipes.running import placing
from prioq_gui.recipes.deliver import DeliverRecipe

class Dying(DeliverRecipe):
    name = "dying"

    def run(self, task):
        moment = os.environ["DIE_AT"]
        real = getattr(placing, moment)

        def die(*arguments):
            if not os.path.exists(os.environ["DIED"]):
                open(os.environ["DIED"], "w").close()
                os.kill(os.getpid(), signal.SIGSTOP)
            return real(*arguments)

        setattr(placing, moment, die)
        super().run(task)
"""


@pytest.mark.parametrize("moment", ["_flush", "rename_new", "flush_folder"])
def test_a_delivery_killed_around_its_rename_arrives_once(queue, tmp_path, installed, moment):
    """The recipe comes from a package's entry point, and freezes at the chosen step."""
    program = installed("dying", KILL_AT, "Dying")
    make_sequence(tmp_path / "frames")
    (tmp_path / "out").mkdir()
    died = tmp_path / "died"
    queue.cli("list", program=program)
    stops = [RouteStop(recipe="encode"), RouteStop(recipe="dying", settings={"folder": "../out"})]
    request = JobRequest(file=str(tmp_path / "frames"), stops=stops)
    environment = os.environ | {"DIE_AT": moment, "DIED": str(died)}
    (job_id,) = queue.client.send(protocol.Add([request], "one", str(tmp_path), environment)).ids
    eventually(died.exists)
    queue.kill_everything()
    assert len(list((tmp_path / "out").glob("*.mp4"))) == (moment == "flush_folder")
    queue.cli("wait", job_id, program=program)
    assert delivered(tmp_path / "out") == [tmp_path / "out" / "shot.mp4"]
    assert frame_count(tmp_path / "out" / "shot.mp4") == 5


def test_a_render_outlives_the_queue_process(queue, tmp_path):
    scene = Gated(tmp_path)
    job_id = scene.add(queue)
    os.kill(queue.pid(), signal.SIGKILL)
    scene.gate.touch()
    assert len(queue.wait_for(job_id, "done").outputs) == 5
    assert lines(scene.seen) == ["1", "2", "3", "4", "5"]


def test_a_render_gives_way_after_its_frame_and_a_redo_refreshes_the_movie(queue, tmp_path):
    scene = Gated(tmp_path)
    job_id = scene.add(queue, "--deliver", "out", "--route", "review")
    urgent = queue.add(scene.path, "--priority", "9", "--frames", "1", "--output", "urgent")
    assert queue.show(urgent).state == "queued"
    scene.gate.touch()
    job = queue.wait_for(job_id, "done")
    assert [attempt.outcome for attempt in job.tasks[0].attempts] == ["yielded", "done"]
    assert queue.show(urgent).end_time < job.tasks[0].attempts[1].end_time
    assert lines(scene.seen) == ["1", "2", "3", "4", "5"]

    movie, before = tmp_path / "out" / "shot.mp4", scene.stamps()
    first_delivery = movie.stat().st_mtime_ns
    queue.cli("retry", job_id, "--frames", "2")
    queue.wait_for(job_id, "done")
    assert [name for name, stamp in scene.stamps().items() if stamp != before[name]] == [
        "shot_0002.png"
    ]
    assert delivered(tmp_path / "out") == [movie]
    assert movie.stat().st_mtime_ns > first_delivery


def test_cancel_leaves_no_blender_and_no_hidden_file(queue, tmp_path):
    scene = Gated(tmp_path)
    queue.cli("cancel", scene.add(queue))
    assert not [process for process in queue.processes() if "blender" in process.name()]
    assert sorted(scene.stamps()) == ["shot_0001.png", "shot_0002.png"]
    eventually(lambda: not hidden(tmp_path))
