"""The state of the submit sheet: dropped files, their checks, and adding them as jobs."""

import asyncio
import os
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from prioq_gui.api import protocol
from prioq_gui.api.job_request import DEFAULT_PRIORITY, Existing, JobRequest
from prioq_gui.api.routes import Value
from prioq_gui.api.views import Draft, JobDetail
from prioq_gui.client.blocking import caller_environment
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.pictures import THUMBNAIL, decode_picture
from prioq_gui.models.preferences import Preferences

_DRAFTS_AT_ONCE = 4


class LastChoices(Struct, kw_only=True):
    """The choices last made for a kind of file. "Replace them" is never remembered."""

    priority: int | float = DEFAULT_PRIORITY
    route: str = ""
    deliver: str = ""
    project: str = ""
    existing: Existing = "version"
    settings: dict[str, Value] = {}


@dataclass(eq=False)
class SubmissionEntry:
    request: JobRequest
    fresh: bool = True  # straight from a drop, so the last choices for its kind apply
    draft: Draft | None = None  # the last that worked, so that a wrong edit can be put right
    error: str = ""
    picture: QImage = field(default_factory=QImage)
    touched: set[str] = field(default_factory=set)  # edited, so `LastChoices` skips these
    drafting: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        return self.draft.name if self.draft else os.path.basename(self.request.file)

    @property
    def ready(self) -> bool:
        return self.drafting is None and not self.error

    @property
    def warnings(self) -> list[str]:
        return self.draft.warnings if self.draft else []


class PendingSubmission(QObject):
    changed = Signal()

    def __init__(
        self, connection: QueueConnection, preferences: Preferences, editing: JobDetail | None
    ) -> None:
        super().__init__()
        self.editing = editing
        self.priority: int | None = None  # for all entries; starts as the first remembered one
        self._connection = connection
        self._preferences = preferences
        self._environment = caller_environment()
        self._cwd = editing.cwd if editing else os.path.expanduser("~")
        self._draft_limit = asyncio.Semaphore(_DRAFTS_AT_ONCE)
        self._searches: set[asyncio.Task[None]] = set()
        self.entries: list[SubmissionEntry] = []
        if editing is not None and editing.request is not None:
            self.priority = editing.priority
            request = replace(editing.request, hold=editing.held, due=editing.due)
            self._enter([SubmissionEntry(request, fresh=False)])

    @property
    def busy(self) -> bool:
        return bool(self._searches) or any(entry.drafting for entry in self.entries)

    def take_paths(self, paths: list[str]) -> None:
        search = self._connection.spawn(self._search(paths))
        self._searches.add(search)
        search.add_done_callback(self._searched)
        self.changed.emit()

    def edit(self, entries: list[SubmissionEntry], **changes: Any) -> None:
        for entry in entries:
            before, entry.request = entry.request, replace(entry.request, **changes)
            entry.touched.update(changes)
            if entry.request != before and changes.keys() - {"due", "hold"}:
                self._redraft(entry)
        self.changed.emit()

    def check_again(self, entry: SubmissionEntry) -> None:
        """Inspect the entry's file again, in case it has been fixed."""
        self.leave_out(entry)
        self.take_paths([entry.request.file])

    def leave_out(self, entry: SubmissionEntry) -> None:
        if entry.drafting is not None:
            entry.drafting.cancel()
        self.entries.remove(entry)
        self.changed.emit()

    def abandon(self) -> None:
        for task in [*self._searches, *(entry.drafting for entry in self.entries)]:
            if task is not None:
                task.cancel()

    async def add(self) -> protocol.Added:
        """Queue the entries that passed their checks, or save the job being edited."""
        entries = [entry for entry in self.entries if entry.ready]
        for entry in entries:
            entry.request.priority = DEFAULT_PRIORITY if self.priority is None else self.priority
        requests = [entry.request for entry in entries]
        if self.editing is not None:
            return await self._connection.send(protocol.Edit(self.editing.id, requests[0]))
        add = protocol.Add(requests, os.urandom(16).hex(), self._cwd, self._environment)
        added = await self._connection.send(add)
        for entry in entries:
            if entry.fresh and entry.draft is not None:
                self._preferences.set(f"habits/{entry.draft.kind}", _choices_to_remember(entry))
        return added

    def _searched(self, search: asyncio.Task[None]) -> None:
        self._searches.discard(search)
        self.changed.emit()

    async def _search(self, paths: list[str]) -> None:
        try:
            found = await self._connection.send(protocol.FindSources(paths, self._cwd))
        except PrioQError as error:
            if len(paths) == 1 or not isinstance(error, BadInputError):
                self._enter([SubmissionEntry(JobRequest(file=paths[0]), error=str(error))])
            else:  # split the list, so that one badly encoded name does not fail the rest
                await self._search(paths[: len(paths) // 2])
                await self._search(paths[len(paths) // 2 :])
        else:
            self._enter([SubmissionEntry(JobRequest(file=path)) for path in found])

    def _enter(self, entries: list[SubmissionEntry]) -> None:
        listed = {entry.request.file for entry in self.entries}
        for entry in entries:
            if entry.request.file not in listed:
                self.entries.append(entry)
                if not entry.error:
                    self._redraft(entry)
        self.changed.emit()

    def _redraft(self, entry: SubmissionEntry) -> None:
        if entry.drafting is not None:
            entry.drafting.cancel()
        entry.drafting = self._connection.spawn(self._draft(entry))

    async def _draft(self, entry: SubmissionEntry) -> None:
        try:
            async with self._draft_limit:
                draft = await self._ask(entry.request)
                if entry.draft is None:
                    draft = await self._with_last_choices(entry, draft) if entry.fresh else draft
                    entry.picture = await decode_picture(draft.picture, THUMBNAIL)
            entry.draft, entry.error = draft, ""
        except PrioQError as error:
            if entry.draft is None and isinstance(error, BadInputError):
                entry.draft = await self._draft_elsewhere(entry.request)
            entry.error = str(error)
        entry.drafting = None
        self.changed.emit()

    async def _draft_elsewhere(self, request: JobRequest) -> Draft | None:
        """Draft with a stand-in output folder, so that a bad one still gets a form to change it."""
        try:
            draft = await self._ask(replace(request, output=str(self._connection.home.data)))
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
        request = replace(entry.request, **usual)
        try:
            draft = plain if request == entry.request else await self._ask(request)
        except BadInputError:  # its route was deleted since, say
            return plain
        entry.request = replace(entry.request, **usual)
        return draft

    async def _ask(self, request: JobRequest) -> Draft:
        editing = self.editing.id if self.editing else 0
        ask = protocol.DraftJob(request, self._cwd, self._environment, editing)
        return await self._connection.send(ask)


def belongs_to_one_file(setting: str, draft: Draft) -> bool:
    """Whether a setting applies to one file only, as a camera or an accepted risk does."""
    key = setting.rpartition(".")[2]
    return key in draft.choices or key in ("scripts", "allow_damage")


def _choices_to_remember(entry: SubmissionEntry) -> LastChoices:
    request, draft = entry.request, entry.draft
    assert draft is not None
    settings = {} if request.stops else request.settings
    return LastChoices(
        priority=request.priority,
        route=request.route,
        deliver=request.deliver,
        project=request.project,
        existing="version" if request.existing == "replace" else request.existing,
        settings={k: v for k, v in settings.items() if not belongs_to_one_file(k, draft)},
    )
