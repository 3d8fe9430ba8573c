"""The farm, from inside its tasks and for guests."""

import json
import os

import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import PrioQError
from tests.support.guests import invite
from tests.support.real_queue import PRIOQ, eventually, until_exists, write


def test_a_worker_s_task_reaches_the_queue_and_a_supervisor_drains_the_worker(
    queue, farm, tmp_path
):
    theirs = str(tmp_path / "the worker's home")
    worker = farm.join("ws1", PRIOQ_HOME=theirs)
    try:
        held, prioq = queue.add_command("true", hold=True), " ".join(PRIOQ)
        line = (
            f"{prioq} show $PRIOQ_JOB --json > shown; {until_exists(tmp_path / 'go')}; "
            f'{prioq} priority {held} "$PRIOQ_FIELD_NEXT" && {prioq} list --all --json > listed'
        )
        queue.client.add(*[queue.show(held).request] * 600)
        job = queue.add("--field", "next=9", "--", "sh", "-c", line)
        eventually(lambda: (tmp_path / "shown").exists() and (tmp_path / "shown").read_text())
        psutil.Process(queue.status().pid).kill()
        write(tmp_path / "go")
        assert len(queue.wait_for(job, "done").tasks[0].attempts) == 1
        assert json.loads((tmp_path / "shown").read_text())["fields"] == {"next": "9"}
        assert json.loads((tmp_path / "shown").read_text())["command"] == ["sh"]  # as for a viewer
        assert len(json.loads((tmp_path / "listed").read_text())) == 602
        assert queue.show(held).priority == 9
        assert not os.path.exists(os.path.join(theirs, "history.db"))

        with invite(queue, "supervisor") as lead, pytest.raises(PrioQError, match="Only the host"):
            lead.send(protocol.SetMachine("ws1", hours="always"))
        as_lead = {"env": os.environ | {"PRIOQ_HOME": str(tmp_path / "home of supervisor")}}
        queue.cli("config", "set", "fair", "owner", **as_lead)
        assert queue.status().fair == "owner"
        queue.cli("farm", "drain", "ws1", **as_lead)
        assert "drained" in queue.cli("farm", "status", **as_lead).stdout
    finally:
        worker.kill()
