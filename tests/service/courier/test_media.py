"""A guest's videos, sequences and sounds, the limits on them, and their results' way home."""

import os
import pty
import shutil
import subprocess
from datetime import UTC, datetime

import psutil
import pytest

from prioq_gui.api import protocol, travel
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.views import Outlook
from prioq_gui.client import Client
from prioq_gui.common.errors import BadInputError, PrioQError
from tests.support.guests import invite
from tests.support.media import (
    frame_count,
    make_picture,
    make_sequence,
    make_video,
    read_pixels,
    streams,
)
from tests.support.real_queue import PRIOQ, eventually


def uploads(queue, pattern):
    return [*(queue.home / "uploads").glob(f"*/{pattern}")]


def test_a_sequence_and_its_sound_travel_and_a_supervisor_can_change_the_job(queue, artist):
    make_sequence(artist.disk / "plates", name="a b.{:04d}.png")
    shutil.move(make_video(queue.folder / "tune.mov"), artist.disk)
    job = artist.add("plates", "--output", "movies", "--hold")
    assert "tune.mov" in artist.cli("edit", job, "--set", "audio=tune.mov").stderr

    with invite(queue, "supervisor") as boss, invite(queue, "artist", "Other") as other:
        request = boss.send(protocol.Show(job)).request
        assert request.file == str(artist.folder / "plates" / "a b.####.png")
        assert request.settings == {"audio": str(artist.folder / "tune.mov")}
        request.hold, request.settings["max_height"] = False, 24
        boss.send(protocol.Edit(job, request))
        copy = boss.send(protocol.Duplicate([job], "again")).ids[0]
        with pytest.raises(BadInputError, match="cannot see"):
            stolen = JobRequest(file=queue.show(job).file)
            other._send(protocol.Add([stolen], "theirs", "/"), None)
        artist.cli("wait", job, copy)
        assert other.send(travel.ReadResult(1, 0, 100)) == 0

    movies = sorted((artist.disk / "movies").iterdir())
    assert len(movies) == 2
    for movie in movies:
        assert frame_count(movie) == 5
        assert (streams(movie)["video"]["height"], "audio" in streams(movie)) == (24, True)


def test_a_result_comes_home_through_a_cut_and_restarts_and_replaces_nothing(queue, artist):
    shutil.move(make_video(queue.folder / "take.mp4", 1, "640x480"), artist.disk)
    link = artist.through_a_link()
    job = artist.add("take.mp4", "--hold", "--set", "format=prores422")
    wanted = artist.disk / os.path.basename(queue.show(job).stop_details[0].output)
    wanted.write_text("the artist's own, made meanwhile")

    link.cut_after(400_000, "down")
    queue.cli("resume", job)
    (made,) = queue.wait_for(job, "done").outputs
    eventually(lambda: link.is_cut)
    assert queue.show(job).bytes_to_fetch == os.path.getsize(made) > 800_000
    artist.own.kill_everything()
    psutil.Process(queue.pid()).kill()
    (part,) = artist.disk.glob(".*/*.part")
    kept, before = part.stat().st_size, link.bytes["down"]
    link.mend()
    queue.status()
    eventually(lambda: artist.cli("wait", status=None).returncode == 0)

    assert kept > 0
    assert link.bytes["down"] - before < os.path.getsize(made) - kept + 40_000
    assert wanted.read_text() == "the artist's own, made meanwhile"
    with open(made, "rb") as hosts:
        assert wanted.with_stem(f"{wanted.stem}_v2").read_bytes() == hosts.read()
    assert "was there already" in artist.show(job)["warnings"][-1]
    assert not [*artist.disk.glob(".*")]


def test_the_host_cannot_choose_where_results_are_written(queue, artist):
    make_picture(artist.disk / "plates" / "still.png")
    job = artist.add("plates", "--hold")
    elsewhere = queue.show(job).stop_details[0].folder.replace("plates", "elsewhere")

    queue.cli("edit", job, "--output", elsewhere)
    queue.cli("resume", job)

    assert "Nothing that was sent from this" in artist.cli("wait", job, status=1).stderr
    assert [each.name for each in artist.disk.iterdir()] == ["plates"]
    with Client(artist.own.home) as guest:
        guest.send(travel.TellHome([], rate=1000))
    waiting = queue.show(job)
    assert (waiting.files_to_fetch, waiting.fetch_seconds) == (
        1,
        round(waiting.bytes_to_fetch / 1000),
    )
    now, waiting.end_time = datetime.now(UTC), None
    waiting.expect(Outlook(ready_time=now, earliest=now, latest=now, basis="measured"))
    assert (waiting.ready_time - now).total_seconds() >= waiting.fetch_seconds > 0

    artist.add("plates", "--output", "elsewhere", "--hold")
    artist.cli("wait", job)
    assert (artist.disk / "elsewhere" / "still.jpg").exists()


def test_what_is_refused_or_declined_never_leaves(queue, artist):
    for name, size in (("big.mov", 3_000_000), ("small.mov", 1000), ("a.ma", 10)):
        (artist.disk / name).write_bytes(os.urandom(size))
    queue.set("guest_gb", 0)
    assert "The host cannot see" in artist.cli("add", "small.mov", status=2).stderr
    assert not artist.own.processes()

    queue.set("guest_gb", 0.002)
    assert "3 MB to send, and the host keeps 2 MB" in artist.cli("add", "big.mov", status=2).stderr
    assert "There is no file" in artist.cli("add", "gone.mov", status=2).stderr
    assert "only Blender scenes, videos and" in artist.cli("add", "a.ma", status=2).stderr
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as terminal:
        command = [*artist.before, *PRIOQ, "add", "small.mov"]
        with subprocess.Popen(command, stdin=theirs, stderr=theirs) as adding:
            os.close(theirs)
            seen = b""
            while b"Send them?" not in seen:
                seen += terminal.read(1000)
            terminal.write(b"n\n")
    assert b"small.mov" in seen
    assert adding.returncode == 1
    assert not uploads(queue, "contents/*")

    with invite(queue, "viewer") as viewer, pytest.raises(PrioQError, match="only look"):
        viewer.send(travel.SendPart("0" * 64, 0, 0))


def test_a_result_is_replaced_only_if_asked_and_a_deleted_one_frees_its_name(queue, artist):
    make_picture(artist.disk / "still.png")
    made = artist.disk / "out" / "still.jpg"
    artist.cli("wait", artist.add("still.png", "--output", "out"))
    made.write_text("an edit of it")

    artist.cli("wait", artist.add("still.png", "--output", "out", "--existing", "replace"))
    assert read_pixels(made).shape == (48, 64, 3)
    made.unlink()
    artist.cli("wait", artist.add("still.png", "--output", "out"))

    assert [*made.parent.iterdir()] == [made]
    refused = artist.cli("add", "still.png", "--output", "out/still.jpg/in", status=2)
    assert "is a file, so" in refused.stderr
