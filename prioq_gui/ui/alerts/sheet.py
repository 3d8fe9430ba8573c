"""The addresses that get alerts, and adding one."""

from functools import partial
from typing import cast

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from prioq_gui.api.alerts import DEFAULT_MORNING, AddAlert, AlertView, Event, Format
from prioq_gui.models.alerts import AlertsModel
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    OneLine,
    button,
    check_box,
    column,
    frame,
    heading,
    label,
    row,
    scrolling,
)
from prioq_gui.ui.widgets.fields import Choice, Text
from prioq_gui.ui.widgets.listing_sheet import ListingSheet


class AlertsSheet(ListingSheet[list[AlertView]]):
    def __init__(self, session: Session) -> None:
        self._alerts = AlertsModel(session.connection)
        super().__init__(session, tr("Alerts"), QSize(760, 560), self._alerts.addresses)
        self._event_titles: dict[Event, str] = {
            "failed": tr("Failed"),
            "late": tr("Late"),
            "done": tr("Done"),
            "sent_back": tr("Sent back"),
            "machine": tr("Drive or machine away"),
            "morning": tr("Morning report"),
        }
        self._format_titles = {
            "": tr("Tell from the address"),
            **{name.lower(): name for name in ("Slack", "Discord", "Teams", "ntfy")},
            "webhook": tr("Plain webhook"),
        }
        self.url = Text("", tr("Paste a Slack, Discord, Teams, ntfy or other webhook address"))
        self.url.setAccessibleName(tr("Webhook address"))
        self.format = Choice(self._format_titles)
        self.format.setMinimumContentsLength(17)
        self.format.setAccessibleName(tr("Kind of service"))
        self.events = {name: check_box(text, True) for name, text in self._event_titles.items()}
        self.at = Text(DEFAULT_MORNING)
        self.at.setAccessibleName(tr("Time of the morning report"))
        self.at.setFixedWidth(80)
        *others, morning = self.events.values()
        morning.toggled.connect(self.at.setEnabled)
        about = tr("The queue sends these even when this window is closed.")
        self.set_body(
            column(
                label(about, "muted", wrap=True),
                scrolling(column(self.listing, STRETCH)),
                heading(tr("Add an address")),
                row(self.url, self.format),
                row(*others, STRETCH, spacing=16),
                row(morning, self.at, STRETCH, button(tr("Add"), self.add)),
                spacing=10,
            )
        )

    def accept(self) -> None:
        """An address that was pasted and not yet added is not thrown away."""
        if self.url.text().strip():
            self.add()
        else:
            self.dismiss()

    def add(self) -> None:
        events = tuple(name for name, box in self.events.items() if box.isChecked())
        at = self.at.text() if "morning" in events else DEFAULT_MORNING
        request = AddAlert(self.url.text(), events, at, cast(Format, self.format.value) or None)

        async def add() -> None:
            await self._alerts.add(request)
            if self.is_open:
                self.url.clear()

        self.change(add)

    def show_view(self, view: list[AlertView]) -> list[QWidget]:
        return [*map(self._row, view)] or [label(tr("Alerts go nowhere yet."), "muted")]

    async def _try_out(self, address: AlertView) -> None:
        self.show_progress(tr("Sending a test message to {}…").format(address.host))
        await self._alerts.try_out(address.id)

    def _row(self, address: AlertView) -> QWidget:
        name = OneLine()
        name.setText(joined(str(address.id), self._format_titles[address.format], address.host))
        titles = self._event_titles | {"morning": tr("Morning report at {}").format(address.at)}
        sent = tr("Last sent {}").format(moment(address.sent)) if address.sent else ""
        test = button(
            tr("Send a test"), partial(self.change, partial(self._try_out, address)), "link"
        )
        remove = partial(self.change, partial(self._alerts.remove, address.id))
        lines = column(
            row(name, label(sent, "muted"), test, button(tr("Remove"), remove, "link")),
            label(joined(*(titles[event] for event in address.events)), "muted", wrap=True),
            spacing=2,
            margins=(12, 8),
        )
        if address.problem:
            waiting = tr("{} waiting. {}").format(f"{address.waiting:,}", address.problem)
            lines.addWidget(label(waiting, wrap=True))
        return frame(lines, "bad" if address.problem else "note")
