"""Shots end to end, as a movie and as a timeline."""

import shutil
from urllib.parse import unquote, urlparse

import opentimelineio as otio
import pytest

from prioq_gui.api import protocol
from prioq_gui.api import review_requests as requests
from prioq_gui.api.sharing import SharedFolder
from prioq_gui.client import PrioQError
from tests.support.guests import invite
from tests.support.made_files import beeping
from tests.support.measure import beeps, ffmpeg
from tests.support.media import make_scene, movie_frames, read_pixels, streams
from tests.support.viewing import number_of, numbered_frames, numbered_video

WITH_SOUND = """
editor = scene.sequence_editor_create()
(editor.strips if hasattr(editor, "strips") else editor.sequences).new_sound("b", {!r}, 1, 1)
"""


@pytest.fixture
def shots(queue, tmp_path):
    """Frames on twos, a smaller movie at half the rate with a beep, and a scene with no frames."""
    ffmpeg(*beeping(1), tmp_path / "beep.wav")
    sound = WITH_SOUND.format(str(tmp_path / "beep.wav"))
    sources = [
        numbered_frames(tmp_path / "on twos 100%", [11, 13, 15], size=(128, 96)),
        numbered_video(tmp_path / "slow.mp4", 1, "-crf", "1", rate=12, sound=beeping(1)),
        make_scene(tmp_path / "unrendered.blend", 24, sound),
    ]
    return [queue.add(source, "--hold") for source in sources]


def test_the_movie_has_each_shot_in_order_with_its_sound(queue, shots, tmp_path):
    (tmp_path / "reel.mov").write_text("someone's")
    result = queue.cli("cut", *shots, shots[0], "--output", "reel.mov")
    assert "unrendered.blend has no frames yet" in result.stderr
    assert "slow.mp4 are dropped or repeated" in result.stderr
    (movie,) = queue.wait_for(int(result.stdout), "done").outputs
    assert (movie, (tmp_path / "reel.mov").read_text()) == (
        str(tmp_path / "reel_v2.mov"),
        "someone's",
    )
    frames, twos = movie_frames(movie), [11, 11, 13, 13, 15, 15]
    assert frames.shape[:3] == (6 + 24 + 24 + 6, 96, 128)
    assert [*map(number_of, frames[:30])] == [*twos, *(n // 2 for n in range(24))]
    assert [*map(number_of, frames[54:])] == twos
    assert (frames[30:54, 2, 2, :3] == pytest.approx(40, abs=2)) and frames[40].max() > 100
    assert beeps(movie) == pytest.approx([0.25 + 0.5, 1.25 + 0.5], abs=0.02)
    assert streams(movie)["video"]["codec_name"] == "h264"


def test_the_movie_has_the_shape_of_most_shots_on_screen(queue, tmp_path):
    sources = [
        numbered_frames(tmp_path / "tall", [1, 2], size=(120, 200)),
        numbered_video(tmp_path / "wide pixels.mp4", 0.25, "-vf", "setsar=2"),
        numbered_frames(tmp_path / "wide", [1, 2], size=(96, 36)),
    ]
    jobs = [queue.add(source, "--hold") for source in sources]
    cut = int(queue.cli("cut", *jobs, "--output", "reel.webm").stdout)
    assert movie_frames(queue.wait_for(cut, "done").outputs[0]).shape[:3] == (10, 48, 128)


def test_the_timeline_opens_in_the_reference_library(queue, shots, tmp_path):
    queue.cli("note", shots[0], 'Say "hi"', "--frame", 13)
    path = queue.cli("cut", *shots, "--output", "edit/reel.otio").stdout.strip()
    timeline = otio.adapters.read_from_file(path)
    twos, movie, card = timeline.video_tracks()[0]
    assert (timeline.name, timeline.duration().to_seconds()) == ("reel", 2.25)
    (marker,), sequence = twos.markers, twos.media_reference
    assert marker.name.endswith('Say "hi"')
    index = sequence.frame_for_time(marker.marked_range.start_time) - sequence.start_frame
    file = unquote(urlparse(sequence.target_url_for_image_number(index)).path)
    assert number_of(read_pixels(file) * 255) == 13
    assert movie.media_reference.target_url == (tmp_path / "slow.mp4").as_uri()
    assert (card.name, card.media_reference.is_missing_reference) == ("unrendered.blend", True)
    assert timeline.audio_tracks()[0][1].range_in_parent().start_time.to_seconds() == 0.25
    assert queue.cli("cut", *shots, "--output", "edit/reel.otio").stdout.endswith("reel_v2.otio\n")


def test_a_cut_reaches_no_further_than_its_maker_may(queue, tmp_path):
    shared, private = (
        queue.add(numbered_frames(tmp_path / name, [1, 2]), "--hold") for name in ("show", "own")
    )
    queue.client.send(protocol.ShareFolder(SharedFolder(str(tmp_path / "show"))))
    with invite(queue, "artist") as guest:
        for job, folder, room in ((private, "show", 1), (shared, "own", 0)):
            queue.set("guest_gb", room)
            with pytest.raises(PrioQError, match=r"host (does not share|cannot see)"):
                guest.send(requests.MakeCut([job], str(tmp_path / folder / "a.mp4"), folder))
        added = guest.send(requests.MakeCut([shared], str(tmp_path / "show" / "a.mp4"), "good"))
    job = queue.wait_for(added.ids[0], "done")
    assert (job.owner, len(movie_frames(job.outputs[0]))) == ("artist", 2)
    copy = shutil.copy(job.file, tmp_path / "show")
    assert "not a cut that this queue has made" in queue.cli("add", copy, status=2).stderr
    assert "ends in .mp4" in queue.cli("cut", shared, "--output", "a.avi", status=2).stderr
