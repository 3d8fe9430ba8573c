"""Images, Deliver, Notify and Command."""

import os
from contextlib import closing
from datetime import date
from itertools import pairwise

import numpy as np
import pytest

from prioq_gui.api.routes import RouteStop
from prioq_gui.client import BadInputError, JobRequest
from tests.support.media import frame_count, make_picture, make_sequence, read_pixels
from tests.support.real_queue import write
from tests.support.webhooks import SECRET, Webhook


@pytest.fixture
def ride(queue, tmp_path):
    """Sends five frames along stops given as (recipe, settings)."""
    make_sequence(tmp_path / "frames")

    def add_and_wait(*stops, state="done", **fields):
        route = [RouteStop(recipe=recipe, settings=settings) for recipe, settings in stops]
        request = JobRequest(file=str(tmp_path / "frames"), stops=route, **fields)
        return queue.wait_for(queue.client.add(request)[0], state)

    return add_and_wait


def test_a_still_is_converted_and_resized(run, tmp_path):
    make_picture(tmp_path / "grey.exr", (0.09, 0.09, 0.09, 0.5), (400, 200))
    (jpeg,) = run("grey.exr", "--set", "max_size=100").outputs
    assert read_pixels(jpeg).shape == (50, 100, 3)
    (png,) = run("grey.exr", "--set", "format=PNG").outputs
    assert png == str(tmp_path / "grey.png")
    (exr,) = run(png, "--set", "format=exr", "--output", "back").outputs
    assert read_pixels(exr)[0, 0] == pytest.approx((0.09, 0.09, 0.09, 0.5), abs=0.002)


