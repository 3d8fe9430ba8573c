"""The controls above the picture, and those under its strip."""

from collections.abc import Callable
from typing import cast

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QPushButton

from prioq_gui.api.review import Version
from prioq_gui.api.review_requests import GetPixel
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.formatting import counted, joined, tr
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.review.captions import version_title
from prioq_gui.models.review.viewing import Viewing
from prioq_gui.ui.review.actions import MOST_STOPS, ViewerActions, channel_titles
from prioq_gui.ui.review.canvas import Canvas
from prioq_gui.ui.review.strip import Strip
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets.basic import OneLine, button, column, label, row, tip
from prioq_gui.ui.widgets.fields import Choice, Number

_ANOTHER_JOB, _THAT_JOB = "another", "job"


def action_button(action: QAction, text: str = "", look: str = "") -> QPushButton:
    """It follows its action, and names the action's key."""
    made = button(text or action.text(), action.trigger, look)
    made.setCheckable(action.isCheckable())
    made.setAccessibleName(action.text())
    key = action.shortcut().toString(action.shortcut().SequenceFormat.NativeText)
    made.setToolTip(tip(f"{action.text()} ({key})" if key else action.text()))

    def follow() -> None:
        made.setEnabled(action.isEnabled())
        made.setChecked(action.isChecked())

    action.changed.connect(follow)
    follow()
    return made


class TopBar(QFrame):
    def __init__(
        self,
        viewing: Viewing,
        canvas: Canvas,
        actions: ViewerActions,
        choose_job: Callable[[], None],
    ) -> None:
        super().__init__()
        self._viewing, self._canvas, self._choose_job = viewing, canvas, choose_job
        self.layers: list[str] = []
        self._shown: object = None
        self.setProperty("look", "bar")
        self.title = OneLine()
        self.title.setFont(font(1.1, True))
        self.layer, self.channel, self.against = Choice(), Choice(channel_titles()), Choice()
        self.exposure = Number(-MOST_STOPS, MOST_STOPS, 0, decimals=1)
        self.exposure.setSingleStep(0.5)
        self.exposure.setSuffix(tr(" EV"))
        self.modes = {mode: action_button(each, look="day") for mode, each in actions.modes.items()}
        fields = {
            self.layer: (tr("Pass"), 150),
            self.channel: (tr("Channel"), 92),
            self.exposure: (tr("Exposure, in stops"), 100),
            self.against: (tr("Compare with"), 168),
        }
        for field, (name, width) in fields.items():
            field.setAccessibleName(name)
            field.setToolTip(name)
            field.setFixedWidth(width)
        for mode in self.modes.values():
            mode.setCheckable(True)
        self.setLayout(row(self.title, *fields, *self.modes.values(), spacing=6, margins=(12, 6)))
        self.layer.chosen.connect(lambda layer: self._show_as(layer=layer))
        self.channel.chosen.connect(lambda channel: self._show_as(channel=channel))
        self.exposure.valueChanged.connect(lambda stops: self._show_as(exposure=stops))
        self.against.chosen.connect(self._compare)
        viewing.picture_changed.connect(self._show)

    def _show_as(self, **changes: object) -> None:
        if (showing := replace(self._viewing.showing, **changes)) != self._viewing.showing:
            self._viewing.show_as(showing)
            self._canvas.setFocus()

    def _compare(self, choice: str) -> None:
        self._canvas.setFocus()
        self._shown = None
        if choice == _ANOTHER_JOB:
            self._choose_job()
        elif choice != _THAT_JOB:
            self._viewing.comparison.choose(cast(Version, choice) or None)
        self._show()

    def _show(self) -> None:
        viewing, comparison = self._viewing, self._viewing.comparison
        if (here := viewing.here) is None:
            self.layers, self._shown = [], None
            self.title.clear()
            return
        (shot, _), loaded, showing = here, self._canvas.loaded, viewing.showing
        self.layers = loaded.facts.layers if loaded and loaded.facts else self.layers
        other, against = comparison.other_of(shot), comparison.against
        state = (shot, other, against, comparison.mode, comparison.is_flipped, showing, self.layers)
        if state == self._shown:  # as for most frames
            return
        self._shown = state
        self.title.setText(shot.view.name)
        self.layer.set_choices(
            {"": tr("Finished picture")} | _short_names(self.layers), showing.layer
        )
        self.layer.setVisible(len(self.layers) > 1 or bool(showing.layer))
        self.channel.set_choices(channel_titles(), showing.channel)
        self.exposure.setValue(showing.exposure)
        versions = [*shot.view.versions, *([against] if isinstance(against, str) else [])]
        choices: dict[str, str] = {"": tr("No comparison") if against else tr("Compare with…")}
        choices |= {version: version_title(version) for version in versions}
        if isinstance(against, int):
            choices[_THAT_JOB] = other.view.name if other else tr("Job {}").format(against)
        chosen = _THAT_JOB if isinstance(against, int) else against or ""
        self.against.set_choices(choices | {_ANOTHER_JOB: tr("Another job…")}, chosen)
        for mode, shown in self.modes.items():
            shown.setVisible(against is not None)
            shown.setChecked(mode == comparison.mode)


