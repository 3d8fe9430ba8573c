"""Setting up a watch folder."""

import os

from msgspec.structs import replace
from PySide6.QtCore import QSize, Signal

from prioq_gui.api.routes import Catalog
from prioq_gui.api.watches import GROUPINGS, WatchRule, WatchView
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_fields, parse_names, parse_seconds
from prioq_gui.models.formatting import route_title, tr
from prioq_gui.models.preset_captions import preset_choices
from prioq_gui.models.session import Session
from prioq_gui.models.watching import WatchModel
from prioq_gui.ui.submit.entry_form import existing_choices
from prioq_gui.ui.widgets.basic import STRETCH, check_box, column, heading, row, scrolling
from prioq_gui.ui.widgets.fields import Choice, Folder, Form, Number, PrioritySlider, Text
from prioq_gui.ui.widgets.sheet import Sheet
from prioq_gui.ui.widgets.ticks import Toggles

_MOST_FILES = 1_000_000
_PRESETS_ACROSS = 3
_OWN_GROUPING = "$"


class WatchSheet(Sheet):
    added = Signal(int)

    def __init__(
        self, session: Session, watch_model: WatchModel, catalog: Catalog, watch: WatchView | None
    ) -> None:
        title = tr("Change the watch folder") if watch else tr("Watch a folder")
        super().__init__(
            session, title, tr("Save") if watch else tr("Start watching"), QSize(1080, 640)
        )
        self._watch_model, self._watch = watch_model, watch
        self._rule = watch.rule if watch else WatchRule(folder="")
        fields = self._job_fields(catalog)
        jobs = column(heading(tr("Jobs")), fields, STRETCH)
        pace = column(heading(tr("Pace")), self._pace_fields(), STRETCH)
        both = row(jobs, pace, spacing=28)
        both.setStretch(0, 1)
        both.setStretch(1, 1)
        self.set_body(column(scrolling(both)))
        fields.setRowVisible(self.take_existing, watch is None)
        self._show_what_applies()

    def _job_fields(self, catalog: Catalog) -> Form:
        rule, form, status = self._rule, Form(), self.session.queue_copy.status
        self.folder = Folder(rule.folder)
        self.folder.setEnabled(self._watch is None)
        self.take_existing = check_box(tr("Also take the files already there"), checked=True)
        routes = {route.name: route_title(route.name) for route in catalog.routes}
        self.route = Choice({"": tr("The usual one for each file")} | routes, rule.route)
        self.presets = Toggles(_PRESETS_ACROSS)
        self.presets.show_choices(preset_choices(catalog), rule.presets)
        is_kept = self._watch is None or rule.keeps_folders
        self.keep_folders = check_box(tr("Keep the subfolders"), checked=is_kept)
        self.priority = PrioritySlider(int(rule.priority))
        self.output = Folder(rule.output, tr("The usual place"))
        self.existing = Choice(existing_choices(), rule.existing)
        self.project = Text(rule.project)
        typed = ", ".join(map("=".join, rule.fields.items()))
        self.fields = Text(typed, tr("Such as client=ACME"))
        lanes = {lane.name: lane.name for lane in status.lanes} if status else {}
        self.lane = Choice({"": tr("None")} | lanes, rule.lane)
        self.hold = check_box(tr("Add the jobs on hold"), checked=rule.hold)
        self.scripts = check_box(tr("Take files that can hold scripts"), checked=rule.allow_scripts)
        self.scripts.setToolTip(tr("Whoever can save in the folder can then run anything here."))
        form.add(tr("Folder to watch"), self.folder)
        form.add("", self.take_existing)
        form.add(tr("Route"), self.route)
        form.add(tr("Presets"), self.presets, tr("Each makes a movie of its own."))
        form.add(tr("Priority"), self.priority)
        form.add(tr("Output folder"), self.output)
        form.add("", self.keep_folders, tr("Repeat the watched folder's subfolders there."))
        form.add(tr("If files exist"), self.existing)
        form.add(tr("Project"), self.project)
        form.add(tr("Fields"), self.fields, tr("A file's name can use one, as {client}."))
        form.add(tr("Lane"), self.lane)
        form.add("", self.hold)
        form.add("", self.scripts)
        return form

    def _pace_fields(self) -> Form:
        rule, form = self._rule, Form()
        self._pace = form
        self.quiet = Text(_seconds_text(rule.quiet))
        whens = {
            "now": tr("As soon as they are whole"),
            "timer": tr("In batches, on a timer"),
            "asked": tr("Only when I press Send now"),
        }
        self.when = Choice(
            whens, "timer" if rule.interval > 0 else "asked" if rule.interval else "now"
        )
        self.interval = Text(_seconds_text(rule.interval if rule.interval > 0 else 600))
        ready_made = rule.group_by in GROUPINGS
        groupings = {key: tr(text) for key, (text, _) in GROUPINGS.items()}
        groupings[_OWN_GROUPING] = tr("An expression of my own")
        self.group_by = Choice(groupings, rule.group_by if ready_made else _OWN_GROUPING)
        self.expression = Text("$parts[1]" if ready_made else rule.group_by)
        self.batch = Number(0, _MOST_FILES, rule.batch or 0, 0, tr("All that wait"))
        self.capacity = Number(0, _MOST_FILES, rule.capacity or 0, 0, tr("No limit"))
        self.newest_only = check_box(tr("A newer save replaces the waiting one"))
        self.newest_only.setChecked(not rule.every_save)
        self.repeat = check_box(tr("Send files again, in rotation"), checked=rule.repeat)
        form.add(
            tr("Unchanged for"),
            self.quiet,
            tr("How long a file must be left alone before it is taken"),
        )
        form.add(tr("Send files"), self.when)
        form.add(tr("Every"), self.interval, tr("Such as 90 s, 10 min or 2 h"))
        form.add(tr("Group by"), self.group_by)
        form.add(tr("Expression"), self.expression, tr("$parts[1] is the second part of the name"))
        form.add(tr("Files in a batch"), self.batch, tr("From each group"))
        form.add(
            tr("Most waiting"),
            self.capacity,
            tr("In each group. The oldest is then dropped, and listed as skipped."),
        )
        form.add("", self.newest_only)
        form.add("", self.repeat)
        self.when.chosen.connect(self._show_what_applies)
        self.group_by.chosen.connect(self._show_what_applies)
        return form

    def _show_what_applies(self) -> None:
        self._pace.setRowVisible(self.interval, self.when.value == "timer")
        self._pace.setRowVisible(self.expression, self.group_by.value == _OWN_GROUPING)
        self._pace.setRowVisible(self.repeat, self.when.value != "now")

    def accept(self) -> None:
        self.run_request(self._save)

    def _interval(self) -> float:
        if self.when.value == "timer":
            return parse_seconds(self.interval.text())
        return -1 if self.when.value == "asked" else 0

    async def _save(self) -> None:
        folder = os.path.expanduser(self.folder.text.text().strip())
        if not os.path.isabs(folder):
            raise BadInputError(tr("Choose the folder to watch."))
        output = os.path.expanduser(self.output.text.text().strip())
        when, own = self.when.value, self.group_by.value == _OWN_GROUPING
        rule = replace(
            self._rule,
            folder=folder,
            route=self.route.value,
            presets=self.presets.value,
            keep_folders=self.keep_folders.isChecked(),
            priority=self.priority.value(),
            output=os.path.join(folder, output) if output else "",
            existing=self.existing.value,
            project=self.project.text().strip(),
            fields=parse_fields(parse_names([self.fields.text()]))
            if self.fields.isModified()
            else self._rule.fields,
            lane=self.lane.value,
            hold=self.hold.isChecked(),
            allow_scripts=self.scripts.isChecked(),
            quiet=parse_seconds(self.quiet.text()),
            interval=self._interval(),
            group_by=self.expression.text() if own else self.group_by.value,
            batch=int(self.batch.value()) or None,
            capacity=int(self.capacity.value()) or None,
            every_save=not self.newest_only.isChecked(),
            repeat=self.repeat.isChecked() and when != "now",
        )
        if self._watch is not None:
            await self._watch_model.change(self._watch.id, rule)
        else:
            watch = await self._watch_model.add(rule, new_only=not self.take_existing.isChecked())
            if self.is_open:
                self.added.emit(watch)


def _seconds_text(seconds: float) -> str:
    """Format a duration exactly, in a form that `parse_seconds` reads back."""
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds and not seconds % size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.10g} s"
