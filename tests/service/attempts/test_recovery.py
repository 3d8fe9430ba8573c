import json
import os
import resource
import signal
import sqlite3
import subprocess

import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest, PrioQError
from prioq_gui.client.blocking import submission
from tests.support.real_queue import PRIOQ, eventually, is_alive, lines, until_exists


def held_jobs(queue, *priorities):
    return [queue.add_command("true", hold=True, priority=priority) for priority in priorities]


@pytest.mark.smoke
def test_a_killed_queue_comes_back_unasked_and_adopts_its_command(queue, tmp_path):
    queue.set("slots", 1)
    ran = tmp_path / "ran"
    running = queue.add_shell(f"echo x >> {ran}; {until_exists(tmp_path / 'go')}; exit 7")
    waiting = [queue.add_command("true", priority=priority) for priority in (3, 8, 3, 8)]
    queue.client.send(protocol.Move([waiting[2]], waiting[3]))
    eventually(ran.exists)
    before, old = queue.order(), queue.pid()
    queue.client.close()
    os.kill(old, signal.SIGKILL)
    eventually(lambda: queue.pid() not in (None, old))
    assert queue.order() == before == [running, waiting[1], waiting[2], waiting[3], waiting[0]]
    assert queue.show(running).state == "running"
    (tmp_path / "go").touch()
    assert [a.exit_status for a in queue.wait_for(running, "failed").tasks[0].attempts] == [7]
    queue.wait_for(waiting[0], "done")
    assert lines(ran) == ["x"]


def test_what_ended_while_the_queue_was_away_is_learnt(queue, tmp_path):
    pid = tmp_path / "pid"
    report = f"{' '.join(PRIOQ)} report --value 42"
    job = queue.add_shell(f"echo $PPID >> {pid}; {until_exists(tmp_path / 'go')}; {report}")
    eventually(lambda: lines(pid))
    queue.stop()
    (tmp_path / "go").touch()
    eventually(lambda: not is_alive(int(lines(pid)[0])))
    assert queue.wait_for(job, "done").value == "42"
    assert len(lines(pid)) == 1


def test_an_adopted_command_can_be_cancelled(queue, tmp_path):
    job = queue.add_shell(f"echo $$ > {tmp_path}/pid; sleep 600")
    (pid,) = eventually(lambda: lines(tmp_path / "pid"))
    queue.stop()
    queue.cli("cancel", job)
    assert not is_alive(int(pid))


def test_a_command_killed_with_the_queue_runs_again_without_using_a_retry(queue, tmp_path):
    ran = tmp_path / "ran"
    job = queue.add_shell(f"echo x >> {ran}; {until_exists(tmp_path / 'go')}")
    eventually(ran.exists)
    queue.kill_everything()
    (tmp_path / "go").touch()
    attempts = queue.wait_for(job, "done").tasks[0].attempts
    assert [attempt.outcome for attempt in attempts] == ["interrupted", "done"]


def test_a_command_that_outlives_its_keeper_never_meets_its_next_attempt(queue, tmp_path):
    pids = tmp_path / "pids"
    queue.add_shell(f"echo $$ >> {pids}; sleep 600")
    first = int(eventually(lambda: lines(pids))[0])
    psutil.Process(first).parent().kill()
    eventually(lambda: len(lines(pids)) == 2)
    assert not is_alive(first)


def test_a_job_that_keeps_taking_everything_down_is_set_aside(queue):
    job = queue.add_shell("kill -9 $PPID")
    assert "cut off 8 times in a row" in queue.wait_for(job, "failed").error


def test_a_damaged_job_file_is_set_aside_and_reported(queue):
    ids = held_jobs(queue, 5, 5, 5)
    queue.stop()
    victim = sorted((queue.home / "queue").glob("*.qi"))[1]
    damaged = victim.read_bytes()[:-9]
    victim.write_bytes(damaged)
    listing = queue.cli("list", "--json")
    assert [job["id"] for job in json.loads(listing.stdout)] == [ids[0], ids[2]]
    assert f"job {ids[1]} was damaged" in listing.stderr
    (notice,) = queue.status().notices
    with open(notice.path, "rb") as kept:
        assert kept.read() == damaged
    queue.client.send(protocol.DismissNotice(notice.id))
    queue.stop()
    assert queue.status().notices == []


