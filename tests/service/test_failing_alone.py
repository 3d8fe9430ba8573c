"""The queue process's own troubles, and requests that are refused or sent twice."""

import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest, PrioQError
from prioq_gui.client.connection import encode_call, open_connection
from prioq_gui.home import Home
from tests.faults.sabotage import python_with
from tests.support.media import frame_count, make_video
from tests.support.real_queue import (
    PRIOQ,
    eventually,
    is_alive,
    lines,
    stand_in,
    until_exists,
    write,
)


def send_line(queue, line):
    """On a connection of its own, as a client would after losing the first."""
    with open_connection(Home.inside(queue.home), True) as connection:
        connection.sendall(line)
        with connection.makefile("rb") as answers:
            return json.loads(answers.readline())


def test_a_queue_whose_data_directory_was_emptied_leaves_the_new_one_alone(queue):
    gate = queue.folder / "gate"
    queue.wait_for(queue.add_shell(until_exists(gate)), "running")
    old = queue.status().pid
    for entry in list(queue.home.iterdir()):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    job = queue.add("--hold", "--", "touch", "ran")
    gate.touch()
    eventually(lambda: not is_alive(old))
    queue.kill_everything()
    queue.cli("resume", job)
    queue.wait_for(job, "done")
    assert (queue.folder / "ran").exists()


def test_an_error_in_the_round_restarts_the_queue_and_its_task_goes_on(queue):
    gate, log = queue.folder / "gate", queue.home / "logs" / "service.log"
    broken = [python_with("rounds", queue.folder / "python"), *PRIOQ[1:]]
    job = queue.add("--", "sh", "-c", f"echo x >> starts; {until_exists(gate)}", program=broken)
    queue.wait_for(job, "running")
    old = queue.status().pid
    (queue.home / "break a round").touch()
    eventually(lambda: not is_alive(old))
    eventually(lambda: queue.pid() not in (old, None))
    gate.touch()
    queue.wait_for(job, "done")
    assert lines(queue.folder / "starts") == ["x"]
    assert "went wrong, and is ending" in log.read_text()
    log.write_text("")


@pytest.mark.parametrize("way_out", ["stop", "restart"])
def test_a_frozen_queue_is_called_so_and_can_be_replaced(queue, way_out):
    gate = queue.folder / "gate"
    job = queue.add_shell(f"touch {gate}.reached; {until_exists(gate)}")
    eventually(gate.with_suffix(".reached").exists)
    os.kill(frozen := queue.status().pid, signal.SIGSTOP)
    status = queue.cli("service", "status", "--json", status=1)
    assert json.loads(status.stdout) == {"running": True, "answers": False, "pid": frozen}
    assert "does not answer" in status.stderr and "prioq service restart" in status.stderr
    queue.cli("service", way_out)
    assert not is_alive(frozen) and (queue.pid() is None) == (way_out == "stop")
    gate.touch()
    assert len(queue.wait_for(job, "done").tasks[0].attempts) == 1


def test_a_port_that_a_dead_queue_left_open_does_not_make_its_successor_frozen(queue):
    pid, file = queue.status().pid, queue.home / "endpoint.json"
    endpoint = file.read_text()
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(1) as pool:
        file.write_text(json.dumps(json.loads(endpoint) | {"port": silent.getsockname()[1]}))
        asked = pool.submit(queue.pid)
        with silent.accept()[0]:
            file.write_text(endpoint)
            assert asked.result() == pid


@pytest.mark.parametrize(
    "request_for",
    [
        protocol.Hold,
        protocol.Cancel,
        protocol.Restart,
        protocol.Refresh,
        lambda jobs: protocol.SetPriority(jobs, 9),
        lambda jobs: protocol.Duplicate(jobs, "once"),
    ],
)
def test_a_refused_request_changes_nothing(queue, request_for):
    queue.recipe("slow", 'echo "at 40%"; sleep 600', progress=r"at (\d+)%")
    job = queue.add(write(queue.folder / "a.slow"))
    before = eventually(lambda: (shown := queue.show(job)).progress and shown)
    with pytest.raises(PrioQError, match="no job 99"):
        queue.client.send(request_for([job, 99]))
    after = queue.show(job)
    for field in ("state", "progress", "priority", "held", "changes"):
        assert getattr(after, field) == getattr(before, field)
    assert queue.order() == [job] and len(after.tasks[0].attempts) == 1


