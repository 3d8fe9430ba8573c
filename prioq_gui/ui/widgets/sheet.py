"""A form laid over the window. Files can still be dropped, and no second event loop runs."""

import asyncio
from collections.abc import Awaitable, Callable

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPaintEvent
from PySide6.QtWidgets import QLayout, QPushButton, QWidget

from prioq_gui.common.errors import PrioQError
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets.basic import STRETCH, Banner, OneLine, button, column, discard, frame, row
from prioq_gui.ui.widgets.paint import painting
from prioq_gui.ui.widgets.sheet_body import SheetBody

_BACKDROP = QColor(8, 9, 12, 165)
_MARGIN = 16
_STOPS_OUTSIDE = 20  # of Tab, which is more than the status bar has
_PADDING = 22


class Sheet(QWidget):
    """A modal form. Enter accepts, Escape closes, and a height of 0 fits the contents."""

    closed = Signal()

    def __init__(self, session: Session, title: str, accept_text: str, size: QSize) -> None:
        super().__init__()
        self.session = session
        self._size = size
        self.body: SheetBody | None = None
        self._working = False
        self._abortable: asyncio.Task[None] | None = None
        self.is_open = True
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.title = OneLine()
        self.title.setFont(font(1.35, True))
        self.title.setText(title)
        self.problem = Banner("bad")
        self.progress = OneLine("muted")
        self.progress.hide()
        self.close_button = button(tr("Cancel"), self.dismiss)
        self.accept_button = button(accept_text, self.accept, "primary")
        self.footer = row(STRETCH, self.close_button, self.accept_button)
        self._stack = column(
            self.title, self.problem, self.progress, self.footer, spacing=14, margins=(_PADDING, 18)
        )
        self.card = frame(self._stack, "sheet")
        self.card.setParent(self)
        self.card.installEventFilter(self)

    def set_body(self, body: QLayout) -> None:
        self.body = SheetBody(body)
        self.body.needs_changed.connect(self._place_card)
        self._stack.insertWidget(1, self.body, 1)

    def resize_card(self, size: QSize) -> None:
        self._size = size
        self._place_card()

    def accept(self) -> None:
        self.dismiss()

    def dismiss(self) -> None:
        if self.is_open:
            self.is_open = False
            if self._abortable is not None:
                self._abortable.cancel()
            self.closed.emit()
            discard(self)

    def show_progress(self, text: str) -> None:
        if self.is_open:
            self.progress.setText(text)
            self.progress.setVisible(bool(text))

    def run_request(
        self,
        work: Callable[[], Awaitable[object]],
        then_close: bool = True,
        abortable: bool = False,
    ) -> None:
        """Run `work`, then close. If the queue refuses, stay open and show the reason.

        Closing the sheet gives up work that is `abortable`.
        """

        async def run() -> None:
            try:
                await work()
            except PrioQError as error:
                if not self.is_open:
                    raise
                self.problem.set_text(str(error))
            else:
                self._abortable = None
                if then_close:
                    self.dismiss()
            finally:
                self._working = False
                self.show_progress("")

        if not self._working:
            self._working = True
            self.problem.set_text("")
            task = self.session.spawn(run())
            self._abortable = task if abortable else None

    def open_over(self, sheet: "Sheet") -> None:
        sheet_stack = self.parent()
        assert isinstance(sheet_stack, SheetStack)
        sheet_stack.present(sheet)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            focused = self.focusWidget()
            (focused if isinstance(focused, QPushButton) else self.accept_button).click()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab stays in the sheet. The status bar is live, and one key there can arm a shutdown."""
        if self.hasFocus() and forward:  # so that the first field is next
            self.accept_button.setFocus()
        for _ in range(_STOPS_OUTSIDE + 1):
            super().focusNextPrevChild(forward)
            if (focused := self.window().focusWidget()) is not None and self.isAncestorOf(focused):
                break
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            painter.fillRect(self.rect(), _BACKDROP)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show):
            self._place_card()
        return super().event(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._place_card()
        return False

    def _place_card(self) -> None:
        width = min(self._size.width(), self.width() - 2 * _MARGIN)
        natural = max(
            self._stack.totalHeightForWidth(width), self._stack.totalMinimumSize().height()
        )
        natural += self.body.natural_height(width - 2 * _PADDING - 2) if self.body else 0
        height = min(self._size.height() or natural, self.height() - 2 * _MARGIN)
        left, top = (self.width() - width) // 2, (self.height() - height) // 2
        self.card.setGeometry(left, top, width, height)


class SheetStack(QWidget):
    """Holds the window's contents, and keeps the keyboard inside the top sheet."""

    covered_changed = Signal()

    def __init__(self, contents: QWidget) -> None:
        super().__init__()
        self._contents = contents
        self.sheets: list[Sheet] = []
        self.setLayout(column(contents))

    def present(self, sheet: Sheet) -> None:
        self.sheets.append(sheet)
        sheet.setParent(self)
        sheet.setGeometry(self.rect())
        sheet.closed.connect(self._uncover)
        sheet.show()
        self._enable_top()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            for sheet in self.sheets:
                sheet.setGeometry(self.rect())
        return super().event(event)

    def _uncover(self) -> None:
        self.sheets = [sheet for sheet in self.sheets if sheet.is_open]
        self._enable_top()

    def _enable_top(self) -> None:
        top: QWidget = self.sheets[-1] if self.sheets else self._contents
        top.setEnabled(True)
        top.setFocus()
        for layer in (self._contents, *self.sheets):
            layer.setEnabled(layer is top)
        self.covered_changed.emit()
