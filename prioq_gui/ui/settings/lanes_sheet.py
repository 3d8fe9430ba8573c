"""The sheet that edits the lanes and their limits."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QGridLayout

from prioq_gui.api.views import LaneView
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import STRETCH, button, column, label, row, scrolling
from prioq_gui.ui.widgets.fields import Choice, Number, Text
from prioq_gui.ui.widgets.sheet import Sheet

_LONGEST_GAP = 86_400
_NO_LIMIT = -1


class LaneRow:
    def __init__(self, lane: LaneView) -> None:
        self.saved = lane
        self.removed = False
        self.name = Text(lane.name, tr("Such as nuke-licence"))
        self.name.setReadOnly(bool(lane.name))
        limit = _NO_LIMIT if lane.limit is None else lane.limit
        self.limit = Number(_NO_LIMIT, max(limits.SLOTS, limit), limit, 0, tr("No limit"))
        self.limit.setToolTip(tr("0 shuts the lane. One step lower is no limit."))
        self.gap = Number(0, max(_LONGEST_GAP, lane.gap), lane.gap, 3, tr("None"))
        self.gap.setSuffix(tr(" s"))
        scopes = {"queue": tr("The whole queue"), "machine": tr("Each machine")}
        self.scope = Choice(scopes, "machine" if lane.per_machine else "queue")
        self.remove = button(tr("Remove"), lambda: self.set_removed(True), "link")
        self.parts = (self.name, self.limit, self.gap, self.scope, self.remove)
        self._loaded = self.wanted()

    def wanted(self) -> tuple[int | None, float, bool]:
        limit = None if self.limit.value() == _NO_LIMIT else int(self.limit.value())
        return limit, self.gap.value(), self.scope.value == "machine"

    @property
    def is_changed(self) -> bool:
        return not self.saved.name or self.wanted() != self._loaded

    def set_removed(self, removed: bool) -> None:
        self.removed = removed
        for part in self.parts:
            part.setVisible(not removed)


class LanesSheet(Sheet):
    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Lanes"), tr("Save"), QSize(800, 440))
        self.lanes: list[LaneRow] = []
        self._titles = (tr("Name"), tr("At once"), tr("Gap between starts"), tr("Counted for"))
        self._grid = QGridLayout()
        for at, title in enumerate(self._titles):
            self._grid.addWidget(label(title, "muted"), 0, at)
            self._grid.setColumnStretch(at, (4, 2, 3, 3)[at])
        about = tr(
            "A lane limits the jobs that share something scarce, such as a licence, a graphics "
            "card or an upload. A full lane never holds up other work."
        )
        add = row(button(tr("+ Add a lane"), self.add_lane), STRETCH)
        self.set_body(
            column(label(about, wrap=True), scrolling(column(self._grid, add, STRETCH)), spacing=14)
        )
        for lane in session.queue_copy.status.lanes if session.queue_copy.status else []:
            self._add_row(lane)

    def add_lane(self) -> None:
        self._add_row(LaneView(name="", limit=1, gap=0, per_machine=False, busy=0))
        self.lanes[-1].name.setFocus()

    def _add_row(self, lane: LaneView) -> None:
        made = LaneRow(lane)
        self.lanes.append(made)
        last = self._grid.rowCount()
        for at, part in enumerate(made.parts):
            self._grid.addWidget(part, last, at)
        for part, title in zip(made.parts, self._titles, strict=False):
            part.setAccessibleName(title)

    def accept(self) -> None:
        self.run_request(self._save)

    async def _save(self) -> None:
        kept = [lane for lane in self.lanes if not lane.removed]
        names = [lane.name.text().strip() for lane in kept]
        if not all(names) or len({name.casefold() for name in names}) < len(names):
            raise BadInputError(tr("Give each lane a name of its own."))
        changed = [
            (n, *lane.wanted()) for n, lane in zip(names, kept, strict=True) if lane.is_changed
        ]
        gone = [lane for lane in self.lanes if lane.removed and lane.saved.name not in ("", *names)]
        for lane in changed:
            await self.session.set_lane(*lane)
        for removed in gone:
            await self._remove(removed)

    async def _remove(self, lane: LaneRow) -> None:
        try:
            await self.session.remove_lane(lane.saved.name)
        except PrioQError:
            lane.set_removed(False)  # the reason speaks of this row, so show it again
            raise
        self.lanes.remove(lane)
