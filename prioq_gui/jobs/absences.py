"""Which jobs need which drives, and which wait for something that is away."""

from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.records import Absence


class Absences:
    def __init__(self) -> None:
        self.users: dict[str, set[LiveJob]] = {}  # by drive, the jobs whose stop needs it
        self.away: dict[str, Absence] = {}  # by drive
        self.lacking: set[LiveJob] = set()  # those with an `absence` of their own
        self.waiting: set[LiveJob] = set()  # those that nothing else keeps from running
        self._drives_of: dict[LiveJob, list[str]] = {}

    def update(self, live: LiveJob) -> None:
        drives = live.drives
        if self._drives_of.get(live, []) != drives:
            self.leave(live)
            self._drives_of[live] = drives
            for drive in drives:
                self.users.setdefault(drive, set()).add(live)
        live.drive_away = next(filter(None, map(self.away.get, drives)), None)
        if live.error:
            live.absence = None
        if live.absent_at and not live.absence:
            live.absent_at = frozenset()
        (self.lacking.add if live.absence else self.lacking.discard)(live)
        is_waiting = live.awaited and not (live.job.held or live.error or live.waits_for)
        (self.waiting.add if is_waiting else self.waiting.discard)(live)

    def hold_up(self, at: LiveStop) -> bool:
        """Whether this stop needs something that is away. The job's other branches may not."""
        live = at.live
        is_lacking = live.absence is not None and (at.index in live.absent_at or not live.absent_at)
        return is_lacking or not self.away.keys().isdisjoint(at.stop.drives)

    def leave(self, live: LiveJob) -> None:
        self.lacking.discard(live)
        self.waiting.discard(live)
        for drive in self._drives_of.pop(live, ()):
            self.users[drive].remove(live)
            if not self.users[drive]:
                del self.users[drive]
                self.away.pop(drive, None)


def explain_loss(path: str) -> str:
    return f"{path} is gone. If it or its folder was moved, use Locate. Or put it back, and retry."
