"""Which frames need no rendering, and how much time is worth spending to find that out.

docs/rendering-less.md says what the evidence is.
"""

import hashlib
import os
import re
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from prioq_gui.common.paths import lies_within
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Evidence, KnownFrame
from prioq_gui.recipes.blender.session import Kind, Report
from prioq_gui.recipes.media.pictures.metadata import with_texts
from prioq_gui.recipes.running.subprocesses import write_log
from prioq_gui.recipes.running.task import RunningTask

_PROBE_SAMPLES = 2  # as in resources/blender/prioq_probe.py
# What `auto` spends while nothing has been saved: seconds at first, and shares of the render time.
_FIRST_SECONDS = 0.3
_CHECKING_SHARE = 0.002
_PROBING_SHARE = 0.01
_NEEDED_SHARE = 0.03  # on reading the state, and on probes without which no frame could be reused
_NO_TIME = 0.05
_PARTIAL = "Not all of the scene can be read, so a frame is reused only from its own earlier probe."
_NUMBER = re.compile(r"^(frame|node-\d+-)-?\d+")


class Reuse:
    def __init__(self, task: RunningTask) -> None:
        self._task = task
        self._mode: str = task.settings.get("reuse", "auto")
        self._by_state: dict[str, dict[str, KnownFrame]] = {}  # by path within, oldest first
        self._by_frame: dict[int, Evidence] = {}
        self._forced: set[int] = set()
        self._unchecked: set[int] = set()
        self._last: Evidence | None = None
        self._credit = _FIRST_SECONDS  # what may still be spent on checks
        self._has_paid = False
        self._trusts_states = True
        self._frame_seconds = self._reading_seconds = 0.0
        self._check_seconds = self._probe_seconds = 0.0
        self._told: set[str] = set()
        self.take_in(task.order)

    def take_in(self, order: task_messages.TaskOrder) -> None:
        self._forced.update(order.forced)
        self._unchecked.update(order.unchecked)
        for known in reversed(order.known):
            self._remember(known)

    def give_up(self, doubt: str) -> None:
        self._tell(doubt)
        self._mode = "no"

    def reads_state(self, frame: int) -> bool:
        if frame in self._unchecked:
            return False
        is_cheap = self._reading_seconds <= max(_NEEDED_SHARE * self._frame_seconds, _NO_TIME)
        return self._mode == "yes" or (self._mode == "auto" and (is_cheap or self._has_paid))

    @property
    def checks_are_quick(self) -> bool:
        return self._check_seconds < _NO_TIME

    def has_seen(self, state: str) -> bool:
        return state in self._by_state or (self._last is not None and self._last.state == state)

    def is_as_before(self, frame: int, evidence: Evidence | None) -> bool:
        before = self._by_frame.get(frame)
        return before is not None and evidence is not None and before.state == evidence.state

    def first_step(self, frame: int) -> Kind:
        if not self.reads_state(frame) or frame in self._forced:
            return "render"
        likely = self._by_frame.get(frame) or self._last
        may_check = self._mode == "yes" or self._credit > 0
        if self._wants_probe() or (may_check and likely and likely.probe):
            return "probe"
        return "check" if may_check else "render"

    def needs_probe(self, report: Report) -> bool:
        """After a check: whether a probe could let this frame be reused, now or later."""
        alike = self._by_state.get(report.state, {}).values()
        is_first = not self._frame_seconds
        return bool(report.state) and (
            any(each.evidence.probe for each in alike) or (report.is_partial and is_first)
        )

    def _wants_probe(self) -> bool:
        if self._mode == "yes" or self._last is None:
            return self._mode == "yes"
        samples = self._task.order.stop.samples or _PROBE_SAMPLES
        guess = self._check_seconds + self._frame_seconds * _PROBE_SAMPLES / samples
        seconds = self._probe_seconds or guess
        if self._last.is_partial:
            return self._has_paid or seconds < max(_NEEDED_SHARE * self._frame_seconds, _NO_TIME)
        return seconds < _PROBING_SHARE * self._frame_seconds

    def note_step(self, kind: Kind, report: Report) -> None:
        self._tell(report.doubt)
        if report.is_partial and not (self._last and self._last.is_partial):
            write_log(_PARTIAL)
        if kind == "check":
            self._check_seconds = report.seconds
        if kind == "probe":
            self._probe_seconds = report.seconds
        if kind == "render":
            self._frame_seconds = report.seconds
            if report.state and self._last:  # the first reading also takes in the textures
                self._reading_seconds = report.reading_seconds
            self._credit += _CHECKING_SHARE * report.seconds
        elif (
            self._frame_seconds or self._last
        ):  # the first loads and compiles what a render would have had to
            self._credit -= report.seconds

    def copy_into(self, folder: Path, frame: int, report: Report, probe: str) -> Evidence | None:
        """Put the files of a frame that is the same there, as Blender would have written them."""
        for known in self._matches(report, probe):
            self._task.fetch([each.path for each in known.files.values()])
            if _copy(known, folder, report.stamps, self._task.order.within):
                write_log(f"Frame {frame} is the same as {known.path}, so it is a copy of that.")
                saved = max(known.evidence.seconds - report.seconds, 0)
                news = task_messages.Reused(frame, round(saved, 3), known.evidence.made_by)
                self._task.tell(news)
                self._earn(known)
                self._last = replace(known.evidence, probe=probe or known.evidence.probe)
                return self._last
            del self._by_state[report.state][known.path]
        return None

    def evidence_of(self, report: Report, probe: str) -> Evidence | None:
        """For a frame that was rendered. If it need not have been, checks are worth making."""
        if not report.state:
            return None
        for known in self._matches(report, probe)[:1]:
            self._earn(known)
        self._last = Evidence(
            state=report.state,
            probe=probe,
            is_partial=report.is_partial,
            seconds=round(report.seconds, 3),
        )
        return self._last

    def note_placed(self, known: KnownFrame) -> None:
        self._remember(known)
        self._task.tell(task_messages.Known(known))

    def _matches(self, report: Report, probe: str) -> list[KnownFrame]:
        alike = [*reversed(self._by_state.get(report.state, {}).values())]
        if probe and any(each.evidence.probe not in ("", probe) for each in alike):
            self._trusts_states &= report.is_partial  # which is known to leave something out
            return [each for each in alike if each.evidence.probe == probe]
        if report.is_partial or not self._trusts_states:
            return [each for each in alike if probe and each.evidence.probe == probe]
        return alike

    def _earn(self, known: KnownFrame) -> None:
        self._credit = max(self._credit, 0) + known.evidence.seconds
        self._has_paid = True

    def _remember(self, known: KnownFrame) -> None:
        self._by_state.setdefault(known.evidence.state, {})[known.path] = known
        self._by_frame[known.frame] = known.evidence

    def _tell(self, doubt: str) -> None:
        if doubt and doubt not in self._told and self._mode != "no":
            self._told.add(doubt)
            write_log(sentence := f"Frames are not reused, since {doubt}.")
            if self._mode == "yes":
                self._task.warn(sentence)


