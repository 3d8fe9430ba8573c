"""Urgent work, ready times and working hours, on a real queue."""

import json
import os
from datetime import datetime, timedelta

import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest, PrioQError
from tests.support.real_queue import eventually, lines, until_exists, write


def start_render(queue):
    """Frames 1 to 4 in the only slot, stuck in frame 2 until `go` exists."""
    queue.set("slots", 1)
    begun, go = queue.folder / "begun", queue.folder / "go"
    queue.frame_recipe(f"echo $3 >> {begun}; [ $3 = 1 ] || {{ {until_exists(go)}; }}")
    job = queue.client.add(JobRequest(file=str(write(queue.folder / "a.anim")), frames="1-4"))[0]
    eventually(lambda: "2" in lines(begun))
    return job, begun, go


def test_a_render_gives_way_after_its_frame_and_loses_none(queue):
    job, begun, go = start_render(queue)
    queue.add_shell(f"echo urgent >> {begun}", priority=9)
    go.touch()
    assert len(queue.wait_for(job, "done").outputs) == 4
    assert lines(begun) == ["1", "2", "urgent", "3", "4"]


def test_run_now_says_the_cost_first_and_then_stops_the_least_urgent(queue):
    job, begun, go = start_render(queue)
    urgent = queue.add_shell(f"echo urgent >> {begun}", priority=1)
    (loss,) = queue.client.send(protocol.WeighRunNow(urgent))
    assert (loss.job, loss.frame) == (job, 2)
    with pytest.raises(PrioQError, match="nothing was stopped"):
        queue.client.send(protocol.RunNow(urgent, stopping=[]))
    assert "frame 2" in queue.cli("run-now", urgent, "--yes").stderr
    queue.wait_for(urgent, "done")
    go.touch()
    done = queue.wait_for(job, "done")
    assert lines(begun) == ["1", "2", "urgent", "2", "3", "4"]
    assert (done.recovered, done.changes[-1].what) == ("", f"stopped it to run job {urgent} now")


def test_outside_working_hours_work_waits_and_list_says_until_when(queue):
    opening = (datetime.now() + timedelta(hours=3)).replace(minute=0, second=0, microsecond=0)
    queue.cli("config", "set", "hours", f"daily {opening:%H}-{opening + timedelta(hours=2):%H}")
    job = queue.add_command("true", due=datetime.now().astimezone())
    listing = queue.cli("list").stdout
    assert "Outside working hours" in listing
    assert "late" in listing
    ready = datetime.fromisoformat(json.loads(queue.cli("list", "--json").stdout)[0]["ready_time"])
    assert timedelta() < ready - opening.astimezone() <= timedelta(minutes=2)
    queue.cli("config", "set", "hours", "always")
    queue.wait_for(job, "done")


def test_tasks_run_below_the_artists_own_programs(queue):
    queue.set("low_priority", True)
    pid = queue.folder / "pid"
    queue.add_shell(f"echo $$ > {pid}; exec sleep 100")
    assert psutil.Process(int(eventually(lambda: lines(pid))[0])).nice() > os.nice(0)
