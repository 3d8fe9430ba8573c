"""The Python client, and `prioq` inside a task."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from prioq_gui.api import protocol
from prioq_gui.pipeline import BadInputError, JobRequest, Queue
from tests.support.real_queue import PRIOQ, until_exists


def test_it_adds_steers_waits_and_follows_events_across_a_crash(queue):
    with Queue() as mine:
        events = mine.events(timeout=120)
        line = until_exists(queue.folder / "go")
        slow, bad = mine.add(
            JobRequest(command=line, hold=True, fields={"task": "7"}),
            JobRequest(command=["false", Path("x")]),
        )
        assert [job.state for job in mine.wait([bad, slow])] == ["failed", "held"]
        mine.set_priority(slow, 9)
        assert [job.id for job in mine.jobs("$priority > 5")] == [slow]
        mine.resume(str(slow))
        with pytest.raises(TimeoutError):
            mine.wait(slow, timeout=0.2)
        with pytest.raises(BadInputError, match="no job 99"):
            mine.wait(99)
        queue.kill_everything()
        (queue.folder / "go").touch()
        assert mine.wait(slow)[0].state == "done"
        seen = []
        while (slow, "done") not in seen:
            seen.append(((event := next(events)).job.id, event.kind))
        assert event.job.fields == {"task": "7"}
        assert [seen.count(each) for each in ((slow, "added"), (bad, "failed"))] == [1, 1]


def test_the_manual_s_example_runs(queue):
    manual = Path(__file__).parents[1].joinpath("docs", "pipeline.md").read_text()
    example = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    ran = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True)
    assert ran.stdout.splitlines()[-1] == "4711 is done", ran.stderr


def test_a_task_finds_its_queue_unless_it_chooses_another(queue, tmp_path):
    show = f"{' '.join(PRIOQ)} show $PRIOQ_JOB --json > own"
    other = f"PRIOQ_HOME=elsewhere {' '.join(PRIOQ)} service status --json > other"
    environment = os.environ | {"PRIOQ_HOME": str(tmp_path / "a guest's"), "PRIOQ_FIELD_OLD": "1"}
    request = JobRequest(command=["sh", "-c", f'{show}; {other}; test -z "$PRIOQ_FIELD_OLD"'])
    [job] = queue.client.send(protocol.Add([request], "once", str(tmp_path), environment)).ids
    queue.wait_for(job, "done")
    assert json.loads((tmp_path / "own").read_text())["state"] == "running"
    assert not json.loads((tmp_path / "other").read_text())["running"]
