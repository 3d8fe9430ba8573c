"""What the viewer is given of a job, from a real queue."""

import random
import threading

import numpy as np
import pytest

from prioq_gui.api import protocol
from prioq_gui.api import review_requests as requests
from prioq_gui.api.review import SOUND_RATE, ClipName
from prioq_gui.api.sharing import SharedFolder
from prioq_gui.client import PrioQError
from tests.support.guests import invite
from tests.support.made_files import beeping
from tests.support.measure import ffmpeg
from tests.support.media import make_picture, make_scene, movie_frames, on_each_frame
from tests.support.real_queue import eventually
from tests.support.viewing import (
    clip,
    frame,
    number_of,
    numbered_frames,
    numbered_video,
    red_on,
    skies,
)

WITH_PASSES = """
image = scene.render.image_settings
if hasattr(image, "media_type"):
    image.media_type = "MULTI_LAYER_IMAGE"
image.file_format = "OPEN_EXR_MULTILAYER"
scene.view_layers[0].use_pass_z = True
scene.view_settings.exposure = 0.5
scene.world.node_tree.nodes["Background"].inputs[0].default_value = (0.5, 0.25, 0.125, 1)
"""


def test_a_render_has_the_colour_of_its_movie_and_shows_its_passes(queue, tmp_path):
    scene = make_scene(tmp_path / "shot.blend", 2, WITH_PASSES)
    job = queue.wait_for(queue.add(scene, "--route", "review", "--set", "burn_in=no"), "done")
    shown, movie = frame(queue.client, job.id, 1), movie_frames(job.outputs[-1])[0]
    assert np.abs(shown[:6, :6] - movie[:6, :6, :3]).max() <= 3
    assert np.abs(shown[2, 2] - [188, 137, 99]).max() > 10  # which has no view
    assert (frame(queue.client, job.id, 1, channel="b") == shown[:, :, 2:]).all()
    name = ClipName(job.id)
    corner = queue.client.send(requests.GetPixel(name, 1, (0.02, 0.03)))
    assert (corner.x, corner.y, corner.values) == (1, 1, ["0.5", "0.25", "0.125", "1"])
    (depth,) = (e for e in queue.client.send(requests.GetFrame(name, 2)).layers if "Depth" in e)
    far = queue.client.send(requests.GetPixel(name, 2, (0, 0), depth))
    assert float(far.values[0]) >= 1e4
    distances = frame(queue.client, job.id, 2, layer=depth)
    assert (distances.min(), distances[0, 0, 0]) == (0, 255) and len(np.unique(distances)) > 30
    with pytest.raises(PrioQError, match="no layer"):
        frame(queue.client, job.id, 1, layer="Mist")
    assert clip(queue.client, job.id).versions == ["movie"]


def test_the_decoder_that_is_started_ahead_draws_the_first_frame(queue, tmp_path):
    def decoders():
        return [each.pid for each in queue.processes() if "--role=decoder" in each.cmdline()]

    queue.set("flag_frames", False)
    job = queue.wait_for(queue.add(make_scene(tmp_path / "shot.blend", 1, WITH_PASSES)), "done")
    assert not decoders()
    queue.client.send(requests.PrepareToView(job.id))
    (ready,) = decoders()
    assert frame(queue.client, job.id, 1).any()
    assert decoders() == [ready]


@pytest.mark.parametrize(("name", "stored"), [("a.exr", 0.18), ("a.png", 118 / 255)])
def test_a_stop_of_exposure_doubles_the_light(queue, tmp_path, name, stored):
    job = queue.add(make_picture(tmp_path / name, (stored,) * 3 + (1,)), "--hold")
    greys = [frame(queue.client, job, 1, exposure=stops)[0, 0, 0] for stops in (-1, 0, 1)]
    assert greys == pytest.approx([85, 118, 162], abs=1)


