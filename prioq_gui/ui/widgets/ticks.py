"""Choices that are all in sight: one of a few, or any of a list."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QPushButton, QWidget

from prioq_gui.ui.widgets.basic import STRETCH, check_box, column, literal, row, tip

_LONGEST_NAME = 56


class Segments(QWidget):
    """Buttons side by side, of which one is down."""

    chosen = Signal(str)

    def __init__(self, choices: Mapping[str, tuple[str, str]]) -> None:
        """By value, a label and a tip."""
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        group = QButtonGroup(self)
        for value, (text, about) in choices.items():
            made = self.buttons[value] = QPushButton(literal(text))
            made.setCheckable(True)
            made.setProperty("look", "segment")
            made.setToolTip(tip(about))
            made.setAccessibleDescription(about)
            made.clicked.connect(lambda _=False, value=value: self.chosen.emit(value))
            group.addButton(made)
        self.setLayout(row(*self.buttons.values(), STRETCH, spacing=4))


class TickList(QWidget):
    """Any of some names, or else the usual. It reports them with commas between, or nothing."""

    changed = Signal(str)

    def __init__(self, usual: str, names: Sequence[str], value: str) -> None:
        super().__init__()
        typed = {value.casefold(), *(part.strip().casefold() for part in value.split(","))}
        self.usual = _box(usual)
        self.boxes = {name: _box(name) for name in names}
        for name, box in self.boxes.items():
            box.setChecked(name.casefold() in typed or typed == {"all"})
            box.clicked.connect(self._tell)
        self.usual.setChecked(not value)
        self.usual.clicked.connect(self._clear)
        self.setLayout(column(self.usual, *self.boxes.values(), spacing=5, margins=(0, 5)))
        self.setFocusProxy(self.usual)

    def _clear(self) -> None:
        for box in self.boxes.values():
            box.setChecked(False)
        self._tell()

    def _tell(self) -> None:
        ticked = [name for name, box in self.boxes.items() if box.isChecked()]
        self.usual.setChecked(not ticked)
        self.changed.emit(", ".join(ticked))


def _box(text: str) -> QCheckBox:
    half = _LONGEST_NAME // 2
    box = check_box(text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}")
    box.setToolTip(tip(text) if len(text) > _LONGEST_NAME else "")
    return box
