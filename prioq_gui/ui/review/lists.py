"""The shots of the cut, which can be dragged, and the notes on one."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QDropEvent, QKeyEvent, QPainter, QStaticText, QTextOption
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from prioq_gui.api.review import Note
from prioq_gui.models.formatting import tr
from prioq_gui.models.job_table import Index
from prioq_gui.models.review.captions import note_heading, verdict_title
from prioq_gui.models.review.viewing import Viewing
from prioq_gui.ui.theme import color, font
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import tip

_OWN = Qt.ItemDataRole.UserRole  # a row's note, or its shot's index
_PADDING, _ROW_HEIGHT, _ROWS_SHOWN = 8, 26, 6


class ShotList(QListWidget):
    def __init__(self, viewing: Viewing) -> None:
        super().__init__()
        self.viewing = viewing
        self.setAccessibleName(tr("Shots"))
        self.setItemDelegate(_ShotRow(self))
        self.setDragDropMode(self.DragDropMode.InternalMove)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.itemClicked.connect(
            lambda item: viewing.player.seek(viewing.cut.starts[self.row(item)])
        )
        viewing.cut_changed.connect(self._fill)
        viewing.player.moved.connect(self.viewport().update)
        viewing.player.moved.connect(self._follow)

    def _fill(self) -> None:
        shots = self.viewing.cut.shots
        while self.count() > len(shots):
            self.takeItem(self.count() - 1)
        self.addItems([""] * (len(shots) - self.count()))
        for at, shot in enumerate(shots):
            item = self.item(at)
            item.setText(shot.view.name)
            item.setToolTip(tip(f"{shot.view.name}\n{tr('Drag it to change the order.')}"))
            item.setData(_OWN, at)
        self.setFixedHeight(_ROW_HEIGHT * min(len(shots), _ROWS_SHOWN) + 2)
        self.setVisible(len(shots) > 1)
        self.viewport().update()

    def _follow(self) -> None:
        index = self.viewing.cut.index_at(self.viewing.player.position)
        if 0 <= index < self.count() and not self.underMouse():
            self.scrollToItem(self.item(index))

    def dropEvent(self, event: QDropEvent) -> None:
        super().dropEvent(event)
        shots = self.viewing.cut.shots
        self.viewing.reorder([shots[self.item(at).data(_OWN)].job for at in range(self.count())])


class _ShotRow(QStyledItemDelegate):
    def __init__(self, shots: ShotList) -> None:
        super().__init__(shots)
        self._viewing = shots.viewing

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, _ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cut, at, rect = self._viewing.cut, index.data(_OWN), QRectF(option.rect)
        if at is None or at >= len(cut.shots):
            return
        shot = cut.shots[at]
        word, ink = verdict_title(shot.view.review), "good"
        if shot.view.review != "approved":
            word, ink = word or (tr("Flagged") if shot.flags else ""), "warning" if word else "bad"
        with paint.smooth(painter):
            if at == cut.index_at(self._viewing.player.position):
                paint.box(painter, rect, 6, color("selected"))
            rect.adjust(_PADDING, 0, -_PADDING, 0)
            paint.text(painter, rect, word, ink, font(0.85), paint.RIGHT)
            rect.adjust(0, 0, -paint.width_of(word, font(0.85)) - 6, 0)
            paint.text(painter, rect, shot.view.name, elide=Qt.TextElideMode.ElideMiddle)


class NoteList(QListWidget):
    """In the order of their frames. Each row holds its own note, since Qt may ask at any time."""

    chosen = Signal(object)  # a Note
    removal_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._notes: list[Note] = []
        self.frame: int | None = None
        self.setAccessibleName(tr("Notes"))
        self.setItemDelegate(_NoteRow(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setLayoutMode(self.LayoutMode.Batched)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction(tr("Delete this note…")).triggered.connect(self._ask_to_remove)
        self.itemClicked.connect(lambda item: self.chosen.emit(item.data(_OWN)))

    def show_notes(self, notes: list[Note], frame: int | None) -> None:
        if is_new := notes != self._notes:
            self._notes = notes
            self.clear()
            for note in sorted(notes, key=lambda note: (note.frame is not None, note.frame or 0)):
                item = QListWidgetItem(f"{note_heading(note)}: {note.text}")
                item.setData(_OWN, note)
                self.addItem(item)
        if is_new or frame != self.frame:
            self.frame = frame
            if any(note.frame == frame for note in notes):
                rows = range(self.count())
                self.setCurrentRow(
                    max(at for at in rows if self.item(at).data(_OWN).frame == frame)
                )
            self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Delete:
            self._ask_to_remove()
        else:
            super().keyPressEvent(event)

    def _ask_to_remove(self) -> None:
        if self.currentRow() >= 0:
            self.removal_wanted.emit(self.currentItem().data(_OWN))


class _NoteRow(QStyledItemDelegate):
    def __init__(self, notes: NoteList) -> None:
        super().__init__(notes)
        self._list = notes

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        note = index.data(_OWN)
        height = round(self._words(note).size().height()) if note and note.text else 0
        return QSize(self._list.viewport().width(), height + _ROW_HEIGHT + _PADDING + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        note, rect = index.data(_OWN), QRectF(option.rect).adjusted(0, 2, 0, -2)
        if note is None:
            return
        is_here = note.frame is not None and note.frame == self._list.frame
        is_current = self._list.hasFocus() and option.state & QStyle.StateFlag.State_Selected
        with paint.smooth(painter):
            edge = color("accent") if is_current else None
            paint.box(painter, rect, 6, color("selected" if is_here else "control"), edge)
            rect.adjust(_PADDING, 0, -_PADDING, 0)
            heading = QRectF(rect.left(), rect.top(), rect.width(), _ROW_HEIGHT)
            paint.text(painter, heading, note_heading(note), "muted", font(0.85))
            painter.setFont(font())
            painter.setPen(color("text"))
            painter.drawStaticText(heading.bottomLeft() - QPointF(0, 2), self._words(note))

    def _words(self, note: Note) -> QStaticText:
        words, wrapping = QStaticText(note.text.replace("\n", "\u2028")), QTextOption()
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        words.setTextFormat(Qt.TextFormat.PlainText)
        words.setTextOption(wrapping)
        words.setTextWidth(self._list.viewport().width() - 2 * _PADDING)
        words.prepare(font=font())
        return words