@pytest.mark.parametrize("damage", [None, b"not a database" * 100])
def test_without_the_history_the_queue_is_kept_and_ids_are_not_reused(queue, damage):
    ids = held_jobs(queue, 2, 9)
    done = queue.add_command("true")
    queue.wait_for(done, "done")
    queue.stop()
    history = queue.home / "history.db"
    history.write_bytes(damage) if damage else history.unlink()
    assert queue.order() == ids[::-1]
    assert queue.add_command("true") > done
    assert ["history was damaged" in n.text for n in queue.status().notices] == [True] * bool(
        damage
    )


def test_a_job_file_left_behind_by_a_crash_does_not_run_again(queue, tmp_path):
    job = queue.add_shell(f"echo x >> {tmp_path}/ran", hold=True)
    queue.client.send(protocol.Pause())
    queue.cli("resume", job)
    (file,) = (queue.home / "queue").glob("*.qi")
    saved = file.read_bytes()
    queue.cli("resume")
    queue.wait_for(job, "done")
    queue.stop()
    file.write_bytes(saved)
    assert queue.order() == []
    assert not file.exists()
    assert lines(tmp_path / "ran") == ["x"]


def test_a_batch_survives_a_kill_right_after_its_acknowledgement(queue):
    request = submission([JobRequest(command=["true"], hold=True)] * 500)
    ids = queue.client.send(request).ids
    queue.kill_everything()
    assert queue.order() == ids
    assert queue.client.send(request).ids == ids
    eventually(lambda: len(list((queue.home / "queue").glob("*.qi"))) == 500)
    assert queue.status().jobs == 500


def test_data_from_a_newer_version_is_refused_and_left_alone(queue):
    held_jobs(queue, 5)
    queue.stop()
    history = queue.home / "history.db"
    database = sqlite3.connect(history)
    database.execute("PRAGMA user_version = 99")
    database.close()
    before = history.read_bytes()
    assert "newer version of PrioQ" in queue.cli("list", status=1).stderr
    assert history.read_bytes() == before


def test_a_disk_that_refuses_writes_costs_no_job(queue, tmp_path):
    running = queue.add_shell(until_exists(tmp_path / "go"))
    first, second = held_jobs(queue, 5, 5)
    queue.wait_for(running, "running")
    eventually(lambda: list((queue.home / "attempts").glob("*.status")))
    process = psutil.Process(queue.pid())
    process.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    for request in (
        submission([JobRequest(command=["true"])]),
        protocol.SetPriority([second], 9),
        protocol.Cancel([running, first]),
    ):
        with pytest.raises(PrioQError, match="cannot save"):
            queue.client.send(request)
    assert queue.order() == [running, first, second]
    assert [queue.show(job).state for job in queue.order()] == ["running", "held", "held"]
    (tmp_path / "go").touch()
    eventually(lambda: queue.status().notices)
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: not queue.status().notices)
    queue.kill_everything()
    assert len(queue.wait_for(running, "done").tasks[0].attempts) == 1
    assert queue.order() == [first, second]


def test_many_first_clients_share_one_queue(queue):
    clients = [
        subprocess.Popen([*PRIOQ, "add", "--hold", "--", "true"], stdout=subprocess.PIPE)
        for _ in range(6)
    ]
    assert sorted(int(client.communicate()[0]) for client in clients) == [1, 2, 3, 4, 5, 6]


def test_an_idle_queue_exits_but_not_while_it_works(queue, tmp_path):
    queue.set("idle_seconds", 1)
    queue.add_shell(f"sleep 4; kill -0 {queue.status().pid} && touch {tmp_path}/outlasted")
    queue.client.close()
    eventually(lambda: not queue.processes())
    assert (tmp_path / "outlasted").exists()


def test_damaged_settings_are_set_aside(queue):
    queue.set("slots", 2)
    queue.stop()
    (queue.home / "settings.json").write_text("{slots")
    assert queue.status().slots == 4
    assert "settings file was damaged" in queue.status().notices[0].text
