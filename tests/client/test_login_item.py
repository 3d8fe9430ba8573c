"""Resuming the queue at log-in."""

import plistlib
import subprocess
import sys

from prioq_gui.client import login_item
from prioq_gui.home import Home
from tests.support.real_queue import eventually


def test_the_desktop_entry_resumes_waiting_jobs_in_an_oddly_named_home(queue, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(queue.folder))
    (odd := queue.folder / 'my "100%" $HOME\\ `queue`').symlink_to(queue.home)
    queue.set("slots", 0)
    queue.add_command("touch", queue.folder / "ran")
    queue.stop()
    (queue.home / "settings.json").write_text("{}")
    login_item.switch(Home.inside(odd), True)
    entry = queue.folder / "autostart" / "prioq-resume.desktop"
    subprocess.run(["desktop-file-validate", entry], check=True)
    subprocess.run(["gio", "launch", entry], check=True)
    eventually((queue.folder / "ran").exists)
    assert any(str(odd) in process.cmdline() for process in queue.processes())
    assert queue.cli("service", "at-login").stdout == "on\n"
    entry.write_text(entry.read_text() + "Hidden=true\n")
    assert not login_item.is_on()
    queue.cli("service", "at-login", "off")
    assert not entry.exists()


def test_a_mac_gets_a_launch_agent(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(login_item, "sys", type("Mac", (), {"platform": "darwin"}))
    login_item.switch(Home(tmp_path, tmp_path, tmp_path), True)
    agent = plistlib.loads((tmp_path / "Library/LaunchAgents/prioq.resume.plist").read_bytes())
    assert agent["ProgramArguments"][0] == sys.executable
    assert agent["ProgramArguments"][-2:] == ["service", "start"]
    assert login_item.is_on()
