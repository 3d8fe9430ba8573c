import os
import subprocess

import numpy as np
import OpenImageIO as oiio
import pytest
from PIL import ImageFont

from prioq_gui.api.routes import RouteStop
from prioq_gui.client import JobRequest
from prioq_gui.recipes.media.movie_formats import FORMATS
from tests.support.media import (
    frame_count,
    make_picture,
    make_sequence,
    make_video,
    movie_frames,
    streams,
)
from tests.support.real_queue import eventually


def middle(frames):
    return frames[:, frames.shape[1] // 2 - 8, frames.shape[2] // 2 - 8]


@pytest.mark.smoke
def test_mid_grey_exr_from_1001_is_not_dark(run, tmp_path):
    make_sequence(tmp_path / "50% done", range(1001, 1006), "-a: #b.{}.exr")
    job = run("50% done")
    assert job.outputs == [str(tmp_path / "50% done" / "a: #b.mp4")]
    frames = movie_frames(job.outputs[0])
    assert len(frames) == 5
    assert abs(frames[..., :3] - 118).max() <= 3


def test_the_combined_layer_of_an_exr_is_found_and_its_window_kept(run, tmp_path):
    for frame in (1, 2):
        spec = oiio.ImageSpec(32, 48, 7, "half")
        spec.full_width = 64
        spec.channelnames = [
            *(f"View.AO.{c}" for c in "RGB"),
            *(f"View.Combined.{c}" for c in "RGBA"),
        ]
        file = oiio.ImageOutput.create("a.exr")
        file.open(str(tmp_path / f"a.{frame}.exr"), spec)
        file.write_image(np.full((48, 32, 7), (1, 1, 1, 0, 0.18, 0, 1), np.float32))
        file.close()
    frame = movie_frames(run("a.1.exr").outputs[0])[0]
    assert frame.shape == (48, 64, 4)
    assert abs(frame[24, 8, :3] - (0, 118, 0)).max() <= 3
    assert frame[24, 56, :3].max() <= 3


def test_every_format_keeps_red_red_and_lays_alpha_over_black_or_keeps_it(queue, tmp_path):
    make_sequence(tmp_path, (1, 2), "a{}.png", colour=(1, 0, 0, 0.25), size=(101, 75))
    stops = [
        RouteStop(recipe="encode", settings={"format": key}, after="source") for key in FORMATS
    ]
    (job_id,) = queue.client.add(JobRequest(file=str(tmp_path / "a#.png"), stops=stops))
    for key, made in zip(FORMATS, queue.wait_for(job_id, "done").stop_details, strict=True):
        frames = np.concatenate([movie_frames(path) for path in made.files])
        video, colours = streams(made.files[0])["video"], middle(frames[:, :75, :101])
        wanted = (255, 0, 0, 64) if key in ("prores4444", "png_frames") else (64, 0, 0, 255)
        assert FORMATS[key].profile in ("", video.get("profile")), key
        assert len(colours) == 2, key
        assert abs(colours - wanted).max() <= 3, key
        if key != "gif" and len(made.files) == 1:
            tags = [video.get(f"color_{tag}") for tag in ("space", "transfer", "primaries")]
            assert tags == ["bt709"] * 3, key
        if key == "h264":
            assert (video["width"], video["height"], video["pix_fmt"]) == (102, 76, "yuv420p")


@pytest.mark.parametrize(
    ("frames", "shown", "warned"),
    [
        ((1, 2, 4, 5), [1, 2, 2, 4, 5], ["Frame 3 is missing, so the frame before is held."]),
        ((1, 3, 5, 7), [1, 1, 3, 3, 5, 5, 7, 7], []),
    ],
)
def test_gaps_are_held_so_that_the_length_is_true(run, tmp_path, frames, shown, warned):
    for frame in frames:
        make_picture(tmp_path / f"shot-{frame:04}.png", (frame / 10,) * 3)
    job = run("shot-0001.png", "--set", "fps=23,976")
    assert [round(colour[0] / 25.5) for colour in middle(movie_frames(job.outputs[0]))] == shown
    assert job.warnings == warned
    assert streams(job.outputs[0])["video"]["r_frame_rate"] == "24000/1001"


@pytest.mark.parametrize("extension", ["png", "jpg", "exr", "tif"])
def test_a_cut_off_frame_is_named_and_makes_no_movie(queue, tmp_path, extension):
    noise = np.random.default_rng(1).random((48, 64, 3), np.float32)
    for frame in (1, 2, 3):
        oiio.ImageBuf(noise).write(str(tmp_path / f"a.{frame}.{extension}"))
    cut = tmp_path / f"a.3.{extension}"
    os.truncate(cut, cut.stat().st_size * 3 // 4)
    added = queue.cli("add", cut, status=None)
    if added.returncode == 0:
        job = queue.wait_for(int(added.stdout), "failed")
        assert len(job.tasks[0].attempts) == 1
    assert "Frame 3 " in (added.stderr or job.error)
    assert not list(tmp_path.glob("*.mp4")) + list(tmp_path.glob(".*"))


def test_an_empty_frame_is_refused_unless_damage_is_allowed(run, refusal, tmp_path):
    frames = make_sequence(tmp_path, name="a.{}.png", colour=(0.5, 0.5, 0.5))
    frames[0].write_bytes(b"")
    make_picture(frames[2], (0.5, 0.5, 0.5), (32, 48))
    make_picture(frames[4], (0, 0, 0))
    assert "Frame 1 is empty or damaged" in refusal(frames[1])
    job = run(frames[1], "--set", "allow_damage=yes")
    assert frame_count(job.outputs[0]) == 5
    assert "Frame 3 is not 64×48 like the rest, and will be fitted." in job.warnings
    assert "Frame 5 is all black, though a frame beside it is lit." in job.warnings
    assert frame_count(run(frames[1], "--frames", "2-4").outputs[0]) == 3


def best_reading(area, texts, size):
    """The text that, drawn anew, matches some place in this part of a frame best."""

    def likeness(text):
        mask = ImageFont.truetype("DejaVuSans.ttf", size).getmask(text)
        drawn = np.array(mask, float).reshape(mask.size[::-1])
        places = np.lib.stride_tricks.sliding_window_view(area, drawn.shape)
        return -np.abs(places - drawn).mean((2, 3)).min()

    return max(texts, key=likeness)


@pytest.mark.parametrize("kind", ["h264", "prores4444", "gif"])
def test_burn_in_shows_the_name_as_typed_and_each_frames_number(run, tmp_path, kind):
    make_sequence(tmp_path, (-10, -1, 8, 17), "a.{}.png", colour=(0, 0, 0), size=(481, 617))
    name = "it's %{pts}: \\ Жé"
    settings = ["--set", "burn_in=yes", "--set", f"format={kind}", "--set", "gaps=hold"]
    job = run("a.8.png", *settings, "--name", name)
    frames = movie_frames(job.outputs[0])[[0, 9, 18, 27], :, :, 0]
    assert frames[:, :560].max() < 4
    numbers = [f"{number:04}" for number in range(20)]
    assert [best_reading(f[560:, 380:], numbers, 22) for f in frames] == [
        *("0010", "0001", "0008", "0017")
    ]
    assert [f[560:, 380:404].max() > 150 for f in frames] == [True, True, False, False]
    assert best_reading(frames[0, 560:, :300], [name, "it's 0.0000: Жé"], 22) == name
    assert job.warnings == []


def test_burn_in_names_the_letters_that_its_font_lacks(queue, tmp_path):
    (frame,) = make_sequence(tmp_path, [1], "海 a.{}.png")
    assert (
        "font has no 海,"
        in queue.cli("add", frame, "--route", "encode", "--set", "burn_in=yes").stderr
    )


def test_a_video_keeps_its_frames_sound_and_colour_and_is_never_replaced(run, tmp_path):
    odd = ["-vf", "scale=101:75", "-pix_fmt", "yuv444p", "-colorspace", "smpte170m"]
    video = make_video(tmp_path / "-take: 100%d #1.mp4", source="color=red", arguments=odd)
    original = video.read_bytes()
    job = run(video, "--existing", "replace")
    assert job.outputs == [str(tmp_path / "-take: 100%d #1_h264.mp4")]
    assert video.read_bytes() == original
    found, colours = streams(job.outputs[0]), middle(movie_frames(job.outputs[0]))
    assert (found["video"]["width"], found["video"]["height"], len(colours)) == (102, 76, 24)
    assert abs(colours - (255, 0, 0, 255)).max() <= 4
    assert float(found["audio"]["duration"]) == pytest.approx(1, abs=0.05)
    assert job.summary == "Video · H.264 to H.264"


def test_videos_of_many_kinds_come_out_whole(queue, tmp_path):
    hdr = ["-color_trc", "arib-std-b67", "-colorspace", "bt2020nc", "-color_primaries", "bt2020"]
    kinds = {
        "a.avi": ["-c:a", "pcm_s16le"],
        "b.mkv": [],
        "c.ts": ["-flags", "+ilme+ildct"],
        "d.webm": ["-cpu-used", "8"],
        "e.mov": ["-vf", "format=argb,colorchannelmixer=aa=0.25", "-c:v", "qtrle"],
        "f.MP4": [*hdr, "-pix_fmt", "yuv420p10le"],
        "g.mpg": [],
    }
    for name, arguments in kinds.items():
        make_video(tmp_path / "in" / name, 2, source="color=white", arguments=arguments)
    for job_id in queue.cli("add", "in", "--output", "out").stdout.split():
        job = queue.wait_for(int(job_id), "done")
        colours = middle(movie_frames(job.outputs[0]))[:, 0]
        assert len(colours) == frame_count(job.file), job.name
        assert colours == pytest.approx(64 if job.name == "e.mov" else 255, abs=8), job.name


def test_existing_movies_are_versioned_kept_or_replaced_even_if_they_come_late(
    queue, run, tmp_path
):
    video, theirs = make_video(tmp_path / "a.mov"), tmp_path / "a.mp4"
    late = queue.add(video, "--hold")
    theirs.write_text("theirs")
    queue.cli("resume", late)
    assert queue.wait_for(late, "done").outputs == [str(tmp_path / "a_v2.mp4")]
    assert run(video).outputs == [str(tmp_path / "a_v3.mp4")]
    assert theirs.read_text() == "theirs"
    run(video, "--existing", "replace")
    assert frame_count(theirs) == 24


def test_a_damaged_video_never_ends_as_done(run, refusal, tmp_path):
    for name, arguments in {
        "a.mp4": [],
        "b.mp4": ["-movflags", "faststart"],
        "c.mkv": [],
        "d.avi": [],
    }.items():
        video = make_video(tmp_path / name, 6, "320x240", arguments=arguments)
        os.truncate(video, video.stat().st_size // 2)
        assert ("is not a video" if name == "a.mp4" else "is cut off") in refusal(video)
    holed = make_video(tmp_path / "e.mov", 6, "320x240", sound=False)
    with holed.open("r+b") as file:
        file.seek(holed.stat().st_size // 2)
        file.write(bytes(8000))
    job = run(holed, state="failed")
    assert job.error.startswith("e.mov is damaged")
    assert len(job.tasks[0].attempts) == 1
    assert not (tmp_path / "e.mp4").exists()
    assert "cut off" in run("c.mkv", "--set", "allow_damage=yes").warnings[0]


@pytest.mark.parametrize("movie_format", ["h264", "prores422"])
def test_a_long_transcode_goes_on_from_its_finished_parts_with_no_seam(
    queue, tmp_path, movie_format
):
    ramp = "fps=30000/1001,geq=lum='16+mod(N*37,200)':cb=128:cr=128"
    arguments = ["-vf", ramp, "-preset", "ultrafast", "-qp", "0"]
    video = make_video(tmp_path / "long.mkv", 100, "32x32", source="color", arguments=arguments)
    # The first encode reads at 10 times the video's own speed, which leaves time to kill it.
    slow, real = tmp_path / "bin" / "ffmpeg", subprocess.getoutput("command -v ffmpeg")
    slow.parent.mkdir()
    slow.write_text(
        f'#!/bin/sh\ncase "$*" in *"start_number 0"*) exec {real} -readrate 10 "$@";; esac\n'
        f'exec {real} "$@"\n'
    )
    slow.chmod(0o755)
    queue.set("ffmpeg", str(slow))
    job_id = queue.add(video, "--set", f"format={movie_format}")
    eventually(lambda: list(tmp_path.glob(".prioq-parts-*/*/part-1.*")))
    queue.kill_everything()
    movie = queue.wait_for(job_id, "done").outputs[0]
    assert "frames that were encoded earlier" in queue.cli("log", job_id).stdout
    made, original = middle(movie_frames(movie)), middle(movie_frames(video))
    assert made.shape == original.shape
    assert abs(made - original).max() <= 12  # neighbouring frames differ by 43 or more
    command = ["ffprobe", "-v", "0", "-select_streams", "v", "-show_entries", "packet=pts_time"]
    printed = subprocess.check_output([*command, "-of", "default=nw=1:nk=1", movie]).split()
    times = sorted(map(float, printed))
    assert np.array(times) == pytest.approx(np.arange(len(times)) * 1001 / 30000, abs=0.001)
    sound = subprocess.check_output(["ffmpeg", "-v", "0", "-i", movie, "-f", "f32le", "-"])
    tone = np.frombuffer(sound, np.float32)
    assert len(tone) / 44100 == pytest.approx(100, abs=0.1)
    assert abs(np.diff(tone[5000:-5000], 2)).max() < 0.02  # a gap or a repeat would click
    assert not list(tmp_path.glob(".*"))
