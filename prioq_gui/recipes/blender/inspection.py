"""Asking Blender what a file holds, and what is wrong with it."""

import os
import subprocess
import tempfile
from pathlib import Path

import msgspec

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames
from prioq_gui.common.wording import counted
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.blender import cards
from prioq_gui.recipes.blender.log import BlenderLog
from prioq_gui.recipes.blender.program import BLENDER
from prioq_gui.recipes.blender.scenes import BlendFile
from prioq_gui.recipes.blender.scripts import blender_command, message_in
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import MissingProgramError

_SECONDS = 600
_MISSING_FILES_NAMED = 8
_MAGIC = (b"BLENDER", b"\x1f\x8b", b"\x28\xb5\x2f\xfd")  # plain, gzip, Zstandard


def inspect_scene(path: str, tools: Tools) -> Source:
    programs = tools.find_all(BLENDER) or [tools.find(BLENDER)]
    blend = _read_with_best(path, programs)
    scene = next(scene for scene in blend.scenes if scene.name == blend.active)
    frames = range(scene.first, scene.last + 1, scene.step)[: limits.FRAMES_PER_JOB]
    choices = {
        "scene": [each.name for each in blend.scenes],
        "camera": list(dict.fromkeys(name for each in blend.scenes for name in each.cameras)),
        "view_layer": list(dict.fromkeys(n for each in blend.scenes for n in each.view_layers)),
        "blender": programs,
        "card": [*blend.cards, cards.EACH] if len(blend.cards) > 1 else blend.cards,
    }
    if len(choices["camera"]) > 1:
        choices["camera"].append("all")
    warnings = _name_missing(blend.missing, os.path.dirname(path))
    reads, fixed_reads = blend.reads, blend.fixed_reads
    blend.reads, blend.fixed_reads, blend.missing = [], [], []
    return Source(
        kind="blender",
        path=path,
        name=os.path.basename(path),
        summary=f"Blender · {counted(len(frames), 'frame')}",
        frames=format_frames(frames),
        width=scene.width * scene.percent // 100,
        height=scene.height * scene.percent // 100,
        fps=scene.fps,
        choices=choices,
        warnings=warnings,
        reads=reads,
        fixed_reads=fixed_reads,
        versions={BLENDER.name: ".".join(map(str, blend.version))},
        facts={"blend": msgspec.to_builtins(blend)},
    )


def is_whole(path: str, tools: Tools) -> bool:
    with open(path, "rb") as file:
        is_plain = file.read(7) == _MAGIC[0]
        file.seek(max(file.seek(0, os.SEEK_END) - 32, 0))
        if is_plain:
            return b"ENDB" in file.read()
    try:
        _read_with_best(path, [tools.find(BLENDER)])
    except BadInputError:
        return False
    return True


def _read_with_best(path: str, programs: list[str]) -> BlendFile:
    """Read a file with the usual Blender, or with a newer one if that saved it."""
    with open(path, "rb") as file:
        if not file.read(7).startswith(_MAGIC):
            raise BadInputError(
                f"{os.path.basename(path)} is not a Blender file, though it is named like one."
            )
    readings, errors = [], []
    for program in programs:
        try:
            readings.append(_read(path, program))
        except PrioQError as error:
            errors.append(error)
            continue
        if readings[-1].saved_by[:2] <= readings[-1].version[:2]:
            break
    if not readings:
        raise errors[0]
    return max(readings, key=lambda blend: blend.version)


def _read(path: str, program: str) -> BlendFile:
    name = os.path.basename(path)
    with tempfile.TemporaryDirectory(prefix="prioq-") as folder:
        answer = Path(folder, "answer.json")
        try:
            result = subprocess.run(
                blender_command(program, path, "describe.py", answer),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise PrioQError(f"Blender did not open {name} in {_SECONDS // 60} minutes.") from None
        except OSError as error:
            raise MissingProgramError(f"{program} cannot be started: {error.strerror}.") from None
        if answer.exists():
            blend = msgspec.json.decode(answer.read_bytes(), type=BlendFile)
            blend.blender = program
            return blend
    log = BlenderLog(name, folder)
    for line in result.stdout.decode(errors="replace").splitlines():
        if refusal := (message_in(line) or {}).get("refused"):
            raise BadInputError(refusal)
        log.hear(line)
    problem = log.as_error(result.returncode)
    if isinstance(problem, BadInputError):
        raise problem
    if "crashed" in str(problem):
        raise BadInputError(
            f"Blender crashed while opening {name}. It may be damaged, or from a newer Blender."
        )
    raise PrioQError(f"{name} could not be opened. {problem}")


def _name_missing(missing: list[str], scene_folder: str) -> list[str]:
    sentences = []
    for path in missing[:_MISSING_FILES_NAMED]:
        folder, name = os.path.split(path.replace("\\", "/"))
        if Path(folder).is_relative_to(scene_folder):
            inside = os.path.relpath(folder, scene_folder)
            folder = "its own folder" if inside == "." else inside + os.sep
        sentences.append(f"{name} is missing; the scene looks for it in {folder}.")
    if more := len(missing) - len(sentences):
        sentences.append(
            f"{counted(more, 'more file')} cannot be found. In Blender, File > External Data > "
            "Report Missing Files lists them."
        )
    return sentences
