"""Workers that share no folder with the queue."""

import contextlib
import os

import numpy as np
import pytest

from prioq_gui.api import protocol
from prioq_gui.api.routes import RouteStop
from prioq_gui.client import JobRequest
from tests.support import media
from tests.support.real_farm import Relay, attempts_of, blind_to
from tests.support.real_queue import eventually, write

MB = 1_000_000


@pytest.fixture
def show(tmp_path):
    (tmp_path / "show").mkdir()
    return tmp_path / "show"


@pytest.fixture
def link(farm, show):
    with contextlib.closing(Relay(farm.invitation)) as relay:
        farm.join("laptop", invitation=relay.invitation, before=blind_to(show))
        yield relay


def machines_of(job):
    return [(each.machine, each.outcome) for each in attempts_of(job)]


def test_a_scene_travels_once_and_its_frames_come_back(queue, link, show, tmp_path):
    sky = media.make_noise(show / "lib" / "sky é.bmp", 1500)
    unused = media.make_noise(show / "lib" / "wood.bmp", 500)
    wood = f"bpy.data.images.load('{unused}').use_fake_user = True\n"
    wood += "node = bpy.data.materials['Material'].node_tree.nodes.new('ShaderNodeTexImage')\n"
    wood += "node.image = bpy.data.images['wood.bmp']\n"
    changes = f"{media.with_texture(sky)}\n{wood}cube.hide_render = False"
    scene = media.make_scene(show / "shots" / "shot.blend", 3, changes)
    before, render = scene.read_bytes(), show / "shots" / "render"
    total = len(before) + sky.stat().st_size + unused.stat().st_size

    link.cut_after(4 * MB, "down")
    job = queue.add(scene, "--set", "reuse=yes")
    eventually(lambda: link.is_cut)
    link.mend()
    done = queue.wait_for(job, "done")
    assert link.bytes["down"] < total + MB  # so it went on where it was cut
    assert media.pixels_in(render) == media.bare_frames(scene, tmp_path / "bare")
    assert (done.warnings, scene.read_bytes()) == ([], before)
    assert {machine for machine, _ in machines_of(done)} == {"laptop"}
    assert queue.client.send(protocol.GetPicture(job, 3)).startswith(b"\xff\xd8")

    # Frames that it no longer has are reused all the same, and nothing else is sent again.
    sent = link.bytes["down"]
    again = queue.add(scene, "--set", "reuse=yes", "--output", show / "again", "--priority", 6)
    assert queue.wait_for(again, "done").frames_reused == 3
    assert media.pixels_in(show / "again") == media.pixels_in(render)
    assert link.bytes["down"] - sent < MB / 4

    sent = link.bytes["down"]
    media.make_noise(unused, 500, seed=1)
    os.unlink(render / "shot_0002.png")
    kept = (render / "shot_0001.png").stat()
    queue.wait_for(queue.add(scene, "--existing", "keep"), "done")
    assert 0 < link.bytes["down"] - sent - unused.stat().st_size < MB / 4
    assert os.path.samestat(kept, (render / "shot_0001.png").stat())
    assert media.pixels_in(render) == media.pixels_in(tmp_path / "bare")

    draft = queue.wait_for(queue.add(scene, "--draft"), "done")
    assert media.read_pixels(draft.stop_details[0].files[0]).shape[0] < 48
    eventually(lambda: not list(show.rglob(".prioq-*")))
    eventually(lambda: not list(queue.home.glob("workers/*/jobs/*")))


def test_branches_travel_and_the_queue_delivers_them(queue, link, show):
    video, mark = media.make_video(show / "a.mov", 0.3), media.make_picture(show / "art" / "l.png")
    theirs = write(show / "a_web.mp4", "someone's")
    flags = ("--preset", "web,master", "--set", f"web.watermark={mark}", "--deliver", show / "out")
    job = queue.wait_for(queue.add(video, *flags), "done")
    assert [machine for machine, _ in machines_of(job)] == [*["laptop"] * 2, ""]
    assert [media.frame_count(each) for each in (show / "out").iterdir()] == 2 * [
        media.frame_count(video)
    ]
    assert theirs.read_text() == "someone's" and not job.passed_over

    master = (show / "a_master.mov").stat()
    queue.wait_for(queue.add(video, "--preset", "master", "--existing", "keep"), "done")
    assert [os.path.samestat(master, each.stat()) for each in show.glob("a_master*")] == [True]

    command = queue.add("--", "rm", theirs.name, cwd=show)  # which is there too, but another one
    assert "where the command runs" in eventually(lambda: queue.show(command).passed_over)["laptop"]

    frames = media.make_sequence(show / "plate", range(1, 4), "p.{:03d}.png", colour=(1, 0, 0))
    stops = [RouteStop(recipe="images", settings={"format": "jpg"}), RouteStop(recipe="encode")]
    (job,) = queue.client.add(JobRequest(file=str(frames[0]), stops=stops))
    done = queue.wait_for(job, "done")
    red = media.movie_frames(done.stop_details[1].files[0])[..., :3]
    assert len(red) == 3 and np.abs(red - (255, 0, 0)).max() < 8
    assert {machine for machine, _ in machines_of(done)} == {"laptop"}


def test_a_job_too_large_for_the_cache_says_so_and_old_files_make_room(queue, farm, show):
    farm.join("small", "--cache-gb", "0.004", before=blind_to(show))
    for seed in range(3):
        picture = media.make_noise(show / f"{'abc'[seed]}.bmp", 1000, seed)
        (job,) = queue.client.add(JobRequest(file=str(picture), stops=[RouteStop(recipe="images")]))
        queue.wait_for(job, "done")
    assert len(list(queue.home.glob("workers/*/contents/*"))) == 1
    large = str(media.make_noise(show / "large.bmp", 1300))
    (job,) = queue.client.add(JobRequest(file=large, stops=[RouteStop(recipe="images")]))
    assert "keeps at most" in eventually(lambda: queue.show(job).passed_over)["small"]


def test_a_frame_is_dropped_if_a_shared_texture_was_away(queue, link, show, tmp_path):
    sky = media.make_noise(tmp_path / "lib" / "sky.bmp", 50)
    began, go = tmp_path / "began", tmp_path / "go"
    gate = media.held_at_each_frame(began, go)
    scene = media.make_scene(show / "shot.blend", 1, f"{media.with_texture(sky)}\n{gate}")
    job = queue.add(scene, "--set", "scripts=yes")
    eventually(began.exists)
    sky.parent.rename(tmp_path / "away")
    go.touch()
    eventually(lambda: attempts_of(queue.show(job))[0].outcome)
    assert not list(show.rglob("*.png"))

    (tmp_path / "away").rename(sky.parent)
    assert machines_of(queue.wait_for(job, "done"))[-1] == ("laptop", "done")
    assert media.pixels_in(show / "render") == media.bare_frames(scene, tmp_path / "bare")
