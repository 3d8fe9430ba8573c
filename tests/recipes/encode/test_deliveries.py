"""Presets and what they can say, each measured on the file that comes out."""

import csv
import hashlib
import os
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from prioq_gui.client import JobRequest
from prioq_gui.common.errors import BadInputError
from tests.support.deliveries import (
    beeping_file,
    burnt_timecode,
    counted,
    counting_video,
    logo,
    lufs,
)
from tests.support.made_files import turn
from tests.support.measure import at, beeps, ffmpeg, shown, tracks
from tests.support.media import make_picture, make_scene, make_video, movie_frames, streams
from tests.support.real_queue import eventually, stand_in, write

NOISE = "nullsrc=size=320x180:rate=24,geq=lum='random(1)*60+X/2':cb=128:cr=128"


def settings(**values):
    return [part for key, value in values.items() for part in ("--set", f"{key}={value}")]


def timecode_of(path):
    return tracks(path, "video")[0]["tags"].get("timecode")


def kill_during(queue, job_id, stop):
    """A stop that was too quick for the kill loses its files, and so runs again."""
    for _ in range(20):
        eventually(lambda: queue.show(job_id).stops[stop].state != "queued")
        queue.kill_everything()

        def settled():
            job = queue.show(job_id)
            outcomes = [a.outcome for task in job.tasks if task.stop == stop for a in task.attempts]
            return ("interrupted" in outcomes or job.stops[stop].state == "done") and (
                job,
                outcomes,
            )

        job, outcomes = eventually(settled)
        if "interrupted" in outcomes:
            return
        for path in job.stop_details[stop].files:
            os.unlink(path)
        queue.cli("retry", job_id)
    pytest.fail("The kill always came too late.")


