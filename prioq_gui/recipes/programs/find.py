"""Finding Blender and ffmpeg, which are the system's own."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prioq_gui.common.errors import PrioQError

FLATPAK_BLENDER = "org.blender.Blender"

# A program opened from a menu or at log-in may have a shorter PATH than a terminal has.
_USUAL_PLACES: dict[str, dict[str, tuple[str, ...]]] = {
    "linux": {
        "blender": (
            *("/usr/local/bin/blender", "/opt/blender*/blender", "~/.local/bin/blender"),
            *("~/blender*/blender", "~/Applications/blender*/blender"),
            *("/snap/bin/blender", "/var/lib/snapd/snap/bin/blender"),
            f"/var/lib/flatpak/exports/bin/{FLATPAK_BLENDER}",
            f"~/.local/share/flatpak/exports/bin/{FLATPAK_BLENDER}",
        ),
        "ffmpeg": (
            *("/usr/local/bin/ffmpeg", "~/.local/bin/ffmpeg", "~/bin/ffmpeg", "/snap/bin/ffmpeg"),
            *("/var/lib/snapd/snap/bin/ffmpeg", "/home/linuxbrew/.linuxbrew/bin/ffmpeg"),
        ),
    },
    "darwin": {
        "blender": (
            "/Applications/Blender*.app/Contents/MacOS/Blender",
            "~/Applications/Blender*.app/Contents/MacOS/Blender",
        ),
        "ffmpeg": ("/opt/homebrew/bin/ffmpeg", "/usr/local/bin/ffmpeg", "/opt/local/bin/ffmpeg"),
    },
    "win32": {
        "blender": (
            "%ProgramFiles%/Blender Foundation/Blender*/blender.exe",
            "~/scoop/apps/blender/current/blender.exe",
        ),
        "ffmpeg": (
            *("%LOCALAPPDATA%/Microsoft/WinGet/Links/ffmpeg.exe", "C:/ffmpeg*/bin/ffmpeg.exe"),
            "%LOCALAPPDATA%/Microsoft/WinGet/Packages/*FFmpeg*/*/bin/ffmpeg.exe",
            *("%ProgramFiles%/ffmpeg*/bin/ffmpeg.exe", "%ProgramData%/chocolatey/bin/ffmpeg.exe"),
            "~/scoop/shims/ffmpeg.exe",
        ),
    },
}
_STEAM_FOLDERS = {
    "linux": (
        *("~/.steam/steam", "~/.local/share/Steam", "~/snap/steam/common/.local/share/Steam"),
        "~/.var/app/com.valvesoftware.Steam/.local/share/Steam",
    ),
    "darwin": ("~/Library/Application Support/Steam",),
    "win32": ("%ProgramFiles(x86)%/Steam",),
}
_STEAM_PROGRAMS = {"darwin": "Blender.app", "win32": "blender.exe"}
_HOW_TO_GET = {
    "blender": "Install Blender (blender.org)",
    "ffmpeg": "Install ffmpeg (ffmpeg.org)",
}


class MissingProgramError(PrioQError):
    """Nothing can be done until a person installs it."""


@dataclass(frozen=True)
class Tools:
    programs: dict[str, str]  # the user's settings; empty where PrioQ should search
    cache: Path | str

    def find(self, name: str) -> str:
        if found := self.find_all(name):
            return found[0]
        chosen = self.programs.get(name)
        problem = f"{name} is set to {chosen}, which is not a program that you may run."
        raise MissingProgramError(
            f"{problem if chosen else f'{name} was not found.'} {remedy_for(name)}"
        )

    def find_all(self, name: str) -> list[str]:
        """The chosen one, or the one on PATH, and then the others with the newest first."""
        chosen = self.programs.get(name)
        first = runnable(chosen or name)
        if chosen and first is None:
            return []
        others = [*filter(None, map(runnable, _usual_places(name)))]
        others.sort(key=_version_in, reverse=True)
        unique: dict[str, str] = {}
        for path in filter(None, [first, *others]):
            unique.setdefault(os.path.realpath(path), os.path.abspath(path))
        return list(unique.values())

    def ffprobe(self) -> str:
        ffmpeg = Path(self.find("ffmpeg"))
        beside = [path.with_name(f"ffprobe{path.suffix}") for path in (ffmpeg, ffmpeg.resolve())]
        beside.append(ffmpeg.with_name("ffmpeg.ffprobe"))  # as Snap names it
        for candidate in (*map(str, beside), "ffprobe"):
            if found := runnable(candidate):
                return found
        raise MissingProgramError(
            f"ffprobe, which comes with ffmpeg, was not found beside {ffmpeg}. "
            + remedy_for("ffmpeg")
        )


def runnable(name: str) -> str | None:
    if name.rstrip("/").endswith(".app"):  # what a Mac's file dialog gives
        name = os.path.join(name, "Contents", "MacOS", "Blender")
    elif name.lower().endswith("blender-launcher.exe"):  # Windows' shortcut; it prints nothing
        name = os.path.join(os.path.dirname(name), "blender.exe")
    return shutil.which(name)


def remedy_for(name: str) -> str:
    where = f"in Settings or with: prioq config set {name} PATH"
    return f"{_HOW_TO_GET[name]}, or say where it is, {where}"


def _usual_places(name: str) -> Iterator[str]:
    for place in _USUAL_PLACES.get(sys.platform, {}).get(name, ()):
        # Only our own stars are wildcards, and not a bracket in the user's name.
        yield from glob.glob(glob.escape(_expand(place)).replace("[*]", "*"))
    for library in _steam_libraries() if name == "blender" else ():
        program = _STEAM_PROGRAMS.get(sys.platform, "blender")
        yield os.path.join(library, "steamapps", "common", "Blender", program)


def _steam_libraries() -> Iterator[str]:
    """Steam's own folder, and those that it has on other drives."""
    for folder in map(_expand, _STEAM_FOLDERS.get(sys.platform, ())):
        yield folder
        with suppress(OSError):
            listed = Path(folder, "steamapps", "libraryfolders.vdf").read_text("utf-8", "replace")
            for path in re.findall(r'"path"\s+"(.+)"', listed):
                yield path.replace("\\\\", "\\")


def _version_in(path: str) -> list[int]:
    """From a name such as "Blender 4.2", and not from the digits of a user's name or a drive."""
    found = re.findall(r"(?:blender|ffmpeg)[ _-]?(\d+(?:\.\d+)*)", path, re.IGNORECASE)
    return [*map(int, found[-1].split("."))] if found else []


def _expand(place: str) -> str:
    return os.path.expandvars(os.path.expanduser(place))
