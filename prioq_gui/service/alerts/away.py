"""Which drives and machines have been away for long enough to tell."""

import time

from prioq_gui.common.wording import counted
from prioq_gui.service.farm.queue.farm import Farm
from prioq_gui.service.queue import Queue

AWAY_SECONDS = 5.0
JOINING_SECONDS = 60.0  # for a worker to find a queue or a farm that has just started


class AwayWatch:
    def __init__(self, queue: Queue, farm: Farm) -> None:
        self._queue, self._farm = queue, farm
        self._began = time.monotonic()
        self._since: dict[str, float] = {}  # of all that is away now
        self._seen: set[str] = set()  # machines that have been here

    def look(self) -> dict[str, str]:
        """A sentence for each, by a name that lasts over a restart."""
        now, found = time.monotonic(), self._drives() | self._machines()
        self._since = {name: self._since.get(name, now) for name in found}
        return {
            name: text for name, (text, wait) in found.items() if now - self._since[name] >= wait
        }

    def is_back(self, name: str) -> bool:
        """Just after a start, a drive that is still away may not have been looked at."""
        return name not in self._since and time.monotonic() - self._began > AWAY_SECONDS

    def _drives(self) -> dict[str, tuple[str, float]]:
        absences, found = self._queue.state_machine.absences, {}
        # A file that is gone from a drive that is there fails its job before this has passed.
        patience = self._queue.settings.missing_seconds + AWAY_SECONDS
        for absence in {live.absence for live in absences.lacking}:
            if absence is not None:
                wait = patience if absence.kind == "file" else AWAY_SECONDS
                found[f"path {absence.path}"] = f"{absence.sentence} Work waits for it.", wait
        for path, absence in absences.away.items():
            users = counted(len(absences.users.get(path, ())), "job")
            found[f"path {path}"] = f"{absence.sentence} It is needed by {users}.", AWAY_SECONDS
        return found

    def _machines(self) -> dict[str, tuple[str, float]]:
        states = {each.name: each.state for each in self._farm.machines()}
        self._seen = {name for name in states if name in self._seen or states[name] != "away"}
        return {
            f"machine {name}": (
                f"The machine {name} is away from the farm.",
                AWAY_SECONDS if name in self._seen else JOINING_SECONDS,
            )
            for name, state in states.items()
            if state == "away"
        }
