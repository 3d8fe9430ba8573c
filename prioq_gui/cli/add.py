"""`prioq add`.

Importing is most of the time that `prioq add` takes: see tests/cli/test_imports.py.
"""

import os
import sys
from typing import Any

import click
from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol_core import Added, Request
from prioq_gui.cli.folder_flags import FolderFlags
from prioq_gui.cli.job_flags import job_flags, request_from, with_full_paths
from prioq_gui.cli.leaving import sending_client, yes_flag
from prioq_gui.cli.output import print_ids, progress_line, warn
from prioq_gui.client import Client
from prioq_gui.client.blocking import submission
from prioq_gui.common.errors import BadInputError

_COMMAND = "prioq.command"


class _AddCommand(click.Command):
    """Keeps what follows `--` apart from the files, which click would not."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ours, ctx.meta[_COMMAND] = args[:split], args[split + 1 :]
        flags = {flag for parameter in self.params for flag in parameter.opts}
        switches = {
            "--hold",
            "--draft",
            "--draft-first",
            "--recursive",
            "--newest",
            "--keep-folders",
            "--yes",
        }
        for index, text in enumerate(ours):
            is_value = index > 0 and ours[index - 1] in flags - switches
            if text.startswith("-") and text not in flags and not is_value and os.path.exists(text):
                ours[index] = os.path.join(".", text)
        return super().parse_args(ctx, ours)


@click.command("add", cls=_AddCommand)
@click.argument("files", nargs=-1, metavar="FILE... | -- PROGRAM ARG...")
@click.option(
    "--from",
    "shot_list",
    metavar="FILE",
    help="A CSV or JSON lines shot list; - is standard input.",
)
@job_flags
@click.option("--draft-first", is_flag=True, help="A draft of each scene, and then its final.")
@click.option("--recursive", is_flag=True, help="Take every subfolder of a folder.")
@click.option(
    "--newest",
    is_flag=True,
    help="Take only the highest version of each file, and no textures or earlier renders.",
)
@click.option("--keep-folders", is_flag=True, help="Repeat a folder's subfolders under --output.")
@yes_flag
@click.pass_context
def add_command(
    ctx: click.Context, /, files: tuple[str, ...], shot_list: str | None, yes: bool, **flags: Any
) -> None:
    """Add scenes, videos, sequences or a command, and print each new id."""
    command: list[str] = ctx.meta[_COMMAND]
    folders = FolderFlags(flags.pop("recursive"), flags.pop("newest"), flags.pop("keep_folders"))
    if _are_plain_files(command):
        files, command = (*files, *command), []
    if shot_list is not None:
        if files or command:
            raise BadInputError("With --from, the list names the files and commands.")
        return _add_list(shot_list, request_from(flags), folders, yes)
    if bool(files) == bool(command):
        raise BadInputError(
            "Name files (prioq add shot.blend) or a command (prioq add -- PROGRAM ARG...), "
            + ("not both." if files else "to add.")
        )
    if command and folders.given:
        raise BadInputError("--recursive, --newest and --keep-folders are not for commands.")
    template = request_from(flags)
    with sending_client(yes) as client:
        if command:
            jobs = [replace(template, command=command)]
        else:
            jobs = folders.jobs_for(
                client, [name for each in files for name in _expanded(each)], template
            )
            for text in {text for job in jobs for text in client.warnings_about(job.file)}:
                warn(text)
        return add_and_print(client, submission(jobs))


def _add_list(name: str, flags: JobRequest, folders: FolderFlags, yes: bool) -> None:
    """Add the jobs of a shot list. The flags fill in whatever a row leaves out."""
    from pathlib import Path

    from prioq_gui.api.shot_lists import read_list_from, read_shot_list

    flags.output = flags.output and os.path.abspath(flags.output)
    flags.deliver = flags.deliver and os.path.abspath(flags.deliver)
    flags.settings = with_full_paths(flags.settings)
    if name == "-":
        shots = read_list_from(sys.stdin.buffer, "The list", os.getcwd(), flags)
    else:
        shots = read_shot_list(Path(name), flags)
    for warning in shots.warnings:
        warn(warning)
    with sending_client(yes) as client:
        jobs, origins = shots.jobs, shots.origins
        if folders.given:
            jobs, origins = folders.rows_for(client, jobs, origins)
        add_and_print(client, replace(submission(jobs), cwd=shots.folder, origins=origins))


def add_and_print(client: Client, request: Request[Added]) -> None:
    try:
        with progress_line() as show:
            added = client.send(request, show)
    except KeyboardInterrupt:
        if (saved := client.give_up(request)) is None:
            raise
        added = replace(
            saved, warnings=[*saved.warnings, "It was too late to stop, so it is done."]
        )
    print_ids(added.ids)
    for warning in dict.fromkeys(added.warnings):
        warn(warning)


def _expanded(name: str) -> list[str]:
    """The files that `*` and `?` stand for, since Windows' shells leave that to the program."""
    if not {*"*?"}.intersection(name) or os.path.lexists(name):
        return [name]
    import glob

    return sorted(glob.glob(name.replace("[", "[[]"))) or [name]


def _are_plain_files(arguments: list[str]) -> bool:
    """Whether what follows `--` is files and not a command, as in `prioq add -- -take1.mov`."""
    return bool(arguments) and arguments[0][:1] == "-" and all(map(os.path.exists, arguments))
