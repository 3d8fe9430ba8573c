"""Installs, upgrades and removes PrioQ for the current Windows user, so not on your own computer.

PRIOQ_INSTALLERS names two installers, the older first, with a semicolon between them.
"""

import json
import os
import subprocess
import winreg
from pathlib import Path

import pytest

from tests.support.real_queue import eventually, is_alive, lines

from .test_application import queue

__all__ = ["queue"]

FOLDER = Path(os.environ["LOCALAPPDATA"], "Programs", "PrioQ")
SHELL = Path(os.environ["APPDATA"], "Microsoft", "Windows")
SHORTCUTS = (SHELL / "Start Menu/Programs/PrioQ.lnk", SHELL / "SendTo/PrioQ.lnk")
CURRENT = r"Software\Microsoft\Windows\CurrentVersion"


def registered(key, name):
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, key) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except FileNotFoundError:
        return ""


def uninstall():
    """Run the uninstaller and return its status. `_?=` keeps it from detaching."""
    return subprocess.call(f'"{FOLDER / "uninstall.exe"}" /S _?={FOLDER}')


@pytest.mark.timeout(1200)
def test_an_upgrade_keeps_a_task_running_and_a_removal_keeps_the_data(queue):
    older, newer = os.environ["PRIOQ_INSTALLERS"].split(";")
    subprocess.run([older, "/S"], check=True)
    queue.program = FOLDER / "prioq.exe"
    assert [path.exists() for path in SHORTCUTS] == [True, True]
    assert str(FOLDER) in registered("Environment", "Path").split(";")
    queue.cli("service", "at-login", "on")
    assert "prioq-window.exe" in registered(rf"{CURRENT}\Run", "PrioQ")
    job, task = queue.add_waiter()
    waiting = queue.add("--after", job, "--", "cmd", "/c", "echo ran> after")
    old = json.loads(queue.cli("service", "status", "--json").stdout)

    subprocess.run([newer, "/S"], check=True)
    assert queue.job(job)["state"] == "running"
    new = json.loads(queue.cli("service", "status", "--json").stdout)
    assert old["version"] != new["version"]
    assert new["version"] == registered(rf"{CURRENT}\Uninstall\PrioQ", "DisplayVersion")
    eventually(lambda: not is_alive(old["pid"]))
    assert uninstall() != 0  # not while a job runs
    (queue.folder / "go").touch()
    queue.cli("wait", job, waiting)
    assert (lines(queue.folder / "begun"), lines(queue.folder / "after")) == ([str(task)], ["ran"])

    assert uninstall() == 0
    assert [path.name for path in FOLDER.iterdir()] == ["uninstall.exe"]  # which was in use
    assert [path.exists() for path in SHORTCUTS] == [False, False]
    assert str(FOLDER) not in registered("Environment", "Path")
    assert registered(rf"{CURRENT}\Run", "PrioQ") == ""
    del queue.program
    assert queue.job(waiting)["state"] == "done"
