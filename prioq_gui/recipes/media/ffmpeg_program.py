"""Where ffmpeg and ffprobe are installed, and whether a build can make our formats."""

import re
import shutil
import sys
from functools import lru_cache
from pathlib import Path

from prioq_gui.recipes.media.movie_formats import FORMATS, MovieFormat
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.programs.program import MissingProgramError, Program, ask

_PLACES = {
    "linux": (
        *("/usr/local/bin/ffmpeg", "~/.local/bin/ffmpeg", "~/bin/ffmpeg", "/snap/bin/ffmpeg"),
        *("/var/lib/snapd/snap/bin/ffmpeg", "/home/linuxbrew/.linuxbrew/bin/ffmpeg"),
    ),
    "darwin": (
        *("/opt/homebrew/opt/ffmpeg-full/bin/ffmpeg", "/usr/local/opt/ffmpeg-full/bin/ffmpeg"),
        *("/opt/homebrew/bin/ffmpeg", "/usr/local/bin/ffmpeg", "/opt/local/bin/ffmpeg"),
    ),
    "win32": (
        *("%LOCALAPPDATA%/Microsoft/WinGet/Links/ffmpeg.exe", "C:/ffmpeg*/bin/ffmpeg.exe"),
        "%LOCALAPPDATA%/Microsoft/WinGet/Packages/*FFmpeg*/*/bin/ffmpeg.exe",
        *("%ProgramFiles%/ffmpeg*/bin/ffmpeg.exe", "%ProgramData%/chocolatey/bin/ffmpeg.exe"),
        "~/scoop/shims/ffmpeg.exe",
    ),
}
GET_FULL_BUILD = (
    "PrioQ can download one that has it all: choose Help > Check this computer, or run: "
    "prioq install ffmpeg"
)
# Those that PrioQ asks for, and that a build may leave out.
_FILTERS = (
    "apad aresample fillborders fps lut1d lut3d movie overlay pad palettegen paletteuse pan "
    "premultiply scale setparams showinfo tpad unpremultiply volume vstack yadif"
)


class _Ffmpeg(Program):
    download_page = "https://ffmpeg.org/download.html"
    how_to_get = "Movies need it."
    package = "ffmpeg 9.0.2 gpl*"

    @property
    def remedy(self) -> str:
        return (
            "Download it in Help > Check this computer, or with: prioq install ffmpeg. If you have "
            "it, say where, in Settings or with: prioq config set ffmpeg PATH"
        )

    def check(self, path: str, version: str) -> str:
        ffprobe_beside(path)
        check_can_make(path, FORMATS["h264"], has_sound=True)
        encoders = _parts(path, "-encoders")
        lacking = [
            each.label for each in FORMATS.values() if not encoders.issuperset(each.encoders)
        ]
        if "/snap/bin/" in path:
            lacking.append("previews, as Snap keeps it out of PrioQ's folders")
        return f"it cannot make {', '.join(lacking)}" if lacking else ""


def check_can_make(path: str, movie_format: MovieFormat, has_sound: bool) -> None:
    encoders, filters = _parts(path, "-encoders"), _parts(path, "-filters")
    wanted = movie_format.encoders[: 1 + has_sound]
    lacking = [name for name in wanted if encoders and name not in encoders]
    if lacking := lacking or [name for name in _FILTERS.split() if filters and name not in filters]:
        raise MissingProgramError(
            f"{path} cannot make {movie_format.label}, as it was built without "
            f"{', '.join(lacking[:5])}. {GET_FULL_BUILD}"
        )


def encoders_of(path: str) -> frozenset[str]:
    return _parts(path, "-encoders")


def _parts(path: str, listing: str) -> frozenset[str]:
    return _listed(path, listing, stamp_of(path))


@lru_cache(maxsize=16)
def _listed(path: str, listing: str, stamp: str) -> frozenset[str]:
    """Empty if it does not say, as when it starts only with the job's own variables."""
    said = ask(path, "-hide_banner", listing)
    return frozenset(re.findall(r"^ [A-Z.|]{2,6} (\w[\w-]*) ", said, re.MULTILINE))


FFMPEG = _Ffmpeg(
    name="ffmpeg",
    places=_PLACES.get(sys.platform, ()),
    version_arguments=("-version",),
    version_pattern=r"ffmpeg version (\S+)",
    website="ffmpeg.org",
)


def ffprobe_beside(ffmpeg: str) -> str:
    link = Path(ffmpeg)
    beside = [path.with_name(f"ffprobe{path.suffix}") for path in (link, link.resolve())]
    beside.append(link.with_name("ffmpeg.ffprobe"))  # as Snap names it
    for candidate in (*map(str, beside), "ffprobe"):
        if found := shutil.which(candidate):
            return found
    raise MissingProgramError(
        f"ffprobe, which comes with ffmpeg, was not found beside {ffmpeg}. {FFMPEG.remedy}"
    )
