"""The timeline, working hours, Run now and sharing, in a window on a real queue."""

from datetime import datetime, timedelta

import psutil
from PySide6.QtCore import QPoint

from prioq_gui.api import protocol
from prioq_gui.api.sharing import Guest
from tests.support.real_queue import until_exists


def test_a_drag_says_who_would_be_late_before_the_drop(queue, artist):
    queue.set("slots", 1)
    queue.client.send(protocol.Pause())
    due = datetime.now().astimezone() + timedelta(seconds=100)
    queue.add_command("true", name="<b>trailer", due=due)  # each is guessed to take a minute
    for _ in range(3):
        queue.add_command("true")
    artist.sees(1, 2, 3, 4)
    headline = artist.window.jobs.timeline.headline
    artist.until(lambda: headline.text().startswith("Everything ready by"))
    artist.hold_mouse(artist.cell(1).center(), artist.cell(4).bottomLeft() + QPoint(150, -6))
    artist.until(lambda: "<b>trailer would miss" in artist.table_view.marker_text())
    assert queue.order() == [1, 2, 3, 4]
    artist.let_go(artist.cell(4).bottomLeft() + QPoint(150, -6))
    artist.until(lambda: "<b>trailer will miss" in artist.window.jobs.timeline.remedies.text())


def test_working_hours_are_set_with_two_clicks(queue, artist):
    artist.window.menus.hours.trigger()
    artist.click("Nights and weekends")
    artist.click("Save")
    artist.until(lambda: artist.sheet is None)
    assert queue.status().hours == "Mon-Fri 19:00-08:00; Sat-Sun 08:00-08:00"


def test_run_now_asks_first(queue, artist):
    queue.set("slots", 1)
    slow = queue.add_shell(until_exists(queue.folder / "never"), name="backup")
    queue.wait_for(slow, "running")
    urgent = queue.add_command("true")
    artist.looks_at(urgent)
    artist.window.job_actions.run_now.trigger()
    artist.until(lambda: artist.sheet)
    assert queue.show(urgent).state == "queued"
    artist.sheet.accept()
    artist.until(lambda: queue.show(urgent).state == "done")


def test_the_host_invites_and_revokes(queue, artist):
    artist.window.menus.share.trigger()
    sheet = artist.until(lambda: artist.sheet)
    artist.type(sheet.listen, "127.0.0.1:0")
    artist.type(sheet.name, "Lighting")
    artist.click("Make an invitation")
    artist.until(lambda: sheet.invitation.text.text().startswith("prioq://127.0.0.1:"))
    artist.until(sheet.switch.isChecked)
    artist.click("Revoke")
    artist.until(lambda: not queue.client.send(protocol.GetSharing()).guests)


def test_a_viewers_window_only_looks_and_its_connection_heals(queue, open_window):
    queue.add_command("true", hold=True)
    text = queue.client.send(protocol.Invite(Guest(name="Edit", role="viewer"), "127.0.0.1:0"))
    guest = open_window(connected=False, home=queue.folder / "laptop")
    guest.window.menus.join.trigger()
    guest.sheet.invitation.setText(text)
    guest.click("Connect")
    guest.sees(1)
    assert not (guest.window.add.isEnabled() or guest.window.pause.isEnabled())
    states = []
    guest.session.connection.state_changed.connect(
        lambda: states.append(guest.session.connection.state)
    )
    psutil.Process(queue.status().pid).kill()
    queue.add_command("true", hold=True)
    guest.sees(1, 2)
    assert states[0] != "up" == states[-1]
