"""Watches the jobs that "Ready by" has planned, and says early if one falls behind."""

import asyncio
import contextlib
from collections.abc import Iterable

from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Promise
from prioq_gui.jobs.scheduler import rank
from prioq_gui.service import fatal
from prioq_gui.service.desktop.notifier import Notifier
from prioq_gui.service.forecaster import Forecaster
from prioq_gui.service.queue import Queue
from prioq_gui.store.errors import SaveError

_SECONDS_BETWEEN_LOOKS = 1.0
_FRAMES_TO_JUDGE_BY = 3


class Promises:
    def __init__(self, queue: Queue, forecaster: Forecaster, notifier: Notifier) -> None:
        self._queue, self._forecaster, self._notifier = queue, forecaster, notifier
        self._open: set[int] = set()
        self._has_any = asyncio.Event()
        self._follow(queue.state_machine.jobs.values())
        queue.on_announce(self._follow)
        self._watcher = fatal.vital(self._watch())

    def _follow(self, live_jobs: Iterable[LiveJob]) -> None:
        for live in live_jobs:
            if live.job.promise and not (live.job.promise.warned or live.progress.end):
                self._open.add(live.id)
                self._has_any.set()
            else:
                self._open.discard(live.id)

    async def _watch(self) -> None:
        while await self._has_any.wait():
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            outlooks = (await self._forecaster.current()).jobs
            promised = [*filter(None, map(self._queue.state_machine.jobs.get, self._open))]
            halving = [live for live in promised if live.job.promise == Promise(halfway=True)]
            is_timed = any(map(_is_timed, promised))
            with contextlib.suppress(SaveError):  # the next look tries again
                for live in promised:
                    if live in halving:
                        self._let_pass_if_halfway(live, max(halving, key=rank))
                    elif (outlook := outlooks.get(live.id)) and live.job.due:
                        is_sure = is_timed and outlook.basis != "guess"
                        if is_sure and outlook.ready_time > live.job.due:
                            self._warn(live, f"{outlook.ready_time:%H:%M}")
            if not self._open:
                self._has_any.clear()

    def _warn(self, live: LiveJob, ready: str) -> None:
        text = (
            f"It has fallen behind its plan, and should now be ready at about {ready}. "
            '"Ready by" (prioq fit) shows what would still fit.'
        )
        with self._queue.editing() as state_machine:
            state_machine.warn(live, text)
            state_machine.set_due(live, live.job.due, Promise(warned=True))
        if self._queue.settings.notify:
            self._notifier.tell(f"{live.job.title} will be late", text)

    def _let_pass_if_halfway(self, live: LiveJob, last: LiveJob) -> None:
        if live.frames_made(0).issuperset(
            sorted(unpack_frames(live.job.plan.stops[0].frames))[::2]
        ):
            with self._queue.editing() as state_machine:
                runs_now = live.job.runs_now
                state_machine.move([live], "after", last)
                if runs_now:
                    state_machine.skip_shares(live)
                state_machine.set_due(live, live.job.due)


def _is_timed(live: LiveJob) -> bool:
    """Until one job is, the forecast knows no more than the plan did."""
    timing = live.progress.timings.get(0)
    return timing is not None and (timing.count >= _FRAMES_TO_JUDGE_BY or live.trip.position > 0)