def test_one_scene_gives_a_clients_three_versions_through_a_kill_at_every_stop(queue, tmp_path):
    grain = "scene.render.resolution_x, scene.render.resolution_y = 320, 180"
    scene = make_scene(tmp_path / "sh010_v003.blend", 12, grain)
    name = 'file_name = "{client}_{project}_{shot}_{version}_{preset}_{codec}_{size}_{date}"'
    logo(write(queue.home / "presets" / "logo.png"))
    own = {
        "master": 'format = "ProRes 422 HQ"',
        "review": "max_mb = 0.05",
        "upright": 'size = "360x640"\nslate = true\nslate_seconds = 0.5\ntimecode = true\n'
        'watermark = "logo.png"\nwatermark_opacity = 100',
    }
    for preset, text in own.items():
        write(queue.home / "presets" / f"{preset}.toml", f"[settings]\n{name}\n{text}\n")
    ffmpeg("-f", "lavfi", "-i", "sine=d=9", "-af", "volume=4", tmp_path / "mix.wav")
    queue.set("slots", 1)
    job_id = queue.add(
        *(scene, "--preset", "master,review", "--preset", "upright", "--project", "Moon"),
        *("--field", "client=ACME", "--deliver", "client"),
        *settings(**{"upright.audio": "mix.wav", "manifest": "yes"}),
    )
    for index in range(5):
        kill_during(queue, job_id, index)
    job = queue.wait_for(job_id, "done")

    ends = ("master_prores_hq_320x180", "review_h264_320x180", "upright_h264_360x640")
    master, review, upright = files = [
        tmp_path / "client" / f"ACME_Moon_sh010_v003_{end}_{date.today()}{ending}"
        for end, ending in zip(ends, (".mov", ".mp4", ".mp4"), strict=True)
    ]
    manifest = tmp_path / "client" / "sh010_v003_manifest.csv"
    assert sorted((tmp_path / "client").iterdir()) == [*files, manifest]
    assert list(csv.reader(manifest.read_text("utf-8-sig").splitlines()))[1:] == [
        [each.name, str(each.stat().st_size), hashlib.sha256(each.read_bytes()).hexdigest()]
        for each in files
    ]
    rendered = np.array([shown(path) for path in job.stop_details[0].files])
    assert streams(master)["video"]["profile"] == "HQ"
    assert abs(movie_frames(master) - rendered).mean() < 1.5
    assert 0.85 * 50_000 <= review.stat().st_size <= 50_000
    assert abs(movie_frames(review) - rendered).mean() < 5

    frames = movie_frames(upright)
    assert frames.shape == (24, 640, 360, 4)
    assert abs(frames[:12] - frames[0]).mean() < 1 < (frames[0, :, :, 1] > 200).sum() / 500
    for frame, source in zip(frames[12:], rendered, strict=True):
        middle = Image.fromarray(source.astype(np.uint8)).resize(
            (360, 640), box=(109.4, 0, 210.6, 180)
        )
        assert abs(frame - np.asarray(middle))[100:540].mean() < 3
        assert at(frame, 0.88, 0.07) == pytest.approx((255, 0, 0, 255), abs=8)
    assert [burnt_timecode(frames[n]) for n in (12, 23)] == ["00:00:00:01", "00:00:00:12"]
    assert timecode_of(upright) == "23:59:59:13"
    assert beeps(upright) == pytest.approx([0.5], abs=0.03)
    assert float(streams(upright)["audio"]["duration"]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("how", ["add", "watch"])
def test_proxies_match_their_originals(queue, tmp_path, how):
    clips = {
        "day 1/A/A001C002.MOV": ("25", "10:11:12:13", 2),
        "B/C0001.mxf": ("25", "01:00:00:00", 4),
    }
    if how == "add":
        clips["B/C0002.mp4"] = ("30000/1001", "00:59:59;29", 1)
    for name, (rate, timecode, count) in clips.items():
        (clip := tmp_path / "card" / name).parent.mkdir(parents=True, exist_ok=True)
        tones = [f"aevalsrc='0.5*sin(4000*t)*gte(t,{0.1 * n})':s=48000" for n in range(count)]
        sources = [f"testsrc2=size=1280x800:rate={rate}", *tones]
        ffmpeg(
            *(part for each in sources for part in ("-f", "lavfi", "-i", each)),
            *(part for index in range(count + 1) for part in ("-map", index)),
            *("-t", 0.4, "-timecode", timecode, "-c:v", "mpeg2video", "-q:v", 3, clip),
        )
    flags = ["card", "--preset", "proxy", "--output", "proxies"]
    if how == "add":
        queue.cli("add", *flags, "--recursive", "--keep-folders")
    else:
        queue.cli("watch", "add", *flags, "--quiet", "0")
    eventually(lambda: len(queue.jobs()) == len(clips))
    made = {queue.wait_for(job.id, "done").outputs[0] for job in queue.jobs()}
    assert made == {str((tmp_path / "proxies" / name).with_suffix(".mov")) for name in clips}
    for name, (rate, timecode, count) in clips.items():
        proxy, clip = (tmp_path / "proxies" / name).with_suffix(".mov"), tmp_path / "card" / name
        video = streams(proxy)["video"]
        assert (video["profile"], video["width"], video["height"]) == ("Proxy", 1152, 720)
        assert (timecode_of(proxy), video["r_frame_rate"].removesuffix("/1")) == (timecode, rate)
        assert video["nb_read_frames"] == streams(clip)["video"]["nb_read_frames"]
        assert [each["channels"] for each in tracks(proxy, "audio")] == [1] * count
        starts = [beeps(proxy, track)[0] for track in range(count)]
        assert starts == pytest.approx([0.1 * n for n in range(count)], abs=0.03)


def test_a_trimmed_video_keeps_its_sound_and_timecode_in_step_behind_a_slate(run, tmp_path):
    counting_video(tmp_path / "a.mov", 4, "640x360", "30000/1001", ["-timecode", "00:00:58;00"])
    wanted = settings(trim="f46-f105", slate="yes", slate_seconds=1, timecode="yes")
    (movie,) = run("a.mov", *wanted).outputs
    frames = movie_frames(movie)
    assert (len(frames), frames[:30, 5, 5, 1].max()) == (90, pytest.approx(24, abs=3))
    assert abs(counted(frames[30:]) - np.arange(45, 105) % 100).max() <= 1
    burnt = [burnt_timecode(frames[n]) for n in (30, 44, 45)]
    assert burnt == ["00:00:59:15", "00:00:59:29", "00:01:00:02"]
    assert timecode_of(movie) == "00:00:58;15"
    assert beeps(movie) == pytest.approx([1.5, 2.5], abs=0.03)


def test_trimmed_frames_with_gaps_get_a_sound_file_at_a_loudness(run, tmp_path):
    for frame in (*range(1001, 1030), *range(1040, 1091)):
        make_picture(tmp_path / f"a.{frame}.png", [(40 + 2 * (frame - 1000)) / 255] * 3)
    beeping_file(tmp_path / "short.flac", 1.5)
    (movie,) = run(
        "a.####.png", *settings(trim="f1035-f1082", audio="short.flac", loudness=-20)
    ).outputs
    assert abs(counted(movie_frames(movie)) - [*[29] * 5, *range(40, 83)]).max() <= 1
    assert beeps(movie) == pytest.approx([1], abs=0.03)
    assert float(streams(movie)["audio"]["duration"]) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("target", [-30, -9])
def test_loudness_is_reached_without_clipping(run, tmp_path, target):
    sound = "aevalsrc='(0.05+0.5*lt(mod(t,1),0.01))*sin(2*PI*1000*t)':s=48000"
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "color=size=64x48",
        "-f",
        "lavfi",
        "-i",
        sound,
        "-t",
        4,
        tmp_path / "a.mkv",
    )
    loudness, peak = lufs(run("a.mkv", *settings(loudness=target, format="prores_lt")).outputs[0])
    assert loudness == pytest.approx(target, abs=1)
    assert peak < -0.5


