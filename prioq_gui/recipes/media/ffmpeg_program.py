"""Where ffmpeg and ffprobe are installed, and whether a build can make our formats."""

import shutil
import sys
from pathlib import Path

from prioq_gui.common.errors import PrioQError
from prioq_gui.recipes.media.movie_formats import FORMATS
from prioq_gui.recipes.programs.program import MissingProgramError, Program, ask

_PLACES = {
    "linux": (
        *("/usr/local/bin/ffmpeg", "~/.local/bin/ffmpeg", "~/bin/ffmpeg", "/snap/bin/ffmpeg"),
        *("/var/lib/snapd/snap/bin/ffmpeg", "/home/linuxbrew/.linuxbrew/bin/ffmpeg"),
    ),
    "darwin": ("/opt/homebrew/bin/ffmpeg", "/usr/local/bin/ffmpeg", "/opt/local/bin/ffmpeg"),
    "win32": (
        *("%LOCALAPPDATA%/Microsoft/WinGet/Links/ffmpeg.exe", "C:/ffmpeg*/bin/ffmpeg.exe"),
        "%LOCALAPPDATA%/Microsoft/WinGet/Packages/*FFmpeg*/*/bin/ffmpeg.exe",
        *("%ProgramFiles%/ffmpeg*/bin/ffmpeg.exe", "%ProgramData%/chocolatey/bin/ffmpeg.exe"),
        "~/scoop/shims/ffmpeg.exe",
    ),
}
_HOW_TO_GET = {
    "win32": "Download it, unzip it, and browse to bin\\ffmpeg.exe.",
    "darwin": "Download ffmpeg and ffprobe into one folder, and browse to it.",
}.get(sys.platform, "Install “ffmpeg” from your system's app store.")


class _Ffmpeg(Program):
    download_page = "https://ffmpeg.org/download.html"
    how_to_get = f"Movies need it. {_HOW_TO_GET}"

    def check(self, path: str, version: str) -> str:
        ffprobe_beside(path)
        encoders = ask(path, "-hide_banner", "-encoders").split()
        lacking = [each.label for each in FORMATS.values() if each.video[1] not in encoders]
        if FORMATS["h264"].label in lacking:
            raise PrioQError(f"{path} was built without libx264, which review movies need.")
        return f"it cannot make {', '.join(lacking)}" if lacking else ""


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
