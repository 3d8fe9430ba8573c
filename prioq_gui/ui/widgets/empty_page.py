"""What an empty page shows, and what the window shows while files are held over it."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from prioq_gui.ui.theme import color, font, icon, tinted
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import STRETCH, column, heading, label, row


class EmptyPage(QWidget):
    def __init__(self, title: str, about: str, *buttons: QPushButton, icons: str = "") -> None:
        super().__init__()
        self.title, self.about = heading(title, 1.9), label(about, "muted", wrap=True)
        for text in (self.title, self.about):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        pictures = [QLabel(pixmap=icon(f"kind-{name}").pixmap(56)) for name in icons.split()]
        for each in buttons:
            each.setMinimumSize(140, 38)
        self.setLayout(
            column(
                STRETCH,
                row(STRETCH, *pictures, STRETCH, spacing=18),
                self.title,
                self.about,
                row(STRETCH, *buttons, STRETCH, spacing=12, margins=(0, 10)),
                STRETCH,
                spacing=14,
                margins=(40, 20),
            )
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with paint.painting(self) as painter:
            edge = QRectF(self.rect()).adjusted(1, 1, -1, -1)
            paint.dashed_box(painter, edge, 14, color("line"), 1.5)


class DropOverlay(QWidget):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._text, self._is_a_row = "", False
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def show_text(self, text: str, over: QRect | None = None) -> None:
        """Over one row, or else the whole window."""
        self._text, self._is_a_row = text, over is not None
        self.setGeometry(over or self.window().rect())
        self.update()
        self.raise_()
        self.show()

    def paintEvent(self, event: QPaintEvent) -> None:
        with paint.painting(self) as painter:
            painter.fillRect(self.rect(), tinted("window", 235))
            margin, scale = (3, 1.15) if self._is_a_row else (14, 2.2)
            inner = QRectF(self.rect()).adjusted(margin, margin, -margin, -margin)
            paint.box(painter, inner, 16, tinted("accent", 40))
            paint.dashed_box(painter, inner, 16, color("accent"), 3)
            paint.text(painter, inner, self._text, face=font(scale, True), align=paint.CENTER)
