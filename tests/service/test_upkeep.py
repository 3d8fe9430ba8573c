"""What the queue does for the computer around it. Stand-ins take the desktop's place."""

import contextlib
import os
import subprocess
import sys

import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import Client
from prioq_gui.service.desktop.notifier import summarise
from tests.support.real_queue import eventually, lines, stand_in, until_exists, write


@pytest.fixture
def desktop(queue, tmp_path, monkeypatch):
    """The file in which notifications, sleep and shutdown leave a line."""
    told = tmp_path / "told"
    stand_in(tmp_path / "bin", "notify-send", f'echo "$3" >> {told}')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for action in ("sleep", "shutdown"):
        queue.set(f"{action}_command", f"echo {action.upper()} >> {told}")
    return lambda: told.read_text().splitlines() if told.exists() else []


def test_the_end_is_notified_only_when_no_window_does_it(queue, desktop):
    with Client(queue.home) as window:
        window.send(protocol.Subscribe(notifies=True))
        queue.wait_for(queue.add_command("true", name="seen"), "done")
    queue.add_command("false", name="unseen")
    assert eventually(desktop) == ["unseen failed"]


def test_many_ends_make_one_notification():
    ended = [(f"sh{number}", "Broke." if number > 1 else None) for number in range(7)]
    assert summarise(ended) == ("2 done, 5 failed", "Failed: sh2, sh3, sh4 and 2 more")
    assert summarise(ended[:2]) == ("2 jobs are done", "sh0, sh1")


def test_it_sleeps_once_after_the_last_job_even_across_a_kill(queue, desktop, tmp_path):
    queue.set("countdown_seconds", 1)
    queue.set("notify", "off")
    assert "no end to wait for" in queue.cli("when-finished", "sleep", status=1).stderr
    queue.add_command("true", hold=True)
    queue.add_shell(until_exists(tmp_path / "go"))
    queue.cli("when-finished", "sleep")
    queue.kill_everything()
    assert (queue.status().when_finished, queue.status().countdown_end) == ("sleep", None)
    (tmp_path / "go").touch()
    eventually(lambda: "SLEEP" in desktop())
    assert desktop() == ["The computer will go to sleep in 1 seconds", "SLEEP"]
    queue.kill_everything()
    assert queue.status().when_finished == "nothing"


def test_new_work_or_a_person_stops_the_countdown(queue, desktop, tmp_path):
    queue.set("countdown_seconds", 3600)
    first = queue.add_command("sleep", 600)
    queue.cli("when-finished", "shutdown")
    queue.cli("cancel", first)
    eventually(lambda: queue.status().countdown_end)
    queue.add_shell(until_exists(tmp_path / "go"))
    eventually(lambda: not queue.status().countdown_end)
    (tmp_path / "go").touch()
    eventually(lambda: queue.status().countdown_end)
    queue.cli("when-finished", "nothing")
    assert (queue.status().when_finished, queue.status().countdown_end) == ("nothing", None)
    assert "SHUTDOWN" not in desktop()


def test_a_computer_that_refuses_to_sleep_is_reported(queue, desktop):
    queue.set("countdown_seconds", 1)
    queue.set("sleep_command", "echo Access denied >&2; exit 1")
    job = queue.add_command("sleep", 600)
    queue.cli("when-finished", "sleep")
    queue.cli("cancel", job)
    (notice,) = eventually(lambda: queue.status().notices)
    assert "would not go to sleep (Access denied)" in notice.text


def test_the_computer_is_kept_awake_only_while_there_is_work(queue, tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "yes")
    log = queue.home / "logs" / "service.log"
    queue.add_shell(until_exists(tmp_path / "go"))
    eventually(lambda: "Keeping the computer awake" in log.read_text())
    assert "may sleep again" not in log.read_text()
    (tmp_path / "go").touch()
    eventually(lambda: "may sleep again" in log.read_text())


