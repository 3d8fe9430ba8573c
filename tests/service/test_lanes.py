import json
from itertools import pairwise

from prioq_gui.api.activity import describe_activity
from prioq_gui.client import JobRequest
from tests.support.real_queue import eventually, lines, until_exists, write


def test_a_full_lane_blocks_nothing_else_and_says_so(queue, tmp_path):
    queue.cli("lane", "set", "nuke", "--limit", "2")
    licensed = [
        queue.add_shell(until_exists(tmp_path / "go"), lane="nuke", priority=10) for _ in range(4)
    ]
    queue.wait_for(queue.add_command("true", priority=0), "done")
    assert [queue.show(job).state for job in licensed] == ["running"] * 2 + ["queued"] * 2
    assert describe_activity(queue.show(licensed[2]), queue.status()) == "Waiting for lane nuke"
    queue.cli("lane", "set", "nuke", "--limit", "3")
    queue.wait_for(licensed[2], "running")
    assert queue.show(licensed[3]).state == "queued"
    queue.cli("lane", "remove", "nuke")
    queue.wait_for(licensed[3], "running")


def test_a_gap_keeps_starts_apart(queue):
    queue.cli("lane", "set", "upload", "--gap", "0.5")
    ids = queue.client.add(*[JobRequest(command=["true"], lane="upload")] * 5)
    jobs = [queue.wait_for(job, "done") for job in ids]
    starts = sorted(a.start_time.timestamp() for job in jobs for a in job.tasks[0].attempts)
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    assert min(gaps) >= 0.5


def test_a_long_gap_is_not_forgotten_by_a_restart(queue):
    queue.cli("lane", "set", "upload", "--gap", "1h")
    first, second = queue.client.add(*[JobRequest(command=["true"], lane="upload")] * 2)
    queue.wait_for(first, "done")
    queue.kill_everything()
    queue.wait_for(queue.add_command("true", priority=0), "done")
    assert queue.show(second).state == "queued"


def test_setting_a_lane_keeps_what_is_not_given(queue):
    queue.cli("lane", "set", "gpu", "--limit", "1", "--per-machine")
    queue.cli("lane", "set", "gpu", "--gap", "2m")
    queue.stop()
    assert json.loads(queue.cli("lane", "list", "--json").stdout)[1] == {
        "name": "gpu", "limit": 1, "gap": 120, "per_machine": True, "busy": 0
    }  # fmt: skip
    for bad in (["--limit", "-1"], ["--limit", "two"], ["--gap", "-1"], ["--gap", "nan"]):
        assert queue.cli("lane", "set", "gpu", *bad, status=2).stderr.count("\n") == 1
    assert 'no lane "gpus"' in queue.cli("add", "--lane", "gpus", "--", "true").stderr


def test_a_heavy_task_takes_several_slots(queue, tmp_path):
    started = tmp_path / "started"
    script = f'echo x >> {started}; {until_exists(tmp_path / "go")}; cp "$1" "$2/$3.out"'
    queue.recipe("heavy", script, arguments=["{name}"], slots=3)
    files = [JobRequest(file=str(write(tmp_path / f"{name}.heavy"))) for name in "ab"]
    first, second = queue.client.add(*files)
    eventually(lambda: lines(started))
    assert (queue.status().busy, queue.show(second).state) == (3, "queued")
    assert describe_activity(queue.show(second), queue.status()) == "Waiting for 3 free slots"
    queue.stop()
    assert (queue.status().busy, queue.show(second).state) == (3, "queued")
    queue.set("slots", 2)  # fewer than it weighs, so it runs alone
    (tmp_path / "go").touch()
    assert [queue.wait_for(job, "done").error for job in (first, second)] == [None, None]
