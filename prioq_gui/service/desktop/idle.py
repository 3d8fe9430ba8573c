"""How long nobody has touched this computer's keyboard or mouse."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from typing import Any

from prioq_gui.common.errors import PrioQError

_CORE_GRAPHICS = "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics"
_WHOLE_SESSION, _ANY_INPUT = 0, 0xFFFFFFFF  # which counts screen sharing too
_MONITOR, _MONITOR_PATH = "org.gnome.Mutter.IdleMonitor", "/org/gnome/Mutter/IdleMonitor/Core"
_ASK_GNOME = (
    ("gdbus", "call", "-e", "-d", _MONITOR, "-o", _MONITOR_PATH, "-m", f"{_MONITOR}.GetIdletime"),
    ("busctl", "--user", "call", _MONITOR, _MONITOR_PATH, _MONITOR, "GetIdletime"),
)
_SECONDS_TO_ANSWER = 3


class CannotTellError(PrioQError):
    """Its text is a clause that says why."""


class IdleClock:
    """Reading it may block. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._x11: _X11 | None = None

    def seconds(self) -> float:
        if sys.platform == "win32":
            from prioq_gui.common import windows

            if (seconds := windows.idle_seconds()) is None:
                raise CannotTellError("PrioQ was not started from the desktop")
            return seconds
        if sys.platform == "darwin":
            return _on_a_mac()
        # On Wayland, the X server hears only what is typed into its own windows.
        if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
            return _on_gnome()
        if not os.environ.get("DISPLAY"):
            raise CannotTellError("PrioQ was not started from the desktop")
        self._x11 = self._x11 or _X11()
        return self._x11.seconds()


def _on_a_mac() -> float:
    since = ctypes.CDLL(_CORE_GRAPHICS).CGEventSourceSecondsSinceLastEventType
    since.argtypes, since.restype = (ctypes.c_int32, ctypes.c_uint32), ctypes.c_double
    return float(since(_WHOLE_SESSION, _ANY_INPUT))


def _on_gnome() -> float:
    command = next((each for each in _ASK_GNOME if shutil.which(each[0])), _ASK_GNOME[0])
    try:
        said = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS_TO_ANSWER
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        said = b""
    if not (found := re.match(rb"(?:\(uint64|t) (\d+)", said)):
        raise CannotTellError("on Wayland only GNOME tells that")
    return int(found[1]) / 1000


class _SaverInfo(ctypes.Structure):
    _fields_ = (
        ("window", ctypes.c_ulong),
        ("state", ctypes.c_int),
        ("kind", ctypes.c_int),
        ("til_or_since", ctypes.c_ulong),
        ("idle", ctypes.c_ulong),
        ("event_mask", ctypes.c_ulong),
    )


# In place of Xlib's own handlers, which end the process when its user logs out.
_carry_on = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(lambda display: 0)


class _X11:
    def __init__(self) -> None:
        try:
            self._xlib: Any = ctypes.CDLL("libX11.so.6")
            self._saver: Any = ctypes.CDLL("libXss.so.1")
        except OSError:
            raise CannotTellError("the library libXss is not installed") from None
        self._xlib.XOpenDisplay.restype = ctypes.c_void_p
        self._xlib.XDefaultRootWindow.restype = ctypes.c_ulong
        self._xlib.XSetIOErrorHandler(_carry_on)
        self._outlives_server = hasattr(self._xlib, "XSetIOErrorExitHandler")  # from Xlib 1.7
        self._display = ctypes.c_void_p()

    def seconds(self) -> float:
        xlib, info = self._xlib, _SaverInfo()
        if not self._display:
            self._display = ctypes.c_void_p(xlib.XOpenDisplay(None))
            if not self._display:
                raise CannotTellError("its desktop does not answer")
            if self._outlives_server:
                xlib.XSetIOErrorExitHandler(self._display, _carry_on, None)
        root = ctypes.c_ulong(xlib.XDefaultRootWindow(self._display))
        has_answered = self._saver.XScreenSaverQueryInfo(self._display, root, ctypes.byref(info))
        if not (has_answered and self._outlives_server):
            xlib.XCloseDisplay(self._display)
            self._display = ctypes.c_void_p()
        if not has_answered:
            raise CannotTellError("its desktop does not answer")
        return int(info.idle) / 1000
