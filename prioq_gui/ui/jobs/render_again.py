"""The offer to render chosen frames again. It says which save of the scene that would use."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from prioq_gui.api.views import JobDetail
from prioq_gui.common.frames import format_frames
from prioq_gui.models.formatting import tr
from prioq_gui.ui.widgets.basic import STRETCH, button, column, label, row


class RenderAgain(QFrame):
    asked = Signal(bool)  # whether from the latest save
    other_file_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("look", "note")
        self.label = label(wrap=True)
        self._plain = button(tr("Render again"), lambda: self.asked.emit(False), "link")
        self._latest = button(
            tr("Render again from the latest save"), lambda: self.asked.emit(True), "link"
        )
        self._queued = button(
            tr("Render again as it was queued"), lambda: self.asked.emit(False), "link"
        )
        self._other = button(
            tr("Render from another version…"), self.other_file_wanted.emit, "link"
        )
        saves = (row(each, STRETCH) for each in (self._latest, self._queued, self._other))
        self.setLayout(column(row(self.label, self._plain), *saves, spacing=0, margins=(12, 8)))
        self.hide()

    def show_frames(self, job: JobDetail | None, frames: list[int]) -> None:
        self.setVisible(job is not None and bool(frames))
        if job is None or not frames:
            return
        text = tr("Frame {}") if len(frames) == 1 else tr("Frames {}")
        self.label.setText(text.format(format_frames(frames)[:60]))
        self._plain.setVisible(not job.newer_save)
        self._latest.setVisible(job.newer_save)
        self._other.setVisible(job.stops[0].state == "done")
        # A job loses its copy of the scene when it ends.
        self._queued.setVisible(job.newer_save and job.end_time is None)