def part_name(path: Path) -> str:
    """What one of a frame's files is called, whatever the frame's number."""
    return _NUMBER.sub(r"\1", path.name)


def probe_digest(folder: Path) -> str:
    """Of the pixels of every file, layer and view. The probe's files are deleted."""
    import OpenImageIO as oiio

    digests = []
    for path in sorted(folder.iterdir()):
        for part in range(max(oiio.ImageBuf(str(path)).nsubimages, 1)):
            picture = oiio.ImageBuf(str(path), part, 0)
            is_read = picture.read(part, 0, force=True)
            digests.append(oiio.ImageBufAlgo.computePixelHashSHA1(picture) if is_read else "")
        path.unlink()
    is_whole = digests and all(digests)
    return (
        hashlib.blake2b("".join(digests).encode(), digest_size=16).hexdigest() if is_whole else ""
    )


def _copy(
    known: KnownFrame, folder: Path, stamps: dict[str, str], within: list[str] | None
) -> bool:
    """False unless every file is as it was made."""
    try:
        for name, file in known.files.items():
            if within is not None and not lies_within(file.path, within):
                raise ValueError(file.path)
            with open(file.path, "rb") as source:
                data = source.read()
                if not file.is_still(os.fstat(source.fileno())):
                    raise ValueError(file.path)
            (folder / name).write_bytes(with_texts(data, partial(_restamp, stamps), b"Blender:"))
    except (OSError, ValueError):
        for name in known.files:
            (folder / name).unlink(missing_ok=True)
        return False
    return True


def _restamp(stamps: dict[str, str], key: bytes, old: bytes) -> bytes:
    new = stamps.get(key.decode(errors="replace"))
    if new is None or (key, old) == (b"Camera", b"<none>"):  # as in Blender 5's File Output files
        return old
    return new.encode(errors="surrogateescape")
