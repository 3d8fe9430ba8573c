"""The long-lived parts of the queue process, put together."""

from collections.abc import Callable

from prioq_gui.service.alerts.addresses import Alerts
from prioq_gui.service.bulk import BulkChanges
from prioq_gui.service.courier.courier import Courier
from prioq_gui.service.desktop.notifier import Notifier
from prioq_gui.service.desktop.power import PowerSwitch
from prioq_gui.service.drives.monitor import DriveMonitor
from prioq_gui.service.farm.queue.farm import Farm
from prioq_gui.service.farm.queue.lending import Lending
from prioq_gui.service.fit.costs import Costs
from prioq_gui.service.fit.promises import Promises
from prioq_gui.service.forecaster import Forecaster
from prioq_gui.service.intake.add import Intake
from prioq_gui.service.phone.links import Phone
from prioq_gui.service.previews import Previews
from prioq_gui.service.queue import Queue
from prioq_gui.service.review.clips import Clips
from prioq_gui.service.review.decoders import Decoders
from prioq_gui.service.review.flagger import Flagger
from prioq_gui.service.rights import Rights
from prioq_gui.service.server.calls import Calls
from prioq_gui.service.sharing.host import SharingHost
from prioq_gui.service.uploads.keeper import Uploads
from prioq_gui.service.watch.folders import Watches


class App:
    def __init__(self, queue: Queue, stop: Callable[[], None]) -> None:
        self.queue = queue
        self._stop = stop
        self.handing_over = False
        self.farm = Farm(queue)
        self.sharing = SharingHost(queue)
        self.rights = Rights(queue, self.sharing, lambda folder: self.watches.rule_of(folder))
        queue.begin(self.farm.remote_attempt, self.rights.admit)
        self.farm.resume()
        self.uploads = Uploads(queue)
        self.lending = Lending(queue)
        self.forecaster = Forecaster(queue)
        self.intake = Intake(queue, self.farm)
        self.previews = Previews(queue)
        self.decoders = Decoders(queue)
        self.clips = Clips(queue, self.decoders)
        self.flagger = Flagger(queue, self.clips, self.decoders)
        self.notifier = Notifier(queue)
        self.costs = Costs(queue, self.rights)
        self.promises = Promises(queue, self.forecaster, self.notifier)
        self.power = PowerSwitch(queue, self.notifier)
        self.watches: Watches = Watches(queue, self.intake)
        self.drives = DriveMonitor(queue, self.intake.snapshots.discard_what_is_left)
        self.calls = Calls()
        self.bulk = BulkChanges(queue)
        self.alerts = Alerts(queue, self.forecaster, self.farm)
        self.phone = Phone(self)
        self.courier = Courier(queue, self.intake)

    def shut_down(self, handing_over: bool) -> None:
        self.handing_over = handing_over
        self._stop()

    @property
    def is_needed(self) -> bool:
        """Whether the process must stay although no client is connected."""
        waiting = self.watches.views() or self.power.action != "nothing"
        listening = self.sharing.is_on or self.farm.is_on or self.lending.is_on
        is_finishing = self.previews.is_busy or self.flagger.is_busy or self.courier.is_busy
        is_telling = self.alerts.is_needed or self.phone.is_on
        return bool(self.queue.has_work or waiting or listening or is_finishing or is_telling)
