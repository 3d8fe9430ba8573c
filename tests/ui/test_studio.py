"""The supervisor's sheets, on a real queue."""

import json
from datetime import datetime, timedelta

from prioq_gui.api import protocol, studio_requests
from prioq_gui.client import JobRequest
from prioq_gui.models.job_text import locks_sentence
from tests.support.guests import invite

MARKUP = "<b>R&D"


def test_the_new_order_is_shown_first_and_can_be_undone(queue, artist):
    queue.set("slots", 1)
    queue.client.send(protocol.Pause())
    for due in (None, None, datetime.now().astimezone() + timedelta(seconds=70)):
        queue.add_command("true", due=due)
    artist.sees(1, 2, 3)
    artist.window.menus.sort.trigger()
    artist.until(lambda: artist.sheet.summary.text() == "No job will be late, in place of 1.")
    assert queue.order() == [1, 2, 3]
    artist.click("Reorder")
    artist.sees(3, 1, 2)
    artist.click("Undo")
    artist.sees(1, 2, 3)


def test_weights_are_set_and_hours_are_drawn_and_saved(queue, artist):
    queue.wait_for(queue.add_command("sleep", "0.2", project=MARKUP), "done")
    queue.add_command("true", project=MARKUP, hold=True)
    artist.window.menus.shares.trigger()
    artist.pick(artist.until(lambda: artist.sheet).by, "project")
    artist.until(lambda: artist.sheet.weights)[MARKUP].setValue(3)
    artist.click("Save")
    artist.until(lambda: not artist.sheet)
    shares = queue.client.send(studio_requests.GetShares())
    assert (shares.by, shares.weights) == ("project", {MARKUP: 3})

    artist.window.menus.usage.trigger()
    artist.until(lambda: artist.sheet.chart.rows.items)
    artist.click("Save as JSON…")
    artist.choose_in_dialog(saved := queue.folder / "hours.json")
    artist.until(saved.exists)
    [row] = json.loads(saved.read_text())
    assert row["name"] == MARKUP and row["seconds"] >= 0.2


def test_a_guest_s_rights_are_changed_and_a_job_is_unlocked_and_given(queue, artist):
    with invite(queue, "artist", "Layout", commands=True) as guest, invite(queue, "viewer", MARKUP):
        [job] = guest.add(JobRequest(command=["true"], hold=True))
    artist.window.menus.share.trigger()
    sheet = artist.until(lambda: artist.sheet)
    sheet.open_rights(queue.client.send(protocol.GetSharing()).guests[1])
    artist.pick(artist.sheet.rights.role, "artist")
    artist.click("Save")
    artist.until(lambda: MARKUP in queue.client.send(studio_requests.GetOwners()))
    artist.press("Escape")

    artist.looks_at(job)
    artist.press("Alt+Left")
    shown = artist.looks_at(job, lambda job: job.locks)
    assert locks_sentence(shown).endswith(": its priority.")
    artist.window.job_actions.unlock.trigger()
    artist.looks_at(job, lambda job: not job.locks)
    artist.window.job_actions.give.trigger()
    artist.click("Give")
    artist.looks_at(job, lambda job: job.owner == MARKUP)
