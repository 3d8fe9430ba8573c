"""The calls into Windows that Python lacks. Import it only on Windows."""

import ctypes
import os
import sys
from ctypes import wintypes
from typing import IO, Any

assert sys.platform == "win32"
import msvcrt  # noqa: E402

_kernel: Any = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = _kernel.CreateJobObjectW.restype = wintypes.HANDLE
_kernel.OpenProcess.restype = _kernel.GetCurrentProcess.restype = wintypes.HANDLE

_HIDDEN = 0x2
_ADD_FILE, _APPEND_DATA, _READ_ATTRIBUTES, _SYNCHRONIZE = 0x2, 0x4, 0x80, 0x100000
_SHARE_ALL, _OPEN_EXISTING, _OPEN_ALWAYS, _MAY_BE_A_FOLDER = 0x7, 3, 4, 0x2000000
_SET_INFORMATION, _POWER_THROTTLING, _EXECUTION_SPEED = 0x200, 4, 0x1
_EXTENDED_LIMITS, _BREAKAWAY_OK, _KILL_ON_CLOSE = 9, 0x800, 0x2000
_HAS_S3, _HAS_MODERN_STANDBY = 5, 20  # bytes of SYSTEM_POWER_CAPABILITIES
_EVERY_WINDOW, _SYSTEM_COMMAND, _MONITOR_POWER, _OFF = 0xFFFF, 0x112, 0xF170, 2


def hide(path: str) -> None:
    _kernel.SetFileAttributesW(path, os.stat(path).st_file_attributes | _HIDDEN)


def _open(path: str, access: int, disposition: int, flags: int = 0) -> int:
    handle = _kernel.CreateFileW(path, access, _SHARE_ALL, None, disposition, flags, None)
    if handle == wintypes.HANDLE(-1).value:
        error = ctypes.WinError(ctypes.get_last_error())
        error.filename = path
        raise error
    return int(handle)


def may_add_files(folder: str) -> bool:
    try:
        _kernel.CloseHandle(
            wintypes.HANDLE(_open(folder, _ADD_FILE, _OPEN_EXISTING, _MAY_BE_A_FOLDER))
        )
    except PermissionError:
        return False
    return True


def open_for_appending(path: str) -> IO[bytes]:
    """Python's own append mode seeks before each write, which a child that inherits it does not."""
    handle = _open(path, _APPEND_DATA | _READ_ATTRIBUTES | _SYNCHRONIZE, _OPEN_ALWAYS)
    return open(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), "wb", buffering=0)


def allow_full_speed(pid: int) -> None:
    """Windows would keep a process of low priority, or with no window, on its slow cores."""
    if process := wintypes.HANDLE(_kernel.OpenProcess(_SET_INFORMATION, False, pid)):
        never = (wintypes.ULONG * 3)(1, _EXECUTION_SPEED, 0)  # the version, what, and its state
        _kernel.SetProcessInformation(process, _POWER_THROTTLING, never, ctypes.sizeof(never))
        _kernel.CloseHandle(process)


class Family:
    """A job object: if this process is killed, all that it started dies with it."""

    def __init__(self) -> None:
        self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        self._limit(_BREAKAWAY_OK | _KILL_ON_CLOSE)
        _kernel.AssignProcessToJobObject(self._job, wintypes.HANDLE(_kernel.GetCurrentProcess()))

    def release(self) -> None:
        self._limit(_BREAKAWAY_OK)

    def _limit(self, flags: int) -> None:
        limits = (wintypes.DWORD * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, at 64 bits
        limits[4] = flags
        _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))


def sleep() -> None:
    """A computer with Modern Standby cannot be told to sleep, but does once its screen is off."""
    power: Any = ctypes.WinDLL("powrprof", use_last_error=True)
    power.SetSuspendState.restype = wintypes.BOOLEAN
    power.GetPwrCapabilities(able := (ctypes.c_ubyte * 128)())
    if able[_HAS_MODERN_STANDBY] and not able[_HAS_S3]:
        user: Any = ctypes.WinDLL("user32", use_last_error=True)
        is_done = user.PostMessageW(_EVERY_WINDOW, _SYSTEM_COMMAND, _MONITOR_POWER, _OFF)
    else:
        is_done = power.SetSuspendState(False, False, False)
    if not is_done:
        raise ctypes.WinError(ctypes.get_last_error())


def idle_seconds() -> float | None:
    """Since the last input in this session. None in that of services, which never gets any."""
    session = wintypes.DWORD()
    _kernel.ProcessIdToSessionId(os.getpid(), ctypes.byref(session))
    last = (wintypes.DWORD * 2)(8, 0)  # LASTINPUTINFO: its own size, and a tick count
    if not (session.value and ctypes.WinDLL("user32").GetLastInputInfo(last)):
        return None
    # The count wraps every 49 days, and an input may be stamped a little ahead of it.
    ahead = 60_000
    return max(int((_kernel.GetTickCount() - last[1] + ahead) & 0xFFFFFFFF) - ahead, 0) / 1000
