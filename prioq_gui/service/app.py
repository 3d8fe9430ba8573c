"""The long-lived parts of the queue process, put together."""

from collections.abc import Callable

from prioq_gui.service.desktop.power import Notifier, PowerSwitch
from prioq_gui.service.farm.queue.farm import Farm
from prioq_gui.service.farm.queue.lending import Lending
from prioq_gui.service.forecaster import Forecaster
from prioq_gui.service.intake.add import Intake
from prioq_gui.service.previews import Previews
from prioq_gui.service.queue import Owner
from prioq_gui.service.sharing.host import Sharing
from prioq_gui.service.watch.folders import Watches


class Parts:
    def __init__(self, owner: Owner, stop: Callable[[], None]) -> None:
        self.owner = owner
        self.stop = stop
        self.handing_over = False
        self.farm = Farm(owner)
        owner.begin()
        self.farm.resume()
        self.lending = Lending(owner)
        self.sharing = Sharing(owner)
        self.forecaster = Forecaster(owner)
        self.intake = Intake(owner)
        self.previews = Previews(owner)
        self.notifier = Notifier(owner)
        self.power = PowerSwitch(owner, self.notifier)
        self.watches = Watches(owner, self.intake)

    @property
    def is_needed(self) -> bool:
        owner = self.owner
        waiting = owner.watches or owner.when_finished != "nothing"
        listening = self.sharing.is_on or self.farm.is_on or self.lending.is_on
        return bool(owner.has_work or waiting or listening or self.previews.is_busy)
