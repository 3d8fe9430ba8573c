"""The submit sheet, which shows dropped files and their settings before they are queued."""

import os

from PySide6.QtCore import QSize

from prioq_gui.api.job_request import DEFAULT_PRIORITY
from prioq_gui.api.routes import RouteStop, Sample
from prioq_gui.api.views import JobDetail
from prioq_gui.models import drop_captions
from prioq_gui.models.formatting import counted, joined, tr
from prioq_gui.models.session import Session
from prioq_gui.models.submission import PendingSubmission
from prioq_gui.ui.submit.entry_form import EntryForm
from prioq_gui.ui.submit.file_list import FileList
from prioq_gui.ui.submit.preset_editor import PresetEditor
from prioq_gui.ui.submit.route_editor import RouteEditor
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    button,
    check_box,
    column,
    frame,
    label,
    row,
    set_look,
    tip,
)
from prioq_gui.ui.widgets.fields import PrioritySlider
from prioq_gui.ui.widgets.sheet import Sheet

_REMARKS_SHOWN = 2


class SubmitSheet(Sheet):
    def __init__(self, session: Session, editing: JobDetail | None = None) -> None:
        title = tr("Edit {}").format(editing.name) if editing else tr("Add to the queue")
        super().__init__(session, title, "", QSize())
        ceiling = max(session.rights.ceiling, editing.priority if editing else 0)
        self.submission = PendingSubmission(session.connection, session.preferences, editing)
        self._seen: set[str] | None = None  # the problems on show when Enter was pressed early
        self.files = FileList(self.submission)
        self.leave_out = button("", self.files.toggle_selected, "link")
        self._left = frame(column(self.files, row(self.leave_out, STRETCH), spacing=4))
        self.form = EntryForm(self.submission)
        self.tally, self.unticked, self.passed_over = (
            label(look="muted", wrap=True) for _ in range(3)
        )
        self.slider = PrioritySlider(DEFAULT_PRIORITY, ceiling)
        self.hold = check_box(tr("Hold for now"), checked=bool(editing and editing.held))
        for at, part in enumerate((label(tr("Priority"), "muted"), self.slider, self.hold)):
            self.footer.insertWidget(at, part)
        notes = column(self.tally, self.unticked, self.passed_over, spacing=3)
        self.set_body(column(row(self._left, self.form, spacing=18), notes))
        self.setFocusProxy(self.slider)
        self.slider.valueChanged.connect(self._set_priority)
        self.files.current_changed.connect(self._show)
        self.files.selectionModel().selectionChanged.connect(self._show_selection)
        self.form.unfolded.connect(self._show)
        self.form.route_editor_wanted.connect(self._edit_route)
        self.form.preset_editor_wanted.connect(self._edit_presets)
        self.form.edit_presets.setVisible(session.rights.is_host)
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
            for entry in self.submission.ticked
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
                entry for entry in submission.ticked if entry.error and entry.touched - {"hold"}
            ]
            if mistaken:
                self.files.reveal(mistaken[0])
            elif self._problems() <= seen and not self.form.has_typing_error and self._ready():
                self.run_request(self._add, abortable=True)
        self._show()

    def _ready(self) -> int:
        return sum(entry.ready for entry in self.submission.entries)

    async def _add(self) -> None:
        self._set_priority(self.slider.value())  # the slider applies a guest's ceiling
        self.submission.edit(self.submission.entries, hold=self.hold.isChecked())
        self.session.actions.announce(await self.submission.add(self.show_progress))

    def _set_priority(self, priority: int) -> None:
        self.submission.priority = priority

    def _show(self) -> None:
        submission, entries = self.submission, self.submission.entries
        self.files.show_state()
        self._left.setVisible(len(entries) > 1)
        self.form.setVisible(bool(entries))
        if (entry := self.files.current_entry) is not None:
            submission.check_first(entry)
            status = self.session.queue_copy.status
            self.form.show_entry(entry, [lane.name for lane in status.lanes] if status else [])
        if submission.priority is not None:
            self.slider.setValue(submission.priority)
        jobs = sum(entry.jobs for entry in entries)
        self.accept_button.setEnabled(submission.busy or bool(jobs))
        self.accept_button.setText(self._accept_text(jobs))
        self._show_notes()
        self._show_selection()
        self.resize_card(self._card_size())

    def _show_notes(self) -> None:
        submission = self.submission
        passed = list(submission.passed_over.values())
        self.tally.setText(self._tally_text())
        self.unticked.setText(drop_captions.unticked_line(submission.entries))
        lines = [*submission.remarks[:_REMARKS_SHOWN], drop_captions.passed_over_line(passed)]
        self.passed_over.setText("\n".join(filter(None, lines)))
        names = [*submission.remarks[_REMARKS_SHOWN:], drop_captions.passed_over_names(passed)]
        self.passed_over.setToolTip(tip("\n".join(names)))
        set_look(self.passed_over, "caution" if drop_captions.may_hide_work(passed) else "muted")
        for note in (self.tally, self.unticked, self.passed_over):
            note.setVisible(bool(note.text()))

    def _show_selection(self) -> None:
        chosen = self.files.selected_entries()
        if ticked := sum(entry.ticked for entry in chosen):
            self.leave_out.setText(counted(ticked, tr("Leave out"), tr("Leave out {} files")))
        else:
            self.leave_out.setText(counted(len(chosen), tr("Put in"), tr("Put in {} files")))
        self.leave_out.setVisible(bool(chosen))

    def _card_size(self) -> QSize:
        entries = self.submission.entries
        if self.files.is_tree and len(entries) > 1:
            return QSize(1160, 760 if self.form.is_unfolded else 680)
        if self.form.is_unfolded:
            height = 760
        elif len(entries) > 1:
            height = 640
        else:
            troubled = any(entry.error or entry.warnings or entry.remarks for entry in entries)
            height = 610 if troubled or self.passed_over.text() else 540
        return QSize(1060 if len(entries) > 1 else 720, height)

    def _accept_text(self, jobs: int) -> str:
        if self._seen is not None:
            return tr("Checking…")
        if self.submission.editing:
            return tr("Save")
        if jobs > 1:
            return tr("Queue {} jobs").format(f"{jobs:,}")
        warned = any(entry.warnings for entry in self.submission.entries if not entry.error)
        if len(self.submission.entries) > 1 and not warned:
            return tr("Queue 1 job") if jobs else tr("Nothing to queue")
        return tr("Queue it anyway") if warned else tr("Queue it")

    def _tally_text(self) -> str:
        if len(self.submission.entries) <= 1:
            return "" if self.submission.entries else tr("Looking at what you dropped…")
        entries = self.submission.ticked
        checking = sum(entry.drafting for entry in entries)
        warned = sum(entry.ready and bool(entry.warnings) for entry in entries)
        refused = sum(not entry.jobs for entry in entries)
        return joined(
            tr("{} ready").format(f"{self._ready():,}"),
            tr("{} being checked").format(f"{checking:,}") if checking else "",
            counted(warned, tr("1 has a warning"), tr("{} have warnings")) if warned else "",
            tr("{} cannot be queued and will be left out").format(refused) if refused else "",
        )

    def _edit_route(self) -> None:
        entry = self.files.current_entry
        if entry is not None and entry.draft is not None:
            editor = RouteEditor(self.session, self.form.catalog, entry.draft)
            editor.chosen.connect(self._use_stops)
            self.open_over(editor)

    def _use_stops(self, stops: list[RouteStop], saved_as: str) -> None:
        self.form.use_stops(stops, saved_as)
        self.session.spawn(self._load_catalog())

    def _edit_presets(self) -> None:
        entry = self.files.current_entry
        if entry is None or (draft := entry.draft) is None:
            return
        request, usual = entry.request, Sample()
        sample = Sample(
            file=os.path.splitext(os.path.basename(request.file))[0].rstrip("#._- ") or usual.file,
            project=request.project or usual.project,
            fields=request.fields,
            width=draft.width or usual.width,
            height=draft.height or usual.height,
            picture=draft.picture,
        )
        editor = PresetEditor(
            self.session, self.form.catalog, sample, "".join(request.presets[-1:])
        )
        editor.saved.connect(lambda name: self._use_preset(name, editor.start_from.value))
        self.open_over(editor)

    def _use_preset(self, name: str, in_place_of: str) -> None:
        going = (name.casefold(), in_place_of.casefold())
        others = [each for each in self.form.presets.value if each.casefold() not in going]
        self.form.forget_forms()
        self.form.choose_presets([*others, name])
        self.submission.draft_again()
        self.session.spawn(self._load_catalog())
