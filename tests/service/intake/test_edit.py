import os

import pytest
from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.client import BadInputError, JobRequest
from tests.support.real_queue import eventually, is_alive, lines, until_exists, write


def test_a_duplicate_is_a_job_of_its_own_with_its_own_outputs(queue, tmp_path):
    queue.frame_recipe()
    queue.client.send(protocol.Pause())
    job = queue.add(write(tmp_path / "shot.anim"), "--frames", "1-2", "--project", "ads")
    queue.cli("priority", job, 8)
    copy = queue.show(int(queue.cli("duplicate", job).stdout))
    assert (copy.id, copy.priority, copy.project) == (job + 1, 8, "ads")
    assert copy.stop_details[0].frames == "1-2"
    assert copy.stop_details[0].output != queue.show(job).stop_details[0].output


def test_editing_a_running_job_stops_it_and_keeps_its_id_and_followers(queue, tmp_path):
    job = queue.add_shell(f"echo $$ > {tmp_path}/pid; exec sleep 600")
    follower = queue.add_command("true", after=[job])
    (pid,) = eventually(lambda: lines(tmp_path / "pid"))
    request = queue.show(job).request
    for bad in (replace(request, command=["no-such-program"]), replace(request, after=[follower])):
        with pytest.raises(BadInputError):
            queue.client.send(protocol.Edit(job, bad))
    assert is_alive(int(pid))
    queue.client.send(protocol.Edit(job, replace(request, command=["echo", "new"], hold=True)))
    assert not is_alive(int(pid))
    queue.kill_everything()
    assert (queue.order(), queue.show(job).tasks) == ([job, follower], [])
    queue.cli("resume", job)
    queue.wait_for(follower, "done")
    assert queue.cli("log", job).stdout == "new\n"


def test_an_edited_render_starts_afresh_and_leaves_its_old_frames(queue, tmp_path):
    queue.frame_recipe()
    scene = write(tmp_path / "shot.anim", "old")
    job = queue.add(scene, "--frames", "1-2")
    old = queue.wait_for(job, "done")
    scene.write_text("newer")
    queue.client.send(protocol.Edit(job, replace(old.request, frames="2-4")))
    new = queue.wait_for(job, "done")
    queue.stop()
    assert queue.show(job).outputs == new.outputs
    assert [os.path.getsize(path) for path in old.outputs + new.outputs] == [3, 3, 5, 5, 5]
    assert len(queue.jobs()) == 1


def test_removal_and_cancellation_can_be_undone(queue):
    done = queue.add_command("true")
    failed = queue.add_command("false")
    queue.cli("wait", status=None)
    first, held, last = queue.client.add(*[JobRequest(command=["true"], hold=True)] * 3)
    before = [(job.id, job.state, job.error) for job in queue.jobs()]
    queue.cli("remove", done, failed, held)
    queue.cli("cancel", first)
    assert [job.id for job in queue.jobs()] == [last, first]
    queue.stop()
    queue.cli("restore", done, failed, held, first)
    assert [(job.id, job.state, job.error) for job in queue.jobs()] == before


def test_a_silent_task_is_flagged_and_a_restart_loses_no_frame(queue, tmp_path):
    queue.set("slots", 1)
    queue.set("silent_seconds", 1)
    hang = f"[ $3 = 3 ] && mkdir {tmp_path}/hung && sleep 600"
    queue.frame_recipe(f"echo $3 >> {tmp_path}/began; {hang}")
    job = queue.add(write(tmp_path / "shot.anim"), "--frames", "1-4")
    eventually(lambda: (tmp_path / "hung").exists() and queue.show(job).silent)
    assert "silent" in queue.cli("list").stdout
    queue.cli("restart", job)
    assert not queue.wait_for(job, "done").silent
    assert lines(tmp_path / "began") == list("12334")


def test_a_job_says_what_it_recovered_from(queue, tmp_path):
    tries = tmp_path / "tries"
    line = f"echo x >> {tries}; {until_exists(tmp_path / 'go')}; [ $(wc -l < {tries}) = 3 ]"
    job = queue.add_shell(line, retries=1)
    eventually(tries.exists)
    queue.kill_everything()
    (tmp_path / "go").touch()
    queue.wait_for(job, "done")
    assert queue.jobs()[0].recovered == "Carried on after 1 interruption and 1 failed attempt."


def test_each_change_is_recorded_with_who_made_it(queue):
    other, job = queue.client.add(*[JobRequest(command=["true"], hold=True)] * 2)
    queue.cli("priority", job, 12)
    queue.cli("move", job, "--before", other)
    queue.cli("due", job, "2040-01-31 09:00")
    queue.cli("cancel", job)
    queue.stop()
    detail = queue.show(job)
    assert [change.what for change in detail.changes] == [
        "set the priority to 10",
        f"moved it before job {other}",
        "made it due at 2040-01-31 09:00",
        "cancelled it",
    ]
    assert {change.who for change in detail.changes} == {detail.owner}
