"""A sheet that lists something of the queue's, where each change takes effect at once."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, TypeVar

from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QWidget

from prioq_gui.models.formatting import tr
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import column, discard
from prioq_gui.ui.widgets.sheet import Sheet

View = TypeVar("View")

_REFRESH_MS = 2000


class ListingSheet(Sheet, Generic[View]):
    def __init__(
        self, session: Session, title: str, size: QSize, fetch: Callable[[], Awaitable[View]]
    ) -> None:
        super().__init__(session, title, tr("Done"), size)
        self.close_button.hide()
        self.view: View | None = None
        self.listing = column(spacing=6)
        self._fetch = fetch
        self._rows: list[QWidget] = []
        self._refresher = Refresher(session.connection, self._refresh)
        self.closed.connect(self._refresher.stop)
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._refresher.request)
        self._timer.start()
        self.closed.connect(self._timer.stop)
        self._refresher.request()

    def show_view(self, view: View) -> Iterable[QWidget]:
        """Returns the rows. `self.view` is still the one before."""
        raise NotImplementedError

    def change(self, work: Callable[[], Awaitable[object]]) -> None:
        async def change_and_refresh() -> None:
            await work()
            await self._refresh()

        self.run_request(change_and_refresh, then_close=False)

    async def _refresh(self) -> None:
        view = await self._fetch()
        if self.is_open and view != self.view:
            for old in self._rows:
                discard(old)
            self._rows, self.view = [*self.show_view(view)], view
            for made in self._rows:
                self.listing.addWidget(made)
