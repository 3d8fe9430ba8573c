"""An older and a newer PrioQ on the same data."""

import hashlib
import json
import sqlite3
import subprocess
import sys

import psutil
import pytest

from prioq_gui import __version__
from prioq_gui.api import protocol
from prioq_gui.api.alerts import AddAlert
from prioq_gui.api.watches import WatchRule
from prioq_gui.engine.recoverable import RecoverableQueue
from prioq_gui.home import Home
from prioq_gui.versions import compared_with_ours
from tests.service.alerts.conftest import new_hook
from tests.support.real_queue import eventually, lines, until_exists

__all__ = ["new_hook"]


def prioq_of(version, protocol_number=protocol.VERSION):
    """This PrioQ, calling itself and the programs that it starts by another version."""
    code = (
        f"import sys, prioq_gui; prioq_gui.__version__ = {version!r};"
        f"from prioq_gui.api import protocol_core; protocol_core.VERSION = {protocol_number};"
        "from prioq_gui import launch; launch._AS_MODULE = sys.orig_argv[1:3];"
        "from prioq_gui.__main__ import main; sys.exit(main())"
    )
    return [sys.executable, "-c", code]


def running(queue):
    status = json.loads(queue.cli("service", "status", "--json").stdout)
    return status["version"], status["pid"]


def test_a_newer_client_takes_over_and_nothing_runs_twice_or_is_lost(queue):
    older, ran, go = prioq_of("0.0.9"), queue.folder / "ran", queue.folder / "go"
    queue.cli("config", "set", "slots", 1, program=older)
    for name, priority in (("first", 5), ("third", 2), ("second", 3)):
        line = f"echo {name} >> '{ran}'; {until_exists(go)}"
        queue.add("--priority", priority, "--", "sh", "-c", line, program=older)
    eventually(lambda: lines(ran))
    assert running(queue)[0] == "0.0.9"  # and merely asking has replaced nothing
    with subprocess.Popen([*older, "wait"], stderr=subprocess.DEVNULL) as older_client:
        port = json.loads((queue.home / "endpoint.json").read_text())["port"]
        eventually(lambda: is_connected(older_client, port))
        assert queue.order() == [1, 3, 2]
        version, pid = running(queue)
        queue.cli("list", program=older)
        go.touch()
        assert older_client.wait() == 0
    assert (version, running(queue)) == (__version__, (__version__, pid))
    assert lines(ran) == ["first", "second", "third"]
    assert [len(queue.show(job).tasks[0].attempts) for job in (1, 2, 3)] == [1, 1, 1]


def is_connected(process, port):
    return any(each.raddr[1:] == (port,) for each in psutil.Process(process.pid).net_connections())


def test_a_newer_protocol_is_refused_in_words_and_an_older_one_is_replaced(queue):
    queue.cli("list")
    queue.cli("list", program=(newer := prioq_of("99.0", protocol.VERSION + 1)))
    pid = json.loads((queue.home / "endpoint.json").read_text())["pid"]
    assert "run by PrioQ 99.0" in queue.cli("list", status=1).stderr
    assert f"process {pid}" in queue.cli("service", "status", program=newer).stdout


@pytest.mark.parametrize(
    ("version", "order"), [("", -1), ("0.1.0rc1", -1), ("0.1", 0), ("0.10.0", 1), ("odd", 0)]
)
def test_versions_are_compared_as_numbers(version, order, monkeypatch):
    monkeypatch.setattr("prioq_gui.versions.__version__", "0.1.0")
    assert compared_with_ours(version) == order


def test_a_stopped_queue_has_closed_every_database(queue, new_hook):
    queue.client.send(AddAlert(new_hook().url, ("failed",)))
    queue.stop()
    files = {file.name for file in queue.home.glob("*.db*")}
    assert files == {"alerts.db", "history.db", "watches.db"}


def newer_database(path):
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 99")
    database.close()


def newer_job(folder):
    files = RecoverableQueue(None, folder)
    files.enqueue(5, b'{"format":99,"job":[]}\n')
    files.close()


@pytest.mark.parametrize(
    ("name", "make_newer"),
    [
        ("watches.db", newer_database),
        ("queue", newer_job),
        ("history.db", newer_database),
        ("settings.json", lambda path: path.write_text('{"format": 99}')),
    ],
)
def test_newer_data_is_refused_with_every_stored_file_untouched(queue, name, make_newer):
    queue.set("slots", 0)
    queue.add_command("touch", queue.folder / "ran")
    (inbox := queue.folder / "inbox").mkdir()
    queue.client.send(protocol.AddWatch(WatchRule(folder=str(inbox))))
    queue.stop()
    (queue.home / "settings.json").write_text("{}")  # so that the job could start
    make_newer(queue.home / name)

    def stored():
        home = Home.inside(queue.home)
        # A -shm file is SQLite's scratch memory, which merely reading makes.
        files = (f for f in queue.home.rglob("*") if f.is_file() and f.suffix != ".db-shm")
        return {
            file.name: hashlib.sha256(file.read_bytes()).digest()
            for file in files
            if file not in (home.service_log, home.start_error) and file.stat().st_size
        }

    before = stored()
    assert "newer version of PrioQ. Update PrioQ" in queue.cli("list", status=1).stderr
    assert stored() == before
    assert not (queue.folder / "ran").exists()