def test_a_turned_video_is_cropped_or_padded_under_a_lut_and_marks(queue, tmp_path):
    bands = "color=size=180x320,format=rgb24,geq=r='200*lt(Y,110)':g='200*between(Y,110,210)':b=60"
    ffmpeg("-f", "lavfi", "-i", bands, "-t", 0.2, "-pix_fmt", "yuv420p", tmp_path / "b.mp4")
    turn(Path(shutil.copy(tmp_path / "b.mp4", tmp_path / "a.mp4")), 270)
    assert at(shown(tmp_path / "b.mp4"), 0.5, 0.1)[0] > 190  # so once turned, red is at the left
    swap = "".join(f"{g} {r} {b}\r\n" for b in (0, 1) for g in (0, 1) for r in (0, 1))
    write(tmp_path / "$HOME 50%: it's.CUBE", f'TITLE "Swap"\r\nLUT_3D_SIZE 2\r\n{swap}')
    logo(tmp_path / "a,b[1].png", (255, 255, 255, 255))
    marked = {
        "watermark": "a,b[1].png",
        "watermark_place": "bottom left",
        "text": "%': {{x}} {shot}",
    }
    wanted = [
        settings(aspect="9:16", lut="$HOME 50%: it's.CUBE"),
        settings(aspect="1:1", reframe="pad", format="h265", **marked),
        settings(size="200x200", reframe="pad", format="png_frames", trim="-0.08"),
    ]
    ids = [queue.add("a.mp4", *each, "--output", n) for n, each in enumerate(wanted)]
    ffmpeg("-i", tmp_path / "b.mp4", "-pix_fmt", "yuv420p10le", tmp_path / "deep.mp4")
    deep = queue.wait_for(queue.add("deep.mp4", *settings(aspect="78:320")), "done").outputs[0]
    assert at(shown(deep)) == pytest.approx((0, 200, 60, 255), abs=6)  # cut at an odd column
    cropped, padded, pictures = (queue.wait_for(each, "done").outputs for each in ids)
    frame = shown(cropped[0])
    assert frame.shape[:2] == (180, 102)
    assert abs(frame[:, 8:-8] - (200, 0, 60, 255)).max() <= 8
    frame = shown(padded[0])
    assert frame.shape[:2] == (320, 320)
    assert at(frame, 0.1, 0.5) == pytest.approx((200, 0, 60, 255), abs=6)
    assert at(frame, 0.9, 0.9) == pytest.approx((0, 0, 0, 255), abs=3)
    assert at(frame, 0.1, 0.9) == pytest.approx((127, 127, 127, 255), abs=4)
    assert (frame[:40, :160, 1] > 200).sum() > 30
    assert [Path(each).relative_to(tmp_path).as_posix() for each in pictures] == [
        "2/a/a.0001.png",
        "2/a/a.0002.png",
    ]
    assert [at(shown(pictures[1]), 0.5, down)[3] for down in (0.1, 0.5)] == [0, 255]


