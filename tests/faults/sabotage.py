"""Ways to break the queue on purpose, which show that the fault runs can fail."""

import os
import site
import sys
import sysconfig
import threading
import venv
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def late():
    """Acknowledge first, and write the job files a second later."""
    from prioq_gui.engine.qi_folder import QiFolder

    write = QiFolder._write
    QiFolder._write = lambda *arguments: threading.Timer(1, write, arguments).start()


def moves():
    """Save new jobs, but no change to one."""
    from prioq_gui.store.job_store import JobStore

    save_files = JobStore._save_files
    JobStore._save_files = lambda store, changes: (
        changes.environments and save_files(store, changes)
    )


def endings():
    """Never save that a job is done."""
    from prioq_gui.store.job_store import JobStore

    save = JobStore.save

    def forgetful(store, changes):
        live_jobs = changes.progress.items()
        changes.progress = {job: live for job, live in live_jobs if live.progress.end != "done"}
        save(store, changes)

    JobStore.save = forgetful


def flushes():
    """Flush no file or folder of our own."""
    os.fsync = lambda descriptor: None


def commits():
    """Let SQLite commit without a flush."""
    from prioq_gui.store.history import History

    begin = History.__init__

    def hasty(history, path):
        begin(history, path)
        history._db.execute("PRAGMA synchronous = NORMAL")

    History.__init__ = hasty


def rounds():
    """Raise in the round of every second, once a file says so."""
    from prioq_gui.service.desktop.keep_awake import KeepAwake

    def keep(*_):
        if (flag := Path(os.environ["PRIOQ_HOME"], "break a round")).exists():
            flag.unlink()
            raise RuntimeError

    KeepAwake.keep = keep


def slow_steps():
    """Take each step late, as a busy machine does. This must break no promise."""
    from prioq_gui.service.queue import Queue

    def wake(queue):
        if not queue._step_due:
            queue._step_due = True
            queue._loop.call_later(0.1, queue._step)

    Queue.wake = wake


def drives():
    """Note no drive and no folder in a plan."""
    from prioq_gui.service.intake import file_plans

    file_plans.note_drives = lambda *_: None


def rights():
    """Start any job, whatever its author may do by now."""
    from prioq_gui.service.rights import Rights

    Rights.admit = lambda *_: None


WAYS = {way.__name__: way for way in (late, moves, endings, flushes, commits, drives, rights)}


def python_with(way, folder):
    """A Python whose queue processes are broken in this way, or with no way the usual one."""
    if way is None:
        return sys.executable
    venv.create(folder, symlinks=True)
    packages = sysconfig.get_path("purelib", vars={"base": folder})
    # PrioQ starts its own programs with -E, so only a .pth file reaches them.
    Path(packages, "sabotage.pth").write_text(
        f"import site; list(map(site.addsitedir, {site.getsitepackages()!r}))\n"
        f"import runpy, sys; '--role=service' in sys.argv and runpy.run_path({__file__!r})"
        f"[{way!r}]()\n"
    )
    return str(folder / "bin" / "python")
