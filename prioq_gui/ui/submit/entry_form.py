"""The submit sheet's form for one file."""

import os
from datetime import datetime
from typing import Any

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from prioq_gui.api.branches import route_line
from prioq_gui.api.routes import Catalog, Option, RouteStop, Value
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_due, parse_fields, parse_names
from prioq_gui.models.drop_captions import describe_entry
from prioq_gui.models.formatting import joined, route_title, tr
from prioq_gui.models.preset_captions import formats_line, preset_choices
from prioq_gui.models.sounds import PRESET_FOR_A_SOUND
from prioq_gui.models.submission import PendingSubmission, belongs_to_one_file
from prioq_gui.models.submission_entry import SubmissionEntry
from prioq_gui.ui.submit.option_form import OptionForm, value_text
from prioq_gui.ui.submit.stop_forms import StopForms
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    Banner,
    OneLine,
    button,
    check_box,
    column,
    frame,
    label,
    row,
    scrolling,
    set_look,
    tip,
)
from prioq_gui.ui.widgets.fields import Choice, Folder, Form, Text
from prioq_gui.ui.widgets.ticks import Segments, Toggles
from prioq_gui.ui.widgets.warning_lines import WarningLines

_EDITED = "/edited"  # stands in the route list for stops edited for this job alone
_OUTPUTS_SHOWN = 6
_PRESETS_ACROSS = 5


def existing_choices() -> dict[str, str]:
    return {
        "version": tr("Make a new version"),
        "keep": tr("Keep them, and make only what is missing"),
        "replace": tr("Replace them"),
    }


def _qualities() -> dict[str, tuple[str, str]]:
    return {
        "draft": (tr("Draft"), tr("A quick movie at half the size, in a folder of its own.")),
        "final": (tr("Final"), tr("The frames as the scene is set up.")),
        "draft_first": (tr("Draft first"), tr("A draft of every shot, and then the finals.")),
    }


