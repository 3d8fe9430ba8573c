"""What the viewer's File menu does."""

import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from prioq_gui.models.formatting import tr
from prioq_gui.models.review import exports
from prioq_gui.ui.jobs import other_programs
from prioq_gui.ui.settings.viewer_fields import ViewerSettingsSheet
from prioq_gui.ui.widgets import file_dialogs

if TYPE_CHECKING:
    from prioq_gui.ui.review.window import Viewer


class FileActions:
    def __init__(self, viewer: "Viewer") -> None:
        self._viewer, self._session = viewer, viewer.session

    def export_movie(self) -> None:
        async def export(path: str) -> None:
            toast = self._viewer.toast
            added = await exports.export_movie(self._session, cut, path, toast.show_message)
            queued = tr("{} is in the queue.").format(os.path.basename(path))
            toast.show_message(" ".join([queued, *added.warnings]))

        cut = self._viewer.viewing.cut
        self._ask(tr("Export as one movie"), "cut.mp4", export)

    def export_timeline(self) -> None:
        export = partial(exports.export_timeline, self._session, self._viewer.viewing.cut)
        self._ask(tr("Export the timeline"), "cut.otio", partial(self._saved, export))

    def export_notes(self) -> None:
        export = partial(exports.export_notes, self._viewer.viewing.cut)
        self._ask(tr("Export the notes"), "notes.csv", partial(self._saved, export))

    def open_in_player(self) -> None:
        if here := self._viewer.viewing.here:
            self._session.spawn(other_programs.open_in_player(self._session, here[0].job))

    def open_scene(self) -> None:
        if job := self._viewer.job:
            self._session.spawn(other_programs.open_scene(self._session, job))

    def open_settings(self) -> None:
        self._viewer.sheet_stack.present(sheet := ViewerSettingsSheet(self._session))
        sheet.closed.connect(self._viewer.viewing.plan)

    def _ask(self, title: str, name: str, export: Callable[[str], Awaitable[None]]) -> None:
        async def run(path: str) -> None:
            await export(path)

        def take(path: str) -> None:
            self._session.spawn(run(path))

        self._viewer.viewing.player.play(0)
        file_dialogs.choose_new_file(self._viewer, title, name, take)

    async def _saved(self, export: Callable[[str], Awaitable[None]], path: str) -> None:
        await export(path)
        self._viewer.toast.show_message(
            tr("Saved {}.").format(path),
            tr("Show folder"),
            lambda: self._session.spawn(file_dialogs.open_folder_of(path)),
        )
