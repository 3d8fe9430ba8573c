"""The sheet that shows what a machine made, has that made again, and keeps jobs off it."""

from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QPlainTextEdit

from prioq_gui.api.bad_machines import MadeThere
from prioq_gui.api.machine_needs import is_among
from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import button, column, label
from prioq_gui.ui.widgets.fields import Choice
from prioq_gui.ui.widgets.sheet import Sheet


class BadMachineSheet(Sheet):
    """For these jobs, or with none for every job. It starts at the first of the machines."""

    def __init__(self, session: Session, machines: list[str], jobs: list[JobView]) -> None:
        title = tr("Machines of {}").format(named(jobs)) if jobs else tr("What a machine made")
        super().__init__(session, title, tr("Make it again elsewhere"), QSize(680, 0))
        self._jobs, self._ids = jobs, [job.id for job in jobs]
        self.machine = Choice({name: session.farm.name_of(name) for name in machines}, machines[0])
        self.machine.setAccessibleName(tr("Machine"))
        self.machine.currentIndexChanged.connect(self._ask)
        self.made = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.made.setAccessibleName(tr("What it made"))
        self.made.setFixedHeight(160)
        about = tr(
            "Frames that are copies of its frames are made again too, and so is what later stops "
            "made from them. Those jobs are then kept off this machine."
        )
        self.keep_off = button("", self._keep_off)
        self.footer.insertWidget(0, self.keep_off)
        self.keep_off.setVisible(bool(jobs))
        self.set_body(column(self.machine, self.made, label(about, "muted", True), spacing=12))
        self._ask()

    def accept(self) -> None:
        self.run_request(partial(self.session.farm.make_elsewhere, self.machine.value, self._ids))

    @property
    def _is_kept_off(self) -> bool:
        return all(is_among(self.machine.value, job.kept_off) for job in self._jobs)

    def _keep_off(self) -> None:
        farm, off = self.session.farm, not self._is_kept_off
        self.run_request(partial(farm.keep_off, self.machine.value, self._ids, off))

    def _ask(self) -> None:
        is_off = self._is_kept_off
        self.keep_off.setText(tr("Allow it there again") if is_off else tr("Only keep it off"))
        self.made.setPlainText(tr("Looking…"))
        self.accept_button.setEnabled(False)
        self.session.spawn(self._list(self.machine.value))

    async def _list(self, machine: str) -> None:
        made = await self.session.farm.made_by(machine)
        if self.is_open and machine == self.machine.value:
            lines = [_line(job) for job in made if job.id in self._ids or not self._ids]
            self.made.setPlainText("\n".join(lines) or tr("Nothing comes from this machine."))
            self.accept_button.setEnabled(bool(lines) and self.session.rights.may_supervise)


def _line(job: MadeThere) -> str:
    return f"{job.name} · {', '.join(map(str, job.stops))}"
