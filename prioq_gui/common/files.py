"""What is done to files in another way on Windows, or must bear a drive that goes."""

import contextlib
import errno
import os
import shutil
import sys
from collections.abc import Callable
from typing import IO

from prioq_gui.engine.durable import outwait_readers

_SECONDS_HELD = 20
_TIMES_AGREE_NS = 2_000_000_000  # as some shares round them


def hide(path: str | os.PathLike[str]) -> None:
    """For a name that begins with a dot, which hides nothing on Windows."""
    if sys.platform == "win32":
        from prioq_gui.common import windows

        with contextlib.suppress(OSError):
            windows.hide(os.fspath(path))


def may_write_in(folder: str) -> bool:
    if sys.platform == "win32":  # where os.access approves every folder
        from prioq_gui.common import windows

        return windows.may_add_files(folder)
    return os.access(folder, os.W_OK | os.X_OK)


def open_log(path: str | os.PathLike[str]) -> IO[bytes]:
    """For children to write to. They go on at its end, even after it has been cut."""
    if sys.platform == "win32":
        from prioq_gui.common import windows

        return windows.open_for_appending(os.fspath(path))
    return open(path, "ab", buffering=0)


def is_too_long_to_work_in(folder: str, room: int = 0) -> bool:
    """Windows starts no program in a folder whose path, with `room` to spare, is that long."""
    return sys.platform == "win32" and len(folder) + room > 258


def patiently(change: Callable[..., object], *paths: str | os.PathLike[str]) -> None:
    """Rename or delete a file, which a scanner, a sync client or a player may hold for a while."""
    outwait_readers(lambda: change(*paths), _SECONDS_HELD)


def rename_new(old: str | os.PathLike[str], new: str) -> None:
    """Rename a file, and raise `FileExistsError` where a plain rename would overwrite."""
    if sys.platform == "win32":  # where it never does
        os.rename(old, new)
        return
    try:
        os.link(old, new)
    except OSError:  # also on disks without hard links, such as exFAT and many shares
        if os.path.lexists(new):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), new) from None
        os.rename(old, new)
    else:
        os.unlink(old)


def is_alike(found: os.stat_result, size: int, mtime_ns: int) -> bool:
    """Whether it is the file that another computer sees with this size and time."""
    return found.st_size == size and abs(found.st_mtime_ns - mtime_ns) <= _TIMES_AGREE_NS


def remove_folder(path: str | os.PathLike[str]) -> None:
    """As much of it as can be removed. `ignore_errors` alone raises if it goes while open."""
    with contextlib.suppress(OSError):
        shutil.rmtree(path, ignore_errors=True)  # noqa: TID251
