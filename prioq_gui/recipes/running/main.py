"""The process in which recipes inspect and run, apart from the queue.

Answers are JSON on standard output. A refusal is a sentence there instead, with exit status 2 for
bad input and 1 for anything else.
"""

import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import psutil

from prioq_gui import bundle
from prioq_gui.common.errors import BadInputError, PrioQError, WaitError
from prioq_gui.common.wording import explain_os_error
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.blender.addon import install_addon
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.preview import update_preview
from prioq_gui.recipes.media.quality import quality_of
from prioq_gui.recipes.planning.sources import inspect_source
from prioq_gui.recipes.programs.doctor import diagnose
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import MissingProgramError
from prioq_gui.recipes.running.requirements import AbsentError
from prioq_gui.recipes.running.subprocesses import SignOutError, write_log
from prioq_gui.recipes.running.task import RunningTask
from prioq_gui.recipes.samples import make_samples
from prioq_gui.recipes.toml import run


def main(arguments: list[str]) -> int:
    if arguments[0] == "run":
        return _run(RunningTask(_read_order(arguments[1])))
    try:
        answer = _answer(arguments)
    except PrioQError as error:
        write_log(str(error))
        return 2 if isinstance(error, BadInputError) else 1
    except OSError as error:
        write_log(explain_os_error(error, arguments[-1]))
        return 1
    # Not through sys.stdout, so that nothing fails at exit if the queue has gone meanwhile.
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
        pipe.write(msgspec.json.encode(answer))
    return 0


def _answer(arguments: list[str]) -> object:
    match arguments:
        case ["inspect", config, cache, programs, path]:
            return inspect_source(path, Library(config), _tools(programs, cache))
        case ["whole", config, programs]:
            paths = msgspec.json.decode(sys.stdin.buffer.read(), type=list[str])
            library, tools = Library(config), _tools(programs)
            return [path for path in paths if _is_whole(path, library, tools)]
        case ["qualities"]:
            return [*map(quality_of, msgspec.json.decode(sys.stdin.buffer.read(), type=list[str]))]
        case ["samples", folder, programs]:
            return make_samples(Path(folder), _tools(programs))
        case ["diagnose", config, programs]:
            return diagnose(Library(config), _tools(programs))
        case ["addon", programs, home, chosen]:
            return install_addon(_tools(programs), chosen, home)
        case ["time", machine]:
            task = _task_from_input()
            return Library(None).recipe(task.order.stop.recipe).time_frames(task, machine == "busy")
        case ["show-samples", samples]:
            task = _task_from_input()
            return Library(None).recipe(task.order.stop.recipe).show_samples(task, int(samples))
        case ["sound", first, last, target]:
            _mix_sound(_task_from_input(), int(first), int(last), Path(target))
            return None
        case ["preset", programs]:
            from prioq_gui.recipes.encode.trial import Trial, show_trial

            trial = msgspec.json.decode(sys.stdin.buffer.read(), type=Trial)
            return show_trial(trial, _tools(programs))
        case ["preview", order_file]:
            return update_preview(_read_order(order_file))
    raise BadInputError(f"The recipes cannot {arguments[0]}.")


def _tools(programs: str, cache: str = "") -> Tools:
    return Tools(msgspec.json.decode(programs, type=dict[str, str]), cache)


def _read_order(path: str) -> task_messages.TaskOrder:
    return msgspec.json.decode(Path(path).read_bytes(), type=task_messages.TaskOrder)


def _task_from_input() -> RunningTask:
    return RunningTask(msgspec.json.decode(sys.stdin.buffer.read(), type=task_messages.TaskOrder))


def _mix_sound(task: RunningTask, first: int, last: int, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        recipe = Library(None).recipe(task.order.stop.recipe)
        recipe.mix_sound(task, first, last, Path(folder)).replace(target)


def _is_whole(path: str, library: Library, tools: Tools) -> bool:
    recipe = library.recipe_for(path)
    try:
        return Path(path).stat().st_size > 0 and (recipe is None or recipe.is_whole(path, tools))
    except OSError:
        return False
    except PrioQError:  # a missing program, which adding the job will report
        return True


@contextmanager
def _cut_off_by_an_upgrade() -> Iterator[None]:
    """Turn a failure after PrioQ's files were replaced into an interruption.

    With its keeper gone, the task counts as cut off: it runs again, and uses up no retry.
    """
    try:
        yield
    except Exception:
        if bundle.was_replaced():
            write_log("PrioQ was upgraded or removed meanwhile, so this task will run again.")
            with suppress(psutil.Error, SystemError):
                keeper = psutil.Process(os.getppid())
                if any(part.endswith(".status") for part in keeper.cmdline()):
                    keeper.kill()
                    os._exit(1)
        raise


@contextmanager
def _blaming_what_was_away(task: RunningTask) -> Iterator[None]:
    """A drive that goes makes programs fail in any way at all, so their own words mislead."""
    try:
        task.watch.start()
        yield
    except AbsentError:
        raise
    except Exception as error:
        if absence := task.watch.cause_of_failure(error):
            write_log(str(error))
            raise AbsentError(absence) from None
        raise


def _run(task: RunningTask) -> int:
    stop = task.order.stop
    try:
        with _cut_off_by_an_upgrade(), _blaming_what_was_away(task):
            if run.INSTRUCTIONS in stop.settings:
                run.run(task)
            else:
                Library(None).recipe(stop.recipe).run(task)
    except SignOutError as error:
        return error.status
    except AbsentError as error:
        failure = task_messages.Failed(str(error), unfit=True, absence=error.absence)
    except WaitError as error:
        failure = task_messages.Failed(str(error), wait=error.seconds)
    except PrioQError as error:
        unfit = isinstance(error, MissingProgramError)
        failure = task_messages.Failed(str(error), unfit or isinstance(error, BadInputError), unfit)
    except OSError as error:
        failure = task_messages.Failed(explain_os_error(error, stop.folder or task.order.folder))
    except MemoryError:
        failure = task_messages.Failed(
            "The computer ran out of memory. Close other programs, then retry."
        )
    except Exception:
        write_log(traceback.format_exc())
        failure = task_messages.Failed(
            f"PrioQ itself failed at {stop.name}. The log has the details.", True
        )
    else:
        return 0
    write_log(failure.text)
    try:
        task.tell(failure)
    except OSError:  # the queue then quotes the log's last line
        return 2
    return 1
