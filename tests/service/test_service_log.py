"""The log of a bad night."""

import logging
import os
import re
import signal

from prioq_gui.api import protocol
from prioq_gui.common import limits
from prioq_gui.service import service_log
from tests.support.real_farm import RealFarm
from tests.support.real_queue import eventually, until_exists, write


def log_of(queue):
    return (queue.home / "logs" / "service.log").read_text()


def wait_for_lines(queue, *patterns):
    """Until the log has these, in this order."""
    eventually(lambda: re.search("(?s)" + ".*".join(patterns), log_of(queue)))


def test_each_job_s_start_and_end_are_there_with_their_reasons_and_no_secret(queue):
    queue.frame_recipe('[ "$3" != 2 ] || { echo "error: key hunter1"; exit 4; }', lane="anim")
    shot = queue.add(write(queue.folder / "a.anim"), "--frames", "1-3", "--retries", 0)
    queue.wait_for(shot, "failed")
    secret = queue.add(
        "--", "sh", "-c", "echo $KEY hunter2; exit 3", env=os.environ | {"KEY": "hunter3"}
    )
    queue.wait_for(queue.add_command("true", after=[secret]), "failed")
    named = queue.add_command("true", name="backup\n2030-01-01 00:00:00 INFO forged")
    queue.wait_for(queue.add_command("TOKEN=hunter4 upload", after=[named]), "failed")
    long = queue.add_shell(until_exists(queue.folder / "never"), name="long")
    queue.wait_for(long, "running")
    os.kill(queue.pid(), signal.SIGKILL)
    queue.cli("cancel", long)

    wait_for_lines(
        queue,
        r"INFO Job 1 \(a.anim\): anim, frames 1-3 \[1-1-1.log\] started",
        r"WARNING Job 1 \(a.anim\): anim, frames 1-3 \[1-1-1.log\] failed: sh ended .* status 4",
        r"ERROR Job 1 \(a.anim\) failed: Frame 2 failed; the rest are done",
        r"ERROR Job 2 failed: sh ended with exit status 3.\n",
        r"ERROR Job 3 failed: It runs after job 2, which did not finish",
        r"INFO Job 4 \(backup 2030-01-01 00:00:00 INFO forged\) is done",
        r"ERROR Job 5 failed: Its program was not found",
        r"ERROR The queue process died with exit status -9",
        r"started as process \d+, with 5 unfinished jobs and 1 running tasks",
        r"Job 6 \(long\): \w+ cancelled it",
        r"Job 6 \(long\) is cancelled",
    )
    assert "hunter" not in log_of(queue)


def test_guests_and_workers_come_go_and_are_refused(queue):
    invitation = queue.cli("share", "--listen", "127.0.0.1:0", "--name", "Lighting").stdout.strip()
    away = os.environ | {"PRIOQ_HOME": str(queue.folder / "laptop")}
    queue.cli("connect", invitation, env=away)
    queue.client.send(protocol.Revoke("Lighting"))
    for _ in range(3):
        queue.cli("list", env=away, status=1)
    farm = RealFarm(queue)
    worker = farm.join("ws1")
    farm.wait_for("ws1")
    job = queue.add("--", "sleep", "600", env=os.environ | {"KEY": "hunter1"})
    eventually(lambda: farm.tasks_of("ws1"))
    worker.kill()

    wait_for_lines(
        queue,
        "Lighting is invited as viewer",
        "Guest Lighting connected from 127.0.0.1",
        "Guest Lighting left",
        "A guest from 127.0.0.1 was refused",
        "Worker ws1 joined. It has 4 slots",
        rf"Job {job}: Command on ws1 \[1-1-1.log\] started",
        "Worker ws1 is gone",
    )
    farm.join("stale", invitation=re.sub("[0-9a-f]{64}", "0" * 64, farm.invitation, count=1)).wait()
    wait_for_lines(queue, "WARNING A worker from 127.0.0.1 was refused")
    logs = log_of(queue) + (queue.home / "workers" / "1" / "worker.log").read_text()
    assert logs.count("A guest from") == 1 and "Working for the farm" in logs
    for secret in (invitation[-32:], farm.invitation.split("/")[-2], "hunter1"):
        assert secret not in logs


def test_a_log_past_its_limit_is_moved_aside_while_the_queue_runs(queue):
    queue.status()
    with (queue.home / "logs" / "service.log").open("ab") as log:
        log.write(b"x" * limits.SERVICE_LOG_BYTES)
    eventually(lambda: len(log_of(queue)) < 1000)
    queue.wait_for(queue.add_command("true"), "done")
    wait_for_lines(queue, r"^[\d :-]+ INFO", "Job 1 is done")
    assert "started as process" in (queue.home / "logs" / "service.old").read_text()


def test_tokens_keys_and_the_paths_of_addresses_are_hidden_in_tracebacks_too():
    token = "0123456789abcdef" * 2
    text = (
        f"{token} prioq-farm://pc:7788/{token}{token} "
        "https://ann:hunter@hooks.example/T1/hunter?k=hunter "
        "-----BEGIN PRIVATE KEY-----\nhunter\n-----END PRIVATE KEY-----"
    )
    error = (ValueError, ValueError(text), None)
    record = logging.LogRecord("any", logging.ERROR, "", 0, "%s", (text,), error)
    line = service_log._Formatter("%(message)s").format(record)
    assert "hunter" not in line and token not in line
    assert line.count("prioq-farm://pc:7788 https://hooks.example ") == 2
