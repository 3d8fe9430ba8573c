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


def add_gated(queue, count, **recipe):
    queue.recipe(
        "scn",
        f"{until_exists(queue.folder / 'go')}; cp $1 $2/$3.out",
        arguments=["{name}"],
        **recipe,
    )
    files = [JobRequest(file=str(write(queue.folder / f"{n}.scn"))) for n in range(count)]
    return queue.client.add(*files)


def running(queue):
    queue.wait_for(queue.add_command("true", priority=0), "done")  # so all that can has started
    return sum(job.state == "running" for job in queue.jobs())


def test_a_recipe_s_lane_exists_by_being_named_and_the_user_s_limit_wins(queue):
    jobs = add_gated(queue, 4, lane="studio")
    assert running(queue) == 1
    assert describe_activity(queue.show(jobs[1]), queue.status()) == "Waiting for lane studio"
    queue.stop()
    (queue.home / "recipes" / "scn.toml").unlink()
    assert running(queue) == 1
    assert json.loads(queue.cli("lane", "list", "--json").stdout)[1] == {
        "name": "studio", "limit": 1, "gap": 0, "per_machine": True, "busy": 1
    }  # fmt: skip
    assert "belongs to a recipe" in queue.cli("lane", "remove", "studio", status=2).stderr
    queue.cli("lane", "set", "studio", "--limit", "2")
    assert running(queue) == 2
    queue.cli("lane", "remove", "studio")
    assert [(lane.limit, lane.busy) for lane in queue.status().lanes[1:]] == [(1, 2)]
    (queue.folder / "go").touch()
    queue.cli("wait", *jobs)
    assert [lane.name for lane in queue.status().lanes] == ["blender"]


def test_a_recipe_can_give_its_lane_more_room_and_a_command_can_join_it(queue):
    add_gated(queue, 3, lane="studio", lane_limit=2)
    assert running(queue) == 2
    added = [queue.cli("add", "--lane", "maya", "--", "sleep", "600") for _ in range(2)]
    assert (running(queue), added[0].stderr) == (3, "")


def test_a_removed_blender_lane_stays_removed(queue):
    queue.cli("lane", "remove", "blender")
    queue.stop()
    assert queue.status().lanes == []


def test_subscribers_learn_whose_turn_it_is_however_many_share_the_key(queue):
    def gated(name):
        command = ["sh", "-c", until_exists(queue.folder / name)]
        return JobRequest(command=command, name=name, key="k")

    first, second, *others = queue.client.add(*(gated(f"go{n}") for n in range(40)))
    queue.wait_for(first, "running")
    assert "has to wait for go0" in queue.cli("run-now", second, status=1).stderr
    activities = {}
    for update in queue.client.updates(others):
        activities |= {job.id: job.activity for job in update.jobs}
        for number in (0, 1):
            if set(activities.values()) == {f"After go{number}"}:
                (queue.folder / f"go{number}").touch()
        if set(activities.values()) == {"After go1"}:
            break
    assert len(activities) == 38