def test_alpha_is_shown_as_grey_and_a_large_frame_is_halved(queue, tmp_path):
    job = queue.add(make_picture(tmp_path / "a.png", (1, 1, 1, 0.4), (640, 480)), "--hold")
    assert (frame(queue.client, job, 1, channel="a") == 102).all()
    assert frame(queue.client, job, 1, least_width=100).shape == (120, 160, 3)
    movie = numbered_video(tmp_path / "a.mov", 1, "-crf", "1")
    ffmpeg("-i", movie, "-vf", "format=rgba,lut=a=102", "-c:v", "png", tmp_path / "b.mov")
    job = queue.add(tmp_path / "b.mov", "--hold")
    assert (frame(queue.client, job, 11, channel="a") == 102).all()
    assert frame(queue.client, job, 11)[0, 0, 0] == pytest.approx(40 * 0.4, abs=1)


@pytest.mark.parametrize(
    ("name", "rate", "arguments"),
    [
        ("long_gop.mp4", "24000/1001", ["-g", "30", "-bf", "3"]),
        ("milliseconds.mkv", "30000/1001", ["-g", "12"]),
        ("broadcast.ts", "25", ["-g", "20"]),
        ("late.mov", "24", ["-output_ts_offset", "1.5"]),
    ],
)
def test_a_movie_gives_the_very_frame_that_is_asked_for(queue, tmp_path, name, rate, arguments):
    video = numbered_video(tmp_path / name, 2, "-crf", "5", *arguments, rate=rate)
    count, job = len(movie_frames(video)), queue.add(video, "--hold")
    assert clip(queue.client, job).length == count
    wanted = [count, *random.Random(1).sample(range(1, count), 6), 1, 2, 2, 3]
    assert [number_of(frame(queue.client, job, n)) + 1 for n in wanted] == wanted


def test_a_source_of_uneven_rate_and_odd_size_lines_up_with_its_movie(queue, tmp_path):
    uneven = ["-vf", "select='lt(n,24)+not(mod(n,4))',format=yuv444p,crop=63:47", "-vsync", "vfr"]
    video = numbered_video(tmp_path / "a.mkv", 2, *uneven, "-pix_fmt", "yuv444p", "-crf", "1")
    job = queue.wait_for(queue.add(video), "done").id
    assert {clip(queue.client, job, version).fps for version in ("own", "source")} == {24}
    for number, index in [(35, 32), (10, 9), (41, 40)]:
        both = [frame(queue.client, job, number, version) for version in ("own", "source")]
        assert [(each.shape, number_of(each)) for each in both] == [((47, 63, 3), index)] * 2


def test_sound_is_given_from_the_first_frame_on(queue, tmp_path):
    video = numbered_video(tmp_path / "a.mp4", 7, sound=beeping(7))
    name = ClipName(queue.add(video, "--hold"))
    pieces = [queue.client.send(requests.GetSound(name, piece)) for piece in (0, 1)]
    level = np.abs(np.frombuffer(b"".join(pieces), np.int16)[::2].astype(int))
    loud = np.flatnonzero(level > level.max() / 3)
    starts = loud[np.diff(loud, prepend=-SOUND_RATE) > SOUND_RATE / 4] / SOUND_RATE
    assert starts[[0, -1]] % 1 == pytest.approx([0.5, 0.5], abs=0.003)
    assert starts[-1] > 6


def test_a_damaged_frame_and_a_killed_decoder_cost_only_that_frame(queue, tmp_path):
    job = queue.add(numbered_frames(tmp_path / "shot", range(1, 5)), "--hold")
    second = tmp_path / "shot" / "shot.0002.png"
    second.write_bytes(second.read_bytes()[:-40])
    (tmp_path / "shot" / "shot.0003.png").unlink()
    with pytest.raises(PrioQError, match=r"0002\.png is damaged"):
        frame(queue.client, job, 2)
    with pytest.raises(PrioQError, match=r"0003\.png is not there"):
        frame(queue.client, job, 3)
    pid = queue.status().pid
    (decoder,) = (each for each in queue.processes() if "--role=decoder" in each.cmdline())
    decoder.suspend()
    threading.Timer(1, decoder.kill).start()
    with pytest.raises(PrioQError, match=r"0001\.png crashed its decoder"):
        frame(queue.client, job, 1)
    assert number_of(frame(queue.client, job, 4)) == 4
    assert queue.status().pid == pid


