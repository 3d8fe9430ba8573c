"""The Watch folders tab."""

import os
from collections.abc import Callable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QShowEvent
from PySide6.QtWidgets import QLineEdit, QStackedWidget

from prioq_gui.api.watches import WatchView
from prioq_gui.models.formatting import counted, duration, joined, tr
from prioq_gui.models.session import Session
from prioq_gui.models.watching import WatchModel, WatchRow, describe_watch, watches_in
from prioq_gui.ui.theme import font
from prioq_gui.ui.watch.sheet import WatchSheet
from prioq_gui.ui.widgets import file_dialogs, paint
from prioq_gui.ui.widgets.basic import STRETCH, Banner, OneLine, button, column, frame, row
from prioq_gui.ui.widgets.empty_page import EmptyPage
from prioq_gui.ui.widgets.painted_list import PaintedList, name_and_note
from prioq_gui.ui.widgets.question import Question
from prioq_gui.ui.widgets.sheet import Sheet


class WatchPage(QStackedWidget):
    def __init__(self, session: Session, present: Callable[[Sheet], None]) -> None:
        super().__init__()
        self._session, self._present = session, present
        self._watch_model = WatchModel(session.connection)
        self._awaited: int | None = None
        about = tr(
            "Whatever is saved or copied into it becomes a job, even with this window closed."
        )
        first = button(tr("Watch a folder…"), self.add_watch, "primary")
        self.addWidget(EmptyPage(tr("Let a folder feed the queue"), about, first, icons="folder"))
        self.folders = PaintedList[WatchView](tr("Watch folders"), 4, _name, _draw_watch)
        self.folders.setFixedWidth(400)
        self.title, self.about = OneLine(), OneLine("muted", Qt.TextElideMode.ElideRight)
        self.title.setFont(font(1.35, True))
        self.problem = Banner("bad")
        self.query = QLineEdit(placeholderText=tr("Filter: words, or $size > 1000000"))
        self.query.setAccessibleName(tr("Filter the waiting files"))
        self.query.setClearButtonEnabled(True)
        self.files = PaintedList[WatchRow](tr("Files"), 1.85, lambda item: item.text, _draw_row)
        self.files.when_empty = tr("No files are waiting.")
        self.drop = button(tr("Take off the list"), self._drop)
        self.drop.setEnabled(False)
        self.send = button(tr("Send now"), self._send_now, "primary")
        buttons = row(
            self.send,
            button(tr("Change…"), lambda: self._edit(self.folders.current)),
            button(tr("Show folder"), self._show_folder),
            STRETCH,
            button(tr("Stop watching"), self._stop),
        )
        parts = (
            self.title,
            self.about,
            self.problem,
            row(self.query, self.drop),
            self.files,
            buttons,
        )
        left = column(self.folders, row(button(tr("+ Watch a folder…"), self.add_watch), STRETCH))
        both = row(left, frame(column(*parts, margins=(16, 14)), "card"), spacing=14)
        both.setStretch(1, 1)
        self.addWidget(frame(both))
        session.queue_copy.status_changed.connect(self._show_watches)
        self.folders.current_changed.connect(self._show_watch)
        self.query.textChanged.connect(self._show_watch)
        self.files.current_changed.connect(self._show_rows)
        self._watch_model.rows_changed.connect(self._show_rows)

    def add_watch(self) -> None:
        self._edit(None)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_watch()

    def _edit(self, watch: WatchView | None) -> None:
        async def open_sheet() -> None:
            sheet = WatchSheet(
                self._session, self._watch_model, await self._session.catalog(), watch
            )
            sheet.added.connect(self._go_to)
            self._present(sheet)

        self._session.spawn(open_sheet())

    def _go_to(self, watch: int) -> None:
        self._awaited = watch
        self._show_watches()

    def _show_watches(self) -> None:
        watches = watches_in(self._session.queue_copy.status)
        self.setCurrentIndex(bool(watches))
        ids = [watch.id for watch in watches]
        wanted = (
            self._awaited if self._awaited in ids else getattr(self.folders.current, "id", None)
        )
        self.folders.show_items(watches, keep_one_current=True)
        if wanted is not None and wanted in ids:
            self._awaited = None if wanted == self._awaited else self._awaited
            self.folders.go_to(ids.index(wanted))
        self._show_watch()

    def _show_watch(self) -> None:
        watch = self.folders.current
        if watch is not None and self.isVisible():
            self.title.setText(watch.rule.folder)
            self.about.setText(_describe_rule(watch))
            self.send.setEnabled(bool(watch.waiting))
            self._watch_model.select(watch.id, self.query.text())

    def _show_rows(self) -> None:
        watch, watch_model = self.folders.current, self._watch_model
        picked = self.files.current
        if self.files.rows.items != watch_model.rows:
            self.files.show_items(watch_model.rows)
            self.files.go_to(watch_model.rows.index(picked) if picked in watch_model.rows else -1)
        self.problem.set_text(watch_model.query_error or (watch.problem if watch else "") or "")
        one, filtered = self._picked(), bool(self.query.text().strip())
        text = tr("Take these {} off the list").format(f"{watch_model.matching:,}")
        self.drop.setText(
            text if filtered and not one and watch_model.matching > 1 else tr("Take off the list")
        )
        self.drop.setEnabled(bool(one or (filtered and watch_model.matching)))

    def _picked(self) -> str:
        item = self.files.current
        return item.path if item is not None and item.kind == "waiting" else ""

    def _drop(self) -> None:
        async def drop(watch: int, path: str, typed: str) -> None:
            count = len(await self._watch_model.drop(watch, path, "" if path else typed))
            one, many = tr("Took 1 file off the list."), tr("Took {} files off the list.")
            self._session.actions.message_posted.emit(
                f"{counted(count, one, many)} {tr('Nothing was deleted.')}"
            )

        if (watch := self.folders.current) is not None:
            self._session.spawn(drop(watch.id, self._picked(), self.query.text()))

    def _send_now(self) -> None:
        async def send(watch: int) -> None:
            count = len(await self._watch_model.send_now(watch))
            self._session.actions.message_posted.emit(
                counted(count, tr("Queued 1 job."), tr("Queued {} jobs."))
            )

        if (watch := self.folders.current) is not None:
            self._session.spawn(send(watch.id))

    def _show_folder(self) -> None:
        if (watch := self.folders.current) is not None:
            self._session.spawn(file_dialogs.open_path(watch.rule.folder))

    def _stop(self) -> None:
        if (watch := self.folders.current) is not None:
            self._present(
                Question(
                    self._session,
                    tr("Stop watching {}?").format(_name(watch)),
                    tr("Its files stay where they are, and jobs already made go on."),
                    tr("Stop watching"),
                    lambda: self._session.spawn(self._watch_model.remove(watch.id)),
                )
            )


