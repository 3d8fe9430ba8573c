"""A picture that is fitted to its place, with a caption."""

from PySide6.QtCore import QEvent, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QImage, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from prioq_gui.models.formatting import tr
from prioq_gui.ui.theme import color, font, tinted
from prioq_gui.ui.widgets import paint

_LEAST_HEIGHT = 96


class PictureView(QWidget):
    double_clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.caption = ""
        self._fitted = QImage()
        self._is_kept = False
        self.setMinimumHeight(_LEAST_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(tr("Picture"))

    def show_image(self, image: QImage, caption: str) -> None:
        if image.cacheKey() != self.image.cacheKey():
            self.image, self._fitted = image, QImage()
        self.caption = caption
        self.setAccessibleDescription(caption)
        self.update()

    def keep_height(self, keep: bool) -> None:
        """So that what is under it stays under the pointer while more is shown further down."""
        self._is_kept = keep
        self.setMinimumHeight(self.height() if keep else _LEAST_HEIGHT)
        self._limit_height()

    def _limit_height(self) -> None:
        widescreen = 0 if self._is_kept else self.width() * 9 // 16
        self.setMaximumHeight(max(widescreen, self.minimumHeight()))

    def sizeHint(self) -> QSize:
        return QSize(320, 110)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._limit_height()
        elif event.type() == QEvent.Type.MouseButtonDblClick:
            self.double_clicked.emit()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        whole = QRectF(self.rect())
        with paint.painting(self) as painter:
            paint.box(painter, whole, 6, color("window"))
            if self.image.isNull():
                paint.text(painter, whole, self.caption, "muted", align=paint.CENTER)
                return
            size = self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
            size = size.expandedTo(QSize(1, 1))
            pixels = size * self.devicePixelRatioF()
            if self._fitted.size() != pixels:
                self._fitted = self.image.scaled(
                    pixels, mode=Qt.TransformationMode.SmoothTransformation
                )
            place = QRectF(0, 0, size.width(), size.height())
            place.moveCenter(whole.center())
            paint.picture(painter, place, self._fitted, 6)
            if self.caption:
                face = font(0.9)
                pill = QRectF(8, whole.bottom() - 30, paint.width_of(self.caption, face) + 20, 22)
                paint.box(painter, pill, 11, tinted("window", 220))
                paint.text(painter, pill, self.caption, face=face, align=paint.CENTER)
