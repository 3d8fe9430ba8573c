"""Jobs that wait or have lost their files, an add that hangs, and a queue that is frozen."""

import os
import signal

from prioq_gui.client import connection, streaming
from prioq_gui.models.columns import Column
from prioq_gui.ui.status_bar import Notices
from tests.support.real_queue import is_alive, write


def test_a_row_whose_folder_was_renamed_offers_locate(queue, artist):
    queue.frame_recipe()
    queue.cli("pause")
    jobs = [
        queue.add(write(queue.folder / "shot" / f"{name}.anim"), "--output", f"shot/{name}")
        for name in "ab"
    ]
    moved = (queue.folder / "shot").rename(queue.folder / "shot 2")
    queue.cli("resume")
    artist.looks_at(jobs[0], lambda job: job.missing)
    artist.click_row(jobs[0], Column.READY)
    artist.choose_in_dialog(moved)
    artist.until(lambda: "1 more job had moved" in artist.toast)
    artist.until(lambda: [job.state for job in queue.jobs()] == ["done", "done"])


def test_the_panel_says_which_drive_a_job_waits_for(queue, drive, artist):
    job = queue.add("--hold", "--", "true", cwd=drive.path)
    drive.unmount()
    queue.cli("resume", job)
    artist.looks_at(job, lambda job: job.waiting_for)
    assert f"{drive.path}, which is not connected" in artist.detail.away.label.text()
    drive.mount()
    artist.until(lambda: not artist.detail.away.isVisible())


def test_closing_the_sheet_gives_up_an_add_that_hangs(queue, share, artist):
    queue.frame_recipe()
    queue.set("stall_seconds", 600)
    artist.drop(write(share.path / "a.anim"))
    sheet = artist.checked()
    share.hang()
    artist.press("Return")
    artist.until(lambda: "Looking for the files" in sheet.progress.text())
    artist.press("Escape")
    artist.sees(queue.add_command("true", hold=True))
    share.wake()
    last = queue.add(share.path / "a.anim", "--hold", "--name", "added again")
    assert [job.id for job in queue.jobs()] == [1, last] == [1, 2]


def test_a_frozen_queue_is_replaced_with_one_click(queue, open_window, monkeypatch):
    monkeypatch.setattr(streaming, "BEAT_SECONDS", 0.3)
    artist, job = open_window(), queue.add_command("true", hold=True)
    os.kill(frozen := queue.status().pid, signal.SIGSTOP)
    monkeypatch.setattr(connection, "_GREETING_SECONDS", 2)
    artist.until(lambda: artist.window.findChild(Notices).frozen.isVisible())
    artist.click("Replace it")
    artist.until(lambda: artist.session.connection.state == "up")
    artist.sees(job)
    assert not is_alive(frozen)
