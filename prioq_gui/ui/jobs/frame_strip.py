"""A cell for each frame, to scrub through and choose from, and the picture above it."""

import bisect
import math

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QHelpEvent, QImage, QKeyEvent, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from prioq_gui.api.views import StopDetail
from prioq_gui.models.formatting import tr
from prioq_gui.models.route_captions import frames_of
from prioq_gui.ui.theme import color, font, tinted
from prioq_gui.ui.widgets import paint

_ROWS = 3
_PITCH = 12
_NARROWEST = 4
_WIDEST = 26


class FrameStrip(QWidget):
    """Shows each frame's state. If they do not fit, a cell shows the worst of several frames."""

    scrubbed = Signal(object)  # a finished frame, or None for the newest
    chosen_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._stop: StopDetail | None = None
        self._frames: list[int] = []
        self._done: list[int] = []
        self._cells: list[str] = []
        self._per_cell = self._across = 1
        self._span: tuple[int, int] | None = None  # from and to, as places in `_frames`
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(tr("Frames"))

    def show_stop(self, stop: StopDetail) -> None:
        before, self._stop = self._stop, stop
        if before is None or before.frames != stop.frames:
            self._frames = sorted(frames_of(stop.frames))
            self.clear_choice()
        if before != stop:
            self._done = frames_of(stop.frames_done)
            self._lay_out()

    def chosen(self) -> list[int]:
        return self._frames[min(self._span) : max(self._span) + 1] if self._span else []

    def clear_choice(self) -> None:
        self._span = None
        self.scrubbed.emit(None)
        self.chosen_changed.emit()
        self.update()

    def cell_rect(self, cell: int) -> QRectF:
        down, along = divmod(cell, self._across)
        pitch = min(self.width() / self._across, _WIDEST)
        gap = 2 if pitch > 7 else 1
        return QRectF(along * pitch, down * _PITCH + 2, pitch - gap, _PITCH - 2)

    def _lay_out(self) -> None:
        if self._stop is None or not self._frames:
            return
        self._per_cell = math.ceil(len(self._frames) / (_ROWS * max(self.width() // _NARROWEST, 1)))
        count = math.ceil(len(self._frames) / self._per_cell)
        rows = min(math.ceil(count / max(self.width() // _PITCH, 1)), _ROWS)
        self._across = math.ceil(count / rows)
        self._cells = []
        for start in range(0, len(self._frames), self._per_cell):
            part = self._frames[start : start + self._per_cell]
            done = bisect.bisect_right(self._done, part[-1]) - bisect.bisect_left(
                self._done, part[0]
            )
            self._cells.append("done" if done == len(part) else "queued")
        marks = (("running", self._stop.frames_running), ("failed", self._stop.frames_failed))
        for state, frames in marks:
            for frame in frames_of(frames):
                place = min(bisect.bisect_left(self._frames, frame), len(self._frames) - 1)
                self._cells[place // self._per_cell] = state
        self.setFixedHeight(rows * _PITCH + 2)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        low, high = sorted(place // self._per_cell for place in self._span or (0, 0))
        with paint.painting(self) as painter:
            for cell, state in enumerate(self._cells):
                rect, chosen = self.cell_rect(cell), self._span and low <= cell <= high
                ink = color("line" if state == "queued" else paint.STATE_COLORS[state])
                painter.setOpacity(0.45 if self._span and not chosen else 1)
                paint.box(painter, rect, 2, ink, color("text") if chosen else None)
                if state == "failed":
                    paint.line(painter, rect.bottomLeft(), rect.topRight(), color("panel"), 1.5)
            if self.hasFocus() and not self._span:
                paint.dashed_box(painter, QRectF(self.rect()), 2, color("accent"), 1)

    def _place_at(self, point: QPointF) -> int:
        pitch = min(self.width() / self._across, _WIDEST)
        along = min(max(point.x() / pitch, 0), self._across - 0.001)
        down = min(max(point.y() - 1, 0) // _PITCH, (len(self._cells) - 1) // self._across)
        return min(int((down * self._across + along) * self._per_cell), len(self._frames) - 1)

    def _is_done(self, frame: int) -> bool:
        at = bisect.bisect_left(self._done, frame)
        return self._done[at : at + 1] == [frame]

    def _scrub(self, place: int) -> None:
        if self._is_done(self._frames[place]):
            self.scrubbed.emit(self._frames[place])

    def _choose(self, place: int, extend: bool) -> None:
        self._span = (self._span[0] if extend and self._span else place), place
        self._scrub(place)
        self.chosen_changed.emit()
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position())
        if self._span == (place, place):
            self.clear_choice()
        else:
            self._choose(place, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position())
        if event.buttons() & Qt.MouseButton.LeftButton and self._span:
            self._choose(place, extend=True)
        else:
            self._scrub(place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        place, last = self._span[1] if self._span else -1, len(self._frames) - 1
        goals = {
            Qt.Key.Key_Left.value: place - 1,
            Qt.Key.Key_Right.value: place + 1,
            Qt.Key.Key_Home.value: 0,
            Qt.Key.Key_End.value: last,
        }
        if event.key() in goals:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._choose(min(max(goals[event.key()], 0), last), extend)
        elif event.key() == Qt.Key.Key_Escape:
            self.clear_choice()
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._lay_out()
        elif event.type() == QEvent.Type.Leave:
            if self._span:
                self._scrub(self._span[1])
            else:
                self.scrubbed.emit(None)
        elif isinstance(event, QHelpEvent) and self._frames:
            frame = self._frames[self._place_at(QPointF(event.pos()))]
            text = tr("Frame {}. Drag to choose frames to render again.").format(frame)
            QToolTip.showText(event.globalPos(), text, self)
            return True
        return super().event(event)


class PictureView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.caption = ""
        self._fitted = QImage()
        self.setMinimumHeight(96)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(tr("Picture"))

    def show_image(self, image: QImage, caption: str) -> None:
        if image.cacheKey() != self.image.cacheKey():
            self.image, self._fitted = image, QImage()
        self.caption = caption
        self.setAccessibleDescription(caption)
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(320, 110)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.setMaximumHeight(max(self.width() * 9 // 16, self.minimumHeight()))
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
