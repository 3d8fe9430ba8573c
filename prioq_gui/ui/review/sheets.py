"""The viewer's sheets: sending a shot back, and choosing a job to compare with."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidget

from prioq_gui.api.shots import is_viewable
from prioq_gui.common.frames import format_frames
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.review.cut import Shot
from prioq_gui.models.review.notes import Notes
from prioq_gui.models.review.viewing import Viewing
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import column, label
from prioq_gui.ui.widgets.fields import Form, Text
from prioq_gui.ui.widgets.sheet import Sheet

_JOBS_LISTED = 200


class SendBackSheet(Sheet):
    def __init__(self, session: Session, viewing: Viewing, notes: Notes, shot: Shot) -> None:
        title = tr("Send {} back").format(shot.view.name)
        super().__init__(session, title, tr("Send back"), QSize(560, 0))
        self._notes, self._job = notes, shot.job
        begun = (
            notes.place if notes.is_begun and notes.place and notes.place[0] == shot.job else None
        )
        noted = {begun[1] if begun else None, *shot.view.frames_noted}
        frames = _marked(viewing, shot) or sorted(e for e in noted if e is not None)
        self.frames = Text(format_frames(frames), tr("The whole shot"))
        hint = tr("Optional, since it has notes") if shot.view.notes else tr("What is to change?")
        self.text = Text(" ".join(notes.text.splitlines()) if begun else "", hint)
        form = Form()
        form.add(tr("Frames"), self.frames, tr("Such as 12 or 10-24. I and O mark them."))
        form.add(tr("Note"), self.text)
        about = tr("Its artist is told. Nothing is rendered until they ask for it.")
        self.set_body(column(form, label(about, "muted", wrap=True)))
        self.setFocusProxy(self.text)

    def accept(self) -> None:
        text, frames = self.text.text(), self.frames.text()
        self.run_request(lambda: self._notes.send_back(self._job, text, frames))


def _marked(viewing: Viewing, shot: Shot) -> range:
    """The shot's frames between the in and out marks, if there are any."""
    if viewing.player.marks == (None, None):
        return range(0)
    start, part = viewing.cut.starts[viewing.cut.shots.index(shot)], viewing.player.part
    return shot.span[max(part.start - start, 0) : max(part.stop - start, 0)]


class OtherJobSheet(Sheet):
    def __init__(self, session: Session, own: int, take: Callable[[int], None]) -> None:
        super().__init__(session, tr("Compare with another job"), tr("Compare"), QSize(620, 440))
        self._take = take
        jobs = (job for job in session.queue_copy.jobs.values() if job.pictures and job.id != own)
        self._jobs = sorted(filter(is_viewable, jobs), key=lambda job: -job.id)
        self._listed: list[int] = []
        self.filter, self.list = Text("", tr("Type part of its name")), QListWidget()
        self.filter.setAccessibleName(tr("Filter jobs"))
        self.list.setAccessibleName(tr("Jobs"))
        self.list.setSpacing(3)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.filter.textChanged.connect(self._fill)
        self.list.itemDoubleClicked.connect(self.accept)
        self.set_body(column(self.filter, self.list))
        self.setFocusProxy(self.filter)
        self._fill("")

    def _fill(self, typed: str) -> None:
        words = typed.casefold().split()
        jobs = [job for job in self._jobs if all(word in job.name.casefold() for word in words)]
        self._listed = [job.id for job in jobs[:_JOBS_LISTED]]
        self.list.clear()
        for job in jobs[:_JOBS_LISTED]:
            self.list.addItem(joined(job.name, tr("job {}").format(job.id), moment(job.add_time)))
        self.list.setCurrentRow(0)
        self.accept_button.setEnabled(bool(jobs))

    def accept(self) -> None:
        chosen = self._listed[self.list.currentRow()]
        self.dismiss()
        self._take(chosen)