def test_frames_are_converted_and_a_contact_sheet_lets_them_ride_on(ride, tmp_path):
    sheet = {"contact_sheet": True, "pass_on": True, "max_size": 600}
    job = ride(("images", {"format": "png"}), ("images", sheet), ("encode", {}))
    *frames, contact_sheet, movie = job.outputs
    assert frames == [str(tmp_path / f"frames/png/shot.000{frame}.png") for frame in range(1, 6)]
    assert read_pixels(frames[0])[0, 0] * 255 == pytest.approx([118] * 3, abs=1)
    pixels = read_pixels(contact_sheet)[..., 0]
    height, width = pixels.shape
    cells = pixels[height // 4 :: height // 2, width // 6 :: width // 3]
    assert (width, (cells > 0.4).tolist()) == (600, [[True] * 3, [True, True, False]])
    assert np.any(pixels > 0.8)  # the labels
    assert frame_count(movie) == 5


def test_a_delivery_follows_its_template_and_never_replaces(ride, tmp_path):
    folder = tmp_path / "out" / "_.._x" / str(date.today())
    folder.mkdir(parents=True)
    (folder / "film_cut.mp4").write_text("theirs")
    deliver = {"folder": str(tmp_path / "out/{name}/{date}"), "name": "{project}_cut"}
    job = ride(
        ("encode", {}), ("deliver", deliver), name="../../x", project="film", existing="replace"
    )
    assert sorted(os.listdir(folder)) == ["film_cut.mp4", "film_cut_v2.mp4"]
    assert (folder / "film_cut.mp4").read_text() == "theirs"
    assert frame_count(job.outputs[-1]) == 5
    assert "the new one is film_cut_v2.mp4" in job.warnings[0]
    with pytest.raises(BadInputError, match=r'no placeholder \{dat\}. Did you mean "date"'):
        ride(("deliver", {"folder": "{dat}"}))


def test_frames_are_delivered_as_one_new_folder(ride, tmp_path):
    for _ in range(2):
        ride(("deliver", {"folder": "../out"}))
    assert sorted(os.listdir(tmp_path / "out")) == ["shot", "shot_v2"]
    assert sorted(os.listdir(tmp_path / "out/shot_v2")) == sorted(os.listdir(tmp_path / "frames"))


def test_a_failed_stop_holds_the_rest_and_a_retry_starts_there(queue, ride, tmp_path):
    check = [
        "sh",
        "-c",
        'test -e "$0" && cp "$2" "$1/checked.mp4"',
        str(tmp_path / "ok"),
        "{output}",
    ]
    stops = [("encode", {}), ("command", {"command": check}), ("deliver", {"folder": "../out"})]
    job = ride(*stops, state="failed")
    assert [stop.state for stop in job.stops] == ["done", "failed", "queued"]
    assert job.error == "sh ended with exit status 1."
    assert "[!] Command: failed" in queue.cli("show", job.id).stdout
    (tmp_path / "ok").touch()
    queue.cli("retry", job.id)
    job = queue.wait_for(job.id, "done")
    assert [task.stop for task in job.tasks] == [0, 1, 1, 2]
    assert frame_count(tmp_path / "out" / "checked.mp4") == 5


def test_a_command_gets_the_passengers_as_arguments_and_hands_them_on(ride, tmp_path):
    note = ["sh", "-c", 'printf "%s\\n" "$@" > "$0"', str(tmp_path / "heard"), "{project}"]
    job = ride(("command", {"command": note}), ("encode", {}), project="$(x) {file}")
    frames = sorted(map(str, (tmp_path / "frames").glob("*.exr")))
    assert (tmp_path / "heard").read_text().splitlines() == ["$(x) {file}", *frames]
    assert frame_count(job.outputs[0]) == 5


@pytest.mark.parametrize("script", ['printf "%s\\n" "$@" {files}', 'cat "$1" {list}'])
def test_a_command_can_be_given_twenty_thousand_frames(queue, tmp_path, script):
    first = make_sequence(tmp_path / ("a long name " * 10) / "frames", [1], "shot.{:05d}.png")[0]
    frames = [first, *(first.with_name(f"shot.{n:05d}.png") for n in range(2, 20_001))]
    for frame in frames[1:]:
        os.link(first, frame)
    line, placeholder = script.rsplit(" ", 1)
    command = ["sh", "-c", f'{line} > "$0"', str(tmp_path / "heard"), placeholder]
    stops = [RouteStop(recipe="command", settings={"command": command})]
    queue.wait_for(queue.client.add(JobRequest(file=str(first), stops=stops))[0], "done")
    assert (tmp_path / "heard").read_text().splitlines() == [*map(str, frames)]


@pytest.fixture
def webhook():
    with closing(Webhook()) as hook:
        yield hook


def test_a_webhook_is_tried_again_after_silence_and_trouble(ride, webhook, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    webhook.answers = [(None, {}), (503, {}), (204, {})]
    notify = {"webhook": webhook.url, "seconds": 2, "message": "{name}: {count}"}
    job = ride(("notify", notify), name="<!channel> & co", fields={"task": "7"})
    assert [attempt.error for attempt in job.tasks[0].attempts] == [
        "127.0.0.1 did not answer within 2 s.",
        "127.0.0.1 could not take the message (HTTP 503).",
        None,
    ]
    assert webhook.tried[-1].json == {
        "text": "&lt;!channel&gt; &amp; co: 5",
        "content": "<!channel> & co: 5",
        "allowed_mentions": {"parse": []},
        "job": {"id": job.id, "fields": {"task": "7"}},
    }


def test_a_webhook_that_asks_for_time_gets_it_and_costs_no_retry(ride, webhook, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    webhook.answers = [(429, {"Retry-After": "1"})] * 3 + [(204, {})]
    attempts = ride(("notify", {"webhook": webhook.url}), retries=0).tasks[0].attempts
    assert [attempt.outcome for attempt in attempts] == ["yielded"] * 3 + ["done"]
    for before, after in pairwise(attempts):
        assert (after.start_time - before.end_time).total_seconds() >= 0.99


@pytest.mark.parametrize("status", [302, 404])
def test_a_refusing_webhook_is_not_asked_again(ride, webhook, monkeypatch, status):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    webhook.answers = [(status, {"Location": "/elsewhere"})]
    job = ride(("notify", {"webhook": webhook.url}), state="failed")
    assert f"HTTP {status}" in job.error and SECRET not in job.error
    assert len(webhook.tried) == 1
    with pytest.raises(BadInputError, match="starts with https"):
        ride(("notify", {"webhook": "hooks.example/abc"}))


def test_a_desktop_notification_passes_the_text_as_text(ride, tmp_path, monkeypatch):
    stand_in = tmp_path / "bin" / "notify-send"
    stand_in.parent.mkdir()
    stand_in.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> "{tmp_path}/shown"\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{stand_in.parent}:{os.environ['PATH']}")
    assert ride(("notify", {"message": "{name}!"}), name="<b>-x").warnings == []
    assert (tmp_path / "shown").read_text().splitlines()[1:4] == ["--", "PrioQ", "&lt;b&gt;-x!"]


def test_nothing_is_made_among_deliveries_and_a_movie_that_stays_behind_is_named(ride, tmp_path):
    master, web = ("encode", {"format": "prores422"}), ("encode", {})
    ride(master, ("deliver", {"folder": "../one"}), web, ("deliver", {"folder": "../two"}))
    assert [[each.suffix for each in (tmp_path / to).iterdir()] for to in ("one", "two")] == [
        [".mov"],
        [".mp4"],
    ]
    job = ride(master, web, ("deliver", {}), hold=True, state="held")
    assert ["Only Encode 2 is delivered" in text for text in job.problems] == [True]
    assert job.remarks and all("so this goes to" in text for text in job.remarks)


def test_a_route_file_takes_any_renderer_and_tells_of_a_wrong_placeholder(queue, tmp_path):
    queue.frame_recipe()
    render = '[[stops]]\nrecipe = "blender"\nsettings.samples = 4\n[[stops]]\n'
    write(queue.home / "routes" / "mine.toml", f'{render}recipe = "deliver"')
    job = queue.add(write(tmp_path / "a.anim"), "--route", "mine", "--frames", "1-2")
    assert len(queue.wait_for(job, "done").outputs) == 4
    command = 'recipe = "command"\nsettings.command = ["cp", "{flies}", "x"]'
    write(queue.home / "routes" / "one.toml", render + command)
    deliver = 'recipe = "deliver"\nsettings.folder = "{porject}"'
    write(queue.home / "routes" / "two.toml", render + deliver)
    said = queue.cli("routes", status=None)
    assert all(name in said.stdout + said.stderr for name in ("{flies}", "{porject}"))
