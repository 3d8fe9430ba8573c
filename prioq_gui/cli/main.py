"""Finds the command, runs it, and turns every error into a line and an exit status."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Callable

import click

from prioq_gui import __version__
from prioq_gui.cli.output import warn
from prioq_gui.common.errors import BadInputError, PrioQError

# The commands of each module in this package, in the order of `prioq --help`. To add one, write a
# click command called NAME_command and list it here. A module is imported only when it is used.
_MODULES = {
    "add": ("add",),
    "remake": ("edit", "update", "final", "duplicate"),
    "fit": ("fit",),
    "job_info": ("list", "show", "log", "export"),
    "review": ("view", "note", "notes", "approve", "send-back", "cut"),
    "wait": ("wait",),
    "job_control": (
        "priority",
        "move",
        "pause",
        "resume",
        "cancel",
        "retry",
        "locate",
        "restart",
        "remove",
        "restore",
        "due",
        "run-now",
    ),
    "studio": ("sort", "weight", "unlock", "give", "usage"),
    "lanes": ("lane",),
    "share": ("share", "connect", "disconnect"),
    "alert": ("alert",),
    "phone": ("phone",),
    "farm": ("farm",),
    "lend": ("lend", "worker"),
    "watch": ("watch",),
    "report": ("report",),
    "addon": ("addon",),
    "install": ("install",),
    "admin": ("demo", "doctor", "routes", "config", "when-finished"),
    "service": ("service",),
}
_COMMANDS = {name: module for module, names in _MODULES.items() for name in names}
_INTERRUPTED = 130

Programs = Callable[[str, list[str]], int]  # runs the window or a worker in this process


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"prioq_gui.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="PrioQ", message="%(prog)s %(version)s")
def prioq() -> None:
    """A job queue for renders, movies and commands.

    `prioq` alone opens the window, and `prioq FILE...` drops files on it.
    """


def run(arguments: list[str], programs: Programs) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe its old code page, which lacks most of the world's letters.
            stream.reconfigure(encoding="utf-8" if os.name == "nt" else None, errors="replace")
    try:
        if _is_for_window(arguments):
            return programs("window", [os.path.abspath(path) for path in arguments if path != "--"])
        return int(prioq.main(arguments, "prioq", standalone_mode=False, obj=programs) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        warn(error.format_message())
        warn(f"See: {error.ctx.command_path if error.ctx else 'prioq'} --help")
        return 2
    except PrioQError as error:
        warn(str(error))
        return 2 if isinstance(error, BadInputError) else 1
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except OSError as error:
        with contextlib.suppress(OSError):
            warn(f"{error.filename or 'The folder or stream in use'}: {error.strerror}.")
        return 1


def _is_for_window(arguments: list[str]) -> bool:
    """Whether the arguments are files to open, or none. Raises for a mistyped command."""
    if not arguments:
        return True
    first = arguments[0]
    if first in _COMMANDS:
        return False
    if first == "--" or os.path.exists(first):
        return True
    if first.startswith("-"):
        return False
    if "#" in first or "%" in first:  # a sequence, which the window will look for
        return True
    from prioq_gui.common.suggestions import guess

    hint = guess(first, _COMMANDS, '"prioq {}"') or "See: prioq --help"
    raise BadInputError(f'There is no command or file named "{first}". {hint}')
