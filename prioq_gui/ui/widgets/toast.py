"""A passing message, with at most one action button."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, QTimer, Signal
from PySide6.QtWidgets import QFrame, QWidget

from prioq_gui.models.formatting import tr
from prioq_gui.ui.widgets.basic import announce, button, label, literal, row, set_look

_MILLISECONDS_SHOWN = 7000
_LONGEST = 600
_WIDEST, _MARGIN = 720, 16


class Toast(QFrame):
    """It takes a place in a layout, so it covers nothing."""

    shown_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self._act: Callable[[], object] | None = None
        self.label = label(wrap=True)
        self.action = button("", self._run, "link")
        close = button("×", self.dismiss, "link")
        close.setAccessibleName(tr("Close this message"))
        self._row = row(self.label, self.action, close, spacing=4)
        self._row.setContentsMargins(12, 0, 4, 0)
        self.setLayout(self._row)
        self._timer = QTimer(self, singleShot=True, interval=_MILLISECONDS_SHOWN)
        self._timer.timeout.connect(self.dismiss)
        self.hide()

    def show_message(
        self, text: str, action: str = "", act: Callable[[], object] | None = None
    ) -> None:
        self._show(text, "note", action, act)
        self._timer.start()

    def show_error(self, text: str) -> None:
        """Show an error until it is closed or replaced."""
        self._show(text, "bad", "", None)
        self._timer.stop()

    def dismiss(self) -> None:
        self.hide()
        self.shown_changed.emit(False)

    def _show(self, text: str, look: str, action: str, act: Callable[[], object] | None) -> None:
        self._act = act
        self.label.setText(" ".join(text[:_LONGEST].splitlines()))
        set_look(self, look)
        self.action.setText(literal(action))
        self.action.setVisible(act is not None)
        self.shown_changed.emit(True)
        self.show()
        announce(self, text)

    def _run(self) -> None:
        self.dismiss()
        if self._act is not None:
            self._act()


class FloatingToast(Toast):
    """It lies over the top of a part of the window that has no buttons."""

    def __init__(self, over: QWidget) -> None:
        super().__init__()
        self._over = over
        self.setParent(over.window())
        self._row.setContentsMargins(14, 9, 14, 9)
        over.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _show(self, text: str, look: str, action: str, act: Callable[[], object] | None) -> None:
        super()._show(text, look, action, act)
        self._place()
        self.raise_()

    def _place(self) -> None:
        text = self.label.fontMetrics().horizontalAdvance(self.label.text())
        extras = 84 + (self.action.sizeHint().width() if self._act else 0)
        width = min(text + extras, _WIDEST, self._over.width() - 2 * _MARGIN)
        corner = QPoint((self._over.width() - width) // 2, _MARGIN)
        self.move(self._over.mapTo(self.window(), corner))
        self.resize(width, self.heightForWidth(width))
