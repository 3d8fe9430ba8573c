"""The Machines tab."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from prioq_gui.api.farm import MachineView
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.farm.bad_machine_sheet import BadMachineSheet
from prioq_gui.ui.farm.sheets import FarmSheet, LendSheet
from prioq_gui.ui.settings.hours_sheet import HoursSheet
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import STRETCH, Banner, button, column, frame, row
from prioq_gui.ui.widgets.empty_page import EmptyPage
from prioq_gui.ui.widgets.painted_list import PaintedList
from prioq_gui.ui.widgets.question import Question
from prioq_gui.ui.widgets.sheet import Sheet

_COLUMN_SHARES = (0, 0.27, 0.14, 0.23, 0.11, 0.07, 0.18)
_MARKS = {"working": "running", "draining": "running", "benched": "failed", "idle": "queued"}


class MachinesPage(QStackedWidget):
    def __init__(self, session: Session, present: Callable[[Sheet], None]) -> None:
        super().__init__()
        self._session, self._present, self._farm = session, present, session.farm
        about = tr(
            "Let the studio's other computers render this queue, or lend this one to theirs."
        )
        self.start = button(tr("Start a farm…"), self.open_farm, "primary")
        lend = tr("Lend this computer…")
        buttons = self.start, button(lend, self.open_lending)
        self.addWidget(EmptyPage(tr("One computer not enough?"), about, *buttons, icons="machine"))
        self.machines = PaintedList[MachineView](tr("Machines"), 3.6, self._describe, self._draw)
        self.note, self.rest = Banner("warning"), Banner("note")
        self.drain = button(tr("Drain"), self._drain)
        self.drain.setToolTip(tr("A drained machine gets no more work, and a render leaves it."))
        self.resume = button(tr("Put back to work"), self._resume)
        self.hours = button(tr("Hours…"), self._open_hours)
        self.made = button(tr("What it made…"), self._open_made)
        self.remove = button(tr("Remove"), self._remove)
        self.invite = button(tr("Invite or turn off…"), self.open_farm)
        own = (self.drain, self.resume, self.hours, self.made, self.remove)
        action_row = row(*own, STRETCH, button(lend, self.open_lending), self.invite)
        self.addWidget(
            frame(column(_Headings(self.machines), self.machines, self.note, self.rest, action_row))
        )
        session.queue_copy.status_changed.connect(self._show)
        self.machines.current_changed.connect(self._show_actions)

    def open_farm(self) -> None:
        async def open_sheet() -> None:
            self._present(FarmSheet(self._session, await self._farm.view()))

        self._session.spawn(open_sheet())

    def open_lending(self, pasted: str = "") -> None:
        async def open_sheet() -> None:
            self._present(LendSheet(self._session, await self._farm.lending(), pasted))

        self._session.spawn(open_sheet())

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def _show(self) -> None:
        if not self.isVisible():
            return
        machines, chosen = self._farm.machines, self.machines.current
        self.setCurrentIndex(bool(machines))
        self.machines.show_items(machines, keep_one_current=True)
        names = [machine.name for machine in machines]
        if chosen is not None and chosen.name in names and self.machines.current != chosen:
            self.machines.go_to(names.index(chosen.name))
        self._show_actions()

    def _show_actions(self) -> None:
        machine, rights = self.machines.current, self._session.rights
        state = machine.state if machine and machine.name and rights.may_supervise else None
        note = machine.note if machine else ""
        self.note.set_text(note)
        self.rest.set_text(machine.rest if machine else "")
        self.drain.setEnabled(state in ("idle", "working", "resting", "benched"))
        self.resume.setEnabled(state in ("draining", "drained", "benched") or bool(state and note))
        self.remove.setEnabled(state is not None and rights.is_host)
        for action in (self.start, self.hours, self.invite):
            action.setEnabled(rights.is_host)

    def _drain(self) -> None:
        if (machine := self.machines.current) is not None:
            self._session.spawn(self._farm.drain(machine.name, True))

    def _resume(self) -> None:
        if (machine := self.machines.current) is not None:
            self._session.spawn(self._farm.drain(machine.name, False))

    def _open_hours(self) -> None:
        if (machine := self.machines.current) is not None:
            title = tr("When {} is lent").format(machine.name) if machine.name else ""
            save = partial(self._farm.set_hours, machine.name)
            sheet = HoursSheet(self._session, title or tr("Working hours"), machine.hours, save)
            self._present(sheet)

    def _open_made(self) -> None:
        if (machine := self.machines.current) is not None:
            names = dict.fromkeys(each.name for each in [machine, *self._farm.machines])
            self._present(BadMachineSheet(self._session, list(names), []))

    def _remove(self) -> None:
        if (machine := self.machines.current) is not None:
            self._present(
                Question(
                    self._session,
                    tr("Remove {}?").format(machine.name),
                    tr(
                        "Its tasks go to other machines, with their finished frames. It can join "
                        "again until you replace the invitation."
                    ),
                    tr("Remove"),
                    lambda: self._session.spawn(self._farm.remove(machine.name)),
                )
            )

    def _describe(self, machine: MachineView) -> str:
        parts = (self._farm.name_of(machine.name), _state(machine), self._farm.work_of(machine))
        return ", ".join(filter(None, (*parts, machine.rest)))

    def _draw(self, painter: QPainter, rect: QRectF, machine: MachineView) -> None:
        name, state, work, load, speed, hours = _cells(rect)
        mark = QPointF(name.left() + 10, name.center().y())
        paint.state_mark(painter, mark, 8, _MARKS.get(machine.state, "held"))
        title = self._farm.name_of(machine.name)
        below = machine.has or ("" if machine.name else tr("The queue is here"))
        paint.two_lines(painter, name.adjusted(30, 0, 0, 0), title, below)
        slots = tr("{} of {} slots").format(machine.busy, machine.slots) if machine.slots else ""
        if machine.note:
            paint.two_lines(painter, state, _state(machine), machine.note, "warning")
        else:
            paint.two_lines(painter, state, _state(machine), machine.rest or slots)
        paint.text(painter, work, self._farm.work_of(machine))
        if machine.load is not None:
            track = QRectF(load.left(), load.center().y() - 3, load.width() - 46, 6)
            paint.bar(painter, track, machine.load, "accent")
            paint.text(painter, load, f"{machine.load:.0%}", "muted", align=paint.RIGHT)
        paint.text(painter, speed, f"{machine.speed:.1f}×" if machine.speed else "")
        paint.text(painter, hours, machine.hours or tr("Always"), "muted")


class _Headings(QWidget):
    def __init__(self, machines: PaintedList[MachineView]) -> None:
        super().__init__()
        self._machines = machines
        self.setFixedHeight(22)
        self.setToolTip(tr("Speed compares a machine's frames with the average of the same jobs."))

    def paintEvent(self, event: QPaintEvent) -> None:
        names = (tr("Machine"), tr("State"), tr("Task"), tr("Load"), tr("Speed"), tr("Hours"))
        rect = QRectF(8, 0, self._machines.viewport().width() - 16, self.height())
        with paint.painting(self) as painter:
            for cell, name in zip(_cells(rect), names, strict=True):
                paint.text(painter, cell, name, "muted", font(0.92))


def _cells(rect: QRectF) -> list[QRectF]:
    edges = (rect.left() + share * rect.width() for share in accumulate(_COLUMN_SHARES))
    return [QRectF(a, rect.top(), b - a - 20, rect.height()) for a, b in pairwise(edges)]


def _state(machine: MachineView) -> str:
    return {
        "idle": tr("Ready") if machine.slots else tr("Takes no work"),
        "working": tr("Working"),
        "resting": tr("Resting") if machine.rest else tr("Outside its hours"),
        "draining": tr("Draining"),
        "drained": tr("Drained"),
        "benched": tr("Benched"),
        "away": tr("Not connected"),
    }[machine.state]
