"""A message at the bottom of the window, with at most one action button."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QWidget

from prioq_gui.models.formatting import tr
from prioq_gui.ui.widgets.basic import button, label, row, set_look

_MILLISECONDS_SHOWN = 7000
_LONGEST = 600


class Toast(QFrame):
    def __init__(self, window: QWidget, margin: int = 48) -> None:
        super().__init__(window)
        self._margin = margin  # under it
        self.setProperty("look", "toast")
        self._act: Callable[[], object] | None = None
        self.label = label(wrap=True)
        self.action = button("", self._run, "link")
        close = button("×", self.hide, "link")
        close.setAccessibleName(tr("Close this message"))
        self.setLayout(row(self.label, self.action, close, margins=(14, 9)))
        self._timer = QTimer(self, singleShot=True, interval=_MILLISECONDS_SHOWN)
        self._timer.timeout.connect(self.hide)
        window.installEventFilter(self)
        self.hide()

    def show_message(
        self, text: str, action: str = "", act: Callable[[], object] | None = None
    ) -> None:
        self._show(text, "", action, act)
        self._timer.start()

    def show_error(self, text: str) -> None:
        """Show an error until it is closed or replaced."""
        self._show(text, "error", "", None)
        self._timer.stop()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _show(self, text: str, look: str, action: str, act: Callable[[], object] | None) -> None:
        self._act = act
        self.label.setText(text[:_LONGEST])
        set_look(self.label, look)
        self.action.setText(action)
        self.action.setVisible(act is not None)
        self.show()
        self._place()
        self.raise_()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))

    def _place(self) -> None:
        window = self.window()
        text = self.label.fontMetrics().horizontalAdvance(self.label.text())
        extras = 84 + (self.action.sizeHint().width() if self._act else 0)
        width = min(text + extras, 720, window.width() - 40)
        height = self.heightForWidth(width)
        self.setGeometry(
            (window.width() - width) // 2, window.height() - height - self._margin, width, height
        )

    def _run(self) -> None:
        self.hide()
        if self._act is not None:
            self._act()
