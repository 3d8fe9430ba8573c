"""Running a recipe file's command, from the copy of it that the job was given."""

import contextlib
import fnmatch
import glob
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.common.errors import PrioQError
from prioq_gui.common.frames import unbroken_runs
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.planning.templates import fill, names_used
from prioq_gui.recipes.programs.program import Program
from prioq_gui.recipes.running import user_programs
from prioq_gui.recipes.running.checks import check_output
from prioq_gui.recipes.running.task import RunningTask

INSTRUCTIONS = "instructions"
_LONGEST_PROGRESS_LINE = 500


class Instructions(msgspec.Struct, kw_only=True):
    command: list[str]
    outputs: list[str]
    prints_output: bool
    progress: str
    values: dict[str, Any]
    recipe_file: str
    pattern: Pattern | None
    program: Program | None = None


def run(task: RunningTask) -> None:
    orders = msgspec.convert(task.settings[INSTRUCTIONS], Instructions)
    if orders.pattern is None:
        if not (task.order.stop.output and task.keep(task.order.stop.output)):
            _run_once(task, orders, [], task.progress)
        return
    for chunk in task.chunks():
        frames = [f for f in chunk if not task.keep(orders.pattern.path(f), f)]
        _run_frames(task, orders, chunk if frames and task.order.stop.is_one_run else frames)


def _run_frames(task: RunningTask, orders: Instructions, frames: list[int]) -> None:
    done, total = len(task.order.frames) - len(frames), len(task.order.frames)
    one_by_one = any("frame" in names_used(part) for part in orders.command)
    spans = [[frame] for frame in frames] if one_by_one else unbroken_runs(frames)
    for span in [frames] if frames and task.order.stop.is_one_run else spans:
        if task.should_give_way():
            return
        task.tell(task_messages.Began(span[0], time.time()))

        def report(fraction: float, before: int = done, count: int = len(span)) -> None:
            task.progress((before + fraction * count) / total)

        _run_once(task, orders, span, report)
        done += len(span)


def _run_once(
    task: RunningTask, orders: Instructions, frames: list[int], report: Callable[[float], None]
) -> None:
    arrived, wanted = task.inputs(), set(frames)
    files = [each.path for each in arrived if each.frame in wanted] or [p.path for p in arrived]
    values = orders.values | {"file": files[0], "folder": os.path.dirname(files[0])}
    if frames:
        values |= {"frame": frames[0], "first": frames[0], "last": frames[-1]}
    name = fill(orders.command[0], values)
    if orders.program is not None:
        program = task.tools.find(orders.program)
    else:
        beside = os.path.dirname(orders.recipe_file)
        program = user_programs.find_user_program(name, beside, "a copy of the recipe")
    pattern, folder = re.compile(orders.progress), task.order.stop.folder

    def hear(line: str) -> None:
        if orders.progress and (found := pattern.search(line[:_LONGEST_PROGRESS_LINE])):
            with contextlib.suppress(ValueError, TypeError, ZeroDivisionError):
                report(float(found[1]) / (float(found[2]) if pattern.groups == 2 else 100))

    make_scratch = task.render_scratch if frames else task.scratch
    with make_scratch(folder) if folder else contextlib.nullcontext() as scratch:
        values = user_programs.with_list(task, orders.command, values, files)
        arguments = user_programs.expand(orders.command[1:], values | {"output": scratch}, files)
        printed = (
            scratch / fill(orders.outputs[0], values) if scratch and orders.prints_output else None
        )
        problem = user_programs.run_user_program(
            [program, *arguments], values["folder"], hear, printed
        )
        if scratch is not None:
            _collect(task, orders, scratch, frames, problem, os.path.basename(name))
        elif problem:
            raise PrioQError(problem)


def _collect(
    task: RunningTask,
    orders: Instructions,
    scratch: Path,
    frames: list[int],
    problem: str | None,
    program: str,
) -> None:
    """Place what was made. After a failure, only frames that a later frame shows to be over."""
    left = {path.relative_to(scratch).as_posix(): path for path in user_programs.files_in(scratch)}
    folder = task.order.stop.folder

    def matching(template: str, frame: int | None) -> list[str]:
        escaped = {k: glob.escape(v) if isinstance(v, str) else v for k, v in orders.values.items()}
        return fnmatch.filter(left, fill(template, escaped | {"frame": frame}))

    wanted: list[int | None] = [*frames] or [None]
    for index, frame in enumerate(wanted):
        if index and frame is not None:
            task.tell(task_messages.Began(frame, time.time()))
        is_last = frame == wanted[-1]
        if problem and (is_last or not matching(orders.outputs[0], wanted[index + 1])):
            raise PrioQError(problem)
        expected = []
        for template in orders.outputs:
            if not (names := matching(template, frame)):
                missing = fill(template, orders.values | {"frame": frame})
                raise PrioQError(f"{program} finished without making {missing}.")
            expected += [(name, left.pop(name)) for name in names]
        for name, path in reversed(expected):
            check_output(task, path, frame, is_main=name == expected[0][0])
        # Whatever else it wrote is the user's too. The main file goes last, as the proof.
        for name, path in [*expected[1:], *(left.items() if is_last else ())]:
            task.place(path, os.path.join(folder, name), frame, extra=True)
        main = orders.pattern.path(frame) if orders.pattern and frame is not None else ""
        task.place(expected[0][1], main or task.order.stop.output, frame)
