"""The queue must not sleep while a task could start."""

import asyncio
import errno
import time

import pytest

from prioq_gui.home import Home
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Lane
from prioq_gui.service.queue import Queue
from prioq_gui.store.errors import SaveError
from tests.jobs.simulated import make_job, render


def slow_disk(folder):
    time.sleep(0.4)


def full_disk(folder):
    raise SaveError(folder, OSError(errno.ENOSPC, "No space left on device"))


@pytest.mark.parametrize("mishap", [slow_disk, full_disk])
def test_a_gap_that_ends_during_a_slow_or_refused_save_is_not_slept_through(tmp_path, mishap):
    async def scenario():
        home, started, mishaps = Home.inside(tmp_path), asyncio.Event(), [mishap]
        home.create()
        queue = Queue(home)
        queue.change_settings(queue.settings.with_lane("blender", Lane(gap=0.3)))
        queue.dispatcher.start = lambda *_: started.set()
        queue.store.save = lambda _: mishaps and mishaps.pop()(tmp_path)
        queue.state_machine.add(LiveJob(make_job(1, render("1"))), {})
        queue.state_machine.scheduler.lane("blender").last_start = time.monotonic()
        try:
            await asyncio.wait_for(started.wait(), 10)
        finally:
            queue.store.close()

    asyncio.run(scenario())
