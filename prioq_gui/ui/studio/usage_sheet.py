"""The sheet with a chart of machine hours."""

from datetime import datetime
from functools import partial
from typing import cast

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter

from prioq_gui.api.studio import Usage, UsageKey, usage_title
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.parsing import parse_since
from prioq_gui.models.formatting import duration, joined, tr
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.session import Session
from prioq_gui.models.studio import save_usage
from prioq_gui.ui.widgets import file_dialogs, paint
from prioq_gui.ui.widgets.basic import OneLine, button, column, row
from prioq_gui.ui.widgets.fields import Choice
from prioq_gui.ui.widgets.painted_list import PaintedList
from prioq_gui.ui.widgets.sheet import Sheet


class UsageSheet(Sheet):
    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Machine hours"), tr("Done"), QSize(820, 520))
        self.close_button.hide()
        self.usage: list[Usage] = []
        self._shown_by: UsageKey = "project"
        self._total = 0.0
        keys = {"project": tr("By project"), "owner": tr("By owner"), "machine": tr("By machine")}
        periods = {
            "today": tr("Today"),
            "24h": tr("The last 24 hours"),
            "7d": tr("The last 7 days"),
            "30d": tr("The last 30 days"),
            "": tr("The whole history"),
        }
        self.by, self.period = Choice(keys, "project"), Choice(periods, "7d")
        self.by.setAccessibleName(tr("Counted by"))
        self.period.setAccessibleName(tr("Period"))
        self.total = OneLine("muted")
        self.chart = PaintedList[Usage](tr("Machine hours"), 2.2, self._describe, self._draw)
        self.chart.when_empty = tr("Nothing has run in that time.")
        for at, kind in enumerate(("CSV", "JSON")):
            save = button(tr("Save as {}…").format(kind), partial(self._save, kind.lower()))
            self.footer.insertWidget(at, save)
        self._refresher = Refresher(session.connection, self._load)
        for choice in (self.by, self.period):
            choice.setMinimumContentsLength(16)
            choice.chosen.connect(self._refresher.request)
        self.closed.connect(self._refresher.stop)
        self.set_body(column(row(self.by, self.period, self.total, spacing=12), self.chart))
        self._refresher.request()

    async def _load(self) -> None:
        by, period = cast(UsageKey, self.by.value), self.period.value
        since = parse_since(period, datetime.now()) if period else None
        try:
            self.usage = await self.session.studio.usage(by, since)
        except PrioQError as error:
            return self.problem.set_text(str(error))
        self._shown_by, self._total = by, sum(each.seconds for each in self.usage)
        self.total.setText(tr("{} in all").format(duration(self._total)) if self.usage else "")
        return self.chart.show_items(self.usage)

    def _save(self, extension: str) -> None:
        def save(path: str) -> None:
            self.run_request(lambda: save_usage(path, self._shown_by, self.usage), then_close=False)

        name = f"machine-hours-by-{self._shown_by}.{extension}"
        file_dialogs.choose_new_file(self, tr("Save the machine hours"), name, save)

    def _texts(self, usage: Usage) -> tuple[str, str, str]:
        name = usage.name or tr(usage_title(self._shown_by, ""))
        return name, duration(usage.seconds), f"{usage.seconds / (self._total or 1):.0%}"

    def _describe(self, usage: Usage) -> str:
        return joined(*self._texts(usage))

    def _draw(self, painter: QPainter, rect: QRectF, usage: Usage) -> None:
        (name, time, part), width = self._texts(usage), rect.width()
        names = rect.adjusted(0, 0, -0.72 * width, 0)
        paint.text(painter, names, name, elide=Qt.TextElideMode.ElideMiddle)
        track = QRectF(rect.left() + 0.3 * width, rect.center().y() - 5, 0.45 * width, 10)
        paint.bar(painter, track, usage.seconds / (self.usage[0].seconds or 1), "accent")
        paint.text(painter, rect.adjusted(0, 0, -0.08 * width, 0), time, align=paint.RIGHT)
        paint.text(painter, rect, part, "muted", align=paint.RIGHT)
