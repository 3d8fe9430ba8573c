import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psutil

from prioq_gui.api import protocol
from prioq_gui.api.alerts import AddAlert, ListAlerts
from prioq_gui.api.review_requests import SendBack
from tests.support.guests import invite
from tests.support.real_queue import eventually, write
from tests.support.webhooks import SECRET


def listen(queue, hook, *events, **choices):
    queue.client.send(AddAlert(hook.url, events, **choices))
    return hook


def waiting(queue):
    return [each.waiting for each in queue.client.send(ListAlerts())]


def kill(queue):
    queue.client.close()
    queue.kill_everything()


def test_forty_failures_that_trickle_in_make_one_message_with_no_secret(queue, new_hook):
    hook, chat, hung = new_hook(), new_hook(), new_hook()
    hung.may_answer.clear()
    listen(queue, hung, "failed")
    pasted = f" <{hook.url.replace('//', '//me:p%40ss@')}> "
    assert queue.cli("alert", "add", pasted, "--on", "FAILED, Sent-Back").stdout == "2\n"
    listen(queue, chat, "failed", format="discord")
    for _ in range(40):
        queue.add_shell("echo token=hunter2abc; exit 3", fields={"client": "ACME"})
        time.sleep(0.08)
    (message,) = hook.messages(1)
    listed = json.loads(queue.cli("list", "--json").stdout)
    assert (message["event"], len(message["jobs"])) == ("failed", 40)
    assert message["job"].keys() == listed[0].keys()
    assert message["job"]["fields"] == {"client": "ACME"}
    assert hook.taken[0].headers["Authorization"] == "Basic bWU6cEBzcw=="
    assert chat.messages(1)[0]["content"].startswith("40 jobs failed.\n• sh … (job ")
    assert b"hunter2" not in hook.taken[0].body + chat.taken[0].body
    eventually(lambda: waiting(queue) == [40, 0, 0])
    shown = queue.cli("alert", "list").stdout + queue.cli("alert", "list", "--json").stdout
    assert SECRET not in shown + (queue.home / "logs" / "service.log").read_text()
    assert {file.stat().st_mode & 0o777 for file in queue.home.glob("alerts.*")} == {0o600}


def test_a_kill_loses_no_alert_and_a_restart_repeats_none(queue, new_hook, tmp_path):
    queue.wait_for(queue.add_command("false", name="old"), "failed")
    hook = listen(queue, new_hook(), "failed", "done", "sent_back")
    hook.status = 503
    queue.add_command("false", name="saved")
    eventually(lambda: waiting(queue) == [1])
    kill(queue)
    # Putting the outbox back is a kill between a job's save and its alert's.
    early = [shutil.copy(file, tmp_path) for file in queue.home.glob("alerts.db*")]
    queue.wait_for(queue.add_command("false", name="unsaved"), "failed")
    done = queue.wait_for(queue.add_command("true", name="fine"), "done").id
    queue.client.send(SendBack(done, "Too dark"))
    kill(queue)
    for file in early:
        shutil.copy(file, queue.home)
    hook.status = 200
    queue.status()
    told = {each["event"]: each for each in hook.messages(3)}
    assert [job["name"] for job in told["failed"]["jobs"]] == ["saved", "unsaved"]
    assert told["done"]["text"] == "fine (job 4) is done."
    assert told["sent_back"]["text"].endswith("Too dark")
    eventually(lambda: waiting(queue) == [0])
    kill(queue)
    queue.client.send(protocol.Retry([1]))
    queue.client.send(SendBack(done, "Still too dark"))
    again = {each["event"]: each for each in hook.messages(5)[3:]}
    assert again["failed"]["job"]["name"] == "old" and "jobs" not in again["failed"]
    assert again["sent_back"]["text"].endswith("Still too dark")
    eventually(lambda: waiting(queue) == [0])
    assert len(hook.taken) == 5


