"""The strip under the picture: the whole cut, what each frame is, and the playhead."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QRegion
from PySide6.QtWidgets import QWidget

from prioq_gui.models.formatting import tr
from prioq_gui.models.review.viewing import Viewing
from prioq_gui.ui.theme import color, font, tinted
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import tip

_MARGIN = 7
# Each band's top and height.
_MARKS, _FRAMES, _CACHED = (0, 10), (12, 20), (34, 3)
_HEIGHT = 39
_LEAST_NAME, _MIDDLE = 80, Qt.TextElideMode.ElideMiddle
_REDRAW_MILLISECONDS = 200


class Strip(QWidget):
    def __init__(self, viewing: Viewing) -> None:
        super().__init__()
        self._viewing = viewing
        self._bands = QPixmap()
        self._speed = 0  # to go on with after a scrub
        self.setFixedHeight(_HEIGHT)
        self.setAccessibleName(tr("Frames"))
        legend = tr(
            "Blue: rendered. Pale: reused. Amber: draft. Violet: changed. Grey: no frame.\n"
            "Above: red is flagged, yellow has a note, and an amber line was sent back.\n"
            "Below: green is loaded, and plays at full speed."
        )
        self.setToolTip(tip(legend))
        self._timer = QTimer(self, singleShot=True, interval=_REDRAW_MILLISECONDS)
        self._timer.timeout.connect(self._redraw)
        viewing.cut_changed.connect(self._redraw)
        viewing.cache.arrived.connect(self._redraw_soon)
        viewing.comparison.changed.connect(self._redraw_soon)
        viewing.player.changed.connect(self.update)
        viewing.player.moved.connect(self.update)

    def x_of(self, position: float) -> float:
        return _MARGIN + position * (self.width() - 2 * _MARGIN) / max(self._viewing.cut.length, 1)

    def _redraw(self) -> None:
        self._bands = QPixmap()
        self.update()

    def _redraw_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.PaletteChange):
            self._redraw()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._bands.isNull():
            self._draw_bands()
        player = self._viewing.player
        with paint.painting(self) as painter:
            painter.drawPixmap(0, 0, self._bands)
            if not player.cut.shots:
                return
            for start, end in ((0, player.part.start), (player.part.stop, player.cut.length)):
                outside = QRectF(self.x_of(start), 0, self.x_of(end) - self.x_of(start), _HEIGHT)
                painter.fillRect(outside, tinted("panel", 190))
            x = self.x_of(player.position + 0.5)
            head = QRectF(x - 2, _FRAMES[0] - 3, 4, _HEIGHT - _FRAMES[0] + 3)
            paint.box(painter, head, 2, color("text"), color("panel"))

    def _draw_bands(self) -> None:
        ratio = self.devicePixelRatioF()
        self._bands = QPixmap(self.size() * ratio)
        self._bands.setDevicePixelRatio(ratio)
        self._bands.fill(Qt.GlobalColor.transparent)
        cached: dict[tuple[int, str], list[range]] = {}
        for key, loaded in self._viewing.cache.frames.items():
            if key.clip.version == "own" and loaded.facts and self._viewing.is_current(key):
                frames = range(key.frame, key.frame + 1)
                cached.setdefault((key.clip.job, key.edition), []).append(frames)
        with QPainter(self._bands) as painter:
            for index, shot in enumerate(self._viewing.cut.shots):
                self._draw_shot(painter, index, cached.get((shot.job, shot.view.edition), []))

    def _draw_shot(self, painter: QPainter, index: int, cached: list[range]) -> None:
        cut = self._viewing.cut
        shot, left, right = cut.shots[index], *map(self.x_of, cut.starts[index : index + 2])
        each = (right - left) / len(shot.span)
        hold = shot.view.step

        def fill(spans: Iterable[range], band: tuple[int, int], ink: QColor) -> None:
            for start, end in _columns(spans, shot.span.start, each, hold):
                painter.fillRect(QRectF(left + start, band[0], end - start, band[1]), ink)

        changes = self._viewing.comparison.changes_in(shot)
        changed = shot.changed.spans if changes is None else [range(n, n + 1) for n in changes[0]]
        painter.setClipRect(
            QRectF(left, 0, max(right - left - 2 * (len(cut.shots) > 1), 1), _HEIGHT)
        )
        fill([shot.span], _FRAMES, color("line"))
        fill(shot.shown.spans, _FRAMES, color("job_1"))
        fill(shot.reused.spans, _FRAMES, QColor(255, 255, 255, 130))
        fill(shot.drafted.spans, _FRAMES, color("job_3"))
        fill(changed, _FRAMES, color("job_2"))
        fill(cached, _CACHED, color("good"))
        fill(shot.sent_back.spans, (_MARKS[1] - 2, 2), color("warning"))
        fill((s for frames in shot.flags.values() for s in frames.spans), (2, 5), color("bad"))
        painter.setClipping(False)
        with paint.smooth(painter):
            for x in {
                round(left + (f - shot.span.start + 0.5) * each)
                for f in shot.noted
                if f in shot.span
            }:
                painter.setPen(color("panel"))
                painter.setBrush(QColor(255, 200, 40))
                painter.drawEllipse(QPointF(x, 5), 4.5, 4.5)
        if len(cut.shots) > 1 and right - left > _LEAST_NAME:
            place = QRectF(left + 6, _FRAMES[0], right - left - 14, _FRAMES[1])
            filled = QRegion()
            for start, end in _columns(shot.shown.spans, shot.span.start, each, hold):
                filled += QRegion(round(left + start), 0, end - start, _HEIGHT)
            for ink, region in (("on_job", filled), ("muted", QRegion(self.rect()) - filled)):
                painter.setClipRegion(region)
                paint.text(painter, place, shot.view.name, ink, font(0.85), elide=_MIDDLE)
            painter.setClipping(False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._speed = self._viewing.player.speed
        self._viewing.player.play(0)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN)
        if (position := int(share * self._viewing.cut.length)) != self._viewing.player.position:
            self._viewing.player.seek(position)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._speed:
            self._viewing.player.play(self._speed)


def _columns(spans: Iterable[range], first: int, each: float, hold: int) -> list[list[int]]:
    """The stretches of pixels that these frames cover. Frames too close to tell apart are one."""
    runs: list[list[int]] = []
    for span in sorted(spans, key=lambda span: span.start):
        is_solid = span.step <= hold or span.step * each < 2
        for low, high in [(span[0], span[-1])] if is_solid else zip(span, span, strict=True):
            start = round((low - first) * each)
            end = max(round((high + hold - first) * each), start + 2)
            if runs and runs[-1][0] <= start <= runs[-1][1]:
                runs[-1][1] = max(runs[-1][1], end)
            else:
                runs.append([start, end])
    return runs