def _name(watch: WatchView) -> str:
    return os.path.basename(watch.rule.folder.rstrip("/\\")) or watch.rule.folder


def _describe_rule(watch: WatchView) -> str:
    rule = watch.rule
    if rule.interval > 0:
        pace = tr("a batch every {}").format(duration(rule.interval))
    else:
        pace = tr("waits for Send now") if rule.interval else tr("sends files once they are whole")
    priority = tr("priority {}").format(int(rule.priority))
    return joined(
        rule.route or ", ".join(rule.presets) or tr("Each file’s usual route"), priority, pace
    )


def _draw_watch(painter: QPainter, rect: QRectF, watch: WatchView) -> None:
    paint.thumbnail(
        painter, QRectF(rect.left(), rect.center().y() - 21, 42, 42), QImage(), "folder"
    )
    text, ink = (watch.problem, "bad") if watch.problem else (describe_watch(watch), "muted")
    paint.two_lines(painter, rect.adjusted(52, 0, 0, 0), _name(watch), text, ink)


def _draw_row(painter: QPainter, rect: QRectF, item: WatchRow) -> None:
    if item.kind == "heading":
        paint.text(painter, rect, joined(item.text, item.note), "muted", font(bold=True))
    else:
        ink = "warning" if item.kind == "skipped" else "muted"
        name_and_note(painter, rect.adjusted(14, 0, 0, 0), item.text, item.note, ink)
