"""Finding what a machine made, making that again elsewhere, and keeping jobs off it."""

import json

from prioq_gui.api.activity import describe_activity
from tests.support.media import make_scene
from tests.support.real_queue import eventually, lines, until_exists, write


def made_by(queue, machine):
    jobs = json.loads(queue.cli("farm", "made", machine, "--json").stdout)
    return {job["id"]: [stop["frames"] for stop in job["stops"]] for job in jobs}


def activity(queue, job):
    return describe_activity(queue.show(job), queue.status())


def test_only_its_frames_of_a_shared_task_are_made_again(queue, farm, tmp_path):
    ran, gate = tmp_path / "ran", until_exists(tmp_path / "go")
    before_each = f'echo "$3$WORKER" >> {ran}; [ "$3$WORKER" != 3Bad ] || {{ {gate}; }}'
    queue.frame_recipe(before_each, chunk=4)
    farm.join("Bad", "--slots", 1)
    job = queue.add(write(tmp_path / "a.anim", "a"), "--frames", "1-4")
    eventually(lambda: "3Bad" in lines(ran))
    assert made_by(queue, "bad") == {job: ["1-2"]}

    assert queue.cli("retry", "--machine", "BAD").stdout.split() == [str(job)]
    eventually(lambda: activity(queue, job).endswith("as it is kept off Bad"))
    queue.stop()
    queue.set("slots", 1)
    assert queue.wait_for(job, "done").kept_off == ["Bad"]
    assert sorted(lines(ran)[3:]) == ["1", "2", "3", "4"]
    assert (made_by(queue, "Bad"), made_by(queue, "here")) == ({}, {job: ["1-4"]})


def test_copies_of_its_frames_and_their_movie_are_made_again_after_it_is_removed(
    queue, farm, tmp_path
):
    scene = make_scene(tmp_path / "shot.blend", 2, "cube.animation_data_clear()")
    farm.join("bad")
    first = queue.add(scene, "--frames", 1, "--output", tmp_path / "first", "--set", "reuse=yes")
    queue.wait_for(first, "done")
    queue.cli("farm", "remove", "bad")
    queue.set("slots", 2)
    flags = ("--output", tmp_path / "second", "--set", "reuse=yes", "--route", "dailies")
    second = queue.wait_for(queue.add(scene, *flags), "done")
    assert second.frames_reused == 2
    assert made_by(queue, "bad") == {first: ["1"], second.id: ["1-2"]}
    (movie,) = (tmp_path / "second").glob("*.mp4")
    before = movie.stat().st_mtime_ns

    queue.cli("retry", second.id, "--machine", "bad")
    assert queue.wait_for(second.id, "done").frames_reused == 0
    assert movie.stat().st_mtime_ns > before
    assert made_by(queue, "bad") == {first: ["1"]}

    # The first job's frame is still on disk, and no later job may copy it.
    for frame in (tmp_path / "second").rglob("*.png"):
        frame.unlink()
    third = queue.add(scene, "--frames", 1, "--output", tmp_path / "third", "--set", "reuse=yes")
    assert queue.wait_for(third, "done").frames_reused == 0


def test_jobs_are_kept_off_the_queues_own_computer_and_let_on_again(queue, tmp_path):
    ran, gate = tmp_path / "ran", until_exists(tmp_path / "go")
    queue.frame_recipe(f"echo $3 >> {ran}; [ $3 != 2 ] || {{ {gate}; }}", chunk=2)
    given_up = queue.add(write(tmp_path / "a.anim", "a"), "--frames", "1-2")
    eventually(lambda: lines(ran) == ["1", "2"])
    queue.cli("cancel", given_up)
    done = queue.wait_for(queue.add_shell(f"echo command >> {ran}"), "done").id

    assert "If it is retried" in queue.cli("retry", "--machine", "here").stderr
    assert queue.show(given_up).state == "cancelled"
    assert activity(queue, done).endswith("kept off the queue's computer")
    queue.cli("farm", "keep-off", "here", done, given_up, "--undo")
    queue.wait_for(done, "done")
    (tmp_path / "go").touch()
    queue.cli("retry", given_up)
    queue.wait_for(given_up, "done")
    assert lines(ran) == ["1", "2", "command", "command", "1", "2"]

    queue.cli("farm", "keep-off", "here", done)
    assert (queue.show(done).state, queue.show(done).kept_off) == ("done", [""])
    for words, cause in [
        (["--machine", "nobody"], 'No machine "nobody"'),
        (["--machine", ""], "Name a machine"),
        ([99, "--machine", "here"], "There is no job 99"),
        ([done, "--machine", "here", "--frames", 1], "not both"),
        ([], "Name the jobs"),
    ]:
        assert cause in queue.cli("retry", *words, status=2).stderr