def test_a_final_shows_its_draft_until_it_has_frames_of_its_own(queue, tmp_path):
    is_third = "(frame, scene.render.resolution_percentage) == (3, 100)"
    gate = f"while {is_third} and not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.05)"
    scene = make_scene(tmp_path / "shot.blend", 4, on_each_frame(gate))
    flags = ["--draft-first", "--set", "scripts=yes", "--set", "coarse_first=no"]
    _, final = map(int, queue.cli("add", scene, *flags).stdout.split())
    eventually(lambda: clip(queue.client, final).frames_drafted == "3-4")
    assert [frame(queue.client, final, n).shape[1] for n in (2, 3)] == [64, 32]
    (tmp_path / "go").touch()
    queue.wait_for(final, "done")
    done = clip(queue.client, final)
    assert (done.frames_shown, done.frames_drafted, done.versions) == ("1-4", "", ["draft"])
    assert frame(queue.client, final, 3, "draft").shape[1] == 32


@pytest.mark.parametrize("way", ["new version", "in place", "patch", "new job"])
def test_the_previous_version_is_as_the_frames_were(queue, tmp_path, way):
    named = 'scene.render.filepath = "//render/" + bpy.path.basename(bpy.data.filepath)[:-6]\n'
    named *= way in ("new version", "new job")
    first = make_scene(tmp_path / "shot_v1.blend", 4, named + "cube.hide_render = True" + red_on(1))
    job = queue.add(first, "--existing", "replace" if way == "in place" else "version")
    queue.wait_for(job, "done")
    assert clip(queue.client, job).versions == []
    fix = make_scene(
        tmp_path / "shot_v2.blend", 4, named + "cube.hide_render = True" + red_on(1, 3)
    )
    if way == "new job":
        job = queue.add(fix)
    else:
        queue.cli("update", job, "--file", fix, *["--frames", "2-3"] * (way == "patch"))
    queue.wait_for(job, "done")
    assert clip(queue.client, job).versions == ["previous"]
    assert clip(queue.client, job, "previous").frames_shown == "1-4"
    seen = [skies(frame(queue.client, job, n, e) for n in range(1, 5)) for e in ("own", "previous")]
    assert seen == ["RBRB", "RBBB"]
    pairs = [(n, n) for n in range(1, 5)]
    changes = requests.FindChanges(ClipName(job), ClipName(job, "previous"), pairs)
    assert queue.client.send(changes) == [3]


def test_a_guest_sees_frames_without_the_drive_but_not_through_a_link(queue, tmp_path):
    private = queue.add(numbered_frames(tmp_path / "private", [7, 8]), "--hold")
    shared = queue.add(numbered_frames(tmp_path / "show", [1, 2]), "--hold")
    queue.client.send(protocol.ShareFolder(SharedFolder(str(tmp_path / "show"))))
    secret, link = make_picture(tmp_path / "secret.png"), tmp_path / "show" / "shot.0002.png"
    link.unlink()
    link.symlink_to(secret)
    with invite(queue, "viewer") as guest:
        assert guest.send(requests.GetFrame(ClipName(private), 8)).file == ""
        assert number_of(frame(guest, private, 8)) == 8
        assert guest.send(requests.GetPixel(ClipName(private), 7, (0.5, 0.5))).values[0] == "28"
        assert number_of(frame(guest, shared, 1)) == 1
        for request in (
            requests.GetFrame(ClipName(shared), 2),
            requests.GetPixel(ClipName(shared), 2, (0, 0)),
        ):
            with pytest.raises(PrioQError, match="leads out of the folders"):
                guest.send(request)
