"""Problems in amber, one to a line, and under them routine remarks in grey."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from prioq_gui.models.formatting import tr
from prioq_gui.models.reasons import without_folders
from prioq_gui.ui.widgets.basic import Banner, button, column, discard, label, tip

_FIRST_PROBLEMS, _MOST_PROBLEMS = 3, 100
_MOST_REMARKS = 5


class WarningLines(QFrame):
    remedy_wanted = Signal(str)  # the problem whose button was pressed

    def __init__(self) -> None:
        super().__init__()
        self._problems: list[tuple[str, str]] = []
        self.lines: list[Banner] = []
        self._more = button("", partial(self._show_problems, _MOST_PROBLEMS), "link")
        self.remarks = label(look="muted", wrap=True)
        self._column = column(self._more, self.remarks, spacing=4)
        self.setLayout(self._column)
        self._more.hide()
        self.hide()

    def show_warnings(self, problems: Mapping[str, str], remarks: list[str]) -> None:
        """Each problem comes with the label of its button, or with "" if it has none."""
        if list(problems.items()) != self._problems:
            self._problems = list(problems.items())
            self._show_problems(_FIRST_PROBLEMS)
        self.remarks.setText("\n".join(without_folders(e, "…/") for e in remarks[:_MOST_REMARKS]))
        self.remarks.setToolTip(tip("\n".join(remarks)))
        self.remarks.setVisible(bool(remarks))
        self.setVisible(bool(problems or remarks))

    def _show_problems(self, most: int) -> None:
        for line in self.lines:
            discard(line)
        self.lines = [self._add_line(*each) for each in self._problems[:most]]
        more = min(len(self._problems), _MOST_PROBLEMS) - most
        self._more.setText(tr("Show {} more").format(more))
        self._more.setVisible(more > 0)

    def _add_line(self, text: str, remedy: str) -> Banner:
        mend = partial(self.remedy_wanted.emit, text)
        line = Banner("warning", *([button(remedy, mend, "link")] if remedy else []))
        self._column.insertWidget(self._column.indexOf(self._more), line)
        line.set_text(without_folders(text, "…/"))
        line.setToolTip(tip(text))
        line.label.setAccessibleDescription(text)
        return line