def test_a_size_is_filled_by_any_codec_and_leaves_a_master_alone(run, tmp_path):
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        NOISE,
        "-f",
        "lavfi",
        "-i",
        "sine",
        "-t",
        1.5,
        "-crf",
        8,
        tmp_path / "a.mp4",
    )
    write(tmp_path / "home" / "presets" / "vp9.toml", '[settings]\nformat = "webm"')
    job = run("a.mp4", "--preset", "master;chat;vp9", *settings(max_mb="0,2"))
    master, *limited = map(os.path.getsize, job.outputs)
    assert master > 400_000
    assert all(170_000 <= size <= 200_000 for size in limited), limited


def test_quality_and_bitrate_decide_the_size(queue, tmp_path):
    ffmpeg("-f", "lavfi", "-i", NOISE, "-t", 2, "-crf", 8, tmp_path / "a.mp4")
    wanted = [{"quality": 40}, {"quality": 70}, {"bitrate": 1}, {"quality": 40, "max_mb": 50}]
    ids = [queue.add("a.mp4", *settings(**each), "--output", n) for n, each in enumerate(wanted)]
    low, high, megabit, roomy = (os.path.getsize(queue.wait_for(n, "done").outputs[0]) for n in ids)
    assert 1.5 * low < high
    assert megabit == pytest.approx(250_000, rel=0.25)
    assert roomy == low


def packets(path, kind):
    return ffmpeg("-i", path, "-map", f"0:{kind}", "-c", "copy", "-f", "md5", "-")


def test_only_streams_that_need_no_change_are_copied(queue, tmp_path):
    source = counting_video(tmp_path / "a.mov", 2)
    changes = [{}, {"loudness": -30}, {"max_height": 90}]
    ids = [
        queue.add(source, *settings(copy="yes", **e), "--output", n) for n, e in enumerate(changes)
    ]
    movies = [queue.wait_for(each, "done").outputs[0] for each in ids]
    same = [[packets(each, kind) == packets(source, kind) for kind in "va"] for each in movies]
    assert same == [[True, True], [True, False], [False, True]]
    assert beeps(movies[2]) == pytest.approx([1], abs=0.02)


@pytest.mark.parametrize(
    ("swap", "said"),
    [
        ("libx264", []),
        ("no_such", ["No graphics card here can make this H.264, so the processor made it."]),
        ("mpeg4", ["The graphics card failed with h264_nvenc, so the processor made it."]),
    ],
)
def test_a_hardware_encoder_is_used_only_if_it_works(queue, tmp_path, swap, said):
    """There is no card here, so a wrapper gives its work to another encoder."""
    script = f"""for each; do shift; case "$each" in h264_nvenc) each={swap};; h264_*) exit 1;; esac
        set -- "$@" "$each"; done; exec ffmpeg "$@" """
    queue.set("ffmpeg", str(stand_in(tmp_path / "bin", "wrapped", script)))
    job = queue.wait_for(queue.add(make_video(tmp_path / "a.mov"), "--set", "hardware=yes"), "done")
    assert (job.warnings, streams(job.outputs[0])["video"]["codec_name"]) == (said, "h264")
    assert ("-c:v libx264" in queue.cli("log", job.id).stdout) == bool(said)


