"""What will leave a guest's computer, and then how far it has come."""

import os

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter

from prioq_gui.common.wording import size_text
from prioq_gui.models.formatting import counted, tr
from prioq_gui.models.sending import Sending
from prioq_gui.models.session import Session
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import column, label
from prioq_gui.ui.widgets.painted_list import PaintedList
from prioq_gui.ui.widgets.sheet import Sheet

_File = tuple[str, int]
_SIZE_WIDTH = 76
_ROWS_OF_A_SHORT_LIST = 6


class SendSheet(Sheet):
    def __init__(self, session: Session, sending: Sending) -> None:
        leaving, count = sending.leaving, len(sending.leaving.files)
        title = counted(count, tr("Send 1 file"), tr("Send {} files"))
        size = QSize(760, 340 if count <= _ROWS_OF_A_SHORT_LIST else 520)
        super().__init__(session, f"{title} ({size_text(leaving.size)})", tr("Send"), size)
        self._sending = sending
        about = tr(
            "The host, {}, needs a copy of what is listed here. Your own files are not changed."
        )
        others = counted(
            leaving.there_already, tr("It has 1 more already."), tr("It has {} more already.")
        )
        text = f"{about.format(leaving.host)} {others if leaving.there_already else ''}"
        self.files = PaintedList[_File](tr("Files to send"), 1.6, lambda file: file[0], _draw_file)
        self.files.show_items([*leaving.files.items()])
        self.set_body(column(label(text, "muted", wrap=True), self.files))
        sending.progressed.connect(self.show_progress)
        sending.ended.connect(self.dismiss)
        self.closed.connect(sending.stop)
        if sending.is_agreed:
            self.accept()

    def accept(self) -> None:
        self._sending.agree()
        self.setFocus()
        self.accept_button.setEnabled(False)
        self.close_button.setText(tr("Stop"))
        self.show_progress(tr("Sending…"))


def _draw_file(painter: QPainter, rect: QRectF, file: _File) -> None:
    folder, name = os.path.split(file[0])
    small, middle = font(0.92), Qt.TextElideMode.ElideMiddle
    half = (rect.width() - _SIZE_WIDTH) / 2
    paint.text(painter, rect.adjusted(0, 0, -half - _SIZE_WIDTH - 12, 0), name, elide=middle)
    paint.text(
        painter, rect.adjusted(half, 0, -_SIZE_WIDTH, 0), folder, "muted", small, elide=middle
    )
    paint.text(painter, rect, size_text(file[1]), "muted", small, paint.RIGHT)
