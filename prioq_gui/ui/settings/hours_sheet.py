"""When a computer works, and with how many slots."""

from collections.abc import Awaitable, Callable
from datetime import time

from PySide6.QtCore import QLocale, QSize
from PySide6.QtWidgets import QWidget

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.hours import Hours, Period, parse_edge, parse_hours
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import STRETCH, button, column, discard, label, row, scrolling
from prioq_gui.ui.widgets.fields import Number, Text
from prioq_gui.ui.widgets.sheet import Sheet

_WEEKNIGHTS = Period(frozenset(range(5)), time(19), time(8))
_WEEKEND = Period(frozenset((5, 6)), time(8), time(8))
_FRIDAY_NIGHT_ON = (_WEEKNIGHTS, _WEEKEND)
_ALL_SLOTS = -1


class PeriodRow(QWidget):
    def __init__(self, period: Period, remove: Callable[["PeriodRow"], None]) -> None:
        super().__init__()
        short = QLocale.FormatType.ShortFormat
        self.days = [button(QLocale().dayName(day + 1, short), bool, "day") for day in range(7)]
        for day, toggle in enumerate(self.days):
            toggle.setCheckable(True)
            toggle.setChecked(day in period.days)
        self.start, self.end = Text(f"{period.start:%H:%M}"), Text(f"{period.end:%H:%M}")
        slots = _ALL_SLOTS if period.slots is None else period.slots
        self.slots = Number(_ALL_SLOTS, max(limits.SLOTS, slots), slots, 0, tr("All slots"))
        self.slots.setPrefix(tr("Slots: "))
        names = (tr("From"), tr("Until"), tr("Slots"))
        for field, name in zip((self.start, self.end, self.slots), names, strict=True):
            field.setAccessibleName(name)
            field.setFixedWidth(112 if field is self.slots else 72)
        times = (self.start, label(tr("to"), "muted"), self.end, self.slots)
        drop = button(tr("Remove"), lambda: remove(self), "link")
        self.setLayout(row(row(*self.days, spacing=2), *times, STRETCH, drop))

    def period(self) -> Period:
        days = frozenset(day for day, toggle in enumerate(self.days) if toggle.isChecked())
        if not days:
            raise BadInputError(tr("Give each period at least one day."))
        try:
            start, end = parse_edge(self.start.text()), parse_edge(self.end.text())
        except ValueError:
            raise BadInputError(tr("Write times like 19:00 or 7pm.")) from None
        slots = int(self.slots.value())
        return Period(days, start, end, None if slots == _ALL_SLOTS else slots)


class HoursSheet(Sheet):
    def __init__(
        self, session: Session, title: str, hours: str, save: Callable[[str], Awaitable[object]]
    ) -> None:
        super().__init__(session, title, tr("Save"), QSize(840, 400))
        self._save = save
        self.periods: list[PeriodRow] = []
        self._rows = column()
        self.always = label(tr("There are no periods, so it works at all hours."), "muted")
        about = tr(
            "Work runs only in these periods. One that ends earlier than it starts runs into the "
            "next day, and where two overlap the later in this list counts. When a period ends, a "
            "render stops after its current frame."
        )
        more = row(
            button(tr("+ Add a period"), lambda: self.add(_WEEKNIGHTS)),
            button(tr("Nights and weekends"), lambda: self._replace(_FRIDAY_NIGHT_ON), "link"),
            button(tr("At all hours"), lambda: self._replace(()), "link"),
            STRETCH,
        )
        periods = scrolling(column(self.always, self._rows, more, STRETCH))
        self.set_body(column(label(about, wrap=True), periods, spacing=14))
        self._replace(parse_hours(hours).periods)

    def add(self, period: Period) -> None:
        self.periods.append(PeriodRow(period, self._remove))
        self._rows.addWidget(self.periods[-1])
        self.always.hide()

    def _remove(self, period: PeriodRow) -> None:
        self.periods.remove(period)
        discard(period)
        self.always.setVisible(not self.periods)

    def _replace(self, periods: tuple[Period, ...]) -> None:
        for each in list(self.periods):
            self._remove(each)
        for period in periods:
            self.add(period)

    def accept(self) -> None:
        self.run_request(
            lambda: self._save(str(Hours(tuple(row.period() for row in self.periods))))
        )
