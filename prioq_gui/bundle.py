"""What differs when PrioQ runs as the packaged application, and not from a Python of the user's."""

import os
import sys

IS_BUNDLE = bool(getattr(sys, "frozen", False))
FILES: str = getattr(sys, "_MEIPASS", "")  # this build's libraries and modules

_EXTENSION = ".exe" if sys.platform == "win32" else ""


def restore_user_environment() -> None:
    """Undo what the bundle's start and Qt's import did, so that no child inherits it."""
    if not IS_BUNDLE:
        return
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]
    for name in ("LD_LIBRARY_PATH", "PATH"):
        folders = os.environ.get(name, "").split(os.pathsep)
        if (theirs := [folder for folder in folders if not _is_ours(folder)]) == folders:
            continue
        if (before := os.environ.pop(f"{name}_ORIG", None)) is not None or theirs:
            os.environ[name] = os.pathsep.join(theirs) if before is None else before
        else:
            del os.environ[name]
    if sys.platform == "win32":
        import ctypes

        # Swap PyInstaller's DLL folder, which children inherit, for an added one, which they don't.
        os.add_dll_directory(FILES)
        ctypes.windll.kernel32.SetDllDirectoryW(None)


def _is_ours(folder: str) -> bool:
    ours = {os.path.normcase(path) + os.sep for path in (FILES, os.path.realpath(FILES))}
    return (os.path.normcase(folder) + os.sep).startswith(tuple(ours))


def _identity() -> tuple[int, int] | None:
    """The inode and time of this program's file, or None if it is gone."""
    try:
        found = os.stat(sys.executable)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


_AT_START = _identity() if IS_BUNDLE else None


def was_replaced() -> bool:
    """Whether an upgrade or a removal has taken this program's files since it started."""
    return IS_BUNDLE and _identity() != _AT_START


def program(windowed: bool = False) -> str:
    """The path of the packaged program. `windowed` shows no console on Windows and macOS."""
    name = "prioq-window" if windowed and sys.platform != "linux" else "prioq"
    return os.path.join(os.path.dirname(sys.executable), name + _EXTENSION)


def lasting_program(windowed: bool = False) -> str:
    """`program`, by a path that outlives an upgrade: the .deb gives each build its own folder."""
    folder, name = os.path.split(program(windowed))
    current = os.path.join(os.path.dirname(folder), "current")
    return os.path.join(current if os.path.islink(current) else folder, name)


def qt_plugins() -> str:
    return os.path.join(FILES, "PySide6", "" if sys.platform == "win32" else "Qt", "plugins")


def licences() -> str:
    """The file of third-party licences, or nothing where pip has installed each with its own."""
    return os.path.join(FILES, "licences.txt") if IS_BUNDLE else ""
