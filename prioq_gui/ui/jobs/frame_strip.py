"""A cell for each frame, to scrub through and choose from."""

import bisect
import math

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from prioq_gui.api.views import StopDetail
from prioq_gui.models.formatting import tr
from prioq_gui.models.route_captions import frames_of
from prioq_gui.ui.theme import color, tinted
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import announce

_ROWS = 3
_PITCH = 12
_NARROWEST = 4
_WIDEST = 26
_INKS = {"queued": "line", "reused": "good", "changed": "job_2"}


def _word(state: str) -> str:
    return {
        "reused": tr("reused"),
        "changed": tr("changed"),
        "running": tr("rendering"),
        "failed": tr("failed"),
    }[state]


class FrameStrip(QWidget):
    """Shows each frame's state. If they do not fit, a cell shows the worst of several frames."""

    scrubbed = Signal(object)  # a finished frame, or None for the newest
    chosen_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._stop: StopDetail | None = None
        self._frames: list[int] = []
        self._done: list[int] = []
        self._marks: dict[str, set[int]] = {}  # by state; a cell shows the last that it has
        self._cells: list[str] = []
        self._per_cell = self._across = 1
        self._span: tuple[int, int] | None = None  # from and to, as places in `_frames`
        self._others: set[int] = set()  # places that were chosen before the span, with Ctrl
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
            self._marks = {
                "reused": set(frames_of(stop.frames_copied)),
                "changed": set(frames_of(stop.frames_changed)),
                "running": set(frames_of(stop.frames_running)),
                "failed": set(frames_of(stop.frames_failed)),
            }
            counts = (
                f"{len(frames)} {_word(state)}" for state, frames in self._marks.items() if frames
            )
            done = tr("{} of {} done").format(len(self._done), len(self._frames))
            self.setAccessibleDescription(", ".join([done, *counts]))
            self._lay_out()

    def chosen(self) -> list[int]:
        return [self._frames[place] for place in sorted(self._chosen_places())]

    def _chosen_places(self) -> set[int]:
        return self._others.union(range(min(self._span), max(self._span) + 1) if self._span else ())

    def clear_choice(self) -> None:
        self._span, self._others = None, set()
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
        for state, frames in self._marks.items():
            for frame in frames:
                place = min(bisect.bisect_left(self._frames, frame), len(self._frames) - 1)
                if self._cells[place // self._per_cell] != "queued" or state in paint.STATE_COLORS:
                    self._cells[place // self._per_cell] = state
        self.setFixedHeight(rows * _PITCH + 2)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        chosen_cells = {place // self._per_cell for place in self._chosen_places()}
        with paint.painting(self) as painter:
            for cell, state in enumerate(self._cells):
                rect, chosen = self.cell_rect(cell), cell in chosen_cells
                ink = color(_INKS.get(state) or paint.STATE_COLORS[state])
                painter.setOpacity(0.45 if self._span and not chosen else 1)
                fill, edge = (tinted("good", 50), ink) if state == "reused" else (ink, None)
                paint.box(painter, rect, 2, fill, color("text") if chosen else edge)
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

    def _describe(self, frame: int) -> str:
        states = [_word(state) for state, frames in self._marks.items() if frame in frames]
        plain = tr("done") if self._is_done(frame) else tr("waiting")
        return tr("Frame {}, {}.").format(frame, states[-1] if states else plain)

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
        keys, chosen = event.modifiers(), self._chosen_places()
        if chosen == {place}:
            self.clear_choice()
        elif keys & Qt.KeyboardModifier.ControlModifier:
            self._others = chosen ^ {place}
            self._choose(max(self._others) if place in chosen else place, extend=False)
        else:
            extend = bool(keys & Qt.KeyboardModifier.ShiftModifier)
            self._others = self._others if extend else set()
            self._choose(place, extend)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position())
        is_adding = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if event.buttons() & Qt.MouseButton.LeftButton and self._span and not is_adding:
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
            self._others = self._others if extend else set()
            self._choose(place := min(max(goals[event.key()], 0), last), extend)
            announce(self, self._describe(self._frames[place]))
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
            hint = tr("Drag or Ctrl-click to choose frames to render again.")
            QToolTip.showText(event.globalPos(), f"{self._describe(frame)} {hint}", self)
            return True
        return super().event(event)
