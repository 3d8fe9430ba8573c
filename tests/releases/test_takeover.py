"""Each release's own code, installed from the repository's history, beside this version."""

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import numpy as np
import pytest

from prioq_gui import __version__
from tests.support.media import (
    frame_count,
    make_scene,
    make_video,
    on_each_frame,
    read_pixels,
    run_in_blender,
)
from tests.support.real_farm import RealFarm, attempts_of
from tests.support.real_queue import PRIOQ, eventually, lines

COMMITS = {"0.1.0": "72ccb2b"}


@pytest.fixture(scope="module", params=COMMITS)
def release(request, tmp_path_factory):
    """Its version and its `prioq` command. It has our libraries, and none of our own code."""
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "-c", "safe.directory=*", "archive", COMMITS[request.param]]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "source")
    venv.create(folder / "venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder / "venv"}))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run(
        [*install, "--no-build-isolation", "--target", packages, folder / "source"], check=True
    )
    program = [folder / "venv" / "bin" / "python", "-P", "-m", "prioq_gui"]
    assert subprocess.check_output([*program, "--version"], text=True).split()[1] == request.param
    return request.param, program


def queue_version(queue):
    return json.loads(queue.cli("service", "status", "--json").stdout)["version"]


def test_this_version_takes_over_a_release_s_render_and_finishes_it(queue, release, tmp_path):
    (version, older), began, go = release, tmp_path / "began", tmp_path / "go"
    gate = on_each_frame(
        f"print(frame, file=open({str(began)!r}, 'a'), flush=True)\n"
        f"    while frame == 3 and not os.path.exists({str(go)!r}): time.sleep(0.05)"
    )
    scene = make_scene(tmp_path / "shot.blend", 12, gate)
    queue.cli("config", "set", "ffmpeg", shutil.which("ffmpeg"), program=older)
    flags = ("--route", "dailies", "--set", "scripts=yes", "--key", "k", "--project", "ad")
    job = queue.add(scene, *flags, program=older)
    follower = queue.add("--key", "k", "--", "touch", tmp_path / "after", program=older)
    eventually(lambda: lines(began) == ["1", "2", "3"])
    assert queue_version(queue) == version

    assert (queue.show(job).state, queue.show(follower).activity) == ("running", "After shot.blend")
    assert queue_version(queue) == __version__
    assert f"ffmpeg = {shutil.which('ffmpeg')}" in queue.cli("config", "list").stdout
    go.touch()
    queue.cli("wait", job, follower, program=older)

    done = queue.show(job)
    assert lines(began) == [str(frame) for frame in range(1, 13)]
    assert {attempt.outcome for attempt in attempts_of(done)} == {"done"}
    assert (done.project, frame_count(done.outputs[-1])) == ("ad", 12)
    bare = "import bpy; bpy.context.scene.render.filepath = '//bare/'"
    run_in_blender(f"{bare}; bpy.ops.render.render(animation=True)", file=scene)
    for frame in range(1, 13):
        ours, theirs = (
            read_pixels(tmp_path / f"{name}{frame:04}.png") for name in ("render/shot_", "bare/")
        )
        assert np.array_equal(ours, theirs), frame


def test_a_release_s_worker_is_told_apart_by_its_version_and_given_no_work(queue, release):
    version, older = release
    farm = RealFarm(queue)
    farm.join("old", program=older, invitation=farm.invitation.rpartition("/")[0])
    note = farm.wait_for("old", "benched").note
    assert note == f"It has PrioQ {version}, and the queue {__version__}. Install the same."
    job = queue.add_command("true")
    farm.join("new")
    assert [each.machine for each in attempts_of(queue.wait_for(job, "done"))] == ["new"]


def test_this_version_s_worker_waits_for_a_release_s_queue_to_be_upgraded(queue, release):
    _, older = release
    invitation = queue.cli("farm", "start", "--listen", "127.0.0.1:0", program=older).stdout.strip()
    with subprocess.Popen([*PRIOQ, "worker", invitation], stdout=subprocess.PIPE) as worker:
        try:
            assert b"has an older PrioQ" in worker.stdout.readline()
            assert queue.cli("farm", "start").stdout.strip() == invitation
            queue.set("slots", 0)
            assert attempts_of(queue.wait_for(queue.add_command("true"), "done"))[0].machine
        finally:
            worker.kill()


def test_a_guest_is_told_that_a_release_s_host_needs_updating(queue, release, tmp_path):
    _, older = release
    flags = (
        "--name",
        "Freelancer",
        "--role",
        "artist",
        "--listen",
        "127.0.0.1:0",
        "--folder",
        tmp_path,
    )
    invitation = queue.cli("share", *flags, program=older).stdout.strip()
    guest = {"env": os.environ | {"PRIOQ_HOME": str(tmp_path / "guest")}}
    queue.cli("connect", invitation, **guest)
    queue.cli("list", **guest)
    clip = make_video(tmp_path / "clip.mov")
    for words in (["add", clip], ["retry", "--machine", "here"]):
        assert "runs an older PrioQ" in queue.cli(*words, status=2, **guest).stderr
