"""Looking at an attempt's drives and rights before it starts, and at its drives if it fails.

It blocks for a few seconds at most, on a pool thread.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from prioq_gui.common.blocking_calls import (
    BRIEF_SECONDS,
    BlockingCall,
    StalledError,
    TooSlowError,
)
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.wording import explain_os_error
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.live_job import RunningAttempt
from prioq_gui.jobs.records import Absence
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.planning.snapshots import remove_litter
from prioq_gui.recipes.running.requirements import needs_inputs, requirements_of


class Preflight:
    def __init__(self, run: RunningAttempt, access: GuestAccess | None) -> None:
        live, stop = run.live, run.stop
        self._source, self._stop, self._access = live.job.plan.source, stop, access
        self._needed = requirements_of(
            self._source, stop, [] if stop.command else run.at.arrived_for(run.task, run.frames)
        )
        self._needs_inputs = run.task.stop == 0 or needs_inputs(stop)
        self._litter = live.progress.litter
        self._about = next(iter([*stop.drives, *stop.bases]), self._source.path or live.job.cwd)

    def before(self) -> Ending | None:
        """How the attempt ends, if it is not to start."""
        if self._stop.command and not self._stop.drives:  # starting it looks at all that it needs
            return None
        try:
            absence = self._within_time(self._look)
        except BadInputError as error:
            return Ending(time.time(), problem=str(error), hopeless=True)
        except OSError as error:  # its drive may have gone in the middle of the look
            return self.after(Ending(time.time(), problem=explain_os_error(error, self._about)))
        return Ending(time.time(), problem=absence.sentence, absence=absence) if absence else None

    def after(self, ending: Ending) -> Ending:
        if ending.problem is None:
            return ending
        return replace(ending, absence=self._within_time(self._needed.absence))

    def _look(self) -> Absence | None:
        needed = self._needed if self._needs_inputs else replace(self._needed, inputs=())
        if absence := needed.absence():
            return absence
        if self._access is not None and not self._stop.command:
            source = self._source  # a cut's own file is the queue's, and names what it reads
            paths = source.reads if source.kind == "cut" else [source.path]
            self._access.check_reading(source.name, paths)
            for folder in filter(None, [*self._stop.folders, self._stop.folder]):
                self._access.check_writing(folder)
        remove_litter(self._litter)
        return None

    def _within_time(self, look: Callable[[], Absence | None]) -> Absence | None:
        try:
            return BlockingCall(look, self._about, BRIEF_SECONDS).result()
        except StalledError as error:
            return Absence(path=error.path, kind="silent")
        except TooSlowError:
            return Absence(path=self._about, kind="silent")
