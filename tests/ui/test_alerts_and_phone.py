from prioq_gui.api.phone import GetPhone
from prioq_gui.ui.alerts.sheet import AlertsSheet
from prioq_gui.ui.phone.sheet import PhoneSheet
from tests.service.alerts.conftest import new_hook

__all__ = ["new_hook"]


def opened(artist, kind):
    artist.window.sheet_stack.present(sheet := kind(artist.window.session))
    artist.until(lambda: sheet.view is not None)
    return sheet


def test_an_alert_address_is_added_tried_and_removed(artist, new_hook):
    sheet, hook = opened(artist, AlertsSheet), new_hook()
    artist.type(sheet.url, "not an address")
    artist.click("Add")
    artist.until(lambda: "https://" in sheet.problem.label.text())
    sheet.url.setText(hook.url)
    sheet.events["done"].setChecked(False)
    artist.click("Add")
    artist.until(lambda: sheet.view)
    assert "done" not in sheet.view[0].events and not sheet.url.text()
    artist.click("Send a test")
    artist.until(lambda: sheet.view[0].sent and not sheet.progress.isVisible())
    assert hook.messages(1)[0]["event"] == "test"
    artist.click("Remove")
    artist.until(lambda: sheet.view == [])


def test_a_phone_link_is_shown_as_a_code_until_it_is_revoked(artist, queue):
    sheet = opened(artist, PhoneSheet)
    artist.type(sheet.listen, "127.0.0.1:0")
    artist.pick(sheet.role, "supervisor")
    artist.click("Make a link")
    artist.until(lambda: sheet.view.links)
    assert sheet.code.isVisible() and sheet.caution.isVisible()
    assert sheet.link.text.text().startswith(queue.client.send(GetPhone()).address)
    assert sheet.view.links[0].role == "supervisor"
    artist.click("Revoke")
    artist.until(lambda: not sheet.view.on)
    assert not sheet.code.isVisible()
