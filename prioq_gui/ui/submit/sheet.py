"""The submit sheet, which shows dropped files and their settings before they are queued."""

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QPainter

from prioq_gui.api.job_request import DEFAULT_PRIORITY
from prioq_gui.api.routes import RouteStop
from prioq_gui.api.views import JobDetail
from prioq_gui.models.formatting import counted, joined, tr
from prioq_gui.models.session import Session
from prioq_gui.models.submission import PendingSubmission, SubmissionEntry
from prioq_gui.ui.submit.entry_form import EntryForm, describe_entry
from prioq_gui.ui.submit.route_editor import RouteEditor
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import check_box, column, label, row
from prioq_gui.ui.widgets.fields import PrioritySlider
from prioq_gui.ui.widgets.painted_list import PaintedList
from prioq_gui.ui.widgets.sheet import Sheet


class SubmitSheet(Sheet):
    def __init__(self, session: Session, editing: JobDetail | None = None) -> None:
        title = tr("Edit {}").format(editing.name) if editing else tr("Add to the queue")
        super().__init__(session, title, "", QSize())
        ceiling = max(session.rights.ceiling, editing.priority if editing else 0)
        self.submission = PendingSubmission(session.connection, session.preferences, editing)
        self._seen: set[str] | None = None  # the problems on show when Enter was pressed early
        self.files = PaintedList[SubmissionEntry](
            tr("Files"), 3.6, lambda entry: entry.name, _draw_entry
        )
        self.files.setFixedWidth(330)
        self.form = EntryForm(self.submission)
        self.tally = label(look="muted", wrap=True)
        self.slider = PrioritySlider(DEFAULT_PRIORITY, ceiling)
        self.hold = check_box(tr("Hold for now"), checked=bool(editing and editing.held))
        for at, part in enumerate((label(tr("Priority"), "muted"), self.slider, self.hold)):
            self.footer.insertWidget(at, part)
        self.set_body(column(row(self.files, self.form, spacing=18), self.tally))
        self.setFocusProxy(self.slider)
        self.slider.valueChanged.connect(self._set_priority)
        self.files.current_changed.connect(self._show)
        self.form.unfolded.connect(self._show)
        self.form.route_editor_wanted.connect(self._edit_route)
        self.submission.changed.connect(self._changed)
        self.closed.connect(self.submission.abandon)
        session.spawn(self._load_catalog())
        self._show()

    async def _load_catalog(self) -> None:
        catalog = await self.session.catalog()
        if self.is_open:
            self.form.catalog = catalog
            self._show()

    def accept(self) -> None:
        """Queue the files once their checks end, unless the checks find a new problem."""
        self.form.commit()
        self._seen = self._problems()
        self._changed()

    def _problems(self) -> set[str]:
        return {
            f"{entry.request.file}: {problem}"
            for entry in self.submission.entries
            for problem in (entry.error, *entry.warnings)
            if problem
        }

    def _changed(self) -> None:
        if not self.is_open:
            return
        submission = self.submission
        if not submission.entries and not submission.busy:
            self.dismiss()
            return
        if self._seen is not None and not submission.busy:
            seen, self._seen = self._seen, None
            # If an edit caused an error, show that file for correction instead of leaving it out.
            mistaken = [
                entry for entry in submission.entries if entry.error and entry.touched - {"hold"}
            ]
            if mistaken:
                self.files.go_to(submission.entries.index(mistaken[0]))
            elif self._problems() <= seen and not self.form.due_error and self._ready():
                self.run_request(self._add)
        self._show()

    def _ready(self) -> int:
        return sum(entry.ready for entry in self.submission.entries)

    async def _add(self) -> None:
        self._set_priority(self.slider.value())  # the slider applies a guest's ceiling
        self.submission.edit(self.submission.entries, hold=self.hold.isChecked())
        self.session.actions.announce(await self.submission.add())

    def _set_priority(self, priority: int) -> None:
        self.submission.priority = priority

    def _show(self) -> None:
        submission, entries = self.submission, self.submission.entries
        self.files.show_items(entries, keep_one_current=True)
        self.files.setVisible(len(entries) > 1)
        self.form.setVisible(bool(entries))
        if (entry := self.files.current) is not None:
            status = self.session.queue_copy.status
            self.form.show_entry(entry, [lane.name for lane in status.lanes] if status else [])
        if submission.priority is not None:
            self.slider.setValue(submission.priority)
        queueable = sum(not entry.error or entry.drafting is not None for entry in entries)
        self.accept_button.setEnabled(submission.busy or bool(queueable))
        self.accept_button.setText(self._accept_text(queueable))
        self.tally.setText(self._tally_text(queueable))
        self.tally.setVisible(bool(self.tally.text()))
        troubled = any(entry.error or entry.warnings for entry in entries)
        if self.form.is_unfolded:
            height = 760
        elif len(entries) > 1:
            height = 600
        else:
            height = 520 if troubled else 450
        self.resize_card(QSize(1060 if len(entries) > 1 else 720, height))

    def _accept_text(self, queueable: int) -> str:
        if self._seen is not None:
            return tr("Checking…")
        if self.submission.editing:
            return tr("Save and start afresh")
        if queueable > 1:
            return tr("Queue {} jobs").format(queueable)
        warned = any(entry.warnings for entry in self.submission.entries if not entry.error)
        return tr("Queue it anyway") if warned else tr("Queue it")

    def _tally_text(self, queueable: int) -> str:
        entries = self.submission.entries
        if len(entries) <= 1:
            return "" if entries else tr("Looking at what you dropped…")
        checking = sum(entry.drafting is not None for entry in entries)
        warned = sum(entry.ready and bool(entry.warnings) for entry in entries)
        refused = len(entries) - queueable
        return joined(
            tr("{} ready").format(self._ready()),
            tr("{} being checked").format(checking) if checking else "",
            counted(warned, tr("1 has a warning"), tr("{} have warnings")) if warned else "",
            tr("{} cannot be queued and will be left out").format(refused) if refused else "",
        )

    def _edit_route(self) -> None:
        entry = self.files.current
        if entry is not None and entry.draft is not None:
            editor = RouteEditor(self.session, self.form.catalog, entry.draft)
            editor.chosen.connect(self._use_stops)
            self.open_over(editor)

    def _use_stops(self, stops: list[RouteStop], saved_as: str) -> None:
        self.form.use_stops(stops, saved_as)
        self.session.spawn(self._load_catalog())


def _draw_entry(painter: QPainter, rect: QRectF, entry: SubmissionEntry) -> None:
    picture = QRectF(rect.left(), rect.center().y() - 19, 64, 38)
    paint.thumbnail(painter, picture, entry.picture, entry.draft.kind if entry.draft else "")
    problem = entry.error or next(iter(entry.warnings), "")
    ink = "bad" if entry.error else "warning" if problem else "muted"
    text = rect.adjusted(74, 0, -20, 0)
    paint.two_lines(painter, text, entry.name, problem or describe_entry(entry), ink)
    mark = QPointF(rect.right() - 7, rect.center().y())
    if entry.ready and problem:
        paint.text(painter, rect, "⚠", "warning", align=paint.RIGHT)
    else:
        state = "queued" if entry.drafting else "failed" if entry.error else "done"
        paint.state_mark(painter, mark, 7, state)