class PlayBar(QFrame):
    def __init__(
        self, connection: QueueConnection, viewing: Viewing, canvas: Canvas, actions: ViewerActions
    ) -> None:
        super().__init__()
        self._connection, self._viewing, self._canvas = connection, viewing, canvas
        self._place: tuple[float, float] | None = None
        self._pixels = Refresher(connection, self._fetch_pixel)
        self.setProperty("look", "bar")
        self.strip = Strip(viewing)
        self.play = action_button(actions.play, tr("Play"), "primary")
        self.play.setFixedWidth(72)
        steps = action_button(actions.back, "‹"), action_button(actions.forward, "›")  # noqa: RUF001
        self.frame, self.pixel = label(), OneLine("muted", Qt.TextElideMode.ElideRight)
        self.frame.setFixedWidth(self.fontMetrics().horizontalAdvance("Frame 000000  ×-8 "))
        self.flags = action_button(actions.next_flag, look="link")
        self.changes = label(look="muted")
        self.zoom = button("", self._toggle_zoom, "link")
        self.zoom.setToolTip(tr("Fit (F), or pixel for pixel (1)"))
        self.sound = action_button(actions.sound, look="day")
        controls = (self.play, *steps, self.frame, self.pixel, self.changes, self.flags, self.zoom)
        switches = (self.sound, action_button(actions.loop, look="day"))
        self.setLayout(
            column(self.strip, row(*controls, *switches, spacing=6), spacing=4, margins=(10, 6))
        )
        canvas.hovered.connect(self._hover)
        viewing.cut_changed.connect(self._show_cut)
        viewing.comparison.changed.connect(self._show_cut)
        viewing.picture_changed.connect(self._show_frame)
        viewing.player.changed.connect(self._show_frame)

    def _show_cut(self) -> None:
        shots = self._viewing.cut.shots
        flagged = sum(shot.flagged_count for shot in shots)
        self.flags.setText(counted(flagged, tr("1 flagged frame"), tr("{} flagged frames")))
        self.flags.setVisible(bool(flagged))
        self.sound.setVisible(any(shot.view.has_sound for shot in shots))
        found = [*filter(None, map(self._viewing.comparison.changes_in, shots))]
        count = sum(len(frames) for frames, _ in found)
        text = counted(count, tr("1 frame differs"), tr("{} frames differ"))
        self.changes.setText(tr("Comparing…") if self._viewing.comparison.is_busy else text)
        self.changes.setVisible(bool(found))

    def _show_frame(self) -> None:
        speed, here = self._viewing.player.speed, self._viewing.here
        self.play.setText(tr("Stop") if speed else tr("Play"))
        number = here[0].numbered(here[1]) if here else None
        pace = f"  ×{speed}" * (speed not in (0, 1))
        self.frame.setText(tr("Frame {}").format(number) + pace if number is not None else "")
        self.zoom.setText(tr("Fit") if self._viewing.zoom is None else f"{self._viewing.zoom:.0%}")
        self._hover(self._place)

    def _toggle_zoom(self) -> None:
        self._canvas.zoom_to(1.0 if self._viewing.zoom is None else None)

    def _hover(self, place: tuple[float, float] | None) -> None:
        self._place = place
        if place and not self._viewing.player.speed:
            self._pixels.request()
        else:
            self._show_facts()

    def _show_facts(self) -> None:
        view = self._viewing.here[0].view if self._viewing.here else None
        size = f"{view.width}×{view.height}" if view and view.width else ""
        text = joined(size, tr("{} fps").format(f"{view.fps:.5g}") if view else "")
        if text != self.pixel.text():
            self.pixel.setText(text)

    async def _fetch_pixel(self) -> None:
        viewing, comparison = self._viewing, self._viewing.comparison
        if (place := self._place) is None or viewing.here is None:
            return
        own, its = viewing.keys_at(viewing.player.position)
        is_other = comparison.is_flipped or (
            comparison.mode == "wipe" and place[0] > self._canvas.wipe
        )
        key = its if its and is_other else own
        loaded = viewing.cache.frames.get(key) if key else None
        if key is None or loaded is None or loaded.facts is None:
            self._show_facts()
            return
        pixel = await self._connection.send(GetPixel(key.clip, key.frame, place, key.showing.layer))
        values = "  ".join(
            f"{name} {value}" for name, value in zip("RGBA", pixel.values, strict=False)
        )
        if self._place and not viewing.player.speed:
            self.pixel.setText(joined(f"{pixel.x}, {pixel.y}", values))


def _short_names(layers: list[str]) -> dict[str, str]:
    """Without the view layer, if that leaves them apart."""
    short = {layer: layer.rpartition(".")[2] for layer in layers}
    return short if len({*short.values()}) == len(layers) else {layer: layer for layer in layers}
