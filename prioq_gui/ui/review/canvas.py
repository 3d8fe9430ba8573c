"""The picture, with its comparison and its drawings. It zooms, pans, wipes and takes the pen."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from prioq_gui.models.formatting import joined, tr
from prioq_gui.models.review.captions import frame_remarks, version_title
from prioq_gui.models.review.cut import FrameKey, Shot
from prioq_gui.models.review.frame_cache import Loaded
from prioq_gui.models.review.notes import Notes
from prioq_gui.models.review.viewing import Viewing
from prioq_gui.ui.theme import color, font, tinted
from prioq_gui.ui.widgets import paint

SURROUND = QColor(18, 18, 18)  # the same in both themes, and with no tint to mislead the eye
_CARD, _WORDS = QColor(48, 48, 48), QColor(225, 225, 225)
_SAVED_INK, _NEW_INK, _INK_EDGE = QColor(255, 210, 50), QColor(90, 220, 255), QColor(0, 0, 0, 150)
_LEAST_ZOOM, _MOST_ZOOM = 1 / 32, 64.0
_DOUBLINGS = 2  # of a difference
_Blend = QPainter.CompositionMode


class Canvas(QWidget):
    hovered = Signal(object)  # the place in the picture, from 0 to 1, or None
    pen_refused = Signal()
    double_clicked = Signal()

    def __init__(self, viewing: Viewing, notes: Notes) -> None:
        super().__init__()
        self._viewing, self._notes = viewing, notes
        self.has_pen, self._shows_drawings = False, True
        self.wipe = 0.5  # across the picture
        self.painted: FrameKey | None = None
        self._centre = QPointF(0.5, 0.5)
        # What was last loaded stays up until the next is.
        self._sides: list[tuple[FrameKey, Loaded] | None] = [None, None]
        self._drag: tuple[str, QPointF] | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(320, 180)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(tr("Picture"))
        viewing.picture_changed.connect(self._take_pictures)
        notes.changed.connect(self.update)

    @property
    def loaded(self) -> Loaded | None:
        return self._sides[0] and self._sides[0][1]

    @property
    def scale(self) -> float:
        """The screen's pixels for one of the picture's."""
        return self.picture_rect().width() * self.devicePixelRatioF() / self._full_width()

    def set_pen(self, on: bool) -> None:
        self.has_pen = on
        self.setCursor(Qt.CursorShape.CrossCursor if on else Qt.CursorShape.ArrowCursor)

    def show_drawings(self, on: bool) -> None:
        self._shows_drawings = on
        self.update()

    def zoom_to(self, zoom: float | None, about: QPointF | None = None) -> None:
        middle = QRectF(self.rect()).center()
        about = middle if about is None else about
        x, y = self._place_of(about)
        self._viewing.resize(self._room(), zoom and min(max(zoom, _LEAST_ZOOM), _MOST_ZOOM))
        self._centre = QPointF(x, y) if zoom else QPointF(0.5, 0.5)
        self._pan(about - middle if zoom else QPointF())

    def picture_rect(self, aspect: float = 0.0) -> QRectF:
        facts, zoom = self.loaded and self.loaded.facts, self._viewing.zoom
        view = self._viewing.here and self._viewing.here[0].view
        own = (
            facts.aspect if facts else view.width / view.height if view and view.height else 16 / 9
        )
        ratio = self.devicePixelRatioF()
        fitting = min(self.width(), self.height() * own)
        width = fitting if zoom is None else zoom * self._full_width() / ratio
        size = QSizeF(width, width / own)
        centre = QPointF(0.5, 0.5) if zoom is None else self._centre
        left = round((self.width() / 2 - centre.x() * size.width()) * ratio) / ratio
        top = round((self.height() / 2 - centre.y() * size.height()) * ratio) / ratio
        whole = QRectF(QPointF(left, top), size)
        if abs((aspect or own) / own - 1) < 0.01:
            return whole
        inner = QRectF(
            QPointF(), QSizeF(aspect, 1).scaled(size, Qt.AspectRatioMode.KeepAspectRatio)
        )
        inner.moveCenter(whole.center())
        return inner

    def _full_width(self) -> int:
        here, facts = self._viewing.here, self.loaded and self.loaded.facts
        is_own = facts and self._sides[0] and not self._sides[0][0].is_draft
        stated = here[0].view.width if here else 0
        return facts.full_width if facts and (is_own or not stated) else stated or 1

    def _room(self) -> QSizeF:
        return QSizeF(self.size()) * self.devicePixelRatioF()

    def _take_pictures(self) -> None:
        viewing = self._viewing
        keys = viewing.keys_at(viewing.player.position) if viewing.here else (None, None)
        for side, key in enumerate(keys):
            before = self._sides[side]
            if key and key in viewing.cache.frames:
                self._sides[side] = key, viewing.cache.frames[key]
            elif key is None or (side and before and before[0].clip != key.clip):
                self._sides[side] = None
        self.update()

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), SURROUND)
            self.painted = self._sides[0] and self._sides[0][0]
            if (here := self._viewing.here) is None:
                if self._viewing.problem:
                    self._card(painter, self._viewing.problem)
                return
            labels = self._paint_pictures(painter, here[0])
            with paint.smooth(painter):
                self._paint_strokes(painter)
                remarks = frame_remarks(*here)
                key = self._viewing.keys_at(self._viewing.player.position)[0]
                remarks += [(tr("Loading…"), "text")] * (key != self.painted)
                self._pills(painter, [(text, "text") for text in labels[:1]] + remarks)
                self._pills(painter, [(text, "text") for text in labels[1:]], at_right=True)

    def _paint_pictures(self, painter: QPainter, shot: Shot) -> list[str]:
        """Returns the names of the left side and of the right."""
        comparison, (own, its) = self._viewing.comparison, (e and e[1] for e in self._sides)
        if own is None and not shot.shown:
            self._card(painter, f"{shot.view.name}\n{shot.view.problem or tr('No frames yet')}")
        other = comparison.other_of(shot)
        if own is None or other is None or its is None:
            self._picture(painter, own)
            is_lacking = comparison.against is not None and own is not None
            return [tr("Nothing to compare here")] * is_lacking
        version = other.view.clip.version
        names = [
            version_title("own"),
            other.view.name if version == "own" else version_title(version),
        ]
        if comparison.mode == "flip":
            self._picture(painter, its if comparison.is_flipped else own)
            return [names[comparison.is_flipped]]
        if comparison.mode == "difference" and own.facts and its.facts:
            painter.drawImage(0, 0, self._difference(own, its))
            return [joined(tr("Difference ×{}").format(2**_DOUBLINGS), names[1])]
        rect = self.picture_rect()
        x = round(min(max(rect.left() + self.wipe * rect.width(), 0), self.width()))
        for loaded, left, right in ((own, 0, x), (its, x, self.width())):
            painter.setClipRect(left, 0, right - left, self.height())
            self._picture(painter, loaded)
        painter.setClipping(False)
        painter.fillRect(QRectF(x - 0.5, 0, 1, self.height()), _WORDS)
        with paint.smooth(painter):
            paint.box(painter, QRectF(x - 5, self.height() / 2 - 18, 10, 36), 5, _WORDS, _CARD)
        return names

    def _picture(self, painter: QPainter, loaded: Loaded | None) -> None:
        if loaded is None:
            return
        if loaded.facts is None:
            self._card(painter, loaded.problem)
            return
        image, rect = loaded.image, self.picture_rect(loaded.facts.aspect)
        across, down = image.width() / rect.width(), image.height() / rect.height()
        # From twice its size, each pixel is a square.
        is_smooth = across / self.devicePixelRatioF() > 0.51
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
        seen = rect.intersected(QRectF(self.rect()))
        corner = (seen.left() - rect.left()) * across, (seen.top() - rect.top()) * down
        painter.drawImage(seen, image, QRectF(*corner, seen.width() * across, seen.height() * down))

    def _difference(self, own: Loaded, its: Loaded) -> QImage:
        """It is worked out at the screen's size, so that a large frame costs no more."""
        layers = [QImage(self._room().toSize(), QImage.Format.Format_RGB32) for _ in range(2)]
        for layer, loaded in zip(layers, (own, its), strict=True):
            layer.setDevicePixelRatio(self.devicePixelRatioF())
            layer.fill(Qt.GlobalColor.black)
            with QPainter(layer) as painter:
                self._picture(painter, loaded)
        for blend in (
            _Blend.CompositionMode_Difference,
            *[_Blend.CompositionMode_Plus] * _DOUBLINGS,
        ):
            with QPainter(layers[0]) as painter:
                painter.setCompositionMode(blend)
                painter.drawImage(0, 0, layers[1])
            layers[1] = layers[0].copy()
        return layers[0]

    def _card(self, painter: QPainter, text: str) -> None:
        rect = self.picture_rect().intersected(QRectF(self.rect()))
        painter.fillRect(rect, _CARD)
        painter.setPen(_WORDS)
        painter.setFont(font(1.3))
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(rect.adjusted(24, 0, -24, 0), int(flags), text)

    def _paint_strokes(self, painter: QPainter) -> None:
        rect, round_ = self.picture_rect(), (Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
        for stroke, is_saved in self._notes.strokes_here():
            if is_saved and not self._shows_drawings:
                continue
            points = [
                rect.topLeft() + QPointF(x * rect.width(), y * rect.height()) for x, y in stroke
            ]
            line = QPolygonF([*points, *(point + QPointF(0.1, 0) for point in points[-1:])])
            for ink, width in ((_INK_EDGE, 5), (_SAVED_INK if is_saved else _NEW_INK, 3)):
                painter.setPen(QPen(ink, width, Qt.PenStyle.SolidLine, *round_))
                painter.drawPolyline(line)

    def _pills(
        self, painter: QPainter, pills: list[tuple[str, str]], at_right: bool = False
    ) -> None:
        for at, (text, ink) in enumerate(pills):
            width = min(paint.width_of(text, font(0.92)) + 22, self.width() / 2 - 14)
            pill = QRectF(self.width() - width - 10 if at_right else 10, 10 + 28 * at, width, 24)
            paint.box(painter, pill, 12, tinted("panel", 230), color("line"))
            paint.text(painter, pill.adjusted(8, 0, -8, 0), text, ink, font(0.92), paint.CENTER)

    # The mouse

    def _place_of(self, point: QPointF) -> tuple[float, float]:
        rect = self.picture_rect()
        return (point.x() - rect.left()) / rect.width(), (point.y() - rect.top()) / rect.height()

    def _pan(self, by: QPointF) -> None:
        rect = self.picture_rect()
        x, y = self._centre.x() - by.x() / rect.width(), self._centre.y() - by.y() / rect.height()
        self._centre = QPointF(min(max(x, 0), 1), min(max(y, 0), 1))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left = event.button() == Qt.MouseButton.LeftButton
        is_wiping = self._sides[1] is not None and self._viewing.comparison.mode == "wipe"
        gesture = "pen" if is_left and self.has_pen else "wipe" if is_left and is_wiping else "pan"
        if gesture == "pen" and not self._notes.begin_stroke():
            self.pen_refused.emit()
            return
        self._drag = gesture, event.position()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, y = self._place_of(event.position())
        self.hovered.emit((x, y) if 0 <= x < 1 and 0 <= y < 1 else None)
        if self._drag is None:
            return
        (gesture, before), self._drag = self._drag, (self._drag[0], event.position())
        if gesture == "pen" and self._notes.strokes:
            self._notes.draw_to((min(max(x, 0), 1), min(max(y, 0), 1)))
        elif gesture == "wipe":
            self.set_wipe(x)
        elif gesture == "pan":
            self._pan(event.position() - before)

    def set_wipe(self, share: float) -> None:
        self.wipe = min(max(share, 0), 1)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.has_pen:
            self.mousePressEvent(event)
        else:
            self.double_clicked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_to(self.scale * 2 ** (event.angleDelta().y() / 360), event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._viewing.resize(self._room(), self._viewing.zoom)
