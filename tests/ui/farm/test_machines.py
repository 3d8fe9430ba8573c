from PySide6.QtWidgets import QApplication

from prioq_gui.api import protocol
from prioq_gui.api.sharing import Guest
from prioq_gui.common.hours import parse_hours
from prioq_gui.ui.menus import MACHINES_TAB
from tests.support.real_queue import RealQueue, lines, until_exists


def test_a_farm_is_started_lent_to_and_steered_from_the_window(artist, queue, tmp_path):
    queue.set("slots", 0)
    page = artist.window.machines
    artist.window.tabs.setCurrentIndex(MACHINES_TAB)
    artist.click("Start a farm…")
    sheet = artist.until(lambda: artist.sheet)
    artist.type(sheet.listen, "127.0.0.1:0")
    artist.click("One invitation for many computers")
    artist.until(sheet.invitation.isVisible)
    QApplication.clipboard().setText(f"Here you go: {sheet.invitation.text.text()}")
    artist.press("Escape")

    artist.window.menus.paste.trigger()
    sheet = artist.until(lambda: artist.sheet)
    artist.type(sheet.name, "<b>desk")
    artist.type(sheet.maps, "show")
    artist.click("Lend it")
    artist.until(lambda: "does not map a folder" in sheet.problem.label.text())
    sheet.maps.clear()
    artist.click("Lend it")
    artist.until(lambda: "Working for the farm" in sheet.message.label.text())
    artist.press("Escape")

    job = queue.add_shell(until_exists(tmp_path / "go"), name="sim")
    rows = page.machines.rows
    artist.until(lambda: rows.index(1).data() == "<b>desk, Working, sim")
    banner = artist.window.loan.label
    artist.until(lambda: "is lent to the farm, and works on sim for " in banner.text())
    artist.click("Take back now")
    artist.until(lambda: "is yours until" in banner.text() and "Resting" in rows.index(1).data())
    artist.click("Lend it again")
    artist.until(lambda: rows.index(1).data() == "<b>desk, Working, sim")
    assert not page.remove.isEnabled()  # this computer's row is the chosen one
    page.machines.go_to(1)
    artist.click("Drain")
    artist.until(lambda: page.machines.current.state == "draining")
    artist.click("Hours…")
    artist.sheet.add(parse_hours("Mon 1-2").periods[0])
    artist.click("Save")
    artist.until(lambda: page.machines.current.hours == "Mon 01:00-02:00" and not artist.sheet)
    artist.click("Remove")
    artist.press("Return")
    artist.until(lambda: len(rows.items) == 1)
    artist.until(lambda: "removed from the farm" in str(artist.session.queue_copy.status.notices))
    assert queue.show(job).state == "queued"
    artist.until(artist.window.loan.isHidden)


def test_a_machines_work_is_made_again_and_the_job_let_back_on(artist, queue, tmp_path):
    queue.client.send(protocol.StartFarm("127.0.0.1:0"))
    job = queue.wait_for(queue.add_shell(f"echo x >> {tmp_path}/ran", name="<b>sim"), "done").id
    artist.window.tabs.setCurrentIndex(MACHINES_TAB)
    artist.until(lambda: artist.window.machines.machines.current)
    artist.click("What it made…")
    artist.until(lambda: artist.sheet and artist.sheet.made.toPlainText().startswith("<b>sim"))
    artist.click("Make it again elsewhere")
    artist.until(lambda: not artist.sheet and artist.session.queue_copy.find([job])[0].kept_off)
    assert queue.show(job).state == "queued"

    actions = artist.window.job_actions
    actions.run(actions.machines, [job])
    artist.click("Allow it there again")
    artist.until(lambda: lines(tmp_path / "ran") == ["x", "x"])


def test_a_guest_who_connects_and_lends_is_told_that_the_computer_is_lent(queue, open_window):
    invite = protocol.Invite(Guest(name="Edit", role="artist", lends=True), "127.0.0.1:0")
    guest = open_window(connected=False, home=queue.folder / "laptop")
    try:
        QApplication.clipboard().setText(queue.client.send(invite))
        guest.window.menus.paste.trigger()
        guest.click("Also lend this computer to their farm")
        guest.click("Connect")
        guest.until(lambda: "is lent to the farm" in guest.window.loan.label.text())
        assert len(queue.status().machines) == 2
    finally:
        RealQueue(queue.folder / "laptop", queue.folder).kill_everything()
