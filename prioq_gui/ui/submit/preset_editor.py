"""Change a preset, with a picture of what it would make."""

import asyncio
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from prioq_gui.api.routes import Catalog, Preset, Sample, Value
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.formatting import route_title, tr
from prioq_gui.models.pictures import decode_picture
from prioq_gui.models.preset_captions import encode_options
from prioq_gui.models.session import Session
from prioq_gui.ui.submit.option_form import OptionForm
from prioq_gui.ui.theme import color
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    Banner,
    OneLine,
    column,
    discard,
    heading,
    row,
    scrolling,
)
from prioq_gui.ui.widgets.fields import Choice, Form, Text
from prioq_gui.ui.widgets.question import Question
from prioq_gui.ui.widgets.sheet import Sheet

_GATHERING_MS = 60
_GAP = 10
_NOT_FOR_A_PRESET = ("pass_on", "slots")


class _Pictures(QWidget):
    """Side by side or one above the other, whichever shows them larger."""

    def __init__(self) -> None:
        super().__init__()
        self.images: list[QImage] = []
        self.is_outdated = False
        self.setAccessibleName(tr("The result"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def paintEvent(self, event: QPaintEvent) -> None:
        with paint.painting(self) as painter:
            area = QRectF(self.rect())
            paint.box(painter, area, 8, color("control"))
            if not (count := len(self.images)):
                return
            size, keep = self.images[0].size().toSizeF(), Qt.AspectRatioMode.KeepAspectRatio
            width, height = area.width() - 2 * _GAP, area.height() - 2 * _GAP
            beside = size.scaled((width + _GAP) / count - _GAP, height, keep)
            above = size.scaled(width, (height + _GAP) / count - _GAP, keep)
            is_beside = beside.width() > above.width()
            place = QRectF(area.topLeft(), beside if is_beside else above)
            step = (place.width() + _GAP, 0.0) if is_beside else (0.0, place.height() + _GAP)
            painter.setOpacity(0.35 if self.is_outdated else 1)
            painter.setRenderHint(painter.RenderHint.SmoothPixmapTransform)
            for at, image in enumerate(self.images):
                place.moveCenter(area.center())
                place.translate(*(each * (at - (count - 1) / 2) for each in step))
                painter.drawImage(place, image)


class PresetEditor(Sheet):
    saved = Signal(str)

    def __init__(self, session: Session, catalog: Catalog, sample: Sample, start: str = "") -> None:
        super().__init__(session, tr("Presets"), tr("Save"), QSize(1120, 760))
        self._catalog, self._sample = catalog, sample
        self._base = Preset(name="")
        self._settings: dict[str, Value] = {}
        self._trial: asyncio.Task[None] | None = None
        self.options: OptionForm | None = None
        self.start_from = Choice({e.name: route_title(e.name) for e in catalog.presets}, start)
        self.name, self.description = Text(), Text()
        top = Form()
        top.add(tr("Start from"), self.start_from)
        top.add(tr("Save as"), self.name)
        top.add(tr("Description"), self.description)
        self._fields = column(top, STRETCH, spacing=18)
        self.pictures, self.file_name, self.summary = _Pictures(), OneLine(), OneLine("muted")
        self.file_name.setFont(heading("").font())
        self.fault, self.remarks = Banner("bad"), Banner("warning")
        result = column(self.pictures, self.file_name, self.summary, self.fault, self.remarks)
        both = row(scrolling(self._fields), result, spacing=18)
        both.setStretch(0, 1)
        both.setStretch(1, 1)
        self.set_body(column(both))
        self.setFocusProxy(self.start_from)
        self._soon = QTimer(self, singleShot=True, interval=_GATHERING_MS)
        self._soon.timeout.connect(self._try)
        self.name.commit_at_pauses()
        self.name.committed.connect(lambda: self._soon.start())
        self.start_from.chosen.connect(self._load)
        self.closed.connect(self._stop_trying)
        self._load(self.start_from.value)

    def _load(self, name: str) -> None:
        base = self._base = next((e for e in self._catalog.presets if e.name == name), self._base)
        self._settings = dict(base.settings)
        self.name.setText(tr("My {}").format(name) if base.built_in else name)
        self.description.setText("" if base.built_in else base.description)
        if self.options is not None:
            discard(self.options)
        options = [e for e in encode_options(self._catalog) if e.key not in _NOT_FOR_A_PRESET]
        self.options = OptionForm(options, self._settings, {}, self._set)
        for text in self.options.findChildren(Text):
            text.commit_at_pauses()
        self._fields.insertWidget(1, self.options)
        self._soon.start()

    def _set(self, key: str, value: Value) -> None:
        self._settings[key] = value
        self._soon.start()

    def _preset(self) -> Preset:
        usual = {each.key: each.default for each in encode_options(self._catalog)}
        return replace(
            self._base,
            name=self.name.text().strip(),
            description=self.description.text().strip(),
            settings={key: value for key, value in self._settings.items() if value != usual[key]},
        )

    def _stop_trying(self) -> None:
        self._soon.stop()
        if self._trial is not None:
            self._trial.cancel()

    def _try(self) -> None:
        self._stop_trying()
        self._trial = self.session.spawn(self._show_result(self._preset()))

    async def _show_result(self, preset: Preset) -> None:
        try:
            look = await self.session.try_preset(preset, self._sample)
        except PrioQError as error:
            self.fault.set_text(str(error))
        else:
            jpegs = filter(None, (look.slate, look.picture))
            self.pictures.images = [await decode_picture(each) for each in jpegs]
            self.file_name.setText(look.name)
            self.summary.setText(look.summary)
            self.remarks.set_text("\n".join(look.warnings))
            self.fault.set_text("")
        self.pictures.is_outdated = not self.fault.isHidden()
        self.pictures.update()

    def accept(self) -> None:
        for text in self.findChildren(Text):
            text.commit()
        preset = self._preset()
        alike = (e for e in self._catalog.presets if e.name.casefold() == preset.name.casefold())
        same = next(alike, None)
        save = partial(self.run_request, partial(self._save, preset, same is not None))
        if same is None or (same is self._base and not same.built_in):
            save()
        else:
            about = tr("There is already a preset called “{}”. Queued jobs keep their settings.")
            title, about = tr("Replace the preset?"), about.format(preset.name)
            self.open_over(Question(self.session, title, about, tr("Replace"), save))

    async def _save(self, preset: Preset, replacing: bool) -> None:
        await self.session.save_preset(preset, replacing)
        self.saved.emit(preset.name)
