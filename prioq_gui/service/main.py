"""The queue process, from start to idle exit."""

import asyncio
import contextlib
import itertools
import logging
import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

import qasync
from filelock import Timeout
from PySide6.QtCore import QCoreApplication

from prioq_gui import __version__
from prioq_gui.client.starter import start_queue
from prioq_gui.common.errors import PrioQError
from prioq_gui.engine.errors import DirectoryInUseError, NewerFormatError
from prioq_gui.home import Home
from prioq_gui.launch import COULD_NOT_START
from prioq_gui.service import service_log
from prioq_gui.service.app import App
from prioq_gui.service.attempts.files import log_file
from prioq_gui.service.attempts.logs import trim_logs
from prioq_gui.service.desktop.keep_awake import KeepAwake
from prioq_gui.service.pruning import prune
from prioq_gui.service.queue import Queue
from prioq_gui.service.server.listener import Server
from prioq_gui.service.watchdog import is_held, service_lock, watchdog_lock

_ROUND_SECONDS = 1.0
_ROUNDS_BETWEEN_WATCHDOG_CHECKS = 10
_ROUNDS_BETWEEN_LOG_CHECKS = 10
_ROUNDS_BETWEEN_PRUNINGS = 6 * 3600

_log = logging.getLogger(__name__)


def main(arguments: list[str]) -> int:
    home = Home(*map(Path, arguments))
    service_log.begin()
    lock = service_lock(home)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        return 0
    loop = qasync.QEventLoop(QCoreApplication([]))
    asyncio.set_event_loop(loop)
    loop.set_default_executor(ThreadPoolExecutor())
    loop.run_until_complete(_serve(home))
    return 0


async def _serve(home: Home) -> NoReturn:
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stopping.set))
    try:
        queue = Queue(home)
        app = App(queue, stopping.set)
        server = Server(app)
        await server.listen()
        home.start_error.unlink(missing_ok=True)
    except NewerFormatError as error:
        _give_up(home, f"{error} Update PrioQ to open it; nothing was changed.")
    except (OSError, sqlite3.Error, DirectoryInUseError) as error:
        _give_up(home, f"The queue cannot start in {home.data}: {error}")
    _log.info(
        "PrioQ %s started as process %d, with %d unfinished jobs and %d running tasks",
        __version__,
        os.getpid(),
        len(queue.state_machine.jobs),
        len(queue.state_machine.runs),
    )
    rounds = asyncio.create_task(_do_rounds(app, server))
    rounds.add_done_callback(lambda _: stopping.set())
    await stopping.wait()
    if rounds.done():
        rounds.result()
    server.close()
    app.power.forget()
    app.intake.snapshots.finish()
    queue.store.close()
    _log.info("Stopped for a newer PrioQ" if app.handing_over else "Stopped")
    # Pool threads are still waiting for commands, which are meant to outlive us.
    os._exit(0)


def _give_up(home: Home, reason: str) -> NoReturn:
    _log.error("%s", reason)
    with contextlib.suppress(OSError):
        home.start_error.write_text(reason, encoding="utf-8")
    os._exit(COULD_NOT_START)


async def _do_rounds(app: App, server: Server) -> None:
    """Do the periodic work, a round each second, until the process is no longer needed."""
    queue, keep_awake = app.queue, KeepAwake()
    last_needed = time.monotonic()
    for rounds in itertools.count():
        await asyncio.sleep(_ROUND_SECONDS)
        if not queue.home.data.exists():
            return
        if queue.state_machine.scheduler.keep_hours(time.time()):
            queue.wake()
        app.farm.tick()
        app.notifier.tick()
        app.power.tick(busy=app.previews.is_busy or app.watches.is_busy)
        keep_awake.keep(queue.has_work or app.power.countdown_end is not None)
        queue.dispatcher.catch_up()
        queue.dispatcher.mark_silent_attempts(queue.settings.silent_seconds)
        if logs := [log_file(queue.home, run.tag) for run in queue.state_machine.runs.values()]:
            asyncio.get_running_loop().run_in_executor(None, trim_logs, *logs)
        if rounds % _ROUNDS_BETWEEN_LOG_CHECKS == 0:
            asyncio.get_running_loop().run_in_executor(None, service_log.rotate, queue.home)
        if rounds % _ROUNDS_BETWEEN_PRUNINGS == 0:
            _prune(queue)
        if app.is_needed and rounds % _ROUNDS_BETWEEN_WATCHDOG_CHECKS == 1:
            await app.sharing.resume()
            with contextlib.suppress(OSError, PrioQError):
                if not is_held(watchdog_lock(queue.home)):
                    start_queue(queue.home)
        if app.is_needed or server.connections:
            last_needed = time.monotonic()
        elif time.monotonic() - last_needed >= queue.settings.idle_seconds:
            return


def _prune(queue: Queue) -> None:
    live_jobs = queue.state_machine.jobs
    pictures = {live.job.plan.source.picture for live in live_jobs.values()}
    before = time.time() - queue.settings.keep_days * 86400
    queue.store.prune(before)
    asyncio.get_running_loop().run_in_executor(
        None, prune, queue.home, set(live_jobs), pictures, before
    )
