"""The middle of a sheet, which scrolls in a low window so that no field is squeezed."""

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLayout, QScrollArea

from prioq_gui.ui.widgets.basic import frame


class SheetBody(QScrollArea):
    """Qt's own resizing would scroll as soon as the contents have less room than they like."""

    needs_changed = Signal()

    def __init__(self, contents: QLayout) -> None:
        super().__init__()
        self._contents, self._holder = contents, frame(contents, "form")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidget(self._holder)

    def natural_height(self, width: int) -> int:
        return max(self._contents.totalHeightForWidth(width), self._contents.minimumSize().height())

    def sizeHint(self) -> QSize:
        return QSize(self._contents.minimumSize().width(), 0)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.needs_changed.emit()
            self._fit()
        return super().viewportEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)

    def _fit(self) -> None:
        room, contents = self.maximumViewportSize(), self._contents
        least = max(contents.minimumHeightForWidth(room.width()), contents.minimumSize().height())
        bar = self.verticalScrollBar().sizeHint().width() if least > room.height() else 0
        least = max(least, contents.minimumHeightForWidth(room.width() - bar))
        self._holder.resize(room.width() - bar, max(least, room.height()))
