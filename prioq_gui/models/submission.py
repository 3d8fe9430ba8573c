"""The state of the submit sheet: dropped files, their checks, and adding them as jobs."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace
from PySide6.QtCore import QObject, QTimer, Signal

from prioq_gui.api import protocol
from prioq_gui.api.found import Found, FoundSource, PassedOver, Skip
from prioq_gui.api.job_request import DEFAULT_PRIORITY, JobRequest
from prioq_gui.api.kept_folders import kept_folders
from prioq_gui.api.routes import Value
from prioq_gui.api.views import Draft, JobDetail
from prioq_gui.client.blocking import caller_environment
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.pictures import THUMBNAIL, decode_picture
from prioq_gui.models.preferences import Preferences
from prioq_gui.models.submission_entry import SubmissionEntry

_DRAFTS_AT_ONCE = 4
# Showing a change takes time for each entry, so many entries are shown less often.
_ENTRIES_A_MILLISECOND = 25
_SHOWN_AT_ONCE = 200

# They correct or lower what the dropped files say, and would spoil other files in silence.
_TRUE_OF_ONE_DROP = (
    "colour_space",
    "view",
    "alpha",
    "layer",
    "percent",
    "samples",
    "trim",
    "audio",
    "lut",
)


class LastChoices(Struct, kw_only=True):
    """The choices last made for a kind of file."""

    priority: int | float = DEFAULT_PRIORITY
    route: str = ""
    deliver: str = ""
    project: str = ""
    settings: dict[str, Value] = {}
    presets: list[str] = []
    fields: dict[str, str] = {}


class PendingSubmission(QObject):
    changed = Signal()
    listed = Signal()  # entries have come

    def __init__(
        self, connection: QueueConnection, preferences: Preferences, editing: JobDetail | None
    ) -> None:
        super().__init__()
        self.editing = editing
        self.priority: int | None = None  # for all entries; starts as the first remembered one
        self.keep_folders = True
        self.entries: list[SubmissionEntry] = []
        self.passed_over: dict[Skip, PassedOver] = {}
        self.remarks: list[str] = []
        self._connection = connection
        self._preferences = preferences
        self._environment = caller_environment()
        self._cwd = editing.cwd if editing else os.path.expanduser("~")
        self._searches: set[asyncio.Task[None]] = set()
        self._searched_paths: set[str] = set()
        self._unchecked: list[SubmissionEntry] = []  # the last is next; some may be done already
        self._checks: dict[SubmissionEntry, asyncio.Task[None]] = {}
        # By kind, an entry that is never queued. It takes the changes that are made to all, and
        # hands them on to the files that are ticked or checked later.
        self._examples: dict[str, SubmissionEntry] = {}
        self._later = QTimer(self, singleShot=True)
        self._later.timeout.connect(self.changed)
        if editing is not None and editing.request is not None:
            self.priority = editing.priority
            request = replace(editing.request, hold=editing.held, due=editing.due)
            self._enter([SubmissionEntry(request, FoundSource(request.file, 0), fresh=False)])

    @property
    def busy(self) -> bool:
        return bool(self._searches or self._checks)

    @property
    def ticked(self) -> list[SubmissionEntry]:
        return [entry for entry in self.entries if entry.ticked]

    def take_paths(self, paths: list[str]) -> None:
        self._start_search(self._search(paths))

    def of_kind(self, entry: SubmissionEntry) -> list[SubmissionEntry]:
        """What a change to all files of this one's kind must reach."""
        if entry.draft is None:
            return [entry]
        kind = entry.draft.kind
        known = [each for each in self.entries if each.draft and each.draft.kind == kind]
        return [*known, *filter(None, [self._examples.get(kind)])]

    def edit(self, entries: list[SubmissionEntry], **changes: Any) -> None:
        for entry in reversed(entries):
            before, entry.request = entry.request, replace(entry.request, **changes)
            entry.touched.update(changes)
            if entry.request != before and changes.keys() - {"due", "hold"}:
                self._redraft(entry)
        self._announce()

    def draft_again(self) -> None:
        """For when a preset has changed."""
        for entry in reversed(self.entries):
            self._redraft(entry)
        self._announce()

    def set_keep_folders(self, keep: bool) -> None:
        self.keep_folders = keep
        for entry in self.entries:
            if entry.kept_folder and entry.request.output:
                self._redraft(entry)
        self._announce()

    def tick(self, entries: list[SubmissionEntry], ticked: bool) -> None:
        """Put files in, or leave them out. Only those that are in are checked."""
        for entry in reversed(entries):
            if entry.ticked != ticked:
                entry.ticked = ticked
                self._redraft(entry)
        self._check_more()
        self.changed.emit()

    def check_first(self, entry: SubmissionEntry) -> None:
        if entry.drafting and entry not in self._checks:
            self._unchecked.append(entry)

    def check_again(self, entry: SubmissionEntry) -> None:
        """Inspect the entry's file again, in case it has been fixed."""

        async def look_again() -> None:
            # This makes the queue forget the file. A lone frame may have become a sequence, too.
            found = await self._connection.send(protocol.Survey([entry.request.file], self._cwd))
            entry.request.file, entry.draft = found.paths[0], None
            self._redraft(entry)
            self._announce()

        if entry.source.path == entry.source.root:  # a folder that was empty
            self.entries.remove(entry)
            self.take_paths([entry.request.file])
        else:
            self._start_search(look_again())

    def abandon(self) -> None:
        self._unchecked.clear()
        self._later.stop()
        for task in [*self._searches, *self._checks.values()]:
            task.cancel()

    async def add(self, on_progress: Callable[[str], None] | None = None) -> protocol.Added:
        """Queue the entries that passed their checks, or save the job being edited."""
        entries = [entry for entry in self.entries if entry.ready]
        for entry in entries:
            entry.request.priority = DEFAULT_PRIORITY if self.priority is None else self.priority
        requests = [self._in_its_folder(entry, entry.request) for entry in entries]
        if self.editing is not None:
            return await self._connection.send(protocol.Edit(self.editing.id, requests[0]))
        add = protocol.Add(requests, os.urandom(16).hex(), self._cwd, self._environment)
        added = await self._connection.send(add, on_progress)
        last = {entry.draft.kind: entry for entry in entries if entry.fresh and entry.draft}
        for kind, entry in last.items():
            self._preferences.set(f"habits/{kind}", _choices_to_remember(entry))
        return added

    def _in_its_folder(self, entry: SubmissionEntry, request: JobRequest) -> JobRequest:
        if self.keep_folders and entry.kept_folder and request.output:
            return replace(request, output=os.path.join(request.output, entry.kept_folder))
        return request

    # Finding the files

    def _start_search(self, work: Coroutine[Any, Any, None]) -> None:
        search = self._connection.spawn(work)
        self._searches.add(search)
        search.add_done_callback(self._searched)
        self.changed.emit()

    def _searched(self, search: asyncio.Task[None]) -> None:
        self._searches.discard(search)
        self.changed.emit()

    async def _search(self, paths: list[str]) -> None:
        try:
            found = await self._connection.send(protocol.Survey(paths, self._cwd, offer_all=True))
        except PrioQError as error:
            if len(paths) == 1 or not isinstance(error, BadInputError):
                source = FoundSource(paths[0], 0, paths[0])
                self._enter([SubmissionEntry(JobRequest(file=paths[0]), source, error=str(error))])
            else:  # split the list, so that one badly encoded name does not fail the rest
                await self._search(paths[: len(paths) // 2])
                await self._search(paths[len(paths) // 2 :])
        else:
            self._note(found, paths)
            self._enter([SubmissionEntry.found_as(source) for source in found.sources])

    def _note(self, found: Found, paths: list[str]) -> None:
        """Remember what a search passed over, unless these paths were dropped before."""
        if not self._searched_paths.issuperset(paths):
            self._searched_paths.update(paths)
            self.remarks += found.warnings
            for more in found.passed_over:
                known = self.passed_over.setdefault(more.why, PassedOver(more.why, 0, []))
                known.count += more.count
                known.names += more.names

    def _enter(self, entries: list[SubmissionEntry]) -> None:
        listed = {entry.request.file: entry for entry in self.entries}
        wanted = []
        for entry in entries:
            known = listed.setdefault(entry.request.file, entry)
            if known is entry:
                self.entries.append(entry)
                wanted += [] if entry.error else [entry]
            elif not entry.source.root and not known.ticked:  # dropped by itself, so it is wanted
                known.ticked = True
                wanted.append(known)
        folders = kept_folders([entry.source for entry in self.entries])
        for entry, folder in zip(self.entries, folders, strict=True):
            if entry.kept_folder != folder and entry.request.output:
                wanted.append(entry)
            entry.kept_folder = folder
        for entry in reversed(wanted):
            self._redraft(entry)
        self._check_more()
        self.listed.emit()
        self.changed.emit()

    # Checking them

    def _redraft(self, entry: SubmissionEntry) -> None:
        """Put the entry in line to be checked, if it is ticked. `_check_more` moves the line."""
        if (check := self._checks.pop(entry, None)) is not None:
            check.cancel()
        entry.drafting = entry.ticked
        if entry.ticked:
            self._unchecked.append(entry)

    def _check_more(self) -> None:
        while self._unchecked and len(self._checks) < _DRAFTS_AT_ONCE:
            entry = self._unchecked.pop()
            if entry.drafting and entry not in self._checks:
                self._checks[entry] = self._connection.spawn(self._draft(entry))

    def _announce(self) -> None:
        self._check_more()
        if len(self.entries) <= _SHOWN_AT_ONCE or not self.busy:
            self.changed.emit()
        elif not self._later.isActive():
            self._later.start(len(self.entries) // _ENTRIES_A_MILLISECOND)

    async def _draft(self, entry: SubmissionEntry) -> None:
        try:
            draft = await self._ask(entry, entry.request)
            if entry.draft is None:
                draft = await self._with_last_choices(entry, draft) if entry.fresh else draft
                entry.picture = await decode_picture(draft.picture, THUMBNAIL)
                entry.draft = draft
                if self._follow_example(entry):
                    draft = await self._ask(entry, entry.request)
            entry.draft, entry.error = draft, ""
        except PrioQError as error:
            if entry.draft is None and isinstance(error, BadInputError):
                entry.draft = await self._draft_elsewhere(entry)
                if self._follow_example(entry):
                    return await self._draft(entry)
            entry.error = str(error)
        entry.drafting = False
        del self._checks[entry]
        return self._announce()

    def _follow_example(self, entry: SubmissionEntry) -> bool:
        """Make the changes that were made to all of the entry's kind. True if that changed it."""
        if entry.draft is None or not entry.fresh:
            return False
        if (example := self._examples.get(entry.draft.kind)) is None:
            self._examples[entry.draft.kind] = SubmissionEntry(
                replace(entry.request, settings=_for_any_file(entry.request.settings, entry.draft)),
                entry.source,
                ticked=False,
                draft=entry.draft,
            )
            return False
        changes = {name: getattr(example.request, name) for name in example.touched - entry.touched}
        before, entry.request = entry.request, replace(entry.request, **changes)
        entry.touched.update(changes)
        return entry.request != before

    async def _draft_elsewhere(self, entry: SubmissionEntry) -> Draft | None:
        """Draft with a stand-in output folder, so that a bad one still gets a form to change it."""
        elsewhere = replace(entry.request, output=str(self._connection.home.data))
        try:
            draft = await self._ask(entry, elsewhere)
        except PrioQError:
            return None
        return replace(draft, folder="", outputs=[])

    async def _with_last_choices(self, entry: SubmissionEntry, plain: Draft) -> Draft:
        last_choices = self._preferences.get(f"habits/{plain.kind}", LastChoices())
        if self.priority is None:
            self.priority = int(last_choices.priority)
        usual = {
            key: value for key, value in asdict(last_choices).items() if key not in entry.touched
        }
        del usual["priority"]
        if "settings" in usual:  # an earlier release remembered more of them
            usual["settings"] = _to_remember(last_choices.settings)
        request = replace(entry.request, **usual)
        try:
            draft = plain if request == entry.request else await self._ask(entry, request)
        except BadInputError:  # its route was deleted since, say
            return plain
        entry.request = replace(entry.request, **usual)
        return draft

    async def _ask(self, entry: SubmissionEntry, request: JobRequest) -> Draft:
        editing = self.editing.id if self.editing else 0
        job = self._in_its_folder(entry, request)
        ask = protocol.DraftJob(job, self._cwd, self._environment, editing)
        return await self._connection.send(ask)


def belongs_to_one_file(setting: str, draft: Draft) -> bool:
    """Whether a setting applies to one file only, as a camera or an accepted risk does."""
    key = setting.rpartition(".")[2]
    return key in draft.choices or key in ("scripts", "allow_damage", "trim", "audio")


def _for_any_file(settings: dict[str, Value], draft: Draft) -> dict[str, Value]:
    return {key: value for key, value in settings.items() if not belongs_to_one_file(key, draft)}


def _choices_to_remember(entry: SubmissionEntry) -> LastChoices:
    request, draft = entry.request, entry.draft
    assert draft is not None
    settings = {} if request.stops else request.settings
    return LastChoices(
        priority=request.priority,
        route=request.route,
        deliver=request.deliver,
        project=request.project,
        presets=request.presets,
        fields=request.fields,
        settings=_to_remember(_for_any_file(settings, draft)),
    )


def _to_remember(settings: dict[str, Value]) -> dict[str, Value]:
    return {k: v for k, v in settings.items() if k.rpartition(".")[2] not in _TRUE_OF_ONE_DROP}
