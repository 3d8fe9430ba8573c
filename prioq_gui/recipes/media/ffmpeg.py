"""Running ffmpeg, and reading what it says."""

import contextlib
import re
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.wording import disk_is_full
from prioq_gui.recipes.media.ffmpeg_program import FFMPEG, GET_FULL_BUILD
from prioq_gui.recipes.media.ffprobe import LOCAL_ONLY, as_file
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import MissingProgramError
from prioq_gui.recipes.running.subprocesses import RunningProgram, explain_crash, started, write_log

_PROGRESS_LINE = re.compile(r"([a-z0-9_]+)=\s*(\S*)")
_ERROR_LINE = re.compile(r"\[(?:error|fatal|panic)\] (.*)")
_DAMAGE_LINE = re.compile(
    r"corrupt|partial file|error while decoding|invalid data found|ended prematurely"
    r"|invalid nal|error submitting packet to decoder|decoding error|truncated",
    re.IGNORECASE,
)
_BROKEN_PACKET_LINE = re.compile(r"Packet corrupt|corrupt input packet|PES packet size mismatch")
_MOST_LINES_KEPT = 200


class SizeChangedError(PrioQError):
    """A filter that takes frames of one size alone was given another."""


class FfmpegErrors:
    """The errors that ffmpeg printed. It prints many of them and still exits with 0."""

    def __init__(self) -> None:
        self.errors: list[str] = []
        self.damaged = False
        self.all_decoded = True  # any damage was noticed only in the packets' wrapping

    def hear(self, line: str) -> None:
        if (found := _ERROR_LINE.search(line)) and len(self.errors) < _MOST_LINES_KEPT:
            self.errors.append(found[1].strip())
        if (found or "[warning]" in line) and _DAMAGE_LINE.search(line):
            self.damaged = True
            self.all_decoded &= bool(_BROKEN_PACKET_LINE.search(line))

    def as_error(self, status: int, folder: str) -> PrioQError:
        text = "\n".join(self.errors)
        if "No space left" in text or "quota exceeded" in text:
            return BadInputError(disk_is_full(folder))
        if found := re.search(r"(?:Unknown encoder|No such filter:) '([^']+)'", text):
            return MissingProgramError(
                f"This ffmpeg was built without {found[1]}. {GET_FULL_BUILD}"
            )
        if re.search(r"Decoder .*not found|no decoder found|Unknown decoder", text):
            return BadInputError(
                "This ffmpeg does not support the video's codec. Export it again as ProRes or "
                "H.264, or install a full build of ffmpeg."
            )
        if "Invalid too big or non positive size" in text:
            return SizeChangedError("The video's size changes, and it could not be fitted.")
        if "requested bitrate is too low" in text:
            return BadInputError(
                "This picture cannot be made so small. Allow more, or lower its height."
            )
        if "Cannot allocate memory" in text:
            return PrioQError("ffmpeg ran out of memory. Close other programs, then retry.")
        said = f" It said: {self.errors[0][:300]}" if self.errors else ""
        return PrioQError(explain_crash("ffmpeg", status) or f"ffmpeg could not encode this.{said}")


def run_ffmpeg(
    tools: Tools,
    arguments: list[str],
    cwd: Path,
    on_frame: Callable[[int], None] = lambda _: None,
    feed: Iterable[bytes] | None = None,
    log: bool = True,
) -> FfmpegErrors:
    """Run ffmpeg. Outputs are plain names inside `cwd`, so no path has to be escaped."""
    command = [
        *(tools.find(FFMPEG), "-hide_banner", "-nostats", "-loglevel", "level+warning"),
        *("-progress", "pipe:1", "-y", *(["-nostdin"] if feed is None else []), *arguments),
    ]
    note = write_log if log else lambda _: None
    note(" ".join(command))
    complaints = FfmpegErrors()

    def listen(program: RunningProgram) -> None:
        last_frame = ""
        for line in program.lines(log=False):
            if (found := _PROGRESS_LINE.fullmatch(line)) is None:
                complaints.hear(line)
                note(line)
            elif found[1] == "frame" and found[2].isdecimal() and found[2] != last_frame:
                last_frame = found[2]  # a newer ffmpeg goes on printing it while it hangs
                on_frame(int(found[2]))

    with ThreadPoolExecutor(1) as pool, started(command, cwd, feed is not None) as program:
        listening = pool.submit(listen, program)
        if feed is not None:
            _pour(feed, program)
        listening.result()
    status = program.process.returncode
    if status != 0 or any("No space left" in line for line in complaints.errors):
        raise complaints.as_error(status, str(cwd.parent))
    return complaints


def decoding(
    tools: Tools, before: list[str], path: str, after: list[str], cwd: Path | None = None
) -> subprocess.Popen[bytes]:
    """An ffmpeg that reads one file and writes to its pipe. `before` is about that file."""
    command = [tools.find(FFMPEG), "-nostdin", "-v", "quiet", *before, *LOCAL_ONLY]
    command += ["-i", as_file(path), *after, "pipe:1"]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, cwd=cwd)


def _pour(feed: Iterable[bytes], program: RunningProgram) -> None:
    for data in feed:
        try:
            program.stdin.write(data)
        except OSError:  # ffmpeg has gone, and its own words say why
            break
    with contextlib.suppress(OSError):
        program.stdin.close()
