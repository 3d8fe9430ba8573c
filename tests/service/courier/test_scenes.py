"""A scene on a guest's own disk, rendered by a host that cannot see it."""

import contextlib
import os

import numpy as np
import psutil

from prioq_gui.api import protocol
from prioq_gui.api.sharing import SharedFolder
from tests.support.far_guest import FarGuest
from tests.support.far_project import MB, assert_as_bare_blender, make_project, paint
from tests.support.media import held_at_each_frame, make_picture, make_scene, read_pixels
from tests.support.real_farm import RealFarm, attempts_of
from tests.support.real_queue import eventually


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_scene_travels_through_breaks_and_a_new_version_sends_what_changed(queue, artist):
    sky = artist.folder / "textures" / "sky é.png"
    paint(sky, (0.2, 0.4, 0.9), MB)
    make_project(artist, sky)
    before, link = contents_of(artist.disk), artist.through_a_link()
    size = sum(map(len, before.values()))

    link.cut_after(size // 2, "up")
    adding = artist.start("add", "shots/shot.blend", "--hold", "--set", "reuse=yes")
    eventually(lambda: link.is_cut)
    psutil.Process(queue.pid()).kill()
    link.mend()
    printed, listed = adding.communicate()
    first = int(printed)
    assert "4 files" in listed
    assert all(f"{artist.folder / e.relative_to(artist.disk)}\n" in listed for e in before)
    assert size < link.bytes["up"] < size + 2.2 * MB  # at most one part went twice

    # The held job keeps the sky that it was sent with.
    artist.run("blender", "-b", "shots/shot.blend", "-o", artist.folder / "old" / "shot_", "-a")
    new_sky, scene = artist.disk / "textures" / sky.name, artist.disk / "shots" / "shot.blend"
    paint(new_sky, (0.9, 0.9, 0.1), MB)
    with scene.open("ab") as file:
        file.write(b"\0" * 8)
    before, sent = contents_of(artist.disk), link.bytes["up"]
    added = artist.cli("add", "shots/shot.blend", "--set", "reuse=yes")
    sent = link.bytes["up"] - sent
    assert "2 files" in added.stderr
    assert sent <= 1.01 * (scene.stat().st_size + new_sky.stat().st_size)

    artist.cli("resume", first)
    artist.cli("wait")
    assert_as_bare_blender(artist, "shots/render/v2")
    for old in (artist.disk / "old").iterdir():
        assert np.array_equal(read_pixels(old), read_pixels(scene.parent / "render" / old.name))
    assert before.items() <= contents_of(artist.disk).items()
    assert not [*artist.disk.rglob(".*")]
    shown = artist.show(first)
    assert shown["file"] == str(artist.folder / "shots" / "shot.blend")
    assert shown["outputs"][0] == str(artist.folder / "shots" / "render" / "shot_0001.png")
    assert "prioq-copy" not in str(shown) + artist.cli("log", first).stdout

    # Only the artist has the latest save. The second job has its frames, so none is rendered.
    assert "only from there" in queue.cli("update", first, status=1).stderr
    assert artist.show(first)["newer_save"]
    artist.cli("update", first)
    artist.cli("wait", first)
    shown = artist.show(first)
    assert (shown["frames_reused"], shown["newer_save"]) == (2, False)
    assert all((artist.disk / os.path.relpath(e, artist.folder)).exists() for e in shown["outputs"])


def test_a_shared_file_is_not_sent_and_the_artists_own_frames_stay(queue, artist):
    sky = queue.folder / "shared" / "sky.png"
    paint(sky, (0.2, 0.9, 0.4))
    queue.client.send(protocol.ShareFolder(SharedFolder(str(sky.parent))))
    make_project(artist, sky)
    own = make_picture(artist.disk / "shots" / "render" / "shot_0002.png")
    before = own.read_bytes()

    config = "/usr/share/blender/datafiles/colormanagement/config.ocio"
    added = artist.cli("add", "shots/shot.blend", env=os.environ | {"OCIO": config})
    assert "not with your OCIO" in added.stderr
    artist.cli("wait")

    assert "3 files" in added.stderr
    assert "sky.png" not in added.stderr
    assert "is there already, so this goes to v2" in added.stderr
    assert own.read_bytes() == before
    assert_as_bare_blender(artist, "shots/render/v2")


def test_a_running_version_is_told_of_a_bad_machine_that_made_an_earlier_one(queue, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    gate = held_at_each_frame(began, go)
    with contextlib.closing(FarGuest(queue, commands=True)) as artist:
        make_scene(artist.disk / "shot_v1.blend", 1)
        make_scene(artist.disk / "shot_v2.blend", 3, gate)
        farm = RealFarm(queue)
        farm.join("bad")
        queue.wait_for(artist.add("shot_v1.blend", "--priority", 1), "done")
        queue.cli("farm", "remove", "bad")
        queue.set("slots", 1)
        second = artist.add("shot_v2.blend", "--set", "scripts=yes")
        eventually(began.exists)
        queue.cli("retry", "--machine", "bad")
        go.touch()
        assert attempts_of(queue.wait_for(second, "done"))[0].outcome == "yielded"
