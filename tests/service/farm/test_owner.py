"""A lent computer is its owner's while they use it, and while they have taken it back."""

import contextlib
import json
import os
import subprocess
import threading

import pytest
from msgspec.structs import replace

from prioq_gui.api.activity import describe_activity
from prioq_gui.client.invitations import parse_farm_invitation
from prioq_gui.service.desktop.idle import CannotTellError, IdleClock
from tests.support.real_farm import attempts_of
from tests.support.real_queue import eventually, lines, stand_in, until_exists, write


@pytest.fixture
def desktop(monkeypatch):
    """An X server, which workers take for their owner's."""
    reader, writer = os.pipe()
    with subprocess.Popen(["Xvfb", "-displayfd", str(writer)], pass_fds=[writer]) as server:
        os.close(writer)
        with os.fdopen(reader) as told:
            monkeypatch.setenv("DISPLAY", f":{told.readline().strip()}")
        for name in ("WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.terminate()


@contextlib.contextmanager
def owner_at_the_desk():
    gone = threading.Event()

    def type_on():
        while not gone.wait(0.1):
            subprocess.run(["xdotool", "key", "shift"], check=True)

    (typing := threading.Thread(target=type_on)).start()
    try:
        yield
    finally:
        gone.set()
        typing.join()


def test_a_render_gives_way_to_the_owner_and_goes_on_when_they_leave(
    queue, farm, desktop, tmp_path
):
    ran = tmp_path / "ran"
    queue.frame_recipe(f"echo $3 >> {ran}; {until_exists(tmp_path / 'go')}")
    worker = farm.join("desk", "--idle", 0.03, "--slots", 1, "--listen", "127.0.0.1:1")
    job = queue.add(write(tmp_path / "a.anim", "a"), "--frames", "1-3")
    eventually(lambda: lines(ran))

    with owner_at_the_desk():
        eventually(lambda: farm.machines()["desk"].rest == "Its owner is using it.")
        (tmp_path / "go").touch()
        assert farm.wait_for("desk", "resting").slots == 0
        assert lines(ran) == ["1"]
        waiting = describe_activity(queue.show(job), queue.status())
        assert waiting == "Waiting for desk, which its owner has"
    done = queue.wait_for(job, "done")
    assert (sorted(lines(ran)), done.recovered, done.passed_over) == (["1", "2", "3"], "", {})
    assert "Working on a.anim for " in farm.said("desk")

    desktop.terminate()  # as when its owner logs out
    eventually(lambda: "cannot tell" in farm.machines()["desk"].rest)
    assert worker.poll() is None


def test_taking_it_back_stops_the_work_at_once_and_outlasts_a_restart(queue, farm, tmp_path):
    def status():
        return json.loads(queue.cli("lend", "status", "--json").stdout)

    assert "not lent" in queue.cli("lend", "back", status=1).stderr
    queue.cli("lend", "start", farm.invitation, "--name", "desk", "--cache-gb", 1)
    ran = tmp_path / "ran"
    job = queue.add_shell(f"echo x >> {ran}; {until_exists(tmp_path / 'go')}", name="sim")
    eventually(lambda: lines(ran) and status()["tasks"])
    assert (status()["tasks"][0]["job"], status()["offer"]["invitation"]) == ("sim", "")

    queue.cli("lend", "back", 3)
    assert "taken it back until" in farm.wait_for("desk", "resting").rest
    assert {each.outcome for each in attempts_of(queue.show(job))} == {"yielded"}
    for hours in (-1, "nan", 1000):
        queue.cli("lend", "back", hours, status=2)
    queue.stop()
    assert "taken it back until" in farm.wait_for("desk", "resting").rest
    assert lines(ran) == ["x"]

    (tmp_path / "go").touch()
    queue.cli("lend", "resume")
    assert queue.wait_for(job, "done").recovered == ""
    queue.cli("lend", "stop")
    assert (status()["on"], status()["back_until"]) == (False, None)


def test_a_refused_invitation_leaves_the_earlier_loan_as_it_was(queue, farm):
    queue.cli("lend", "start", farm.invitation, "--name", "desk")
    good = parse_farm_invitation(farm.invitation)
    mistyped = replace(good, secret=good.secret[::-1]).text
    assert "stays lent as before" in queue.cli("lend", "start", mistyped, status=1).stderr
    assert attempts_of(queue.wait_for(queue.add_command("true"), "done"))[0].machine == "desk"

    queue.cli("lend", "stop")
    assert "stays lent" not in queue.cli("lend", "start", mistyped, status=1).stderr
    assert "not lent" in queue.cli("lend", "status").stdout


def test_on_wayland_only_gnome_is_believed(monkeypatch, desktop, tmp_path):
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotTellError, match="only GNOME"):
        IdleClock().seconds()
    stand_in(tmp_path, "gdbus", "echo '(uint64 64500,)'")
    assert IdleClock().seconds() == 64.5