class _EntryThumbnail(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.entry: SubmissionEntry | None = None
        self.setFixedSize(108, 62)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.entry is not None:
            with paint.painting(self) as painter:
                kind = self.entry.draft.kind if self.entry.draft else ""
                paint.thumbnail(painter, QRectF(self.rect()), self.entry.picture, kind)


class EntryForm(QWidget):
    route_editor_wanted = Signal()
    preset_editor_wanted = Signal()
    unfolded = Signal()

    def __init__(self, submission: PendingSubmission) -> None:
        super().__init__()
        self._submission = submission
        self.catalog = Catalog(recipes=[], routes=[])
        self.entry: SubmissionEntry | None = None
        self._built_for: object = None
        self._thumbnail, self._name, self._about = _EntryThumbnail(), OneLine(), OneLine("muted")
        self._name.setFont(font(1.15, True))
        self.put_in = button(tr("Put it in"), self._put_in, "link")
        self._again = button(tr("Check again"), self._check_again, "link")
        self.enable_option = button(tr("Turn it on"), self._enable_named_option, "link")
        self.error, self.warnings = Banner("bad", self.enable_option), WarningLines()
        self.for_all = check_box("", True)
        self._make_fields()
        self.more = button("", self._fold, "link")
        self.changed_settings = OneLine("caution")
        self._reset = button(tr("Reset"), self._reset_settings, "link")
        self._stops = StopForms()
        self._folded = frame(column(self._extras, self._stops, spacing=14))
        self._folded.hide()
        self._more_row = frame(row(self.more, self.changed_settings, self._reset))
        names = frame(column(STRETCH, self._name, self._about, STRETCH, spacing=3))
        names.setFixedHeight(self._thumbnail.height())
        top = row(self._thumbnail, names, self._again, self.put_in, spacing=12)
        top.setStretch(1, 1)
        body = column(self.warnings, self._form, self._more_row, self._folded, STRETCH, spacing=10)
        # An error stays in sight, since it may be about what is being typed far down the form.
        self.setLayout(column(top, self.error, scrolling(body), self.for_all, spacing=12))

    def _make_fields(self) -> None:
        self.frames, self.output = Text(), Folder()
        self.keep_folders = check_box(tr("Keep the subfolders"), self._submission.keep_folders)
        self.keep_folders.toggled.connect(self._submission.set_keep_folders)
        self.route, self.existing = Choice(), Choice(existing_choices())
        self.project, self.lane = Text(), Choice()
        self.needs = Text(placeholder=tr("Such as gpu"))
        self.due = Text(placeholder=tr("Such as 09:00, or tomorrow 9am"))
        self._makes = label(look="muted", wrap=True)
        self._route_row = frame(
            row(self.route, button(tr("Edit…"), self.route_editor_wanted.emit), spacing=6)
        )
        self._route_row.setFocusProxy(self.route)
        self.route.setSizePolicy(self.frames.sizePolicy())
        self._form, self._extras = Form(), Form()
        self.quality, self.format = Segments(_qualities()), Choice()
        if self._submission.editing is not None:
            self.quality.buttons["draft_first"].hide()
        self.quality.chosen.connect(self._choose_quality)
        self.format.chosen.connect(self._choose_format)
        self._form.add(tr("Quality"), self.quality)
        self.presets, self.formats = Toggles(_PRESETS_ACROSS), OneLine("muted")
        self.presets.changed.connect(self.choose_presets)
        self.edit_presets = button(tr("Set up…"), self.preset_editor_wanted.emit)
        self.edit_presets.setAccessibleName(tr("Set up presets"))
        self._presets_row = frame(row(self.presets, column(self.edit_presets, STRETCH), spacing=6))
        self._form.add(tr("Presets"), self._presets_row, tr("Each makes a movie of its own."))
        self._form.add(tr("Format"), self.format)
        self._form.add(tr("Formats"), self.formats)
        self.fields = Text(placeholder=tr("Such as client=ACME, episode=3"))
        self.fields.committed.connect(self._set_fields)
        self._form.add(tr("Fields"), self.fields, tr("A file's name can use one, as {client}."))
        self._form.add(tr("Frames"), self.frames, tr("Such as 1-100, 1-100x2 or 1, 5, 9"))
        self._form.add(tr("Route"), self._route_row)
        self._form.add(tr("Output folder"), self.output)
        self._form.add("", self.keep_folders, tr("Repeat the dropped folder's subfolders there."))
        self._form.add(tr("If files exist"), self.existing)
        self._form.add(tr("Makes"), self._makes)
        self._extras.add(tr("Project"), self.project)
        self._extras.add(tr("Due"), self.due)
        self._extras.add(
            tr("Lane"), self.lane, tr("A lane limits how many of its jobs run at once.")
        )
        self._extras.add(tr("Needs"), self.needs, tr("Only machines with these tags may run it."))
        self.needs.committed.connect(lambda text: self._edit(needs=text))
        self.frames.committed.connect(lambda text: self._edit(alone=True, frames=text))
        self.output.text.committed.connect(lambda text: self._edit(output=os.path.expanduser(text)))
        self.route.chosen.connect(self._choose_route)
        self.existing.chosen.connect(lambda choice: self._edit(existing=choice))
        self.project.committed.connect(lambda text: self._edit(project=text))
        self.lane.chosen.connect(lambda lane: self._edit(lane=lane))
        self.due.committed.connect(self._set_due)
        self.due_error = self.fields_error = ""

    @property
    def option_forms(self) -> dict[str, OptionForm]:
        return self._stops.forms

    @property
    def has_typing_error(self) -> bool:
        return bool(self.due_error or self.fields_error)

    @property
    def is_unfolded(self) -> bool:
        return not self._folded.isHidden()

    def commit(self) -> None:
        """Apply any text that is still being typed."""
        for text in self.findChildren(Text):
            text.commit()

    def show_entry(self, entry: SubmissionEntry, lanes: list[str]) -> None:
        if entry is not self.entry:
            self.commit()
            self.entry, self.due_error, self.fields_error = entry, "", ""
        request, draft = entry.request, entry.draft if entry.ticked else None
        error = entry.error if entry.ticked else ""
        self._thumbnail.entry = entry
        self._thumbnail.update()
        self._name.setText(entry.name)
        self._about.setText(describe_entry(entry))
        self.error.set_text(error or self.due_error or self.fields_error)
        self.enable_option.setVisible(self._switch_named_in(error) is not None)
        problems, remarks = ([], []) if error else (entry.warnings, entry.remarks)
        self.warnings.show_warnings(dict.fromkeys(problems, ""), remarks)
        self._again.setVisible(entry.fresh and bool(error or entry.warnings))
        self.put_in.setVisible(not entry.ticked)
        self._show_fields(entry)
        self.project.follow(request.project)
        if not self.fields_error:
            self.fields.follow(", ".join(map("=".join, request.fields.items())))
        self.needs.follow(request.needs)
        self.lane.set_choices({"": tr("None")} | {lane: lane for lane in lanes}, request.lane)
        if not self.due_error:
            self.due.follow(f"{request.due.astimezone():%Y-%m-%d %H:%M}" if request.due else "")
        set_look(self.due, "wrong" if self.due_error else "")
        alike = sum(each.ticked for each in self._submission.of_kind(entry))
        self.for_all.setText(tr("Changes apply to all {} files of this kind").format(alike))
        self.for_all.setVisible(alike > 1 and entry.ticked)
        self.more.setText(tr("▾ Fewer settings") if self.is_unfolded else tr("▸ More settings"))
        self._more_row.setVisible(draft is not None)
        self._folded.setVisible(self.is_unfolded and draft is not None)
        self._show_settings(entry)

    def _show_fields(self, entry: SubmissionEntry) -> None:
        request, draft = entry.request, entry.draft if entry.ticked else None
        has_subfolders = any(each.kept_folder for each in self._submission.entries)
        self._form.setRowVisible(
            self.keep_folders, bool(draft and request.output) and has_subfolders
        )
        self._form.setRowVisible(self.frames, draft is not None and draft.frames_editable)
        for field in (self._route_row, self.output, self.existing, self._makes):
            self._form.setRowVisible(field, draft is not None)
        self._form.setRowVisible(self.quality, draft is not None and draft.has_drafts)
        wants_fields = request.fields or self.fields_error or "--field" in entry.error
        self._form.setRowVisible(self.fields, bool(draft and (wants_fields or self.is_unfolded)))
        self._show_presets(entry)
        self._show_format(entry)
        quality = "draft" if request.draft else "draft_first" if request.draft_first else "final"
        self.quality.buttons[quality].setChecked(True)
        self.output.text.follow(request.output)
        self.output.text.setPlaceholderText(draft.folder if draft else "")
        if draft is None:
            return
        self.frames.follow(request.frames or draft.frames)
        about = {route.name: route.description for route in self.catalog.routes}
        routes = {name: joined(route_title(name), about.get(name, "")) for name in draft.routes}
        current = _EDITED if request.stops else request.route or draft.route
        name = tr("Edited for this job") if request.stops else route_title(current)
        line = route_line(draft.stops, " → ")
        self.route.set_choices(
            routes | {current: name if line == name else joined(name, line)}, current
        )
        self.existing.set_choices(existing_choices(), request.existing)
        is_below = entry.kept_folder and os.path.isabs(request.output)
        folder = os.path.normpath(request.output) if is_below else draft.folder
        made = [_short(path, folder) for path in draft.outputs if path]
        more = len(made) - _OUTPUTS_SHOWN
        rest = [tr("and {} more").format(more)] if more > 1 else made[_OUTPUTS_SHOWN:]
        self._makes.setText("\n".join([*made[:_OUTPUTS_SHOWN], *rest]))
        self._makes.setToolTip(tip("\n".join(made)) if more > 1 else "")

    def _format_option(self, entry: SubmissionEntry | None) -> tuple[RouteStop, Option] | None:
        """That of the first stop, as a video or a sequence has one."""
        if entry is None or entry.draft is None or not entry.ticked or entry.request.presets:
            return None
        stop = entry.draft.stops[0]
        return next(
            ((stop, e) for e in self._options(stop) if e.key == "format" and e.choices), None
        )

    def _show_presets(self, entry: SubmissionEntry) -> None:
        request, draft = entry.request, entry.draft if entry.ticked else None
        moves = draft is not None and (draft.frames_editable or draft.kind == "video")
        self._form.setRowVisible(self._presets_row, moves and not request.draft)
        self.presets.show_choices(preset_choices(self.catalog), request.presets)
        line = formats_line(draft.stops, self.catalog) if draft and not request.draft else ""
        self.formats.setText(line)
        self._form.setRowVisible(self.formats, bool(line and request.presets))

    def choose_presets(self, names: list[str]) -> None:
        """Settings go with the Encode stops that they were for."""
        for entry in self._targets(alone=False):
            stops, staying = entry.draft.stops if entry.draft else [], {*map(str.casefold, names)}
            going = (
                e for e in stops if e.recipe == "encode" and e.preset.casefold() not in staying
            )
            starts = tuple(_key(stop, "") for stop in going)
            kept = {k: v for k, v in entry.request.settings.items() if not k.startswith(starts)}
            self._submission.edit([entry], presets=names, settings=kept)

    def forget_forms(self) -> None:
        """Call when the settings were changed from elsewhere."""
        self._built_for = None

    def add_sound(self, path: str) -> None:
        if (entry := self.entry) is None or entry.draft is None:
            return
        self._built_for = None
        own = {k: v for k, v in entry.request.settings.items() if not k.endswith(".audio")}
        self._edit(alone=True, settings=own | {"audio": path})
        if not any(stop.recipe == "encode" for stop in entry.draft.stops):
            self._edit(alone=True, presets=[PRESET_FOR_A_SOUND])

    def _set_fields(self, text: str) -> None:
        try:
            fields, self.fields_error = parse_fields(parse_names([text])), ""
        except BadInputError as error:
            fields, self.fields_error = {}, str(error)
        self._edit(fields=fields)

    def _show_format(self, entry: SubmissionEntry) -> None:
        found = self._format_option(entry)
        self._form.setRowVisible(self.format, found is not None)
        if found is not None and not entry.drafting:
            stop, option = found
            self.format.set_choices(
                option.choices, str(stop.settings.get("format", option.default))
            )

    def _choose_format(self, value: str) -> None:
        if (found := self._format_option(self.entry)) is not None:
            self._built_for = None  # it is among the further settings too
            self._set(found[0], "format", value)

    def _choose_quality(self, quality: str) -> None:
        self._edit(draft=quality == "draft", draft_first=quality == "draft_first")

    def _options(self, stop: RouteStop) -> list[Option]:
        return next((r.options for r in self.catalog.recipes if r.name == stop.recipe), [])

    def _show_settings(self, entry: SubmissionEntry) -> None:
        stops = entry.draft.stops if entry.draft else []
        asked = entry.request.settings
        changed = [
            f"{option.label}: {value_text(option, value)}"
            for stop in stops
            for option in self._options(stop)
            if (value := asked.get(_key(stop, option.key), asked.get(option.key))) is not None
        ]
        self.changed_settings.setText(joined(*dict.fromkeys(changed)))
        self._reset.setVisible(bool(entry.request.settings))
        wanted = (
            entry,
            entry.request.route,
            entry.request.stops,
            entry.request.presets,
            [s.name for s in stops],
            self.catalog,
        )
        if (
            entry.draft is None
            or entry.drafting
            or not self.is_unfolded
            or wanted == self._built_for
        ):
            return
        self._built_for = wanted
        self._stops.show_stops(entry.draft, self._options, self._set)

    def _targets(self, alone: bool) -> list[SubmissionEntry]:
        if self.entry is None:
            return []
        for_all = self.for_all.isChecked() and not alone
        return self._submission.of_kind(self.entry) if for_all else [self.entry]

    def _edit(self, alone: bool = False, **changes: Any) -> None:
        self._submission.edit(self._targets(alone), **changes)

    def _set(self, stop: RouteStop, key: str, value: Value) -> None:
        assert self.entry is not None and self.entry.draft is not None
        for entry in self._targets(belongs_to_one_file(key, self.entry.draft)):
            settings = entry.request.settings | {_key(stop, key): value}
            self._submission.edit([entry], settings=settings)

    def _reset_settings(self) -> None:
        self._built_for = None
        self._edit(settings={})

    def _choose_route(self, name: str) -> None:
        if name == _EDITED:
            return
        route = next((route for route in self.catalog.routes if route.name == name), None)
        wanted = {(stop.recipe, stop.name) for stop in route.stops} if route else set()
        for entry in self._targets(alone=False):
            stops = entry.draft.stops if entry.draft else []
            staying = tuple(_key(stop, "") for stop in stops if (stop.recipe, stop.name) in wanted)
            kept = {k: v for k, v in entry.request.settings.items() if k.startswith(staying)}
            if entry.request.presets:
                theirs = tuple(_key(stop, "") for stop in stops if stop.preset)
                kept |= {k: v for k, v in entry.request.settings.items() if k.startswith(theirs)}
            self._submission.edit([entry], route=name, stops=[], settings=kept)

    def use_stops(self, stops: list[RouteStop], saved_as: str) -> None:
        self._built_for = None
        self._edit(route=saved_as, stops=[] if saved_as else stops, settings={}, presets=[])

    def _set_due(self, text: str) -> None:
        try:
            due, self.due_error = parse_due(text, datetime.now().astimezone()) if text else None, ""
        except BadInputError as error:
            due, self.due_error = None, str(error)
        self._submission.edit(self._targets(alone=False), due=due)

    def _switch_named_in(self, error: str) -> Option | None:
        """The on/off option that an error names, if any.

        A refused file has no settings form, so the error's banner offers to turn the option on.
        """
        options = (option for recipe in self.catalog.recipes for option in recipe.options)
        return next((o for o in options if o.type == "switch" and f'"{o.label}"' in error), None)

    def _enable_named_option(self) -> None:
        if self.entry is not None and (option := self._switch_named_in(self.entry.error)):
            self._edit(alone=True, settings=self.entry.request.settings | {option.key: True})

    def _fold(self) -> None:
        self._folded.setVisible(not self.is_unfolded)
        self.unfolded.emit()

    def _put_in(self) -> None:
        if self.entry is not None:
            self._submission.tick([self.entry], True)

    def _check_again(self) -> None:
        if self.entry is not None:
            self._submission.check_again(self.entry)


def _key(stop: RouteStop, option: str) -> str:
    return f"{stop.name}.{option}"


def _short(path: str, folder: str) -> str:
    """The path without the output folder, which the form shows just above it."""
    return path.removeprefix(folder + os.sep) if folder else path
