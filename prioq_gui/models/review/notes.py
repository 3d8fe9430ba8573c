"""The note that is being written, the drawings of saved ones, and verdicts."""

import contextlib

from PySide6.QtCore import QObject, Signal

from prioq_gui.api import review_requests as requests
from prioq_gui.api.review import Note, Stroke
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.review.viewing import Viewing


class Notes(QObject):
    changed = Signal()

    def __init__(self, connection: QueueConnection, viewing: Viewing) -> None:
        super().__init__()
        self._connection, self._viewing = connection, viewing
        self.text = ""
        self.strokes: list[Stroke] = []
        self._place: tuple[int, int | None] | None = None
        self._drawings: dict[int, list[Stroke]] = {}
        self._is_saving = False

    @property
    def is_begun(self) -> bool:
        return bool(self.text.strip() or self.strokes)

    @property
    def place(self) -> tuple[int, int | None] | None:
        """Its job and frame. Once it is begun, it stays there while the playhead moves on."""
        if self.is_begun or (here := self._viewing.here) is None:
            return self._place
        shot, frame = here
        return shot.job, shot.numbered(frame)

    def write(self, text: str) -> None:
        self._place, was_begun, self.text = self.place, self.is_begun, text
        if self.is_begun and not was_begun:
            self._viewing.player.play(0)
        self.changed.emit()

    def begin_stroke(self) -> bool:
        """False if the note that is begun is on another frame."""
        self._viewing.player.play(0)
        self._place = self.place
        if can := self._is_here(self._place):
            self.strokes.append([])
        return can

    def draw_to(self, point: tuple[float, float]) -> None:
        self.strokes[-1].append((round(point[0], 4), round(point[1], 4)))
        self.changed.emit()

    def undo_stroke(self) -> None:
        del self.strokes[-1:]
        self.changed.emit()

    def discard(self) -> None:
        self.text, self.strokes = "", []
        self.changed.emit()

    def forget(self) -> None:
        self._drawings, self._place = {}, None
        self.discard()

    def strokes_here(self) -> list[tuple[Stroke, bool]]:
        """Each with whether it is saved. A drawing that is not loaded yet is asked for."""
        if (here := self._viewing.here) is None:
            return []
        shot, frame = here
        numbers = {frame, shot.numbered(frame)}
        notes = [note for note in shot.view.notes if note.drawn and note.frame in numbers]
        saved = [(stroke, True) for note in notes for stroke in self._drawing(note)]
        return saved + [(each, False) for each in self.strokes if self._is_here(self.place)]

    async def save(self) -> None:
        """It is cleared only once the queue has it."""
        if self._is_saving or not self.is_begun or self._place is None:
            return
        self._is_saving, (job, frame), text = True, self._place, self.text
        strokes = [list(each) for each in self.strokes]
        try:
            await self._connection.send(requests.AddNote(job, text, frame, strokes))
        finally:
            self._is_saving = False
        self.text, self.strokes = self.text.removeprefix(text), self.strokes[len(strokes) :]
        self.changed.emit()

    async def remove(self, note: Note) -> None:
        await self._connection.send(requests.RemoveNote(note.id))
        self._viewing.refresh()

    async def send_back(self, job: int, text: str, frames: str) -> None:
        """A note that is begun on that job goes with it."""
        request = requests.SendBack(job, text, frames)
        if takes_it := self.is_begun and self._place is not None and self._place[0] == job:
            request.frame, request.strokes = self._place and self._place[1], self.strokes
        await self._connection.send(request)
        if takes_it:
            self.discard()

    def _is_here(self, place: tuple[int, int | None] | None) -> bool:
        if place is None or place[1] is None or (here := self._viewing.here) is None:
            return False
        return place == (here[0].job, here[0].numbered(here[1]))

    def _drawing(self, note: Note) -> list[Stroke]:
        async def fetch() -> None:
            with contextlib.suppress(PrioQError):
                self._drawings[note.id] = await self._connection.send(requests.GetDrawing(note.id))
                self.changed.emit()

        if note.id not in self._drawings:
            self._drawings[note.id] = []
            self._connection.spawn(fetch())
        return self._drawings[note.id]
