"""The counts of failed, late and waiting jobs. Each is a switch that lists only its jobs."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from prioq_gui.models.attention import QUERIES, TROUBLES, Attention, Trouble, count_text
from prioq_gui.models.formatting import tr
from prioq_gui.ui.widgets.basic import announce, button, row


class Counts(QFrame):
    switched = Signal(str)  # the query of the count that was pressed

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self._attention, self._filter = attention, ""
        self._numbers: dict[Trouble, int] = dict.fromkeys(TROUBLES, 0)
        self.buttons = {
            trouble: button("", partial(self.switched.emit, QUERIES[trouble]), f"count_{trouble}")
            for trouble in TROUBLES
        }
        for each in self.buttons.values():
            each.setCheckable(True)
        self.setLayout(row(*self.buttons.values(), spacing=6))
        attention.changed.connect(self._show)
        self._show()

    def follow_filter(self, text: str) -> None:
        self._filter = text
        self._show()

    def _show(self) -> None:
        for trouble, each in self.buttons.items():
            number, is_on = len(self._attention.jobs[trouble]), self._filter == QUERIES[trouble]
            each.setText(count_text(trouble, number))
            each.setToolTip(tr("Show all jobs again") if is_on else tr("Show only these jobs"))
            each.setChecked(is_on)
            each.setVisible(bool(number) or is_on)
            if number > self._numbers[trouble]:
                announce(self, each.text())
            self._numbers[trouble] = number