def test_bad_settings_are_refused_on_adding_with_the_cause(queue, tmp_path):
    video = str(make_video(tmp_path / "a.mov", sound=False))
    short = str(write(tmp_path / "short.cube", "LUT_3D_SIZE 2\n0 0 0\n"))
    text = str(write(tmp_path / "text.png"))
    beeping_file(tmp_path / "b.wav", 1)
    playlist = str(write(tmp_path / "list.wav", "ffconcat version 1.0\nfile b.wav\n"))
    for wrong, cause in [
        ({"audio": playlist}, "has no sound"),
        ({"format": "prores422", "max_mb": 5}, "fixed quality"),
        ({"max_mb": 0.001}, "Allow at least 0.01 MB"),
        ({"quality": 50, "bitrate": 2}, "not both"),
        ({"aspect": "tall"}, "such as 9:16"),
        ({"aspect": "9:0"}, "such as 9:16"),
        ({"size": "101x100"}, "even number"),
        ({"size": "100x100", "aspect": "9:16"}, "does not have the shape"),
        ({"trim": "10-48"}, "has only 1 s. Frames are written as in f25-f96"),
        ({"trim": "0.8-0.2"}, "ends before it starts"),
        ({"trim": "soon"}, "START-END"),
        ({"audio": "/no/mix.wav"}, "The sound file /no/mix.wav is not there"),
        ({"audio": video}, "has no sound"),
        ({"audio": video, "format": "gif"}, "no sound in GIF"),
        ({"watermark": text}, "is not a picture"),
        ({"lut": short}, "has 1 rows, not 8"),
        ({"lut": video}, "is not a .cube LUT"),
        ({"file_name": "{projct}"}, 'Did you mean "project"'),
        ({"file_name": "{client}"}, "--field client=VALUE"),
        ({"file_name": "{shot"}, "belongs to no placeholder"),
        ({"file_name": "../{shot}"}, "cannot have '/'"),
        ({"file_name": "{shot}.avi"}, "cannot end in .avi"),
        ({"subfolder": "../up"}, "one plain name"),
    ]:
        with pytest.raises(BadInputError) as refusal:
            queue.client.add(JobRequest(file=video, settings=wrong))
        assert cause in str(refusal.value), wrong
    with pytest.raises(BadInputError, match='Did you mean "vertical"'):
        queue.client.add(JobRequest(file=video, presets=["verticle"]))
    assert queue.jobs() == []


def test_a_long_trimmed_movie_goes_on_from_its_last_part_with_one_slate(queue, tmp_path):
    counting_video(tmp_path / "a.mov", 100, "96x64", "4")
    slowly = 'case "$*" in *segment_start_number\\ 0*) exec ffmpeg -readrate 12 "$@";; esac'
    queue.set("ffmpeg", str(stand_in(tmp_path / "bin", "wrapped", f'{slowly}; exec ffmpeg "$@"')))
    job_id = queue.add("a.mov", *settings(trim="2.5-", slate="yes", slate_seconds=1, bitrate=0.05))
    eventually(lambda: [*tmp_path.glob(".prioq-parts-*/*/part-1.*")])
    queue.kill_everything()
    (movie,) = queue.wait_for(job_id, "done").outputs
    assert "Going on after" in queue.cli("log", job_id).stdout
    assert abs(counted(movie_frames(movie)[4:]) - np.arange(10, 400) % 100).max() <= 1
    assert beeps(movie) == pytest.approx(np.arange(3, 100) - 1.5, abs=0.03)


def test_a_tight_size_keeps_its_loudness_and_keep_notices_another_sound(run, tmp_path):
    ffmpeg(
        "-f", "lavfi", "-i", "anoisesrc=d=3:c=pink:a=0.05:seed=1", "-ac", 2, tmp_path / "soft.wav"
    )
    make_video(tmp_path / "a.mov", 3, sound=False)
    job = run("a.mov", *settings(audio="soft.wav", max_mb="0.04 MB", loudness=-20))
    assert lufs(job.outputs[0])[0] == pytest.approx(-20, abs=0.7)
    assert "may be dull" in job.warnings[0]
    again = run("a.mov", *settings(audio="soft.wav"), "--existing", "keep")
    assert again.outputs == [str(tmp_path / "a_v2.mp4")]
