import signal

import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest
from tests.support.real_farm import attempts_of
from tests.support.real_queue import PRIOQ, eventually, lines, until_exists, write


def test_a_frozen_worker_cannot_overwrite_the_frames_of_its_successor(queue, farm, tmp_path):
    queue.set("lost_seconds", 4)
    waiting = f'[ "$WORKER" = next ] || {{ touch {tmp_path}/at; {until_exists(tmp_path / "go")}; }}'
    script = f'{waiting}; mkdir -p "$2"; echo $WORKER > "$2/f$3.txt"; touch {tmp_path}/$WORKER'
    queue.recipe("anim", script, "f{frame}.txt", ["{frame}"])
    frozen = psutil.Process(farm.join("frozen").pid)
    shot, out = str(write(tmp_path / "a.anim")), tmp_path / "out"
    [job] = queue.client.add(JobRequest(file=shot, frames="1", existing="replace", output=str(out)))
    eventually((tmp_path / "at").exists)
    everything = [frozen, *frozen.children()]  # its lease timer, and the task's keeper
    tasks = [*everything[1].children(), *everything[2].children()]
    everything += tasks
    for process in everything:
        process.suspend()
    farm.join("next")
    [frame] = queue.wait_for(job, "done").outputs

    # The task wakes first, and so is beyond the reach of its worker and lease timer.
    (tmp_path / "go").touch()
    for process in tasks:
        process.resume()
    [news] = (queue.home / "workers" / "1" / "attempts").glob("*.news")
    eventually(lambda: '"placing"' in news.read_text())
    for process in set(everything) - set(tasks):
        if process.is_running():
            process.resume()
    farm.wait_for("frozen")
    eventually(lambda: not farm.tasks_of("frozen") and not list(out.rglob(".*")))
    assert {str(path): path.read_text() for path in out.rglob("*.*")} == {frame: "next\n"}


def test_a_command_is_dead_before_it_runs_elsewhere_and_is_picked_up_after_a_crash(
    queue, farm, tmp_path
):
    queue.set("lost_seconds", 10)
    first = psutil.Process(farm.join("first").pid)
    report = " ".join([*PRIOQ, "report", "--progress", "40"])
    line = (
        f"echo $WORKER >> ran; echo before; {report}; {until_exists(tmp_path / 'go')}; echo after"
    )
    job = queue.add("--", "sh", "-c", line)
    eventually(lambda: queue.show(job).progress == 0.4)
    first.suspend()
    farm.join("second")
    eventually(lambda: len(lines(tmp_path / "ran")) == 2)
    assert not farm.tasks_of("first")

    queue.set("lost_seconds", 60)
    eventually(lambda: queue.show(job).progress == 0.4 and farm.machines()["second"].load)
    bridge = farm.bridge()
    bridge.kill()
    (tmp_path / "go").touch()
    done = queue.wait_for(job, "done")
    assert [(a.machine, a.outcome) for a in attempts_of(done)] == [
        ("first", "interrupted"),
        ("second", "done"),
    ]
    assert lines(tmp_path / "ran") == ["first", "second"]
    assert queue.client.send(protocol.ReadLog(job, 1, 2)).text == "before\nafter\n"


@pytest.mark.parametrize("how", ["interrupt", "stop"])
def test_leaving_in_good_order_hands_tasks_back_at_once(queue, farm, tmp_path, how):
    queue.set("lost_seconds", 3600)
    worker = farm.join("lent")
    job = queue.add_shell(f'echo $WORKER. >> {tmp_path}/ran; [ -z "$WORKER" ] || sleep 1000')
    eventually(lambda: lines(tmp_path / "ran"))
    queue.set("slots", 1)
    if how == "interrupt":
        worker.send_signal(signal.SIGINT)
        assert worker.wait() == 0
    else:
        queue.cli("farm", "stop")
        assert queue.cli("farm", "status").stdout == "The farm is off.\n"
    queue.wait_for(job, "done")
    assert lines(tmp_path / "ran") == ["lent.", "."]
    assert not farm.tasks_of("lent")
