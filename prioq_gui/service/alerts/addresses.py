"""The list of addresses that get alerts. With none, the rest of this package is not loaded."""

import logging
from typing import TYPE_CHECKING

from prioq_gui.api.alerts import EVENTS, AddAlert, AlertView
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_clock
from prioq_gui.recipes.webhook import host_of
from prioq_gui.service.farm.queue.farm import Farm
from prioq_gui.service.forecaster import Forecaster
from prioq_gui.service.queue import Queue
from prioq_gui.store.alerts import Address, AlertsFile, Outbox
from prioq_gui.store.documents import load_document, save_document

if TYPE_CHECKING:
    from prioq_gui.service.alerts.detector import Detector
    from prioq_gui.service.alerts.sender import Sender

ADDRESSES = 20

_log = logging.getLogger(__name__)


class Alerts:
    def __init__(self, queue: Queue, forecaster: Forecaster, farm: Farm) -> None:
        self.senders: dict[int, Sender] = {}  # by their address's id
        self._queue, self._forecaster, self._farm = queue, forecaster, farm
        self._file = queue.home.config / "alerts.json"
        self._stored = load_document(self._file, AlertsFile, queue.home.data / "damaged")
        self._detector: Detector | None = None
        if self._stored.addresses:
            self._opened()
            self._match_senders()

    @property
    def is_needed(self) -> bool:
        """Whether an alert waits, or the clock alone may bring one."""
        if self._detector is None or not self.senders:
            return False
        return self._detector.is_needed or any(each.has_alerts for each in self.senders.values())

    @property
    def is_sending(self) -> bool:
        """Whether an alert is on its way to an address that works."""
        return any(each.has_alerts and not each.failure for each in self.senders.values())

    def views(self) -> list[AlertView]:
        return [sender.view() for sender in self.senders.values()]

    def add(self, request: AddAlert) -> int:
        from prioq_gui.service.alerts.urls import format_of, parse_url

        url, old = parse_url(request.url), self._stored
        if not request.events:
            raise BadInputError(f"Choose at least one event: {', '.join(EVENTS)}.")
        same = next((each for each in old.addresses if each.url == url), None)
        if same is None and len(old.addresses) >= ADDRESSES:
            raise BadInputError(f"Alerts can go to at most {ADDRESSES} addresses. Remove one.")
        address = Address(
            id=same.id if same else old.last_id + 1,
            url=url,
            format=request.format or (same.format if same else format_of(url)),
            events=tuple(event for event in EVENTS if event in request.events),
            at=_time_of_day(request.at),
        )
        self._opened().prepare_for(address, same)
        self._save({**{each.id: each for each in old.addresses}, address.id: address})
        _log.info("Alerts go to %s, as address %d", host_of(url), address.id)
        return address.id

    def remove(self, named: str) -> None:
        sender = self._find(named)
        self._save({each.id: each for each in self._stored.addresses if each != sender.address})
        _log.info("Alert address %d is removed", sender.address.id)

    async def try_out(self, named: str) -> None:
        await self._find(named).send_test()

    def close(self) -> None:
        if self._detector is not None:
            self._detector.outbox.close()

    def _find(self, named: str) -> "Sender":
        from prioq_gui.service.alerts.urls import without_wrapping

        if not self.senders:
            raise BadInputError("Alerts go nowhere yet. Add an address: prioq alert add URL")
        named = without_wrapping(named)
        found = [
            each
            for number, each in self.senders.items()
            if named in ("", str(number), each.address.url, host_of(each.address.url))
        ]
        if len(found) == 1:
            return found[0]
        # What was typed is not quoted, since it may be a secret.
        what = "There are several alert addresses" if found else "There is no such alert address"
        raise BadInputError(f"{what}. Give an id from: prioq alert list")

    def _opened(self) -> "Detector":
        from prioq_gui.service.alerts.detector import Detector

        if self._detector is None:
            outbox = Outbox(self._queue.home.data, self._queue.store.find_damage)
            self._detector = Detector(
                self._queue, self._forecaster, self._farm, outbox, self.senders
            )
        return self._detector

    def _save(self, addresses: dict[int, Address]) -> None:
        last_id = max([self._stored.last_id, *addresses])
        stored = AlertsFile(last_id=last_id, addresses=tuple(addresses.values()))
        save_document(self._file, stored)
        self._stored = stored
        self._match_senders()

    def _match_senders(self) -> None:
        from prioq_gui.service.alerts.sender import Sender

        addresses = {each.id: each for each in self._stored.addresses}
        for number in self.senders.keys() - addresses:
            self.senders.pop(number).close()
        for number, address in addresses.items():
            if number in self.senders:
                self.senders[number].address = address
            else:
                self.senders[number] = Sender(address, self._opened().outbox, self._queue.wake)
        self._queue.wake()


def _time_of_day(text: str) -> str:
    try:
        return f"{parse_clock(text):%H:%M}"
    except ValueError:
        raise BadInputError(
            f'"{text[:40]}" is not a time of day. Write it like 08:00 or 7.30am.'
        ) from None