@pytest.mark.parametrize("restarting", [False, True])
@pytest.mark.parametrize("kind", ["edit", "refresh", "retry"])
def test_a_request_that_is_sent_again_is_carried_out_once(queue, kind, restarting):
    queue.frame_recipe(f"echo $3 >> {queue.folder}/starts")
    source = write(queue.folder / "a.anim")
    queue.wait_for(job := queue.add(source), "done")
    request = {
        "edit": protocol.Edit(job, JobRequest(file=str(source), output="elsewhere")),
        "refresh": protocol.Refresh([job]),
        "retry": protocol.Retry([job], "1"),
    }[kind]
    line = encode_call(1, request)
    assert send_line(queue, line)["type"] == "reply"
    queue.wait_for(job, "done")
    if restarting:
        queue.kill_everything()
    assert send_line(queue, line)["type"] == "reply"
    queue.wait_for(job, "done")
    assert lines(queue.folder / "starts") == ["1", "1"]


def test_an_emit_that_is_sent_again_sends_one_batch(queue):
    queue.frame_recipe()
    for name in "abc":
        inbox = write(queue.folder / "in" / f"{name}.anim").parent
    queue.cli("watch", "add", inbox, "--quiet", "0", "--interval", "manual", "--batch", "1")
    eventually(lambda: queue.status().watches[0].waiting == 3)
    line = encode_call(1, protocol.EmitWatch(queue.status().watches[0].id))
    assert send_line(queue, line) == send_line(queue, line)
    queue.kill_everything()
    send_line(queue, line)
    assert len(queue.jobs()) == 1


def test_cancel_and_restore_during_a_slow_update_never_run_it_twice(queue, monkeypatch):
    clip, slow, gate = (
        make_video(queue.folder / "clip.mov"),
        queue.folder / "slow",
        queue.folder / "gate",
    )
    wait = f"if rm {slow} 2>/dev/null; then {until_exists(gate)}; fi"
    programs = stand_in(
        queue.folder / "bin", "ffprobe", f'{wait}; exec {shutil.which("ffprobe")} "$@"'
    ).parent
    (programs / "ffmpeg").symlink_to(shutil.which("ffmpeg"))
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    job = queue.add(clip, "--hold")
    slow.touch()
    with subprocess.Popen([*PRIOQ, "update", str(job)]) as update:
        eventually(lambda: not slow.exists())
        for command in ("cancel", "restore", "resume"):
            queue.cli(command, job)
        queue.wait_for(job, "running")
        gate.touch()
    assert update.returncode in (0, 1)
    assert frame_count(queue.wait_for(job, "done").outputs[0]) == 24


def test_a_long_listing_lets_a_later_request_be_answered_first(queue):
    queue.client.add(*[JobRequest(command=["true"], hold=True)] * 3000)
    calls = encode_call(1, protocol.ListJobs(finished=True)) + encode_call(2, protocol.Ping())
    with open_connection(Home.inside(queue.home), True) as connection:
        connection.sendall(calls)
        with connection.makefile("rb") as answers:
            ping, listing = (msgspec.json.decode(answers.readline()) for _ in range(2))
    assert (ping["id"], len(listing["result"])) == (2, 3000)


def test_outputs_get_the_umask_of_whoever_added_the_job(queue):
    queue.frame_recipe()
    queue.cli("service", "start", umask=0o077)
    job = queue.add(write(queue.folder / "a.anim"), "--output", "out/frames", umask=0o002)
    command = queue.add("--", "touch", "made", umask=0o002)
    frame = Path(queue.wait_for(job, "done").outputs[0])
    queue.wait_for(command, "done")
    paths = (frame, frame.parent, queue.folder / "out", queue.folder / "made")
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o664, 0o775, 0o775, 0o664]


def test_the_watchdog_of_a_replaced_data_directory_starts_nothing_in_the_new_one(queue):
    service = psutil.Process(queue.status().pid)
    watchdog = service.parent()
    service.suspend()
    queue.home.rename(old := queue.folder / "old home")
    shutil.copytree(old, queue.home)
    service.kill()
    eventually(lambda: not is_alive(watchdog.pid))
    assert not queue.processes()
    job = queue.add("--", "true")
    queue.wait_for(job, "done")
    eventually(lambda: f"Job {job} is done" in (queue.home / "logs" / "service.log").read_text())
