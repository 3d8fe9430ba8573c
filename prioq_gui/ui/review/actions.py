"""Everything that the viewer can do, for its menus, buttons and keys alike."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace
from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from prioq_gui.api.review import Channel
from prioq_gui.api.shots import can_be_approved
from prioq_gui.models.formatting import tr
from prioq_gui.models.review import landmarks
from prioq_gui.models.review.comparison import Mode
from prioq_gui.models.review.cut import Shot

if TYPE_CHECKING:
    from prioq_gui.ui.review.window import Viewer

MOST_STOPS = 16.0
_STOPS_A_STEP, _WIPE_STEP, _LONG_STEP = 0.5, 0.05, 10


class ViewerActions(QObject):
    def __init__(self, viewer: "Viewer") -> None:
        super().__init__(viewer)
        self._viewer, self._viewing, self._player = viewer, viewer.viewing, viewer.viewing.player
        self._all: list[QAction] = []
        bar = viewer.menuBar()
        self._fill_file(bar.addMenu(tr("&File")))
        self._fill_play(bar.addMenu(tr("&Play")))
        self._fill_view(bar.addMenu(tr("&View")))
        self._fill_compare(bar.addMenu(tr("&Compare")))
        self._fill_review(bar.addMenu(tr("&Review")))

    def update_actions(self) -> None:
        """All are off under a sheet, so that its fields get the keys."""
        viewer, rights = self._viewer, self._viewer.session.rights
        job, here = viewer.job, self._viewing.here
        may_write = job is not None and rights.may_change(job)
        allowed = {
            self.export_movie: rights.may_add,
            self.open_scene: job is not None and job.samples > 0,
            self.pen: may_write,
            self.write: may_write,
            self.approve: rights.may_supervise and job is not None and can_be_approved(job),
            self.send_back: rights.may_supervise,
            self.clear_review: rights.may_supervise and here and here[0].view.review,
            self.render_changes: may_write and job is not None and job.samples > 0,
        }
        for action in self._all:
            is_allowed = action not in allowed or bool(here and allowed[action])
            action.setEnabled(is_allowed and not viewer.sheet_stack.sheets)

    def _fill_file(self, menu: QMenu) -> None:
        add, files = partial(self._add, menu), self._viewer.files
        self.export_movie = add(tr("Export as one movie…"), "Ctrl+E", files.export_movie)
        add(tr("Export as an OpenTimelineIO file…"), "Ctrl+Shift+E", files.export_timeline)
        add(tr("Export the notes as CSV…"), "", files.export_notes)
        menu.addSeparator()
        add(tr("Open in another player"), "Ctrl+P", files.open_in_player)
        self.open_scene = add(tr("Open in Blender"), "Ctrl+Shift+B", files.open_scene)
        menu.addSeparator()
        add(tr("Viewer settings…"), "Ctrl+,", files.open_settings)
        add(tr("Close the viewer"), "Ctrl+W", self._viewer.close)

    def _fill_play(self, menu: QMenu) -> None:
        add, player = partial(self._add, menu), self._player
        self.play = add(tr("Play or stop"), "Space", lambda: player.play(int(not player.speed)))
        add(tr("Play backwards, or faster"), "J", partial(player.shuttle, -1))
        add(tr("Stop"), "K", partial(player.play, 0))
        add(tr("Play forwards, or faster"), "L", partial(player.shuttle, 1))
        menu.addSeparator()
        self.back = add(tr("Previous frame"), "Left", partial(player.step, -1))
        self.forward = add(tr("Next frame"), "Right", partial(player.step, 1))
        add(tr("Ten frames back"), "Shift+Left", partial(player.step, -_LONG_STEP))
        add(tr("Ten frames on"), "Shift+Right", partial(player.step, _LONG_STEP))
        add(tr("First frame"), "Home", lambda: player.seek(player.part.start))
        add(tr("Last frame"), "End", lambda: player.seek(player.part.stop - 1))
        add(tr("Previous shot"), "Up", partial(self._jump, landmarks.edges, -1, ""))
        add(tr("Next shot"), "Down", partial(self._jump, landmarks.edges, 1, ""))
        add(tr("Move this shot earlier"), "Alt+Up", partial(self._move_shot, -1))
        add(tr("Move this shot later"), "Alt+Down", partial(self._move_shot, 1))
        menu.addSeparator()
        add(tr("Mark in"), "I", self._mark_in)
        add(tr("Mark out"), "O", self._mark_out)
        add(tr("Clear the marks"), "U", partial(player.mark, None, None))
        self.loop = self._switch(menu, tr("Loop"), "Ctrl+L", player.set_loops, True)
        self.sound = self._switch(menu, tr("Sound"), "M", self._set_sound, True)

    def _fill_view(self, menu: QMenu) -> None:
        add, canvas = partial(self._add, menu), self._viewer.canvas
        self.fit = add(tr("Fit"), "F", partial(canvas.zoom_to, None))
        self.actual_size = add(tr("Pixel for pixel"), "1", partial(canvas.zoom_to, 1.0))
        add(tr("Zoom in"), "+ =", lambda: canvas.zoom_to(canvas.scale * 2))
        add(tr("Zoom out"), "-", lambda: canvas.zoom_to(canvas.scale / 2))
        menu.addSeparator()
        for channel, key in zip(get_args(Channel), "CRGBA", strict=True):
            add(channel_titles()[channel], key, partial(self._toggle_channel, channel))
        add(tr("Previous pass"), "PgUp", partial(self._step_layer, -1))
        add(tr("Next pass"), "PgDown", partial(self._step_layer, 1))
        menu.addSeparator()
        add(tr("Darker"), "[", partial(self._expose, -_STOPS_A_STEP))
        add(tr("Brighter"), "]", partial(self._expose, _STOPS_A_STEP))
        add(tr("Its own exposure"), "0", lambda: self._expose(-self._viewing.showing.exposure))
        menu.addSeparator()
        self.side = self._switch(menu, tr("Shots and notes"), "S", self._viewer.show_side, True)
        add(tr("Full screen"), "F11 Ctrl+F", self._viewer.toggle_full_screen)

    def _fill_compare(self, menu: QMenu) -> None:
        add, canvas = partial(self._add, menu), self._viewer.canvas
        titles: dict[Mode, tuple[str, str]] = {
            "wipe": (tr("Wipe"), "W"),
            "flip": (tr("Flip"), "X"),
            "difference": (tr("Difference"), "D"),
        }
        self.modes = {
            mode: add(*title, partial(self._compare, mode)) for mode, title in titles.items()
        }
        add(tr("With another job…"), "Shift+W", self._viewer.choose_other_job)
        add(tr("Stop comparing"), "Q", partial(self._viewing.comparison.choose, None))
        menu.addSeparator()
        add(tr("Move the wipe left"), "Alt+Left", lambda: canvas.set_wipe(canvas.wipe - _WIPE_STEP))
        add(
            tr("Move the wipe right"),
            "Alt+Right",
            lambda: canvas.set_wipe(canvas.wipe + _WIPE_STEP),
        )
        add(tr("Next changed frame"), "V", partial(self._jump_to_change, 1))
        add(tr("Previous changed frame"), "Shift+V", partial(self._jump_to_change, -1))

    def _fill_review(self, menu: QMenu) -> None:
        add, viewer = partial(self._add, menu), self._viewer
        self.next_flag = add(tr("Next flag"), "N", partial(self._jump_to_flag, 1))
        add(tr("Previous flag"), "Shift+N", partial(self._jump_to_flag, -1))
        none = tr("No frame has a note.")
        add(tr("Next note"), ".", partial(self._jump, landmarks.noted, 1, none))
        add(tr("Previous note"), ",", partial(self._jump, landmarks.noted, -1, none))
        menu.addSeparator()
        self.write = add(tr("Write a note"), "T", viewer.write_note)
        self.pen = self._switch(menu, tr("Pen"), "P", viewer.canvas.set_pen, False)
        self._switch(menu, tr("Show drawings"), "H", viewer.canvas.show_drawings, True)
        add(tr("Undo the last stroke"), "Ctrl+Z", viewer.notes.undo_stroke)
        menu.addSeparator()
        self.approve = add(tr("Approve"), "Ctrl+Return", viewer.approve)
        self.send_back = add(tr("Send back…"), "Ctrl+Backspace", viewer.ask_to_send_back)
        self.clear_review = add(tr("Take the review back"), "", viewer.clear_review)
        self.render_changes = add(tr("Render what changed"), "Ctrl+U", viewer.render_changes)

    def _add(self, menu: QMenu, text: str, keys: str, act: Callable[[], object]) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts([QKeySequence(each) for each in keys.split()])
        action.triggered.connect(lambda: act())
        self._viewer.addAction(action)  # so that its keys work while the menu bar is hidden
        self._all.append(action)
        return action

    def _switch(
        self, menu: QMenu, text: str, keys: str, act: Callable[[bool], object], on: bool
    ) -> QAction:
        action = self._add(menu, text, keys, lambda: None)
        action.setCheckable(True)
        action.setChecked(on)
        action.toggled.connect(act)
        return action

    def _jump(self, frames_of: Callable[[Shot], Iterable[int]], direction: int, none: str) -> None:
        positions = landmarks.positions_of(self._viewing.cut, frames_of)
        if (found := landmarks.next_among(positions, self._player.position, direction)) is None:
            self._viewer.toast.show_message(none or tr("There is no shot."))
            return
        if frames_of is not landmarks.edges:
            self._player.play(0)
        self._player.seek(found)

    def _jump_to_flag(self, direction: int) -> None:
        is_all = all(shot.view.is_examined for shot in self._viewing.cut.shots)
        none = tr("No frame is flagged.") if is_all else tr("No frame is flagged so far.")
        self._jump(landmarks.flagged, direction, none)

    def _jump_to_change(self, direction: int) -> None:
        is_busy = self._viewing.comparison.is_busy
        none = tr("It is still comparing.") if is_busy else tr("No frame is marked as changed.")
        self._jump(self._changed, direction, none)

    def _changed(self, shot: Shot) -> Iterable[int]:
        changes = self._viewing.comparison.changes_in(shot)
        return changes[0] if changes else (frame for span in shot.changed.spans for frame in span)

    def _move_shot(self, by: int) -> None:
        if self._viewing.here:
            jobs = [shot.job for shot in self._viewing.cut.shots]
            index = self._viewing.cut.index_at(self._player.position)
            jobs.insert(max(index + by, 0), jobs.pop(index))
            self._viewing.reorder(jobs)

    def _mark_in(self) -> None:
        here, last = self._player.position, self._player.marks[1]
        self._player.mark(here, last if last is not None and last >= here else None)

    def _mark_out(self) -> None:
        here, first = self._player.position, self._player.marks[0]
        self._player.mark(first if first is not None and first <= here else None, here)

    def _set_sound(self, on: bool) -> None:
        self._viewing.sound.is_muted = not on

    def _toggle_channel(self, channel: Channel) -> None:
        showing = self._viewing.showing
        self._viewing.show_as(
            replace(showing, channel="rgb" if showing.channel == channel else channel)
        )

    def _step_layer(self, by: int) -> None:
        showing, layers = self._viewing.showing, ["", *self._viewer.top_bar.layers]
        at = layers.index(showing.layer) if showing.layer in layers else 0
        self._viewing.show_as(replace(showing, layer=layers[(at + by) % len(layers)]))

    def _expose(self, by: float) -> None:
        stops = min(max(self._viewing.showing.exposure + by, -MOST_STOPS), MOST_STOPS)
        self._viewing.show_as(replace(self._viewing.showing, exposure=stops))

    def _compare(self, mode: Mode) -> None:
        """With nothing chosen, it takes the shot's nearest version."""
        comparison, here = self._viewing.comparison, self._viewing.here
        if comparison.against is None and here and here[0].view.versions:
            comparison.choose(here[0].view.versions[0])
        elif comparison.against is None:
            self._viewer.choose_other_job()
        comparison.set_mode(mode)


def channel_titles() -> dict[str, str]:
    return {
        "rgb": tr("Colour"),
        "r": tr("Red"),
        "g": tr("Green"),
        "b": tr("Blue"),
        "a": tr("Alpha"),
    }
