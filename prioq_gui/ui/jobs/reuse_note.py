"""Under the strip: which frames were reused or changed, and the time that was saved."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from prioq_gui.api.views import JobDetail
from prioq_gui.models.formatting import counted, duration, joined, tr
from prioq_gui.models.route_captions import frames_of
from prioq_gui.ui.widgets.basic import STRETCH, button, column, label, row


class ReuseNote(QFrame):
    render_anyway_wanted = Signal()
    earlier_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.label = label(look="muted", wrap=True)
        self._anyway = button(tr("Render them anyway"), self.render_anyway_wanted.emit, "link")
        self._earlier = button(tr("Compare with before"), self.earlier_wanted.emit, "link")
        links = row(self._anyway, self._earlier, STRETCH, spacing=0)
        self.setLayout(column(self.label, links, spacing=0))
        self.hide()

    def show_job(self, job: JobDetail, may_change: bool) -> None:
        stop = job.stop_details[0]
        reused, changed = (len(frames_of(e)) for e in (stop.frames_copied, stop.frames_changed))
        saved = job.seconds_saved if reused == job.frames_reused else 0
        self.label.setText(
            joined(
                counted(changed, tr("1 changed"), tr("{} changed")) if changed else "",
                counted(reused, tr("1 reused (hollow)"), tr("{} reused (hollow)"))
                if reused
                else "",
                tr("{} saved").format(duration(saved)) if saved >= 1 else "",
            )
        )
        self._anyway.setVisible(bool(reused) and may_change)
        self._earlier.setVisible(bool(changed))
        self.setVisible(bool(reused or changed))
