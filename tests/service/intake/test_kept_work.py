"""`prioq edit` keeps the finished work that is still right."""

import os
from datetime import datetime

import pytest
from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, MadeFile, Passenger, Plan, Progress, Revision, Source, Stop
from tests.support.media import frame_count, make_scene, make_sequence, streams
from tests.support.real_queue import eventually, lines, until_exists, write


def times(paths):
    return {path: os.stat(path).st_mtime_ns for path in paths}


@pytest.fixture
def done(queue, tmp_path):
    scene = make_scene(tmp_path / "shot.blend", 6)
    return queue.wait_for(queue.add(scene, "--route", "review", "--frames", "1-4"), "done")


def test_each_edit_makes_again_only_what_it_touches(queue, done, tmp_path):
    def edit(*flags):
        queue.cli("edit", done.id, *flags)
        return queue.wait_for(done.id, "done")

    frames, movie = times(done.stop_details[0].files), times(done.stop_details[1].files)
    job = edit("--name", "Opening", "--project", "Advert", "--retries", "5", "--set", "reuse=no")
    assert (job.name, job.project, job.tasks) == ("Opening", "Advert", done.tasks)
    assert times(job.outputs) == frames | movie

    assert edit("--priority", "8").priority == 8

    job = edit("--frames", "2-6")
    assert times(frames) == frames
    assert [task.name for task in job.tasks[2:]] == ["Frames 5-6", "Encode"]
    assert (frame_count(*job.stop_details[1].files), times(movie)) == (5, movie)

    make_scene(tmp_path / "shot.blend", 6, "scene.render.resolution_x = 80")
    job = edit("--set", "format=prores422", "--deliver", tmp_path / "client")
    assert [task.name for task in job.tasks[4:]] == ["Encode", "Deliver"]
    video = streams(job.stop_details[2].files[0])["video"]
    assert (video["codec_name"], video["width"], video["nb_read_frames"]) == ("prores", 64, "5")

    job = edit("--set", "percent=50")
    assert streams(job.stop_details[1].files[0])["video"]["width"] == 40
    assert times(frames | movie) == frames | movie


def test_a_shorter_route_survives_a_restart(queue, done):
    queue.cli("edit", done.id, "--route", "render")
    queue.stop()
    job = queue.show(done.id)
    assert (job.state, job.outputs) == ("done", done.stop_details[0].files)


def test_a_render_under_way_keeps_its_frames_and_its_folder(queue, tmp_path):
    gate, begun = tmp_path / "go", tmp_path / "begun"
    queue.frame_recipe(f"echo $3 >> {begun}; [ $3 -lt 3 ] || {{ {until_exists(gate)}; }}")
    queue.set("slots", 1)
    job = queue.add(write(tmp_path / "a.anim"), "--frames", "1-4")
    eventually(lambda: queue.show(job).stop_details[0].frames_done == "1-2" and "3" in lines(begun))
    queue.cli("edit", job, "--priority", "9", "--name", "Renamed")
    assert len(queue.show(job).tasks[0].attempts) == 1
    queue.cli("edit", job, "--frames", "1-6")
    gate.touch()
    job = queue.wait_for(job, "done")
    assert (job.priority, job.name, len(job.outputs)) == (9, "Renamed", 6)
    assert lines(begun) == [*"1233456"]


def test_many_jobs_are_edited_all_or_none(queue, tmp_path):
    queue.cli("pause")
    plates = queue.add(make_sequence(tmp_path / "plates")[0], "--set", "Encode.fps=12")
    command = queue.add_command("true", due=datetime(2999, 1, 1).astimezone())
    assert (
        "not for commands"
        in queue.cli("edit", plates, command, "--set", "fps=30", "-p", "1", status=2).stderr
    )
    assert [job.priority for job in queue.jobs()] == [5, 5]
    told = queue.cli("edit", plates, command, "-p", "8", "--due", "none", "--key", "k", "--hold")
    assert told.stdout.split() == [str(plates), str(command)]
    assert [(job.priority, job.due, job.state) for job in queue.jobs()] == [(8, None, "held")] * 2
    queue.cli("edit", plates, "--set", "FPS=30")
    assert queue.show(plates).request.settings == {"FPS": "30"}
    assert "Say what to change" in queue.cli("edit", plates, status=2).stderr


def test_a_running_command_is_not_started_again_for_an_edit(queue, tmp_path):
    job = queue.add_shell(until_exists(tmp_path / "never"))
    queue.wait_for(job, "running")
    queue.cli("edit", job, "--name", "Backup")
    assert "would have to start again" in queue.cli("edit", job, "--retries", "3", status=1).stderr
    job = queue.show(job)
    assert (job.name, len(job.tasks[0].attempts)) == ("Backup", 1)


def test_a_crash_between_the_job_file_and_the_history_voids_the_same_work():
    stops = [Stop(name=name, recipe=name) for name in ("one", "two", "three")]
    plan = Plan(source=Source(kind="one"), route="", stops=stops)
    job = Job(
        id=1,
        name="",
        owner="",
        add_time=datetime.now(),
        plan=plan,
        cwd="",
        submission="",
        priority=5,
        request=JobRequest(),
    )
    files = [MadeFile(n, n + 1, Passenger(path=str(n), size=1, mtime_ns=1)) for n in (0, 1)]
    edited = replace(job, revision=Revision(task=3, count=1, back_to=1, void={1: 3, 2: 3}))
    live = LiveJob(edited, Progress(stop=2), [], files)
    assert (live.trip.position, list(live.files)) == (1, [(0, "0")])
