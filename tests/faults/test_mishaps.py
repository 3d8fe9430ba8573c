"""Output folders that fail, a clock that jumps, and rival queue processes."""

import glob
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest
from prioq_gui.launch import COULD_NOT_START, own_program
from tests.support.real_queue import PRIOQ, eventually, lines, until_exists, write


def render_to_frame_2(queue, output):
    """Frame 1 is made, and frame 2 waits for the file `go`."""
    folder = queue.folder
    queue.set("slots", 1)
    queue.frame_recipe(f"[ $3 = 1 ] || {{ touch {folder}/at-2; {until_exists(folder / 'go')}; }}")
    scene = write(folder / "shot.anim")
    (job,) = queue.client.add(JobRequest(file=str(scene), frames="1-3", output=str(output)))
    eventually((folder / "at-2").exists)
    return job


def test_an_output_folder_that_turns_read_only_is_named_and_costs_no_frame(queue, tmp_path):
    bound_by_permissions = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    queue.cli("list", program=[*bound_by_permissions, *PRIOQ])
    job = render_to_frame_2(queue, output := tmp_path / "out")
    first = (output / "f1.txt").stat()
    output.chmod(0o555)
    (tmp_path / "go").touch()
    assert f"not allowed to use {output}" in queue.wait_for(job, "failed").error
    output.chmod(0o755)
    queue.client.send(protocol.Retry([job]))
    queue.wait_for(job, "done")
    assert sorted(path.name for path in output.rglob("f*")) == ["f1.txt", "f2.txt", "f3.txt"]
    assert (output / "f1.txt").stat().st_mtime_ns == first.st_mtime_ns


def test_an_output_disk_that_fills_up_is_named_and_leaves_no_broken_frame(queue, tmp_path):
    (output := tmp_path / "out").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount += ['mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"', output]
    if subprocess.run([*mount, "true"]).returncode:
        pytest.skip("this system lets no user mount a small disk")
    queue.cli("list", program=[*mount, *PRIOQ])
    job = render_to_frame_2(queue, output)
    small_disk = Path(f"/proc/{queue.status().pid}/root{output}")
    assert shutil.disk_usage(small_disk).total == 8 << 20
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(8 << 20))
    (tmp_path / "go").touch()
    assert "space" in queue.wait_for(job, "failed").error
    (small_disk / "filler").unlink()
    assert os.listdir(small_disk) == ["f1.txt"]
    queue.client.send(protocol.Retry([job]))
    queue.wait_for(job, "done")
    assert [path.read_text() for path in small_disk.iterdir()] == ["text"] * 3


def test_an_output_folder_that_vanishes_is_reported_and_a_retry_refills_it(queue, tmp_path):
    job = render_to_frame_2(queue, output := tmp_path / "out")
    shutil.rmtree(output)
    (tmp_path / "go").touch()
    (warning,) = queue.wait_for(job, "done").warnings
    assert f"{output} vanished" in warning
    queue.client.send(protocol.Retry([job]))
    queue.wait_for(job, "done")
    assert sorted(os.listdir(output)) == ["f1.txt", "f2.txt", "f3.txt"]


@pytest.fixture
def set_clock(queue, tmp_path):
    """Starts a queue whose wall clock, and no other process's, the test can move."""
    offset = write(tmp_path / "clock", "+0")
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    faked = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(offset)}
    faked |= {"FAKETIME_NO_CACHE": "1", "DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}
    no_watchdog = FileLock(queue.home / "watchdog.lock")  # Python cannot sleep under libfaketime
    no_watchdog.acquire()
    service = subprocess.Popen(
        own_program("service", *[str(queue.home)] * 2, str(queue.home / "logs")),
        env=os.environ | faked | {"FAKETIME_FORCE_MONOTONIC_FIX": "0"},
    )
    (queue.home / "logs").mkdir()
    eventually((queue.home / "endpoint.json").exists)
    yield lambda days: os.replace(write(tmp_path / "next", f"{days:+}d"), offset)
    assert service.poll() is None
    service.kill()
    service.wait()
    no_watchdog.release()


@pytest.mark.parametrize("days", [400, -400])
def test_a_clock_that_jumps_changes_no_order_and_no_wait(queue, set_clock, tmp_path, days):
    queue.set("slots", 1)
    queue.set("countdown_seconds", 3600 if days > 0 else 1)
    queue.set("sleep_command", f"touch {tmp_path}/slept")
    running = queue.add_shell(until_exists(tmp_path / "go"), timeout=600)
    again = queue.add_shell(f"cd {tmp_path}; [ -e tried ] || ! touch tried", retries=1, hold=True)
    before = queue.add_command("true")
    queue.wait_for(running, "running")
    set_clock(days)
    after = queue.add_command("true")
    jump = queue.show(after).add_time - queue.show(before).add_time
    assert round(jump.total_seconds() / 86400) == days
    assert queue.order() == [running, again, before, after]
    (tmp_path / "go").touch()
    queue.wait_for(after, "done")

    queue.client.send(protocol.Hold([again], False))
    queue.client.send(protocol.WhenFinished("sleep"))
    eventually((tmp_path / "tried").exists)
    set_clock(2 * days)  # during the wait before its retry
    queue.wait_for(again, "done")
    assert [(job.id, job.state) for job in queue.jobs()] == [
        (job, "done") for job in (running, before, after, again)
    ]

    eventually(lambda: queue.status().countdown_end or (tmp_path / "slept").exists())
    set_clock(3 * days)
    if days < 0:
        eventually((tmp_path / "slept").exists, 30)
    else:  # the end that it shows follows the clock
        eventually(
            lambda: (
                (end := queue.status().countdown_end) is None
                or end > queue.show(after).add_time + 2 * jump
            )
        )
        assert queue.status().when_finished == "sleep"


def test_of_queue_processes_started_at_once_one_does_the_work(queue, tmp_path):
    queue.set("slots", 0)
    jobs = [queue.add_shell(f"echo {number} >> {tmp_path}/ran") for number in range(5)]
    queue.client.close()
    queue.kill_everything()
    write(queue.home / "settings.json", '{"slots": 1, "low_priority": false}')
    command = own_program("service", *[str(queue.home)] * 2, str(queue.home / "logs"))
    rivals = [subprocess.Popen(command) for _ in range(3)]
    eventually(lambda: [rival.poll() for rival in rivals].count(0) == 2)
    (winner,) = (rival for rival in rivals if rival.poll() is None)
    queue.wait_for(jobs[-1], "done")
    assert lines(tmp_path / "ran") == list("01234")

    (queue.home / "service.lock").unlink()  # as a cleaning tool might; the job files have their own
    assert subprocess.run(command, capture_output=True).returncode == COULD_NOT_START
    assert queue.status().pid == winner.pid
    winner.kill()
    winner.wait()
