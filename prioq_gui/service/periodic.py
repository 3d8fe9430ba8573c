"""What the queue process does every second, and when it stays awake or exits."""

import asyncio
import contextlib
import itertools
import os
import time

from prioq_gui.client.starter import start_queue
from prioq_gui.common.errors import PrioQError
from prioq_gui.service import fatal, garbage, service_log
from prioq_gui.service.app import App
from prioq_gui.service.attempts.files import log_file
from prioq_gui.service.attempts.logs import trim_logs
from prioq_gui.service.desktop.keep_awake import KeepAwake
from prioq_gui.service.pruning import prune
from prioq_gui.service.server.listener import Server
from prioq_gui.service.watchdog import is_held, watchdog_lock

_ROUND_SECONDS = 1.0
_LOOKS_IN_A_BUSY_ROUND = 5
_ROUNDS_BETWEEN_WATCHDOG_CHECKS = 10
_ROUNDS_BETWEEN_LOG_CHECKS = 10
_ROUNDS_BETWEEN_PRUNINGS = 6 * 3600


async def do_rounds(app: App, server: Server) -> None:
    """Do the periodic work, a round each second, until the process is no longer needed."""
    queue, keep_awake = app.queue, KeepAwake()
    last_needed = time.monotonic()
    for rounds in itertools.count():
        # Running tasks write to the data directory by name, so they must not outlast it for long.
        looks = _LOOKS_IN_A_BUSY_ROUND if queue.state_machine.runs else 1
        for _ in range(looks):
            await asyncio.sleep(_ROUND_SECONDS / looks)
            queue.leave_if_replaced()
        if queue.state_machine.scheduler.keep_hours(time.time()):
            queue.wake()
        await server.listen_again_if_closed()
        app.farm.tick()
        app.notifier.tick()
        app.phone.keep_serving()
        is_sending = app.alerts.is_sending or app.uploads.results.are_under_way
        app.power.tick(busy=app.previews.is_busy or app.watches.is_busy or is_sending)
        keep_awake.keep(queue.has_work or app.power.countdown_end is not None)
        queue.dispatcher.catch_up()
        queue.dispatcher.give_up_stuck_starts(queue.settings.stall_seconds)
        queue.dispatcher.mark_silent_attempts(queue.settings.silent_seconds)
        if logs := [log_file(queue.home, run.tag) for run in queue.state_machine.runs.values()]:
            asyncio.get_running_loop().run_in_executor(None, trim_logs, *logs)
        if rounds % _ROUNDS_BETWEEN_LOG_CHECKS == 0:
            asyncio.get_running_loop().run_in_executor(None, service_log.rotate, queue.home)
            app.intake.snapshots.discard_what_is_left()
        if rounds % _ROUNDS_BETWEEN_PRUNINGS == 0:
            _prune(app)
            if rounds:
                garbage.look_at_everything()
        if app.is_needed and rounds % _ROUNDS_BETWEEN_WATCHDOG_CHECKS == 1:
            await app.sharing.resume()
            with contextlib.suppress(OSError, PrioQError):
                if not is_held(watchdog_lock(queue.home)):
                    start_queue(queue.home)
        if app.is_needed or server.connections:
            last_needed = time.monotonic()
        elif time.monotonic() - last_needed >= queue.settings.idle_seconds:
            return


def _prune(app: App) -> None:
    queue, live_jobs = app.queue, app.queue.state_machine.jobs
    sources = [live.job.plan.source for live in live_jobs.values()]
    needed = {
        os.path.dirname(each.path) if each.kind == "cut" else each.picture for each in sources
    }
    before = time.time() - queue.settings.keep_days * 86400
    queue.store.prune(before)
    fatal.vital(app.uploads.prune(before))
    asyncio.get_running_loop().run_in_executor(
        None, prune, queue.home, set(live_jobs), needed, before
    )
