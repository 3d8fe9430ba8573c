"""Measures frames in another process, and remembers what they cost."""

import os
from typing import TypeVar

import msgspec

from prioq_gui.common import limits
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.attempts.prepare import order_for
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.queue import Queue
from prioq_gui.service.rights import Rights

Answer = TypeVar("Answer")


class Costs:
    def __init__(self, queue: Queue, rights: Rights) -> None:
        self._queue, self._rights = queue, rights
        self._measured: dict[tuple[int, int], FrameCost] = {}

    async def of(self, live: LiveJob, inspector: Inspector) -> FrameCost:
        key = live.id, live.job.first_task
        if key not in self._measured:
            is_busy = self._queue.state_machine.scheduler.here.heavy_tasks > 0
            asked = ["time", "busy" if is_busy else "idle"]
            self._measured[key] = await self._ask(live, inspector, asked, FrameCost)
            if len(self._measured) > limits.JOBS_FITTED:
                del self._measured[next(iter(self._measured))]
        return self._measured[key]

    async def pictures(self, live: LiveJob, inspector: Inspector, samples: int) -> list[bytes]:
        return await self._ask(live, inspector, ["show-samples", str(samples)], list[bytes])

    async def _ask(
        self, live: LiveJob, inspector: Inspector, arguments: list[str], answer: type[Answer]
    ) -> Answer:
        queue, access = self._queue, self._rights.admit(live)
        order = order_for(queue.home, live, 0, f"{live.id}-fit", queue.settings.programs)
        order.news_file, order.within = os.devnull, access.paths if access else None
        environment, path = queue.store.environment(live.job), live.job.plan.source.path
        return await inspector.ask(arguments, environment, answer, path, msgspec.json.encode(order))
