"""The dark and light themes, and the fonts and icons."""

import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication

_SMALLEST_POINTS = 10
_RESOURCES = Path(str(files("prioq_gui.resources")))
_Role = QPalette.ColorRole
_PALETTE = {
    "window": (_Role.Window,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    "field": (_Role.Base,),
    "panel": (_Role.AlternateBase,),
    "control": (_Role.Button, _Role.ToolTipBase),
    "accent": (_Role.Highlight, _Role.Link, _Role.Accent),
    "on_accent": (_Role.HighlightedText,),
    "muted": (_Role.PlaceholderText,),
}

_colors: dict[str, QColor] = {}


def color(name: str) -> QColor:
    return _colors[name]


def tinted(name: str, alpha: int) -> QColor:
    tint = QColor(_colors[name])
    tint.setAlpha(alpha)
    return tint


@cache
def icon(name: str) -> QIcon:
    return QIcon(str(_RESOURCES / "icons" / f"{name}.svg"))


@cache
def kind_icon(kind: str) -> QIcon:
    """The icon `kind-KIND.svg` for a job's kind, or a plain file's if there is none."""
    name = "kind-pictures" if kind in ("sequence", "images") else f"kind-{kind}"
    shipped_icons = (path.stem for path in (_RESOURCES / "icons").iterdir())
    return icon(name if name in shipped_icons else "kind-file")


@cache
def font(scale: float = 1.0, bold: bool = False) -> QFont:
    """The application's font at this scale. It is cached, so do not modify it."""
    scaled = QApplication.font()
    scaled.setPointSizeF(scaled.pointSizeF() * scale)
    scaled.setBold(bold)
    return scaled


def enlarge_small_type() -> None:
    QApplication.setFont(font(max(_SMALLEST_POINTS / QApplication.font().pointSizeF(), 1)))
    font.cache_clear()


class Theme(QObject):
    def __init__(self, application: QApplication, choice: str) -> None:
        super().__init__()
        self._application = application
        self.choice = choice  # "system", "dark" or "light"
        application.setStyle("Fusion")
        application.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def choose(self, choice: str) -> None:
        self.choice = choice
        self._apply()

    def _apply(self) -> None:
        system_is_light = self._application.styleHints().colorScheme() == Qt.ColorScheme.Light
        light = self.choice == "light" or (self.choice != "dark" and system_is_light)
        folder = _RESOURCES / "theme"
        values = tomllib.loads((folder / ("light.toml" if light else "dark.toml")).read_text())
        _colors.update({name: QColor(value) for name, value in values.items()})
        palette = QPalette(color("control"), color("window"))
        for name, roles in _PALETTE.items():
            for role in roles:
                palette.setColor(role, color(name))
        for role in _PALETTE["text"]:
            palette.setColor(QPalette.ColorGroup.Disabled, role, color("faint"))
        self._application.setPalette(palette)
        sheet = Template((folder / "window.qss").read_text())
        icons = (_RESOURCES / "icons").as_posix()
        self._application.setStyleSheet(sheet.substitute(values, icons=icons))
