"""Commands that make something new of jobs: `prioq edit`, `update`, `final` and `duplicate`."""

import os
from typing import Any

import click
from click.core import ParameterSource

from prioq_gui.api import protocol
from prioq_gui.cli.add import add_and_print
from prioq_gui.cli.job_flags import job_flags, request_from, with_full_paths
from prioq_gui.cli.leaving import sending_client, yes_flag
from prioq_gui.cli.output import print_ids
from prioq_gui.client import Client
from prioq_gui.common.errors import BadInputError

_some_jobs = click.argument("job_ids", type=int, nargs=-1, required=True, metavar="ID...")


@click.command("edit")
@_some_jobs
@job_flags
@yes_flag
@click.pass_context
def edit_command(ctx: click.Context, /, job_ids: tuple[int, ...], yes: bool, **flags: Any) -> None:
    """Change the given flags of jobs, and keep the finished work that is still right."""
    given = [name for name in flags if ctx.get_parameter_source(name) != ParameterSource.DEFAULT]
    if not given:
        raise BadInputError("Say what to change, such as --priority 8 or --set samples=64.")
    if (flags["due"] or "").strip().lower() in ("", "none"):
        flags["due"] = None
    changes = request_from(flags)
    changes.output, changes.deliver = _full_path(changes.output), _full_path(changes.deliver)
    changes.presets = [name for name in changes.presets if name.lower() != "none"]
    changes.settings = with_full_paths(changes.settings)
    with sending_client(yes) as client:
        add_and_print(client, protocol.EditMany(list(job_ids), changes, given))


@click.command("update")
@_some_jobs
@click.option("--file", metavar="NEW", help="Take this file in place of the latest save.")
@click.option("--frames", metavar="RANGE", help="Render just these again, and keep the rest.")
@yes_flag
def update_command(
    job_ids: tuple[int, ...], file: str | None, frames: str | None, yes: bool
) -> None:
    """Render what the latest save has changed. Each job keeps its id and place."""
    if frames is not None and not frames.strip():
        raise BadInputError("--frames needs a range, such as 1-100.")
    if file == "":
        raise BadInputError("--file needs the path of a file.")
    with sending_client(yes) as client:
        if frames is None:
            return add_and_print(client, protocol.Refresh(list(job_ids), _full_path(file or "")))
        client.send(protocol.Retry(list(job_ids), frames, True, _full_path(file or "")))
        return print_ids(job_ids)


@click.command("final")
@_some_jobs
def final_command(job_ids: tuple[int, ...]) -> None:
    """Add the final of each of these drafts, and print the new ids."""
    with Client() as client:
        add_and_print(client, protocol.MakeFinals(list(job_ids), os.urandom(16).hex()))


@click.command("duplicate")
@_some_jobs
def duplicate_command(job_ids: tuple[int, ...]) -> None:
    """Add jobs again, and print the new ids."""
    with Client() as client:
        add_and_print(client, protocol.Duplicate(list(job_ids), os.urandom(16).hex()))


def _full_path(typed: str) -> str:
    """A job's own paths start in the folder that it was added from, which may be another."""
    return typed and os.path.abspath(os.path.expanduser(typed))
