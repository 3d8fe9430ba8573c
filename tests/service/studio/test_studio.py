"""Fair shares, sorting and machine time in a real queue, measured by the tasks' own clocks."""

import csv
import io
import json
import time
from collections import Counter
from datetime import datetime, timedelta

import pytest

from prioq_gui.api import protocol
from prioq_gui.api.activity import describe_activity
from prioq_gui.client import JobRequest
from tests.support.real_queue import eventually, until_exists

MARKUP = "=<b>Ad</b>"


def timed(project, seconds, log):
    line = f'a=$(date +%s.%N); sleep {seconds}; echo "$0;$a;$(date +%s.%N)" >> {log}'
    return JobRequest(command=["sh", "-c", line, project], project=project)


def test_a_flood_leaves_the_others_their_shares_and_the_hours_add_up(queue):
    log = queue.folder / "times"
    queue.client.send(protocol.Pause())
    queue.cli("config", "set", "fair", "Project")
    queue.cli("weight", "film", "2,0")
    work = {"flood": (200, 0.5), "Film": (80, 0.3), MARKUP: (30, 0.4)}
    ids = {
        name: queue.client.add(*[timed(name, seconds, log)] * count)
        for name, (count, seconds) in work.items()
    }
    queue.client.send(protocol.Pause(False))
    last = ids["flood"][-1]
    eventually(lambda: "fair share" in describe_activity(queue.show(last), queue.status()))
    queue.cli("wait", *ids["Film"], *ids[MARKUP])
    queue.client.send(protocol.Pause())
    eventually(lambda: not queue.status().busy)

    rows = [line.split(";") for line in log.read_text().splitlines()]
    spans = [(name, float(start), float(end)) for name, start, end in rows]
    until = min(max(start for n, start, _ in spans if n == name) for name in ("Film", MARKUP))
    contested, whole = Counter(), Counter()
    for name, start, end in spans:
        contested[name] += max(min(end, until) - start, 0)
        whole[name] += end - start
    parts = {name: seconds / contested.total() for name, seconds in contested.items()}
    assert parts == pytest.approx({"flood": 0.25, "Film": 0.5, MARKUP: 0.25}, rel=0.1)

    usage = json.loads(queue.cli("usage", "--since", "1h", "--json").stdout)
    assert usage[0]["name"] == "Film"
    assert all(whole[each["name"]] < each["seconds"] + 0.1 for each in usage)
    assert sum(each["seconds"] for each in usage) < 4 * (spans[-1][2] - spans[0][1] + 2)
    sheet = csv.reader(io.StringIO(queue.cli("usage", "--csv").stdout.lstrip("\ufeff")))
    assert {row[0] for row in sheet} == {"project", "flood", "Film", f"'{MARKUP}"}
    assert queue.cli("usage", "--since", datetime.now().isoformat(), "--json").stdout == "[]\n"


def test_the_time_for_which_the_computer_was_off_is_not_counted(queue):
    job = queue.add_shell(f"echo begun; {until_exists(queue.folder / 'go')}")
    eventually(lambda: queue.client.send(protocol.ReadLog(job, 1, 1)).text)
    queue.kill_everything()
    off = datetime.now().astimezone()
    time.sleep(0.2)
    (queue.folder / "go").touch()
    assert queue.wait_for(job, "done").tasks[0].attempts[0].end_time < off


def test_a_sort_is_shown_first_and_is_undone_after_a_restart(queue):
    queue.set("slots", 1)
    queue.client.send(protocol.Pause())
    soon = datetime.now().astimezone() + timedelta(seconds=90)
    for fields in ({"priority": 8}, {}, {}, {"due": soon + timedelta(hours=1)}, {"due": soon}):
        queue.add_command("true", **fields)
    shown = json.loads(queue.cli("sort", "--by", "due", "--dry-run", "--json").stdout)
    assert (shown["late"], shown["new_late"], queue.order()) == (1, 0, [1, 2, 3, 4, 5])
    assert "now on time" in queue.cli("sort", "--by", "due").stdout
    assert queue.order() == [1, 5, 4, 2, 3]
    queue.kill_everything()
    assert queue.cli("sort", "--undo").stdout.split() == ["4", "5"]
    assert queue.order() == [1, 2, 3, 4, 5]
    assert "nothing to undo" in queue.cli("sort", "--undo", status=1).stderr
