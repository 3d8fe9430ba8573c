"""Watch folders: changing them, and listing what one of them holds."""

import os
from typing import Literal, NamedTuple

from PySide6.QtCore import QObject, Signal

from prioq_gui.api import protocol
from prioq_gui.api.filtering import is_query
from prioq_gui.api.views import QueueStatus
from prioq_gui.api.watches import WatchContents, WatchedFile, WatchRule, WatchView
from prioq_gui.client.blocking import caller_environment
from prioq_gui.common.errors import BadInputError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.formatting import counted, joined, moment, tr
from prioq_gui.models.refresher import Refresher

FILES_LISTED = 200


class WatchRow(NamedTuple):
    kind: Literal["heading", "waiting", "arriving", "skipped"]
    text: str
    note: str
    path: str = ""


def watches_in(status: QueueStatus | None) -> list[WatchView]:
    return status.watches if status else []


def describe_watch(watch: WatchView) -> str:
    return joined(
        tr("{} arriving").format(f"{watch.arriving:,}") if watch.arriving else "",
        tr("{} waiting").format(f"{watch.waiting:,}") if watch.waiting else "",
        counted(watch.taken, tr("1 job made"), tr("{} jobs made")),
        tr("{} skipped").format(f"{watch.skipped:,}") if watch.skipped else "",
        tr("next batch {}").format(moment(watch.next_time)) if watch.next_time else "",
    )


class WatchModel(QObject):
    rows_changed = Signal()

    def __init__(self, connection: QueueConnection) -> None:
        super().__init__()
        self._connection = connection
        self._watch: int | None = None
        self._typed = ""
        self.rows: list[WatchRow] = []
        self.matching = 0
        self.query_error = ""
        self._contents = Refresher(connection, self._fetch, rest=0.3)

    def select(self, watch: int | None, typed: str) -> None:
        self._watch, self._typed = watch, typed.strip()
        self._contents.request()

    async def add(self, rule: WatchRule, new_only: bool) -> int:
        return await self._connection.send(protocol.AddWatch(rule, caller_environment(), new_only))

    async def change(self, watch: int, rule: WatchRule) -> None:
        await self._connection.send(protocol.SetWatch(watch, rule))

    async def remove(self, watch: int) -> None:
        await self._connection.send(protocol.RemoveWatch(watch))

    async def send_now(self, watch: int) -> list[int]:
        return await self._connection.send(protocol.EmitWatch(watch))

    async def drop(self, watch: int, path: str = "", typed: str = "") -> list[str]:
        """Take one file off the list, or all that match what was typed."""
        request = protocol.DropFromWatch(watch, _query(typed), paths=[path] if path else None)
        dropped = await self._connection.send(request)
        self._contents.request()
        return dropped

    async def _fetch(self) -> None:
        contents, self.query_error = WatchContents(groups=[], arriving=[], skipped=[]), ""
        if self._watch is not None:
            try:
                view = protocol.ViewWatch(self._watch, _query(self._typed), limit=FILES_LISTED)
                contents = await self._connection.send(view)
            except BadInputError as error:
                self.query_error = str(error) if self._typed else ""
        self.matching = sum(group.count for group in contents.groups)
        self.rows = _rows(contents)
        self.rows_changed.emit()


def _query(typed: str) -> str | None:
    if is_query(typed):
        return typed
    return " and ".join(f"{word.lower()!r} in lower($name)" for word in typed.split()) or None


def _rows(contents: WatchContents) -> list[WatchRow]:
    rows: list[WatchRow] = []
    if contents.arriving:
        rows.append(WatchRow("heading", tr("Arriving"), ""))
        rows += [WatchRow("arriving", *_about(file)) for file in contents.arriving]
    for group in filter(lambda group: group.count, contents.groups):
        files = counted(group.count, tr("1 file"), tr("{} files"))
        shown = (
            tr("the first {} shown").format(len(group.files))
            if group.count > len(group.files)
            else ""
        )
        rows.append(WatchRow("heading", joined(tr("Waiting"), group.name), joined(files, shown)))
        rows += [WatchRow("waiting", *_about(file)) for file in group.files]
    if contents.skipped:
        rows.append(WatchRow("heading", tr("Skipped"), ""))
        rows += [WatchRow("skipped", *_about(file)) for file in contents.skipped]
    return rows


def _about(file: WatchedFile) -> tuple[str, str, str]:
    frames = counted(file.frames, tr("1 frame"), tr("{} frames")) if file.frames else ""
    return os.path.basename(file.path), file.note or joined(frames, moment(file.time)), file.path
