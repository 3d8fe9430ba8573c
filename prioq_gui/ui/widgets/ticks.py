"""Choices that are all in sight: one of a few, or any of a list."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QGridLayout,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from prioq_gui.ui.widgets.basic import STRETCH, check_box, column, discard, literal, row, tip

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


class Toggles(QWidget):
    """Buttons in rows, of which any may be down."""

    changed = Signal(list)  # the values of those that are down

    def __init__(self, across: int) -> None:
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        self._across, self._choices = across, dict[str, tuple[str, str]]()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)

    @property
    def value(self) -> list[str]:
        return [value for value, each in self.buttons.items() if each.isChecked()]

    def show_choices(self, choices: Mapping[str, tuple[str, str]], down: Sequence[str]) -> None:
        """By value, a label and a tip. One that is down and unknown gets a button too."""
        known = {value.casefold() for value in choices}
        wanted = {**choices, **{each: (each, "") for each in down if each.casefold() not in known}}
        if wanted != self._choices:
            self._make_buttons(wanted)
        for value, each in self.buttons.items():
            each.setChecked(value.casefold() in map(str.casefold, down))

    def _make_buttons(self, choices: dict[str, tuple[str, str]]) -> None:
        for each in self.buttons.values():
            self._grid.removeWidget(each)
            discard(each)
        self._choices, self.buttons = choices, {}
        for at, (value, (text, about)) in enumerate(choices.items()):
            made = self.buttons[value] = _ShorteningButton(text)
            made.setToolTip(tip(f"{text}\n{about}".strip()))
            made.setAccessibleDescription(about)
            made.clicked.connect(lambda: self.changed.emit(self.value))
            self._grid.addWidget(made, *divmod(at, self._across))
        for column_index in range(self._across):
            self._grid.setColumnStretch(column_index, 1)


class _ShorteningButton(QPushButton):
    def __init__(self, text: str) -> None:
        super().__init__(literal(text))
        self._whole = text
        self.setCheckable(True)
        self.setAccessibleName(text)
        self.setProperty("look", "toggle")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        room, cut = self.width() - 12, Qt.TextElideMode.ElideMiddle
        self.setText(literal(self.fontMetrics().elidedText(self._whole, cut, room)))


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
