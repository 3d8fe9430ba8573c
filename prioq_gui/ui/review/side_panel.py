"""Beside the picture: the shots, the notes on this one, and the buttons that judge it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from prioq_gui.api.review import Note
from prioq_gui.models.formatting import tr
from prioq_gui.models.review.captions import verdict_title
from prioq_gui.ui.review.bars import action_button
from prioq_gui.ui.review.lists import NoteList, ShotList
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    OneLine,
    button,
    column,
    frame,
    heading,
    label,
    row,
    set_look,
)
from prioq_gui.ui.widgets.question import Question

if TYPE_CHECKING:
    from prioq_gui.ui.review.window import Viewer


class NoteBox(QPlainTextEdit):
    """Enter sends, and Shift+Enter begins a line."""

    entered = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.setAccessibleName(tr("Note"))
        self.setFixedHeight(3 * self.fontMetrics().height() + 18)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.entered.emit()
        else:
            super().keyPressEvent(event)


class SidePanel(QFrame):
    def __init__(self, viewer: "Viewer") -> None:
        super().__init__()
        self._viewer, self._viewing, self._notes = viewer, viewer.viewing, viewer.notes
        actions = viewer.viewer_actions
        self.setProperty("look", "bar")
        self.setFixedWidth(290)
        self.shots, self.list, self.box = ShotList(self._viewing), NoteList(), NoteBox()
        self.verdict, self.where = label(), OneLine("muted")
        self.add = button(tr("Add note"), self._save)
        self._discard = button(tr("Discard"), self._notes.discard, "link")
        pen = action_button(actions.pen, look="day")
        self._writing = frame(
            column(self.where, self.box, row(pen, STRETCH, self._discard, self.add), spacing=6)
        )
        self._judging = frame(
            row(action_button(actions.send_back), action_button(actions.approve, look="primary"))
        )
        self.fix = action_button(actions.render_changes, look="primary")
        title = row(heading(tr("Notes")), STRETCH, self.verdict)
        parts = column(
            self.shots, title, self.list, self.fix, self._writing, self._judging, margins=(12, 6)
        )
        parts.setStretchFactor(self.list, 1)
        self.setLayout(parts)
        self.box.textChanged.connect(lambda: self._notes.write(self.box.toPlainText()))
        self.box.entered.connect(self._save)
        self.list.chosen.connect(self._go_to)
        self.list.removal_wanted.connect(self._ask_to_remove)
        self._viewing.picture_changed.connect(self._show)
        self._notes.changed.connect(self._show)

    def _show(self) -> None:
        if self.box.toPlainText() != self._notes.text:
            self.box.setPlainText(self._notes.text)
        if (here := self._viewing.here) is None:
            self.list.show_notes([], None)
            self.verdict.clear()
            self.fix.hide()
            return
        (shot, number), rights, job = here, self._viewer.session.rights, self._viewer.job
        self.list.show_notes(shot.view.notes, shot.numbered(number))
        self.verdict.setText(verdict_title(shot.view.review))
        set_look(self.verdict, "good" if shot.view.review == "approved" else "caution")
        is_begun, may_write = self._notes.is_begun, job is not None and rights.may_change(job)
        self._writing.setVisible(may_write or is_begun)
        self._judging.setVisible(rights.may_supervise)
        is_to_fix = job is not None and job.samples > 0 and rights.is_own(job)
        self.fix.setVisible(shot.view.review == "sent_back" and is_to_fix)
        self.add.setEnabled(is_begun)
        self._discard.setVisible(is_begun)
        if (where := self._where()) != self.where.text():
            self.where.setText(where)

    def _where(self) -> str:
        place, here = self._notes.place, self._viewing.here
        if (
            place is None
            or here is None
            or (self._viewing.player.speed and not self._notes.is_begun)
        ):
            return tr("New note")
        text = tr("New note") if place[1] is None else tr("New note on frame {}").format(place[1])
        names = [shot.view.name for shot in self._viewing.cut.shots if shot.job == place[0]]
        return (
            text if place[0] == here[0].job or not names else tr("{} of {}").format(text, names[0])
        )

    def _save(self) -> None:
        async def save() -> None:
            await self._notes.save()
            self._viewer.viewer_actions.pen.setChecked(False)
            self._viewer.canvas.setFocus()

        self._viewer.session.spawn(save())

    def _go_to(self, note: Note) -> None:
        cut, player = self._viewing.cut, self._viewing.player
        if note.frame is not None:
            player.play(0)
            player.seek(cut.position_of(cut.index_at(player.position), note.frame))

    def _ask_to_remove(self, note: Note) -> None:
        session = self._viewer.session

        def remove() -> None:
            session.spawn(self._notes.remove(note))

        title = tr("Delete the note by {}?").format(note.who)
        self._viewer.sheet_stack.present(
            Question(session, title, note.text[:300], tr("Delete"), remove)
        )