def test_tasks_run_at_a_low_priority_unless_told_not_to(queue, tmp_path):
    for low in (True, False):
        queue.set("low_priority", low)
        queue.wait_for(queue.add_shell(f"nice >> {tmp_path}/levels"), "done")
    assert lines(tmp_path / "levels") == [str(max(os.nice(0), 10)), str(os.nice(0))]


def test_old_logs_go_unless_their_job_is_still_in_the_queue(queue):
    old, recent = queue.add_command("echo", "old"), queue.add_command("echo", "recent")
    failed = queue.add_shell("echo needed; exit 1")
    queue.cli("wait", status=None)
    queue.stop()
    stale = [write(queue.home / "cache" / "a.jpg"), write(queue.home / f"jobs/{old}/p.jpg").parent]
    for path in (*stale, *queue.home.glob(f"logs/[{old}{failed}]-*.log")):
        os.utime(path, (0, 0))
    queue.status()
    eventually(lambda: not any(path.exists() for path in stale))
    logs = [queue.cli("log", job).stdout for job in (old, recent, failed)]
    assert logs == ["", "recent\n", "needed\n"]
    assert queue.show(old).state == "done"


def test_a_queue_that_crashes_as_it_starts_says_so_and_keeps_its_jobs(queue, tmp_path):
    job = queue.add_command("true", hold=True)
    queue.stop()
    broken = write(tmp_path / "libraries" / "libglib-2.0.so.0", "not a library").parent
    said = queue.cli("list", status=1, env=os.environ | {"LD_LIBRARY_PATH": str(broken)}).stderr
    assert said.startswith("The queue crashes as it starts (ImportError")
    assert "libglib" in said
    assert queue.order() == [job]
    (queue.home / "logs" / "service.log").write_text("")  # that traceback was asked for


_ON_A_SMALL_DISK = """
mount -t tmpfs -o size=2m tmpfs "$DISK" || exit 99
prioq() { "$PYTHON" -m prioq_gui "$@"; }
prioq add --hold --name kept -- true
prioq add --name running -- sh -c "touch began; while [ ! -e go ]; do sleep 0.05; done"
while [ ! -e began ]; do sleep 0.05; done
cat /dev/zero > "$DISK/filler" 2> /dev/null
prioq add -- true 2>&1; echo "add $?"
prioq priority 1 9 2>&1; echo "priority $?"
touch go
prioq service stop 2> /dev/null
prioq list 2>&1 > /dev/null
rm "$DISK/filler"
prioq wait 2; echo "wait $?"
prioq export | tail -n +2 | cut -d, -f1,2,5
prioq list | tail -n +2
prioq service stop
"""


def test_a_really_full_disk_costs_no_job(queue, tmp_path):
    environment = os.environ | {"DISK": str(queue.home), "PYTHON": sys.executable}
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", _ON_A_SMALL_DISK]
    ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    if ran.returncode == 99 or ran.stderr.startswith("unshare:"):
        pytest.skip("this system lets no user mount a small disk")
    said = ran.stdout.splitlines()
    assert said[:2] == ["1", "2"]
    assert [line.partition(",")[0] for line in said[2:7]] == [
        "The disk is full", "add 1", "The disk is full", "priority 1", "The disk is full"
    ]  # fmt: skip
    assert said[-3:-1] == ["wait 0", '2,"running","done"']
    assert said[-1].split()[:3] == ["1", "5", "held"]


def test_a_queue_that_is_killed_a_few_times_as_it_starts_is_not_given_up(queue):
    job, killed = queue.add_command("true", hold=True), set()
    watchdog = psutil.Process(queue.pid()).parent()
    while len(killed) < 4:
        for child in watchdog.children():
            with contextlib.suppress(psutil.Error):
                child.kill()
                killed.add(child.pid)
    eventually(watchdog.children)
    assert not (queue.home / "start-error.txt").exists()
    assert queue.show(job).state == "held"
