"""The queue process, from start to idle exit."""

import asyncio
import contextlib
import logging
import os
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

import qasync
from filelock import BaseFileLock, Timeout
from PySide6.QtCore import QCoreApplication

from prioq_gui import __version__
from prioq_gui.engine.errors import DirectoryInUseError, NewerFormatError
from prioq_gui.home import Home
from prioq_gui.launch import COULD_NOT_START
from prioq_gui.service import fatal, garbage, service_log
from prioq_gui.service.app import App
from prioq_gui.service.periodic import do_rounds
from prioq_gui.service.queue import Queue
from prioq_gui.service.server.listener import Server
from prioq_gui.service.watchdog import service_lock
from prioq_gui.store.errors import SaveError

_THREAD_TURN_SECONDS = 0.001  # so that a busy thread delays a reply by little
_PHONE_SECONDS = 2.0  # that clients wait for the phone page, whose certificate may be on a share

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
    fatal.crash_on_errors(loop)
    garbage.keep_pauses_short()
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    try:
        loop.run_until_complete(_serve(home, lock))
    except Exception as error:  # an ordinary exit would wait for the threads of running tasks
        fatal.crash(error)
    return 0


async def _serve(home: Home, lock: BaseFileLock) -> NoReturn:
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stopping.set))
    try:
        queue = Queue(home)
        app = App(queue, stopping.set)
        server = Server(app)
        if serving := app.phone.keep_serving():
            await asyncio.wait([serving], timeout=_PHONE_SECONDS)
        await server.listen()
        home.start_error.unlink(missing_ok=True)
    except NewerFormatError as error:
        _give_up(home, f"{error} Update PrioQ to open it; nothing was changed.")
    except SaveError as error:
        _give_up(home, str(error))
    except (OSError, sqlite3.Error, DirectoryInUseError) as error:
        _give_up(home, f"The queue cannot start in {home.data}: {error}")
    _log.info(
        "PrioQ %s started as process %d, with %d unfinished jobs and %d running tasks",
        __version__,
        os.getpid(),
        len(queue.state_machine.jobs),
        len(queue.state_machine.runs),
    )
    rounds = fatal.vital(do_rounds(app, server))
    rounds.add_done_callback(lambda _: stopping.set())
    await stopping.wait()
    queue.leave_if_replaced()
    server.close()
    app.power.forget()
    app.intake.snapshots.finish()
    queue.store.close()
    queue.reviews.close()
    app.watches.close()
    app.alerts.close()
    app.uploads.results.close()
    lock.release()  # a thread that is caught on a share would keep it held
    _log.info("Stopped for a newer PrioQ" if app.handing_over else "Stopped")
    # Pool threads are still waiting for commands, which are meant to outlive us.
    os._exit(0)


def _give_up(home: Home, reason: str) -> NoReturn:
    _log.error("%s", reason)
    with contextlib.suppress(OSError):
        home.start_error.write_text(reason, encoding="utf-8")
    os._exit(COULD_NOT_START)
