"""Opening a newer PrioQ while an older one's window is there."""

import json
import subprocess

from prioq_gui import __version__
from tests.client.test_upgrade import prioq_of
from tests.support.real_queue import PRIOQ, eventually, write


def version_of(queue):
    """None while the old queue process has stopped and the new one has not started."""
    return json.loads(queue.cli("service", "status", "--json").stdout).get("version")


def test_an_older_window_makes_way_unless_it_holds_unqueued_work(queue, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    older = subprocess.Popen(prioq_of("0.0.9"))
    eventually(queue.pid)
    newer = subprocess.Popen(PRIOQ)
    assert older.wait() == 0
    eventually(lambda: version_of(queue) == __version__)
    queue.cli(write(queue.folder / "shots.csv", "file\n"), program=prioq_of("0.0.9"))
    queue.cli(program=prioq_of("99.0"))
    assert newer.poll() is None
    newer.terminate()
    assert newer.wait() == 0
