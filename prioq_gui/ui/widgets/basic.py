"""Small widgets and layouts. Users' text goes through these, so that it is never markup."""

import html
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets.paint import fitted_name, painting

STRETCH = None
Part = QWidget | QLayout | None
_LONGEST_TIP = 1500


def tip(text: str) -> str:
    escaped = html.escape(text[:_LONGEST_TIP])
    return f"<p style='white-space:pre-wrap'>{escaped}</p>" if text else ""


def literal(text: str) -> str:
    """Escape &, which would mark a shortcut in a button, menu or tab."""
    return text.replace("&", "&&")


def announce(widget: QWidget, text: str) -> None:
    """Have a screen reader say this."""
    QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(widget, text))


def set_look(widget: QWidget, look: str) -> None:
    """Choose among the looks in window.qss."""
    if widget.property("look") != look:
        widget.setProperty("look", look)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def label(text: str = "", look: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("look", look)
    if wrap:  # or one long path would widen the window
        policy = made.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        made.setSizePolicy(policy)
    return made


def heading(text: str, scale: float = 1.05) -> QLabel:
    made = label(text)
    made.setFont(font(scale, True))
    return made


def button(text: str, act: Callable[[], object], look: str = "") -> QPushButton:
    made = QPushButton(literal(text))
    made.setProperty("look", look)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: act())
    return made


def check_box(text: str, checked: bool = False) -> QCheckBox:
    made = QCheckBox(literal(text))
    made.setChecked(checked)
    return made


def row(*parts: Part, spacing: int = 8, margins: tuple[int, int] = (0, 0)) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, parts, spacing, margins)
    return layout


def column(*parts: Part, spacing: int = 8, margins: tuple[int, int] = (0, 0)) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, parts, spacing, margins)
    return layout


def _fill(
    layout: QBoxLayout, parts: tuple[Part, ...], spacing: int, margins: tuple[int, int]
) -> None:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins, *margins)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            fills = part.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored
            layout.addWidget(part, int(fills and isinstance(layout, QHBoxLayout)))


def frame(layout: QLayout, look: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("look", look)
    made.setLayout(layout)
    return made


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(frame(layout, "form"))
    return area


def discard(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


class OneLine(QLabel):
    """A label that is cut to fit, with the whole text as its tooltip."""

    def __init__(
        self, look: str = "", cut: Qt.TextElideMode = Qt.TextElideMode.ElideMiddle
    ) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._cut = cut
        self.setProperty("look", look)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self.setToolTip(tip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            text = self.text()
            if self._cut == Qt.TextElideMode.ElideMiddle:
                text = fitted_name(text, self.font(), self.width())
            fitting = self.fontMetrics().elidedText(text, self._cut, self.width())
            painter.drawText(self.rect(), self.alignment(), fitting)


class Banner(QFrame):
    """A message on a tinted strip, hidden while its text is empty."""

    def __init__(self, look: str, *buttons: QPushButton) -> None:
        super().__init__()
        self.setProperty("look", look)
        self.label = label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setLayout(row(self.label, *buttons, spacing=4, margins=(12, 8)))
        self.hide()

    def set_text(self, text: str) -> None:
        self.label.setText(text)
        self.setVisible(bool(text))
