import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from prioq_gui.api import protocol
from prioq_gui.client import Client, JobRequest
from prioq_gui.client.blocking import submission
from tests.support.media import make_sequence
from tests.support.real_queue import eventually, lines, until_exists, write


@pytest.fixture
def scene(queue, tmp_path):
    queue.frame_recipe(f"echo $3 >> {tmp_path}/rendered", frames="1-6")
    queue.client.send(protocol.Pause())
    return write(tmp_path / "shot.anim")


def test_a_file_dropped_twice_is_one_job_with_both_ranges(queue, scene, tmp_path):
    first = queue.add(scene, "--frames", "1-3", "--priority", "2")
    again = queue.cli("add", "../shot.anim", "--frames", "3,7-8", "-p", "8", cwd=queue.home)
    assert int(again.stdout) == first
    assert f"already waiting as job {first}" in again.stderr
    assert "priority 8, with frames 1-3,7-8" in again.stderr
    assert queue.add(scene, "--frames", "2", "--priority", "0", "--route", "anim") == first
    queue.kill_everything()
    assert queue.show(first).priority == 8
    queue.cli("resume")
    job = queue.wait_for(first, "done")
    assert sorted(lines(tmp_path / "rendered")) == list("12378")
    assert {os.path.dirname(path) for path in job.outputs} == {str(tmp_path / "render")}
    assert len(queue.jobs()) == 1


def test_no_range_means_the_whole_scene(queue, scene):
    job = queue.add(scene, "--frames", "5-8")
    assert queue.add(scene) == job
    assert queue.show(job).stop_details[0].frames == "1-8"


def test_other_settings_or_a_newer_save_are_other_jobs(queue, scene):
    ids = [queue.add(scene), queue.add(scene, "--output", "elsewhere")]
    scene.write_text("saved again")
    ids.append(queue.add(scene))
    assert len({queue.show(job).stop_details[0].output for job in ids}) == 3


def test_two_parts_of_a_sequence_stay_two_movies(queue, tmp_path):
    frame = make_sequence(tmp_path / "frames")[0]
    queue.client.send(protocol.Pause())
    jobs = [JobRequest(file=str(frame), frames=frames) for frames in ("1-2", "4-5", "1-2")]
    assert queue.client.add(*jobs) == [1, 2, 1]


def test_a_merged_submission_sent_again_makes_no_job(queue, scene):
    job = queue.add(scene)
    request = submission([JobRequest(file=str(scene))])
    assert queue.client.send(request).merged == [job]
    queue.cli("resume")
    queue.wait_for(job, "done")
    queue.kill_everything()
    assert queue.client.send(request).ids == [job]


def test_everyone_who_asks_under_one_key_gets_the_one_result(queue, tmp_path):
    queue.client.send(protocol.Pause())
    report = 'printf \'{"type":"returned","value":"42"}\\n\' >> $PRIOQ_NEWS_FILE'
    request = JobRequest(command=f"echo x >> {tmp_path}/ran; {report}", key="bake")
    added = []

    def ask(_):
        with Client(queue.home) as client:
            added.extend(ids := client.add(request))
            for update in client.updates(ids):
                if any(job.state == "done" for job in update.jobs):
                    return update.jobs[0].value
        return None

    with ThreadPoolExecutor(100) as pool:
        values = pool.map(ask, range(100))
        eventually(lambda: len(added) == 100)
        queue.cli("resume")
        assert list(values) == ["42"] * 100
    assert lines(tmp_path / "ran") == ["x"]


def test_without_a_key_equal_commands_are_separate(queue):
    assert queue.client.add(*[JobRequest(command=["true"], hold=True)] * 2) == [1, 2]


def test_jobs_with_one_key_take_turns_and_no_other_command_is_lost(queue, tmp_path):
    line = f"echo x >> {tmp_path}/ran; {until_exists(tmp_path / 'go')}"
    running = queue.add_shell(line, key="k")
    queue.wait_for(running, "running")
    following, other = queue.add_shell(line, key="k"), queue.add_command("true", key="k")
    assert queue.add_shell(line, key="k") == following
    queue.wait_for(queue.add_command("true"), "done")
    assert [queue.show(job).state for job in (following, other)] == ["queued"] * 2
    (tmp_path / "go").touch()
    queue.cli("wait")
    assert lines(tmp_path / "ran") == ["x", "x"]


def test_jobs_that_write_the_same_files_take_turns(queue, tmp_path):
    queue.frame_recipe(until_exists(tmp_path / "go"))
    first, second = (
        queue.add(write(tmp_path / f"{name}.anim", name), "--existing", "replace") for name in "ab"
    )
    queue.wait_for(first, "running")
    assert queue.show(second).activity == "After a.anim"
    (tmp_path / "go").touch()
    queue.cli("wait")
    assert (tmp_path / "render" / "f1.txt").read_text() == "b"
