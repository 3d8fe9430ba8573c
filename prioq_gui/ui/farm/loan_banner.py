"""The banner that says that this computer is lent, and takes it back."""

from datetime import datetime

from prioq_gui.api.farm import BACK_HOURS, LendingView
from prioq_gui.models.formatting import tr
from prioq_gui.models.loan_text import loan_sentence
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import Banner, button


class LoanBanner(Banner):
    def __init__(self, session: Session) -> None:
        take = button(tr("Take back now"), lambda: self._take_back(BACK_HOURS), "link")
        take.setToolTip(tr("The farm's work here stops now, for {:g} hours.").format(BACK_HOURS))
        longer = button(tr("{:g} hours more").format(BACK_HOURS), lambda: self._extend(), "link")
        resume = button(tr("Lend it again"), lambda: self._take_back(0), "link")
        super().__init__("note", take, resume, longer)  # so a double click never lends it again
        self._session, self._take, self._while_back = session, take, (longer, resume)
        self._until: datetime | None = None
        self._following = session.spawn(session.farm.follow_lending(self._show))
        session.connection.switched.connect(self._follow_again)  # which ends every request

    def _follow_again(self) -> None:
        if self._following.done():
            self._following = self._session.spawn(self._session.farm.follow_lending(self._show))

    def _show(self, loan: LendingView | None) -> None:
        self._until = loan.back_until if loan else None
        self._take.setVisible(self._until is None)
        for each in self._while_back:
            each.setVisible(self._until is not None)
        self.set_text(loan_sentence(loan) if loan and loan.on else "")

    def _extend(self) -> None:
        now = datetime.now().astimezone()
        self._take_back(max(((self._until or now) - now).total_seconds(), 0) / 3600 + BACK_HOURS)

    def _take_back(self, hours: float) -> None:
        async def ask() -> None:
            await self._session.farm.take_back(hours)
            self._show(await self._session.farm.lending())

        self._session.spawn(ask())
