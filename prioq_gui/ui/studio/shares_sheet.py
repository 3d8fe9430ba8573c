"""The sheet that turns fair shares on, and sets the weights."""

from typing import cast

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QLabel, QWidget

from prioq_gui.api.studio import Fair, Shares
from prioq_gui.common import limits
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    OneLine,
    column,
    discard,
    frame,
    label,
    row,
    scrolling,
)
from prioq_gui.ui.widgets.fields import Choice, Number
from prioq_gui.ui.widgets.sheet import Sheet

_MOST_ROWS = 200


class SharesSheet(Sheet):
    def __init__(self, session: Session, shares: Shares) -> None:
        super().__init__(session, tr("Fair shares"), tr("Save"), QSize(620, 500))
        ways = {
            "off": tr("No sharing: jobs go in the queue's order"),
            "project": tr("Share among projects"),
            "owner": tr("Share among owners"),
        }
        self.by = Choice(ways, shares.by)
        self.by.setAccessibleName(tr("How the machines are shared"))
        self.by.chosen.connect(lambda: self.run_request(self._load, then_close=False))
        self.weights: dict[str, Number] = {}
        self._loaded: dict[str, float] = {}
        self._parts: dict[str, QLabel] = {}
        self._rows: list[QWidget] = []
        self._list = column(spacing=4)
        self._note = label(look="muted", wrap=True)
        about = tr(
            "Jobs of equal priority take turns, so that one flood of jobs cannot hold up the rest. "
            "A higher priority still goes first."
        )
        rows = scrolling(column(self._list, STRETCH))
        self.set_body(column(label(about, wrap=True), self.by, self._note, rows, spacing=12))
        self._show(shares)

    async def _load(self) -> None:
        while self.is_open:
            by = cast(Fair, self.by.value)
            shares = await self.session.studio.shares(by)
            if self.is_open and by == self.by.value:
                return self._show(shares)
        return None

    def _show(self, shares: Shares) -> None:
        while self._rows:
            discard(self._rows.pop())
        is_on = self.by.value != "off"
        self._loaded = dict(list(shares.weights.items())[:_MOST_ROWS]) if is_on else {}
        self.weights, self._parts = {}, {}
        for name, weight in self._loaded.items():
            self._rows.append(self._row(name, weight))
            self._list.addWidget(self._rows[-1])
        with_rows = tr("A weight of 2 gets twice the machine time of a weight of 1.")
        without = tr("Each will be listed here once it has jobs in the queue.") if is_on else ""
        self._note.setText(with_rows if self._loaded else without)
        self._show_parts()

    def _row(self, name: str, weight: float) -> QWidget:
        title = OneLine()
        title.setText(name or tr("No project"))
        number = self.weights[name] = Number(limits.LEAST_WEIGHT, limits.MOST_WEIGHT, weight, 2)
        number.setAccessibleName(tr("Weight of {}").format(title.text()))
        number.setFixedWidth(110)
        number.valueChanged.connect(self._show_parts)
        part = self._parts[name] = label(look="muted")
        part.setFixedWidth(part.fontMetrics().horizontalAdvance("100%") + 8)
        return frame(row(title, number, part, spacing=12))

    def _show_parts(self) -> None:
        total = sum(number.value() for number in self.weights.values())
        for name, number in self.weights.items():
            self._parts[name].setText(f"{number.value() / total:.0%}")

    def accept(self) -> None:
        typed = {name: number.value() for name, number in self.weights.items()}
        changed = {name: e for name, e in typed.items() if e != round(self._loaded[name], 2)}
        self.run_request(lambda: self.session.studio.set_shares(cast(Fair, self.by.value), changed))