def test_retry_after_is_respected_and_a_refusing_address_becomes_a_notice(queue, new_hook):
    seconds, dated, gone = (listen(queue, new_hook(), "failed") for _ in range(3))
    seconds.answers = [(429, {"Retry-After": "3"})]
    date = "Tue, 01 Jan 2030 00:00:0{} GMT"
    dated.answers = [(503, {"Date": date.format(0), "Retry-After": date.format(3)})]
    gone.status = 404
    queue.add_command("false")
    (notice,) = eventually(lambda: queue.status().notices)
    assert "address 3. 127.0.0.1 refused the message (HTTP 404)" in notice.text
    with invite(queue, "supervisor") as guest:
        assert guest.send(protocol.GetStatus()).notices == []
    assert "HTTP 404" in queue.cli("alert", "test", 3, status=2).stderr
    gone.status = 200
    queue.cli("alert", "test", gone.url)
    assert {each["event"] for each in gone.messages(2)} == {"test", "failed"}
    assert queue.status().notices == []
    for hook in (seconds, dated):
        hook.messages(1)
        assert hook.tried[1].time - hook.tried[0].time >= 3


def test_the_clock_alone_makes_a_held_job_late_in_a_queue_that_would_exit(queue, new_hook):
    hook = listen(queue, new_hook(), "late")
    queue.add_command("true", hold=True, due=datetime.now(UTC) - timedelta(seconds=57))
    process = psutil.Process(queue.status().pid)
    queue.set("idle_seconds", 1)
    queue.client.close()
    (message,) = hook.messages(1)
    assert message["event"] == "late" and message["text"].endswith("and is held.")
    process.wait(120)


def test_a_morning_report_that_was_missed_comes_at_the_next_start(queue, new_hook):
    hook = listen(queue, new_hook(), "morning", at="7.30am")
    queue.wait_for(queue.add_command("true", name="fine"), "done")
    queue.wait_for(queue.add_command("false", name="broken"), "failed")
    kill(queue)
    with closing(sqlite3.connect(queue.home / "alerts.db")) as db, db:
        db.execute("UPDATE marks SET value = value - 86400 WHERE kind = 'morning'")
    assert "morning at 07:30" in queue.cli("alert", "list").stdout
    heading, failed, done = hook.messages(1)[0]["text"].splitlines()
    assert heading == "Morning report: 1 done, 1 failed."
    assert failed.startswith("• broken (job 2) failed.") and done == "• fine (job 1) is done."


def test_a_drive_and_a_machine_that_are_away_are_told(drive, queue, farm, new_hook):
    hook = listen(queue, new_hook(), "machine")
    queue.frame_recipe()
    queue.add(write(drive.path / "a.anim"), "--frames", "1", "--hold")
    farm.join("ws1")
    farm.wait_for("ws1", "idle")
    time.sleep(1.2)  # so that a look has seen it here, or it would be given a minute to join
    farm.workers["ws1"].terminate()
    drive.unmount()

    def told():
        return "\n".join(each["text"] for each in hook.messages(1))

    eventually(lambda: "machine ws1 is away" in told() and f"{drive.path} is not" in told())
    assert {each["event"] for each in hook.messages(1)} == {"machine"}


def test_bad_choices_are_refused_and_a_damaged_outbox_keeps_the_addresses(queue, new_hook):
    hook = listen(queue, new_hook(), "failed")
    assert '"failed"' in queue.cli("alert", "add", hook.url, "--on", "faild", status=2).stderr
    assert "time of day" in queue.cli("alert", "add", hook.url, "--at", "25:00", status=2).stderr
    assert "no such" in queue.cli("alert", "remove", 7, status=2).stderr
    listen(queue, hook, "done")
    kill(queue)
    for file in queue.home.glob("alerts.db*"):
        file.write_text("junk" * 100)
    assert [each.events for each in queue.client.send(ListAlerts())] == [("done",)]
    assert "damaged" in queue.status().notices[0].text
    queue.cli("alert", "remove")
    assert SECRET not in (queue.home / "alerts.json").read_text()
