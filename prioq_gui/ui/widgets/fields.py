"""Controls for forms. None of them takes the mouse wheel, which is for scrolling."""

import os
import re
from collections.abc import Mapping

from PySide6.QtCore import QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QLineEdit,
    QSlider,
    QStyledItemDelegate,
    QWidget,
)

from prioq_gui.models.formatting import tr
from prioq_gui.ui.widgets import file_dialogs, paint
from prioq_gui.ui.widgets.basic import button, column, label, row, tip

_LABEL_WIDTH = 128
_WIDEST_LIST = 800
_TYPING_PAUSE_MS = 350


class Choice(QComboBox):
    chosen = Signal(str)

    def __init__(self, choices: Mapping[str, str] | None = None, value: str = "") -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setItemDelegate(QStyledItemDelegate(self))  # the default one ignores the theme
        self.setMaxVisibleItems(16)
        self.activated.connect(self._announce)
        self.set_choices(choices or {}, value)

    @property
    def value(self) -> str:
        return str(self.currentData() or "")

    def set_choices(self, choices: Mapping[str, str], value: str) -> None:
        listed = [(self.itemData(at), self.itemText(at)) for at in range(self.count())]
        wanted = dict(choices) if value in choices or not value else {**choices, value: value}
        if listed != list(wanted.items()):
            self.clear()
            for key, text in wanted.items():
                self.addItem(text, key)
        self.setCurrentIndex(max(self.findData(value), 0))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 8, _WIDEST_LIST))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _announce(self) -> None:
        self.chosen.emit(self.value)


class Number(QDoubleSpinBox):
    """A spin box. `lowest_means` is shown in place of the lowest value, such as "No limit"."""

    def __init__(
        self, low: float, high: float, value: float, decimals: int = 0, lowest_means: str = ""
    ) -> None:
        self._highest_means = ""
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setDecimals(decimals)
        self.setRange(low, high)
        self.setValue(value)
        self.setSpecialValueText(lowest_means)
        self.setKeyboardTracking(False)

    def stepBy(self, steps: int) -> None:
        """From "128 samples", which stands for the lowest value, a step leads to 127 or 129."""
        if (own := self._own_value()) is not None:
            self.setValue(own)
        super().stepBy(steps)

    def stepEnabled(self) -> QDoubleSpinBox.StepEnabledFlag:
        flags = QDoubleSpinBox.StepEnabledFlag
        both = flags.StepUpEnabled | flags.StepDownEnabled
        return super().stepEnabled() if self._own_value() is None else both

    def _own_value(self) -> float | None:
        found = re.match(r"\d[\d,]*(\.\d+)?", self.specialValueText())
        return (
            float(found[0].replace(",", "")) if found and self.value() == self.minimum() else None
        )

    def show_highest_as(self, text: str) -> None:
        self._highest_means = text
        self.lineEdit().setText(self.textFromValue(self.value()))

    def textFromValue(self, value: float) -> str:
        if self._highest_means and value == self.maximum():
            return self._highest_means
        text = super().textFromValue(value)
        return text.rstrip("0").rstrip(self.locale().decimalPoint()) if self.decimals() else text

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Text(QLineEdit):
    """Reports an edit once it is finished, and is not overwritten while it is being typed."""

    committed = Signal(str)

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, placeholderText=placeholder)
        self.editingFinished.connect(self.commit)

    def commit(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.committed.emit(self.text().strip())

    def commit_at_pauses(self) -> None:
        """Report an edit whenever the typing stops for a moment."""
        pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        pause.timeout.connect(self.commit)
        self.textEdited.connect(lambda: pause.start())

    def follow(self, text: str) -> None:
        if not self.isModified() and text != self.text():
            self.setText(text)


class Folder(QWidget):
    def __init__(self, path: str = "", placeholder: str = "") -> None:
        super().__init__()
        self.text = Text(path, placeholder)
        self.setLayout(row(self.text, button(tr("Choose…"), self._browse), spacing=6))
        self.setFocusProxy(self.text)

    def _browse(self) -> None:
        file_dialogs.choose_folder(
            self, self.text.text() or self.text.placeholderText(), self._take
        )

    def _take(self, path: str) -> None:
        self.text.setText(path)
        self.text.committed.emit(path)


class File(Folder):
    def _browse(self) -> None:
        start = os.path.dirname(self.text.text())
        file_dialogs.choose_file(self, start, self._take)


def with_browse(program: str, field: Text) -> QWidget:
    both = QWidget()
    browse = button(
        tr("Browse…"), lambda: file_dialogs.choose_program(both, program, field.setText)
    )
    browse.setAccessibleName(tr("Browse for {}").format(program))
    both.setLayout(row(field, browse, spacing=6))
    both.setFocusProxy(field)
    return both


class InvitationBox(QFrame):
    """An invitation to copy, hidden until there is one."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setProperty("look", "note")
        self.about, self.text = label(wrap=True), QLineEdit(readOnly=True)
        self.text.setAccessibleName(name)
        self._copy = button(tr("Copy"), self._to_clipboard, "primary")
        self.setLayout(column(self.about, row(self.text, self._copy), margins=(12, 10)))
        self.hide()

    def reveal(self, text: str, about: str) -> None:
        self.about.setText(about)
        self.text.setText(text)
        self.text.setCursorPosition(0)
        self._copy.setText(tr("Copy"))
        self.show()
        self._copy.setFocus()

    def _to_clipboard(self) -> None:
        QApplication.clipboard().setText(self.text.text())
        self._copy.setText(tr("Copied"))


class PrioritySlider(QSlider):
    """Looks and drags like the slider in a row."""

    def __init__(self, priority: int, ceiling: int = paint.TOP_PRIORITY) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setRange(0, ceiling)
        self.setValue(priority)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(tr("Priority"))
        self.setToolTip(tr("10 goes first, 0 goes last"))

    def sizeHint(self) -> QSize:
        return QSize(220, 28)

    def paintEvent(self, event: QPaintEvent) -> None:
        with paint.painting(self) as painter:
            paint.priority_slider(painter, QRectF(self.rect()), self.value(), self.hasFocus())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setValue(paint.priority_at(QRectF(self.rect()), event.position().x()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Form(QFormLayout):
    def __init__(self) -> None:
        super().__init__()
        self.setContentsMargins(0, 0, 0, 0)
        self.setHorizontalSpacing(12)
        self.setVerticalSpacing(8)
        self.setFieldGrowthPolicy(self.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, name: str, field: QWidget, help_text: str = "") -> None:
        caption = label(name, "muted")
        caption.setWordWrap(True)
        caption.setFixedWidth(_LABEL_WIDTH)
        caption.setMinimumHeight(field.sizeHint().height())
        if name:
            (field.focusProxy() or field).setAccessibleName(name)
        if help_text:
            field.setAccessibleDescription(help_text)
            for widget in (caption, field):
                widget.setToolTip(tip(help_text))
        self.addRow(caption, field)
